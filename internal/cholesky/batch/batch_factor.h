#ifndef OCCATOR_INTERNAL_CHOLESKY_BATCH_BATCH_FACTOR_H_
#define OCCATOR_INTERNAL_CHOLESKY_BATCH_BATCH_FACTOR_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "internal/analysis/symbolic_analysis.h"
#include "internal/sparse/input/symmetric_input.h"
#include "occator/batch_cholesky.h"

namespace occator::internal {

// The factors of a batch. The arguments of its calls have been checked. A member's failure goes
// into the summary, and only one of the whole batch is thrown.
template <typename T>
class BatchFactor {
 public:
  virtual ~BatchFactor() = default;

  virtual void Factorize(Span<const float> values, Stream stream) = 0;
  virtual void Factorize(Span<const double> values, Stream stream) = 0;
  virtual void Solve(DenseView<const T> b, DenseView<T> x, Stream stream) = 0;
  virtual void Permutation(Span<int> order) const = 0;
  // Without the sizes of the batch, the times, and the warning about nearly singular members.
  virtual const BatchCholeskySummary& summary() const = 0;
};

struct BatchRequest {
  // It must outlive the factor. The view, which it was made from, need not.
  const SymmetricInput& input;
  const SparsePatternView& view;
  int64_t num_members;
  // With the number of threads resolved.
  const SparseCholeskyOptions& options;
  int device_of_arrays;
  Stream stream;
};

// Chooses the devices, and between the next two.
template <typename T>
std::unique_ptr<BatchFactor<T>> MakeBatchFactor(const BatchRequest& request);

// Small members, interleaved in groups, and dealt out to the devices. With `is_automatic` the one
// device is only the first to try.
template <typename T>
std::unique_ptr<BatchFactor<T>> MakeInterleavedBatch(const BatchRequest& request,
                                                     const SymbolicAnalysis& structure,
                                                     const std::vector<int>& devices,
                                                     bool is_automatic,
                                                     std::vector<std::string> warnings);

// A SparseCholesky for each member, with one analysis. `structure`, if not null, has the ordering.
template <typename T>
std::unique_ptr<BatchFactor<T>> MakeSeparateBatch(const BatchRequest& request,
                                                  const SymbolicAnalysis* structure);

// The rows of `count` members of `num_rows` rows each, from member `first` on.
template <typename T>
DenseView<T> RowsOfMembers(DenseView<T> view, int64_t num_rows, int64_t first, int64_t count) {
  view.data += first * num_rows * view.row_stride;
  view.num_rows = count * num_rows;
  return view;
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_BATCH_BATCH_FACTOR_H_
