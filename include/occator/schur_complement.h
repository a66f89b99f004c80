#ifndef OCCATOR_SCHUR_COMPLEMENT_H_
#define OCCATOR_SCHUR_COMPLEMENT_H_

#include "occator/device.h"
#include "occator/sparse_cholesky.h"
#include "occator/status.h"
#include "occator/views.h"

namespace occator {

// Eliminates from a sparse symmetric A all rows but those in `keep`. With 1 for the eliminated rows
// and 2 for the kept ones, in the order of `keep`, it writes both triangles of
//
//   s = A22 − A21 A11⁻¹ A12.
//
// Only A11 must be positive definite. If it is not, or is nearly singular, the result is
// kNotPositiveDefinite. After a failure the outputs are as they were.
//
// A11 is factorized as by a SparseCholesky<double> with `options`, whose `permutation` and
// `block_sizes` describe all rows of A. `summary`, if not null, gets that solver's. Any array may
// be in host or device memory, where it is read or written in the order of `stream`. The call waits
// for its results.
Status SchurComplement(const SparseMatrixView<double>& a, IndexSpan keep, DenseView<double> s,
                       const SparseCholeskyOptions& options = {}, Stream stream = nullptr,
                       SparseCholeskySummary* summary = nullptr);
Status SchurComplement(const SparseMatrixView<float>& a, IndexSpan keep, DenseView<float> s,
                       const SparseCholeskyOptions& options = {}, Stream stream = nullptr,
                       SparseCholeskySummary* summary = nullptr);

// The same, and reduced_b = b2 − A21 A11⁻¹ b1 for every column of b. The kept rows of the solution
// of A x = b then solve s x2 = reduced_b.
Status SchurComplement(const SparseMatrixView<double>& a, IndexSpan keep, DenseView<const double> b,
                       DenseView<double> s, DenseView<double> reduced_b,
                       const SparseCholeskyOptions& options = {}, Stream stream = nullptr,
                       SparseCholeskySummary* summary = nullptr);
Status SchurComplement(const SparseMatrixView<float>& a, IndexSpan keep, DenseView<const float> b,
                       DenseView<float> s, DenseView<float> reduced_b,
                       const SparseCholeskyOptions& options = {}, Stream stream = nullptr,
                       SparseCholeskySummary* summary = nullptr);

}  // namespace occator

#endif  // OCCATOR_SCHUR_COMPLEMENT_H_
