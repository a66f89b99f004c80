#include "internal/cholesky/storage/dense.h"

#include <cstdlib>
#include <numeric>
#include <utility>

#include "internal/base/error.h"
#include "internal/device/array.h"

namespace occator::internal {
namespace {

// The entries of a view are at start + i * inner + j * outer, in elements, with inner <= outer.
struct Lattice {
  template <typename T>
  explicit Lattice(DenseView<T> view)
      : start(static_cast<int64_t>(reinterpret_cast<uintptr_t>(view.data) / sizeof(T))) {
    Add(view.num_rows, view.row_stride);
    Add(view.num_columns, view.column_stride);
  }

  void Add(int64_t count, int64_t stride) {
    if (count == 1) return;
    if (stride < 0) start += (count - 1) * stride;
    inner = std::exchange(outer, std::abs(stride));
    num_inner = std::exchange(num_outer, count);
    if (inner > outer) {
      std::swap(inner, outer);
      std::swap(num_inner, num_outer);
    }
  }

  int64_t run() const { return (num_inner - 1) * inner; }
  int64_t last() const { return start + run() + (num_outer - 1) * outer; }

  bool Repeats() const {
    if ((num_inner > 1 && inner == 0) || (num_outer > 1 && outer == 0)) return true;
    if (num_inner == 1) return false;
    const int64_t divisor = std::gcd(inner, outer);
    return outer / divisor < num_inner && inner / divisor < num_outer;
  }

  int64_t start;
  int64_t inner = 0;
  int64_t outer = 0;
  int64_t num_inner = 1;
  int64_t num_outer = 1;
};

// Views whose extents overlap are apart if they interleave, as two sets of columns of one
// row-major array do.
bool MayShareEntries(const Lattice& a, const Lattice& b) {
  if (a.last() < b.start || b.last() < a.start) return false;
  const int64_t divisor = std::gcd(std::gcd(a.inner, a.outer), std::gcd(b.inner, b.outer));
  if (divisor > 0 && (b.start - a.start) % divisor != 0) return false;
  if (a.outer != b.outer || a.outer == 0) return true;
  const int64_t shift = ((b.start - a.start) % a.outer + a.outer) % a.outer;
  return shift <= a.run() || shift + b.run() >= a.outer;
}

}  // namespace

template <typename T>
void RequireDistinctPlaces(const char* name, DenseView<T> view) {
  Require(!Lattice(view).Repeats(), "the strides of ", name, ", ", view.row_stride, " and ",
          view.column_stride, ", put two of its entries in one place");
}

template <typename T>
bool MayOverlap(DenseView<const T> a, DenseView<const T> b) {
  const bool is_either_empty =
      a.num_rows == 0 || a.num_columns == 0 || b.num_rows == 0 || b.num_columns == 0;
  return !is_either_empty && MayShareEntries(Lattice(a), Lattice(b));
}

template <typename T>
void CheckRightHandSides(DenseView<const T> b, DenseView<T> x, int64_t num_rows) {
  Require(b.num_rows == num_rows, "b has ", b.num_rows, " rows, and the matrix has ", num_rows);
  Require(b.num_columns >= 0, "b has ", b.num_columns, " columns");
  Require(x.num_rows == num_rows && x.num_columns == b.num_columns, "x is ", x.num_rows, " x ",
          x.num_columns, ", and b is ", b.num_rows, " x ", b.num_columns);
  if (num_rows == 0 || b.num_columns == 0) return;
  Require(b.data != nullptr && x.data != nullptr, b.data == nullptr ? "b" : "x", " is null");
  RequireDistinctPlaces("x", x);
  const bool in_place = b.data == x.data && (num_rows == 1 || b.row_stride == x.row_stride) &&
                        (b.num_columns == 1 || b.column_stride == x.column_stride);
  Require(in_place || !MayOverlap<T>(b, x), "x overlaps b without being the same view");
}

template <typename T>
std::vector<T> DownloadRows(const Queue& queue, DenseView<const T> view) {
  Array<T> rows(queue.device(), view.num_rows * view.num_columns);
  Assign<T>(queue, {view, DenseView<T>::RowMajor(rows.data(), view.num_rows, view.num_columns)});
  return rows.Download(queue);
}

template <typename T>
void UploadRows(const Queue& queue, const std::vector<T>& rows, DenseView<T> view) {
  const Array<T> copy(queue, rows);
  Assign<T>(queue,
            {DenseView<const T>::RowMajor(copy.data(), view.num_rows, view.num_columns), view});
  queue.Synchronize();
}

void RequireNotCapturing(const Queue& queue) {
  Require(!queue.IsCapturing(), "a solve can be captured only with b and x on a GPU of the ",
          "factor, and after a solve of the same shape outside the capture");
}

template void RequireDistinctPlaces(const char*, DenseView<float>);
template void RequireDistinctPlaces(const char*, DenseView<double>);
template bool MayOverlap(DenseView<const float>, DenseView<const float>);
template bool MayOverlap(DenseView<const double>, DenseView<const double>);
template void CheckRightHandSides(DenseView<const float>, DenseView<float>, int64_t);
template void CheckRightHandSides(DenseView<const double>, DenseView<double>, int64_t);
template std::vector<float> DownloadRows(const Queue&, DenseView<const float>);
template std::vector<double> DownloadRows(const Queue&, DenseView<const double>);
template void UploadRows(const Queue&, const std::vector<float>&, DenseView<float>);
template void UploadRows(const Queue&, const std::vector<double>&, DenseView<double>);

}  // namespace occator::internal
