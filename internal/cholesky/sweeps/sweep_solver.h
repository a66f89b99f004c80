#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_SWEEP_SOLVER_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_SWEEP_SOLVER_H_

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/storage/device_table.h"
#include "internal/cholesky/storage/partitioned_inverse.h"
#include "internal/cholesky/storage/spare_memory.h"
#include "internal/cholesky/sweeps/dataflow_launcher.h"
#include "internal/cholesky/sweeps/program.h"
#include "internal/cholesky/sweeps/solve_plan.h"
#include "internal/device/array.h"
#include "internal/device/cached_launches.h"
#include "internal/device/link.h"

namespace occator::internal {

// The pitch that takes this many right-hand sides in the fewest passes.
int PitchFor(int64_t num_columns);
inline int NarrowerPitch(int pitch) { return pitch == PitchFor(2) ? 1 : pitch / 2; }

// The triangular solves with one partitioned inverse: its tables and work vectors on the devices,
// and the launches of both sweeps. The caller orders solves, and factorizations, after one another.
template <typename T>
class SweepSolver {
 public:
  // All arguments must outlive it. Buffers for several right-hand sides come out of `spare`; where
  // they do not fit, a solve takes more passes.
  SweepSolver(const FactorLayout& layout, const SolvePlan& plan,
              const PartitionedInverse<T>& factor, SpareMemory& spare);

  // The first share on that device. kHostSide if there is none, and for the host beside GPUs.
  int ShareOn(int device) const;
  // What the share has allocated for several right-hand sides.
  int64_t wide_bytes(int share) const { return shares_[share].wide_bytes; }

  // b and x are on the host or on devices of the factor. `origin` is on the device of b, else of x,
  // else of the first share. The solve starts after the work on `origin`, and work queued there
  // afterwards runs once every device has finished. If b or x is on the host, the call waits.
  // Across ranks it is collective, and b and x are on the first share's device. The other ranks
  // give only their number of columns.
  void Solve(const Queue& origin, DenseView<const T> b, DenseView<T> x,
             Sweeps sweeps = Sweeps::kBoth);

 private:
  // What a share holds for every pitch, and then what it holds for one.
  struct ShareTables {
    DeviceTable<int> table;
    DeviceTable<int> sum_offsets;
    DeviceTable<int> sum_sources;
    // Permute::x_slot, for when b and x are both here.
    Array<DenseView<T>> x_slot;
    // Made when b or x is first on this device.
    DeviceTable<int> position;
    // The same for L's numbering, which a single sweep has.
    Array<int> position_in_l = {};
    // DirectX::order.
    Array<int> order = {};
    int64_t wide_bytes = 0;
  };
  struct ShareBuffers {
    SweepTiling tiling;
    DeviceTable<SweepTask> tasks;
    std::optional<dataflow::Launcher<T>> dataflow;
    Array<T> rows;
    Array<T> halo;
  };
  // The solve for b on one share (the source) and x on one (the sink). Either may be kHostSide.
  struct Route {
    int source;
    int sink;
    Sweeps sweeps;
    SweepMethod method;
    SweepProgram program;
    std::vector<Link> links;
    CachedLaunches launches;
    // What the graph was last given.
    DenseView<const T> b = {};
    DenseView<T> x = {};
  };
  // All that a solve of one pitch needs. None is freed early, since a caller's graph may refer to
  // it.
  struct Buffers {
    int pitch;
    std::vector<ShareBuffers> shares;
    Array<T> host_halo;
    std::map<std::tuple<int, int, Sweeps>, Route> routes;
  };
  // One forward and backward sweep, for at most `pitch` columns of b.
  struct Pass {
    Buffers& work;
    Route& route;
    DenseView<const T> b;
    DenseView<T> x;
  };

  const Queue& queue(int share) const { return factor_.queue(share); }
  Buffers& BuffersFor(int64_t num_columns, const Queue& origin);
  Buffers& AgreeOnBuffers(int64_t num_columns, const Queue& origin, Sweeps sweeps);
  void AddBuffers(int pitch);
  Route& RouteFor(Buffers& work, int source, int sink, Sweeps sweeps);
  void AddPositionInL(int side);
  void Run(const Queue& origin, const Pass& pass);
  void RunAcrossRanks(const Queue& origin, const Pass& pass);
  void Retarget(const Queue& origin, const Pass& pass);
  void Enqueue(const Queue& origin, const Pass& pass, const SweepProgram::Step& step);
  // Calls use(count, body) with the ForEach that permutes b or x.
  template <typename U, typename Use>
  void WithPermute(int side, const Pass& pass, DenseView<U> view, const Use& use);
  template <typename U>
  void PermuteOn(const Queue& queue, int side, const Pass& pass, DenseView<U> view);

  const FactorLayout& layout_;
  const SolvePlan& plan_;
  const PartitionedInverse<T>& factor_;
  SpareMemory& spare_;
  RankChannel* channel_;
  // Whether the host holds a share beside GPUs.
  bool has_host_share_;
  int num_threads_;
  int max_pitch_ = kMaxPitch;
  std::vector<ShareTables> shares_;
  // Row k of L is row position_in_l_[k] of the permuted vectors. Made when first needed.
  std::vector<int> position_in_l_;
  std::map<int, Buffers> buffers_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_SWEEP_SOLVER_H_
