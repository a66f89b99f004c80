#ifndef OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_FACTOR_H_
#define OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_FACTOR_H_

#include <memory>
#include <optional>
#include <vector>

#include "internal/cholesky/placement/placement.h"
#include "internal/cholesky/storage/partitioned_inverse.h"
#include "internal/cholesky/storage/spare_memory.h"
#include "internal/cholesky/storage/triangular_factor.h"
#include "internal/cholesky/sweeps/sweep_solver.h"

namespace occator::internal {

// The numeric state of one factor of a Placement: a partitioned inverse with its factorizer and its
// sweeps, or a TriangularFactor. It also holds the values of A, and orders the work of callers'
// streams.
template <typename T>
class Factor {
 public:
  // The pattern and the placement must outlive it. Across ranks, this, Start and Solve are steps of
  // the placement's team, and only rank 0 has a pattern.
  Factor(const LowerPattern& pattern, const Placement<T>& placement, int num_threads);
  ~Factor();

  const Placement<T>& placement() const { return placement_; }
  int num_shares() const { return placement_.layout.num_shares(); }
  const Queue& queue(int share) const { return inverse_ ? inverse_->queue(share) : host_; }
  // The first share on that device. kHostSide if there is none.
  int ShareOn(int device) const;
  // Whether Solve takes arrays on that device.
  bool Reaches(int device) const { return device == kHost || ShareOn(device) != kHostSide; }
  SpareMemory& spare_memory() { return spare_; }
  // What the share has allocated for several right-hand sides.
  int64_t wide_bytes(int share) const {
    return sweeps_ ? sweeps_->wide_bytes(share) : triangular_->wide_bytes();
  }

  // The values of the pattern, and the queue on which to write them.
  Array<double>& values() { return values_; }
  const Queue& values_queue() const { return values_queue_; }

  // Queues a factorization of values(). Finish waits for it, and for whatever follows it on
  // values_queue().
  void Start(Measurements wanted);
  FactorizationResult Finish();

  // The queue on which work with arrays on `device` starts: the caller's own on a GPU.
  Queue QueueFor(int device, Stream stream) const;
  // Every use of the factor is between these two, on such a queue. It then starts after the last
  // use has ended, whichever stream that was on.
  void BeginUse(const Queue& queue) const;
  void EndUse(const Queue& queue);
  // Waits for all work, also that of a call that failed half way. Reports no error.
  void Drain(const Queue& queue) const noexcept;

  // Exactly one of these is not null.
  const PartitionedInverse<T>* inverse() const { return inverse_ ? &*inverse_ : nullptr; }
  TriangularFactor* triangular() const { return triangular_.get(); }

  // One sweep of a partitioned inverse alone. See SweepSolver::Solve.
  void SolveHalf(const Queue& origin, DenseView<const T> b, DenseView<T> x, Sweeps sweep) {
    sweeps_->Solve(origin, b, x, sweep);
  }
  // See SweepSolver::Solve.
  void Solve(const Queue& origin, DenseView<const T> b, DenseView<T> x);

 private:
  void Allocate(const LowerPattern& pattern);
  void SolveAcrossRanks(const Queue& origin, DenseView<const T> b, DenseView<T> x);

  const Placement<T>& placement_;
  std::optional<RankChannel> channel_;
  Queue host_;
  SpareMemory spare_;
  std::optional<PartitionedInverse<T>> inverse_;
  std::optional<SweepSolver<T>> sweeps_;
  std::unique_ptr<NumericFactorizer> factorizer_;
  // In place of those three.
  std::unique_ptr<TriangularFactor> triangular_;
  // Where Start does all the work: with a TriangularFactor, and across ranks.
  FactorizationResult result_;
  Queue values_queue_;
  Array<double> values_;
  // For each share on a GPU, the end of the last use that started there.
  std::vector<Event> used_;
  const Event* last_use_ = nullptr;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_FACTOR_H_
