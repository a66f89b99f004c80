#ifndef OCCATOR_INTERNAL_CHOLESKY_STORAGE_PARTITIONED_INVERSE_H_
#define OCCATOR_INTERNAL_CHOLESKY_STORAGE_PARTITIONED_INVERSE_H_

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/storage/numeric_factorizer.h"
#include "internal/cholesky/sweeps/program.h"
#include "internal/cholesky/sweeps/sweep_plan.h"
#include "internal/cholesky/sweeps/tiling.h"
#include "internal/device/array.h"
#include "internal/device/cached_launches.h"
#include "internal/device/link.h"

namespace occator::internal {

// All that is decided about a packed factor before memory is taken for it.
struct FactorPlan {
  // One for each share.
  std::vector<int> devices;
  FactorLayout layout;
  SweepPlan sweeps;
  // For one right-hand side.
  std::vector<Tiling> tilings;
};

// The pitch that takes this many right-hand sides in the fewest passes.
int PitchFor(int64_t num_columns);
inline int NarrowerPitch(int pitch) { return pitch == PitchFor(2) ? 1 : pitch / 2; }

// The factor on its devices, and the solve with it. The caller orders solves, and factorizations,
// after one another.
template <typename T>
class PackedFactor {
 public:
  // What a share allocates in order to solve for one right-hand side, wherever b and x are.
  static int64_t SolveBytes(const FactorPlan& plan, int share);

  // The values start as zeros. More right-hand sides may take `spare_bytes` more on each share;
  // those that do not fit take more passes. The plan must outlive the factor.
  PackedFactor(const FactorPlan& plan, std::vector<int64_t> spare_bytes, int num_threads);

  std::vector<FactorShare<T>> shares();
  int num_shares() const { return plan_.layout.num_shares(); }
  const Queue& queue(int share) const { return shares_[share].queue; }
  // The first share on that device. kHostSide if there is none.
  int ShareOn(int device) const;
  // What the share has allocated for several right-hand sides.
  int64_t wide_bytes(int share) const { return shares_[share].wide_bytes; }
  // What the memory limit still leaves on a share, and a way for others to take some of that.
  int64_t spare_bytes(int share) const { return spare_bytes_[share] - wide_bytes(share); }
  void Spend(int share, int64_t bytes) { spare_bytes_[share] -= bytes; }

  // b and x are on the host or on devices of the factor. `origin` is on the device of b, else of x,
  // else of the first share. It starts the solve, and ends up behind all of it. If b or x is on the
  // host, the call waits for that.
  void Solve(const Queue& origin, DenseView<const T> b, DenseView<T> x);

 private:
  struct Share {
    OwnedQueue queue;
    Array<T> values;
    Array<int> table;
    Array<int> sum_offsets;
    Array<int> sum_sources;
    // Permute::note, for when b and x are both here.
    Array<DenseView<T>> note;
    // Only once b or x has been here.
    Array<int> position;
    int64_t wide_bytes = 0;
  };
  struct ShareWork {
    Tiling tiling;
    Array<SweepTask> tasks;
    Array<T> rows;
    Array<T> port;
  };
  // From one place of b to one place of x.
  struct Route {
    int source;
    int sink;
    SweepProgram program;
    std::vector<Link> links;
    CachedLaunches launches;
    // What the graph was last given.
    DenseView<const T> b = {};
    DenseView<T> x = {};
  };
  // For one pitch. None is freed early, since a caller's graph may refer to it.
  struct Workspace {
    int pitch;
    std::vector<ShareWork> shares;
    Array<T> host_port;
    std::map<std::pair<int, int>, Route> routes;
  };
  struct Pass {
    Workspace& work;
    Route& route;
    DenseView<const T> b;
    DenseView<T> x;
  };

  Workspace& WorkspaceFor(int64_t num_columns, const Queue& origin);
  void AddWorkspace(int pitch);
  Route& RouteFor(Workspace& work, int source, int sink);
  void Run(const Queue& origin, const Pass& pass);
  void Retarget(const Queue& origin, const Pass& pass);
  void Enqueue(const Queue& origin, const Pass& pass, const SweepProgram::Step& step);
  // Calls use(count, body) with the ForEach that permutes b or x.
  template <typename U, typename Use>
  void WithPermute(int side, const Pass& pass, DenseView<U> view, const Use& use);
  template <typename U>
  void PermuteOn(const Queue& queue, int side, const Pass& pass, DenseView<U> view);

  const FactorPlan& plan_;
  std::vector<int64_t> spare_bytes_;
  int num_threads_;
  int max_pitch_ = kMaxPitch;
  std::vector<Share> shares_;
  std::map<int, Workspace> workspaces_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_STORAGE_PARTITIONED_INVERSE_H_
