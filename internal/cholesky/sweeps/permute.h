// The first and the last kernel of a solve, between the caller's arrays and the work rows.

#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_PERMUTE_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_PERMUTE_H_

#include <cstdint>
#include <type_traits>

#include "internal/cholesky/sweeps/dataflow.h"
#include "internal/device/for_each.h"
#include "occator/views.h"

namespace occator::internal {

// The permuted vectors as one device has them: its own rows in its work array, and those of the
// other shares in its halo buffer, from where they are sent on.
template <typename T>
struct PermutedRows {
  OCCATOR_HOST_DEVICE T* Find(int64_t row, int64_t pitch) const {
    const int permuted = position[row];
    const int own = permuted - first_own;
    return own >= 0 && own < num_own ? work + own * pitch : halo + permuted * pitch;
  }

  const int* position;
  int first_own;
  int num_own;
  T* work;
  T* halo;
};

// Copies b into the permuted vectors if U is const, and else copies x out of them. Index i moves a
// run of kColumns right-hand sides, which fills a memory sector on the permuted side.
template <typename U, int kColumns>
struct Permute {
  using T = std::remove_const_t<U>;
  struct alignas(kColumns == 1 ? sizeof(T) : 16) Run {
    T values[kColumns];
  };

  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    DenseView<U> view = this->view;
    if constexpr (std::is_const_v<U>) {
      if (index == 0 && x_slot != nullptr) *x_slot = x;
      for (int64_t k = index; kColumns == 1 && k < num_pending; k += view.num_rows) {
        pending[k] = dataflow::Pending<T>();
      }
    } else {
      if (x_slot != nullptr) view = *x_slot;
    }
    const bool gathers = kColumns == 1 && order != nullptr;
    const int64_t row = gathers ? order[index] : index >> log_runs;
    const int first = static_cast<int>(index & ((1 << log_runs) - 1)) * kColumns;
    T* const place =
        gathers ? permuted.work + index : permuted.Find(row, kColumns << log_runs) + first;
    Run& run = *reinterpret_cast<Run*>(place);
    const int64_t start = row * view.row_stride + first * view.column_stride;
    Run copy = {};
    if constexpr (!std::is_const_v<U>) copy = run;
    for (int c = 0; c < kColumns; ++c) {
      if (first + c >= view.num_columns) continue;
      if constexpr (std::is_const_v<U>) {
        copy.values[c] = view.data[start + c * view.column_stride];
      } else {
        view.data[start + c * view.column_stride] = copy.values[c];
      }
    }
    if constexpr (std::is_const_v<U>) run = copy;
  }

  DenseView<U> view;
  PermutedRows<T> permuted;
  // The pitch is kColumns << log_runs.
  int log_runs;
  // If not null, the launch that reads b stores the view `x` here, and the launch that writes x
  // takes its view from here. So a CUDA graph gets new arrays by a change to one launch, not two.
  DenseView<T>* x_slot = nullptr;
  DenseView<T> x = {};
  // The work rows that the launch that reads b marks for the dataflow kernel.
  T* pending = nullptr;
  int num_pending = 0;
  // If not null, the inverse of permuted.position. With it, one column of b is written in order and
  // read at random, which is quicker than the other way.
  const int* order = nullptr;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_PERMUTE_H_
