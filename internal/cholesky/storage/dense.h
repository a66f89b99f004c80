// Blocks of right-hand sides, as callers pass them.

#ifndef OCCATOR_INTERNAL_CHOLESKY_STORAGE_DENSE_H_
#define OCCATOR_INTERNAL_CHOLESKY_STORAGE_DENSE_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "internal/device/for_each.h"
#include "internal/device/kernel_flag.h"
#include "occator/views.h"

namespace occator::internal {

template <typename T>
OCCATOR_HOST_DEVICE T& At(const DenseView<T>& view, int64_t row, int64_t column) {
  return view.data[row * view.row_stride + column * view.column_stride];
}

// Up to `count` columns, from `first` on.
template <typename T>
DenseView<T> Columns(DenseView<T> view, int64_t first, int64_t count) {
  view.data += first * view.column_stride;
  view.num_columns = std::min(count, view.num_columns - first);
  return view;
}

// to = from, or to += from.
template <typename T>
struct AssignDense {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const int64_t row = index / to.num_columns;
    const int64_t column = index % to.num_columns;
    At(to, row, column) = At(from, row, column) + (add ? At(to, row, column) : T{0});
  }

  DenseView<const T> from;
  DenseView<T> to;
  KernelFlag add = 0;
};

template <typename T>
void Assign(const Queue& queue, const AssignDense<T>& assignment) {
  ForEach(queue, assignment.to.num_rows * assignment.to.num_columns, assignment);
}

// Fails unless the view, which is not empty, has a place for each entry.
template <typename T>
void RequireDistinctPlaces(const char* name, DenseView<T> view);
template <typename T>
bool MayOverlap(DenseView<const T> a, DenseView<const T> b);

// Fails unless b and x have `num_rows` rows and the same columns, x has a place for each entry,
// and x is b or shares no entry with it.
template <typename T>
void CheckRightHandSides(DenseView<const T> b, DenseView<T> x, int64_t num_rows);

// A view on the queue's device, to and from rows on the host. Both wait for the queue.
template <typename T>
std::vector<T> DownloadRows(const Queue& queue, DenseView<const T> view);
template <typename T>
void UploadRows(const Queue& queue, const std::vector<T>& rows, DenseView<T> view);

// For a solve that must allocate or wait, which a stream capture does not allow.
void RequireNotCapturing(const Queue& queue);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_STORAGE_DENSE_H_
