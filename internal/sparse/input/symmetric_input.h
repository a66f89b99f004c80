#ifndef OCCATOR_INTERNAL_SPARSE_INPUT_SYMMETRIC_INPUT_H_
#define OCCATOR_INTERNAL_SPARSE_INPUT_SYMMETRIC_INPUT_H_

#include <cstdint>
#include <memory>

#include "internal/device/queue.h"
#include "internal/sparse/input/lower_pattern.h"
#include "occator/views.h"

namespace occator::internal {

// A caller's symmetric matrix, in any format and memory, as a LowerPattern and its values.
class SymmetricInput {
 public:
  // Checks the view, and fails with what is wrong with it. Device arrays are read in the order of
  // `stream`.
  SymmetricInput(const SparsePatternView& view, Stream stream, int num_threads);
  ~SymmetricInput();

  const LowerPattern& pattern() const;
  // The length of the caller's array of values.
  int64_t num_values() const;
  // Whether the view has the same entries in the same order. Waits for `stream` if it is on a GPU.
  bool HasPattern(const SparsePatternView& view, Stream stream);

  // The most that Gather allocates on a GPU, given where the values come from.
  int64_t GatherBytes(bool values_on_that_gpu) const;
  // Queues the values of pattern() into `lower`, summing repeats. `values` is on the host or on
  // the queue's device, which is always the same, and is in use until the queue gets there.
  // V is float or double.
  template <typename V>
  void Gather(const Queue& queue, Span<const V> values, bool must_fit_float, double* lower);
  // Once the queue has passed Gather: fails with kInvalidInput, naming the entry, if a value was
  // not finite or too large, or if the two triangles disagreed.
  void CheckGathered();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_INPUT_SYMMETRIC_INPUT_H_
