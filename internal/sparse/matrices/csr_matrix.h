#ifndef OCCATOR_INTERNAL_SPARSE_MATRICES_CSR_MATRIX_H_
#define OCCATOR_INTERNAL_SPARSE_MATRICES_CSR_MATRIX_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "internal/base/fork.h"
#include "internal/device/array.h"
#include "internal/primitives/row_index.h"
#include "internal/sparse/input/symmetric_input.h"
#include "internal/sparse/input/value_gatherer.h"
#include "internal/sparse/matrices/assembler.h"
#include "internal/sparse/matrices/entry_merger.h"
#include "occator/triplets.h"
#include "occator/views.h"

namespace occator::internal {

// What a DeviceSparseMatrix holds: one pattern, and values that may change. Except for the
// tables, each call waits for its queue, and leaves the values alone if it fails.
template <typename T>
class CsrMatrix {
 public:
  using Pointer = std::unique_ptr<CsrMatrix>;

  static Pointer Copy(const Queue& queue, const SparseMatrixView<T>& view);
  static Pointer CopySymmetric(const Queue& queue, const SparseMatrixView<T>& view);
  static Pointer Assemble(const Queue& queue, int num_rows, int num_columns,
                          const TripletView<T>& triplets, Triangle triangle);
  static Pointer Borrow(const Queue& queue, const RowIndex& index, Span<T> values,
                        Triangle triangle);

  explicit CsrMatrix(const Queue& queue);

  // Keeps borrowed arrays alive.
  void Hold(std::shared_ptr<void> owner) { owner_ = std::move(owner); }

  void Reassemble(const Queue& queue, const TripletView<T>& triplets);
  void SetValues(const Queue& queue, Span<const T> values);

  // The entries as they are stored.
  const RowIndex& index() const { return index_; }
  Span<T> values() const { return {values_, index_.num_entries}; }
  Triangle triangle() const { return triangle_; }
  // No other matrix of the process has it.
  uint64_t pattern_id() const { return pattern_id_; }

  // The whole matrix, with both triangles if it is symmetric, and its transpose.
  CsrTable<T> table() const;
  CsrTable<T> TransposedTable(const Queue& queue) const;

 private:
  // Where the values of a matrix from CopySymmetric come from.
  struct SymmetricSource {
    std::unique_ptr<SymmetricInput> input;
    std::unique_ptr<ValueGatherer> gatherer;
    // For each entry, that of the lower triangle.
    Array<int> places;
  };

  void UseOwnArrays();
  void SetTriangle(const Queue& queue, Triangle triangle);
  void GatherSymmetric(const Queue& queue, Span<const T> values);

  RowIndex index_;
  T* values_ = nullptr;
  Triangle triangle_ = Triangle::kAsGiven;
  uint64_t pattern_id_;

  OwnedRowIndex own_index_;
  Array<T> own_values_;
  std::shared_ptr<void> owner_;

  Assembler<T> assembler_;
  SymmetricSource symmetric_source_;
  SharingIndex both_triangles_;
  mutable ForkSafeMutex transposed_mutex_;
  mutable std::optional<SharingIndex> transposed_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_MATRICES_CSR_MATRIX_H_
