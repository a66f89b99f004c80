// The products with A21 that surround the solves of a Schur complement. The right-hand sides X have
// a row for each eliminated row, and are stored by rows.

#ifndef OCCATOR_INTERNAL_CHOLESKY_SCHUR_KERNELS_H_
#define OCCATOR_INTERNAL_CHOLESKY_SCHUR_KERNELS_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/primitives/two_sum.h"

namespace occator::internal {

// The rows of A21 from some row on, in CSR.
struct CouplingRows {
  const int* offsets;
  const int* columns;
  const double* values;
};

// Writes the first `width` rows as the columns of X, over zeros. There is an index for each of
// their entries.
struct TransposeCoupling {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const int64_t entry = rows.offsets[0] + index;
    int64_t row = 0;
    while (rows.offsets[row + 1] <= entry) ++row;
    x[rows.columns[entry] * width + row] = rows.values[entry];
  }

  CouplingRows rows;
  int64_t width;
  double* x;
};

// product = rows · X, with an index for each of its entries.
struct MultiplyCoupling {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const int64_t row = index / width;
    const double* column = x + index % width;
    double sum = 0;
    double lost = 0;
    for (int entry = rows.offsets[row]; entry < rows.offsets[row + 1]; ++entry) {
      lost += TwoSum(&sum, rows.values[entry] * column[rows.columns[entry] * width]);
    }
    product[index] = sum + lost;
  }

  CouplingRows rows;
  int64_t width;
  const double* x;
  double* product;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SCHUR_KERNELS_H_
