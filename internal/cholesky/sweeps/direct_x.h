#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DIRECT_X_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DIRECT_X_H_

#include "internal/device/for_each.h"
#include "occator/views.h"

namespace occator::internal {

// Lets the backward sweep of a single share write one column of the caller's x, which spares the
// launch that would permute it. A supernode without children then writes no work row.
template <typename T>
struct DirectX {
  OCCATOR_HOST_DEVICE bool is_wanted() const { return view != nullptr; }
  OCCATOR_HOST_DEVICE T* Find(int row) const { return view->data + row * view->row_stride; }

  // Permute::x_slot, which the solve's first launch writes.
  const DenseView<T>* view = nullptr;
  // The caller's row of each pivot.
  const int* order = nullptr;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DIRECT_X_H_
