#ifndef OCCATOR_INTERNAL_SPARSE_INPUT_VALUE_GATHERER_H_
#define OCCATOR_INTERNAL_SPARSE_INPUT_VALUE_GATHERER_H_

#include <cstdint>
#include <vector>

#include "internal/device/array.h"
#include "internal/sparse/input/gather.h"
#include "internal/sparse/input/symmetric_input.h"

namespace occator::internal {

// The tables of the input, each where place(Span<const int>) puts it.
template <typename Place>
GatherTables PlaceGatherTables(const SymmetricInput& input, const Place& place) {
  const CanonicalPattern& canonical = input.canonical();
  GatherTables tables;
  if (!canonical.first_source.empty()) tables.first_source = place(canonical.first_source);
  if (!canonical.sources.empty()) tables.sources = place(canonical.sources);
  if (canonical.has_both_triangles()) {
    tables.offsets = place(canonical.lower.offsets);
    tables.rows = place(canonical.lower.rows);
    tables.num_rows = canonical.lower.num_rows();
  }
  return tables;
}

// Turns a caller's values into those of a SymmetricInput's LowerPattern, on one device.
class ValueGatherer {
 public:
  // The most that it allocates on a GPU, given where the values come from.
  static int64_t Bytes(const SymmetricInput& input, bool values_on_that_gpu);

  // The input must outlive it.
  explicit ValueGatherer(const SymmetricInput& input) : input_(input) {}

  // Queues the values of the pattern into `lower`, summing repeats. `values` is on the host or on
  // the queue's device, which is always the same, and is in use until the queue gets there.
  // V is float or double.
  template <typename V>
  void Gather(const Queue& queue, Span<const V> values, bool must_fit_float, double* lower);
  // Once the queue has passed Gather: fails with kInvalidInput, naming the entry, if a value was
  // not finite or too large, or if the two triangles disagreed.
  void CheckGathered() const;

 private:
  void Prepare(const Queue& queue);
  template <typename V>
  const V* OnDevice(const Queue& queue, Span<const V> values, double* lower);

  const SymmetricInput& input_;
  std::vector<Array<int>> uploaded_;
  GatherTables tables_;
  Array<char> staged_;
  Array<AtomicWord> first_fault_;
  Array<GatheredEntry> report_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_INPUT_VALUE_GATHERER_H_
