#ifndef OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_INVERSION_KERNELS_H_
#define OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_INVERSION_KERNELS_H_

#include <cstdint>

#include "internal/cholesky/supernodal/panel.h"

namespace occator::internal::supernodal {

// The arrays of these kernels are by rows, which have this stride for a panel of that width.
inline int RowStride(int width) { return RoundUp(width, width < 16 ? 4 : 8); }

// Writes the rows [begin, end) of M = [L11⁻¹; −L21 L11⁻¹], which must be whole blocks, by
// substitution. `values` is the panel's own part of L.
void InvertRows(const Panel& panel, const double* values, int begin, int end, double* m);

// sums += left right, where entry (i, k) of the left factor is left[rows[i] + steps[k]]. It is read
// where it lies, so none of it is ever gathered.
struct IndexedProduct {
  void Add() const;

  const double* left;
  const int* rows;
  int num_rows;
  const int* steps;
  int depth;
  const double* right;
  double* sums;
  int stride;
  // The stride, or a multiple of 8.
  int num_columns;
};

}  // namespace occator::internal::supernodal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_INVERSION_KERNELS_H_
