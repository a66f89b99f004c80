#ifndef OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_FACTOR_H_
#define OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_FACTOR_H_

#include <memory>
#include <optional>
#include <vector>

#include "internal/cholesky/cholmod/cholmod_factor.h"
#include "internal/cholesky/placement/placement.h"
#include "internal/cholesky/storage/partitioned_inverse.h"

namespace occator::internal {

// A factor where its Placement put it, packed or as CHOLMOD keeps it. It also holds the values of
// A, and orders the work of callers' streams.
template <typename T>
class Factor {
 public:
  // The pattern must outlive it.
  Factor(const LowerPattern& pattern, std::unique_ptr<Placement<T>> placement, int num_threads);
  ~Factor();

  const Placement<T>& placement() const { return *placement_; }
  // Whether Solve takes arrays on that device.
  bool Reaches(int device) const;
  int64_t wide_bytes(int share) const { return packed_ ? packed_->wide_bytes(share) : 0; }
  // Only if the placement has a factorizer.
  PackedFactor<T>& packed() { return *packed_; }

  // The values of the pattern, and the queue on which to write them.
  Array<double>& values() { return values_; }
  const Queue& values_queue() const { return values_queue_; }

  // Queues a factorization of values(). Finish waits for it, and for whatever follows it on
  // values_queue().
  void Start();
  FactorizationResult Finish();

  // The queue on which work with arrays on `device` starts: the caller's own on a GPU.
  Queue QueueFor(int device, Stream stream) const;
  // All work with the factor is between these two, on such a queue.
  void BeginUse(const Queue& queue) const;
  void EndUse(const Queue& queue);
  // Waits for all work, also that of a call that failed half way. Reports no error.
  void Drain(const Queue& queue) const noexcept;

  // See PackedFactor::Solve.
  void Solve(const Queue& origin, DenseView<const T> b, DenseView<T> x);

 private:
  Queue host_;
  // The factorizer in the placement uses the packed factor's queues, so it is destroyed first.
  std::optional<PackedFactor<T>> packed_;
  std::unique_ptr<Placement<T>> placement_;
  std::optional<CholmodFactor> unpacked_;
  FactorizationResult unpacked_result_;
  Queue values_queue_;
  Array<double> values_;
  // For each share on a GPU, the end of the last use that started there.
  std::vector<Event> used_;
  const Event* last_use_ = nullptr;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_FACTOR_H_
