#ifndef OCCATOR_INTERNAL_ANALYSIS_LEVEL_SCHEDULE_H_
#define OCCATOR_INTERNAL_ANALYSIS_LEVEL_SCHEDULE_H_

#include <cstdint>
#include <vector>

#include "internal/analysis/factor_layout.h"

namespace occator::internal {

// When a supernode may be fused with its children. Sizes are in entries.
struct FusionLimits {
  int64_t supernode_size = 0;
  // The mean over the steps of a fused subtree.
  int64_t step_size = 0;
  int64_t subtree_size = 0;
  int num_children = 0;
  // Nothing is fused where more supernodes than this could run side by side.
  int parallelism = 0;
};

// The supernodes of a factor, grouped into levels so that each depends only on earlier levels, and
// on its own fused subtree. That is a connected piece of one share's tree that a single thread
// block, or CPU thread, works through in steps, so that a deep tree needs few levels. The forward
// sweep visits levels and steps in order, and the backward sweep in reverse.
struct LevelSchedule {
  int num_levels = 0;
  // For each supernode.
  std::vector<int> level;
  // The root of its fused subtree, which is itself if it is alone.
  std::vector<int> fused_root;
  std::vector<int> step;
};

LevelSchedule ScheduleLevels(const FactorLayout& layout, const FusionLimits& limits);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_LEVEL_SCHEDULE_H_
