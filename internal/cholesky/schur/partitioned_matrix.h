#ifndef OCCATOR_INTERNAL_CHOLESKY_SCHUR_PARTITIONED_MATRIX_H_
#define OCCATOR_INTERNAL_CHOLESKY_SCHUR_PARTITIONED_MATRIX_H_

#include <vector>

#include "internal/sparse/input/lower_pattern.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

// A symmetric matrix as the blocks A11 of its eliminated rows, A22 of its kept rows, and A21, on
// the host. The eliminated rows and columns are scaled by powers of two, to a diagonal near 1. That
// leaves the Schur complement as it is, and makes its accuracy independent of their units.
struct PartitionedMatrix {
  struct Entry {
    int row;
    int column;
    double value;
  };

  // `lower` has the values of the pattern. Fails if `keep` repeats a row.
  PartitionedMatrix(const LowerPattern& pattern, const double* lower, Span<const int> keep);

  int num_eliminated() const { return static_cast<int>(eliminated.size()); }
  // Options for A11, from those for the whole matrix. Fails if they do not describe its rows.
  SparseCholeskyOptions Restrict(SparseCholeskyOptions options) const;

  // For each row of A: its row in A11, or ~(its row in A22).
  std::vector<int> position;
  // The rows of A that A11 has, ascending, and the factors that scale them.
  std::vector<int> eliminated;
  std::vector<double> scales;
  LowerPattern a11;
  std::vector<double> a11_values;
  // The rows of A22 in which A21 has entries, ascending, and those rows of A21 in CSR.
  std::vector<int> coupled;
  std::vector<int> a21_offsets = {0};
  std::vector<int> a21_columns;
  std::vector<double> a21_values;
  // One entry of each symmetric pair.
  std::vector<Entry> a22;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SCHUR_PARTITIONED_MATRIX_H_
