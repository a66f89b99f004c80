#include "internal/sparse/matrices/csr_matrix.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <type_traits>
#include <utility>

#include "internal/base/buffer.h"
#include "internal/base/error.h"
#include "internal/sparse/faults.h"
#include "internal/sparse/input/host_pattern.h"
#include "internal/sparse/matrices/merge_kernels.h"
#include "internal/sparse/operands.h"

namespace occator::internal {
namespace {

uint64_t NewPatternId() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

bool IsRowIndex(const HostPattern& pattern) {
  if (pattern.format() != SparseFormat::kCsr || pattern.rows().empty()) return false;
  for (int row = 0; row < pattern.num_rows(); ++row) {
    const int* begin = pattern.columns().data() + pattern.rows()[row];
    const int* end = pattern.columns().data() + pattern.rows()[row + 1];
    if (std::adjacent_find(begin, end, std::greater_equal<>()) != end) return false;
  }
  return true;
}

// The stream is that of the queue's device, so it orders no other GPU's arrays.
template <typename T>
void RefuseOtherGpus(const Queue& queue, const SparseMatrixView<T>& view) {
  const SparsePatternView& pattern = view.pattern;
  NeedsCopy(queue, pattern.rows.data(), pattern.rows.size(), "the array of rows");
  NeedsCopy(queue, pattern.columns.data(), pattern.columns.size(), "the array of columns");
  NeedsCopy(queue, view.values.data(), view.values.size(), "the array of values");
}

}  // namespace

template <typename T>
CsrMatrix<T>::CsrMatrix(const Queue& queue) : pattern_id_(NewPatternId()), assembler_(queue) {}

template <typename T>
auto CsrMatrix<T>::Copy(const Queue& queue, const SparseMatrixView<T>& view) -> Pointer {
  RefuseOtherGpus(queue, view);
  const HostPattern pattern(view.pattern, queue.stream(), queue.num_threads());
  RequireValues(view.values, pattern.num_entries());
  if (!IsRowIndex(pattern)) {
    Buffer<int> rows(pattern.num_entries());
    Buffer<int> columns(pattern.num_entries());
    pattern.ForEachEntry(0, pattern.num_entries(), [&](int k, int row, int column) {
      rows[k] = row;
      columns[k] = column;
    });
    return Assemble(queue, pattern.num_rows(), pattern.num_columns(),
                    TripletView<T>::Arrays(rows, columns, view.values), view.pattern.triangle);
  }
  auto matrix = std::make_unique<CsrMatrix>(queue);
  matrix->own_index_ = {pattern.num_rows(), pattern.num_columns(),
                        Array<int>(queue, pattern.rows()), Array<int>(queue, pattern.columns())};
  matrix->own_values_ = CopyToDevice(queue, view.values, "the array of values");
  matrix->UseOwnArrays();
  RequireFinite(queue, matrix->values_, view.values.size());
  matrix->SetTriangle(queue, view.pattern.triangle);
  return matrix;
}

template <typename T>
auto CsrMatrix<T>::CopySymmetric(const Queue& queue, const SparseMatrixView<T>& view) -> Pointer {
  RefuseOtherGpus(queue, view);
  auto input = std::make_unique<SymmetricInput>(view.pattern, queue.stream(), queue.num_threads());
  const LowerPattern& lower = input->pattern();
  const OwnedRowIndex upper = {lower.num_rows(), lower.num_rows(), Array<int>(queue, lower.offsets),
                               Array<int>(queue, lower.rows)};
  Reindexing mirror;
  mirror.copies = Reindexing::kBoth;
  SharingIndex both = ReindexSharingValues(queue, upper.view(), mirror);

  auto matrix = std::make_unique<CsrMatrix>(queue);
  matrix->own_values_ = Array<T>(queue.device(), both.sources.size());
  matrix->own_index_ = std::move(both.index);
  auto gatherer = std::make_unique<ValueGatherer>(*input);
  matrix->symmetric_source_ = {std::move(input), std::move(gatherer), std::move(both.sources)};
  matrix->UseOwnArrays();
  matrix->GatherSymmetric(queue, view.values);
  return matrix;
}

template <typename T>
auto CsrMatrix<T>::Assemble(const Queue& queue, int num_rows, int num_columns,
                            const TripletView<T>& triplets, Triangle triangle) -> Pointer {
  auto matrix = std::make_unique<CsrMatrix>(queue);
  matrix->own_index_ =
      matrix->assembler_.Assemble(queue, num_rows, num_columns, triplets, &matrix->own_values_);
  matrix->UseOwnArrays();
  matrix->SetTriangle(queue, triangle);
  return matrix;
}

template <typename T>
auto CsrMatrix<T>::Borrow(const Queue& queue, const RowIndex& index, Span<T> values,
                          Triangle triangle) -> Pointer {
  RequireArray(queue, values.data(), values.size(), index.num_entries, "the array of values");
  auto matrix = std::make_unique<CsrMatrix>(queue);
  matrix->index_ = index;
  matrix->values_ = values.data();
  matrix->SetTriangle(queue, triangle);
  queue.Synchronize();
  return matrix;
}

template <typename T>
void CsrMatrix<T>::Reassemble(const Queue& queue, const TripletView<T>& triplets) {
  // The triplets of one triangle would turn the other to zeros.
  Require(!symmetric_source_.input,
          "a matrix from AssignSymmetric takes new values from SetValues; to reassemble a "
          "symmetric matrix, give Assemble a triangle");
  assembler_.Reassemble(queue, index_, triplets, values_);
}

template <typename T>
void CsrMatrix<T>::SetValues(const Queue& queue, Span<const T> values) {
  const bool on_host = NeedsCopy(queue, values.data(), values.size(), "the array of values");
  if (symmetric_source_.input) return GatherSymmetric(queue, values);
  if (assembler_.has_map()) return assembler_.SetValues(queue, index_, values, values_);
  RequireValues(values, index_.num_entries);
  RequireFinite(on_host ? Queue(GetDevice(kHost), nullptr, queue.num_threads()) : queue,
                values.data(), values.size());
  if (values.data() != values_) queue.Copy(values_, values.data(), values.size());
  queue.Synchronize();
}

template <typename T>
CsrTable<T> CsrMatrix<T>::table() const {
  if (triangle_ == Triangle::kAsGiven) return {index_, values_};
  return {both_triangles_.index.view(), values_, both_triangles_.sources.data()};
}

template <typename T>
CsrTable<T> CsrMatrix<T>::TransposedTable(const Queue& queue) const {
  if (triangle_ != Triangle::kAsGiven) return table();
  const std::lock_guard lock(transposed_mutex_);
  if (!transposed_) {
    Reindexing transpose;
    transpose.copies = Reindexing::kTransposed;
    transposed_ = ReindexSharingValues(queue, index_, transpose);
  }
  return {transposed_->index.view(), values_, transposed_->sources.data()};
}

template <typename T>
void CsrMatrix<T>::UseOwnArrays() {
  index_ = own_index_.view();
  values_ = own_values_.data();
}

template <typename T>
void CsrMatrix<T>::SetTriangle(const Queue& queue, Triangle triangle) {
  triangle_ = triangle;
  if (triangle == Triangle::kAsGiven) return;
  RequireSquare(index_.num_rows, index_.num_columns);
  Reindexing mirror;
  mirror.keep = triangle;
  mirror.copies = Reindexing::kBoth;
  both_triangles_ = ReindexSharingValues(queue, index_, mirror);
}

template <typename T>
void CsrMatrix<T>::GatherSymmetric(const Queue& queue, Span<const T> values) {
  const SymmetricInput& input = *symmetric_source_.input;
  ValueGatherer& gatherer = *symmetric_source_.gatherer;
  RequireValues(values, input.num_values());
  Array<double> lower(queue.device(), input.pattern().num_entries());
  gatherer.Gather(queue, values, /*must_fit_float=*/std::is_same_v<T, float>, lower.data());
  queue.Synchronize();
  gatherer.CheckGathered();
  ForEach(queue, index_.num_entries,
          Pick<double, T>{lower.data(), symmetric_source_.places.data(), values_});
  queue.Synchronize();
}

template class CsrMatrix<float>;
template class CsrMatrix<double>;

}  // namespace occator::internal
