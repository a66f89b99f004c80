#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_TILING_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_TILING_H_

#include <array>
#include <cstdint>
#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/sweeps/sweep.h"
#include "internal/cholesky/sweeps/sweep_plan.h"

namespace occator::internal {

// What a device offers the sweeps, for some number of right-hand sides.
struct TileChoices {
  // For each direction.
  std::array<std::vector<TileShape>, 2> shapes;
  std::array<TileShape, 2> fused_shapes;
  int num_multiprocessors = 1;
  // The entries of M that a GPU's L2 cache holds, and 0 for the host.
  int64_t cache_entries = 0;
  // The right-hand sides of one block, and the blocks that take all of them.
  int columns = 1;
  int slices = 1;
};

TileChoices TileChoicesOf(const Device& device, int scalar_bytes, int pitch);
FusionLimits FusionLimitsOf(const Device& device);

// The tasks of one share's sweeps.
struct SweepTiling {
  struct Launch {
    TileShape shape = {};
    int64_t first_task = 0;
    // 0 if the share has nothing on that level.
    int num_blocks = 0;
    bool has_fused_subtrees = false;
  };

  const Launch& launch(Direction direction, int level) const {
    return launches[static_cast<int>(direction)][level];
  }

  std::array<std::vector<Launch>, 2> launches;
  std::vector<SweepTask> tasks;
  bool is_for_host = false;
  // See SweepLevel.
  float kept_in_cache = 0;
};

// The entries of one share's M that a sweep reads.
int64_t EntriesOfSweep(const FactorLayout& layout, int share);

// Cuts the supernodes of each level into strips, in the shape that will finish soonest.
SweepTiling TileShare(const FactorLayout& layout, const SweepPlan& plan, int share,
                      const TileChoices& choices, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_TILING_H_
