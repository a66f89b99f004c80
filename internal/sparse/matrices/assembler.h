#ifndef OCCATOR_INTERNAL_SPARSE_MATRICES_ASSEMBLER_H_
#define OCCATOR_INTERNAL_SPARSE_MATRICES_ASSEMBLER_H_

#include "internal/device/array.h"
#include "internal/primitives/key_sort.h"
#include "internal/primitives/row_index.h"
#include "internal/sparse/faults.h"
#include "internal/sparse/matrices/assembly_kernels.h"
#include "internal/sparse/matrices/entry_merger.h"
#include "occator/triplets.h"

namespace occator::internal {

// Sums triplets into the entries of a matrix, and remembers where each of them went. The calls
// wait for their queue, and leave `values` and the map alone if they fail.
template <typename T>
class Assembler {
 public:
  explicit Assembler(const Queue& queue) : fault_(queue) {}

  // Finds the pattern, and allocates the values.
  OwnedRowIndex Assemble(const Queue& queue, int num_rows, int num_columns,
                         const TripletView<T>& triplets, Array<T>* values);
  // For any triplets within the pattern, which is the same at every call.
  void Reassemble(const Queue& queue, const RowIndex& index, const TripletView<T>& triplets,
                  T* values);
  // For the last triplets with other values.
  void SetValues(const Queue& queue, const RowIndex& index, Span<const T> triplet_values,
                 T* values);

  bool has_map() const { return count_ != kNoMap; }

 private:
  static constexpr int kNoMap = -1;

  MappedTriplets Mapped(const TripletPositions& positions, const StridedField& values) const {
    return {positions, values, map_.first.data(), map_.items.data()};
  }
  // Leaves the new map in next_first_ and sort_.items.
  void Remap(const Queue& queue, const RowIndex& index, const TripletPositions& positions,
             int count);
  // False if a triplet has moved.
  bool Sum(const Queue& queue, const RowIndex& index, const MappedTriplets& triplets, T* sums);
  bool SumAndCommit(const Queue& queue, const RowIndex& index, const MappedTriplets& triplets,
                    T* values);

  EntryMap map_;
  int count_ = kNoMap;
  FirstFault fault_;
  // Kept once needed, since those who reassemble do so at every step.
  Array<T> sums_;
  Array<int> next_first_;
  KeySort sort_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_MATRICES_ASSEMBLER_H_
