#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_REDUCED_INVERSE_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_REDUCED_INVERSE_H_

#include <optional>
#include <vector>

#include "internal/least_squares/covariance/inverse_blocks.h"
#include "internal/least_squares/linear/assembly/reduced_matrix.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

// S⁻¹, for the Schur complement S of normal equations that have kept columns: its blocks on the
// pattern of S, and its products with vectors.
class ReducedInverse {
 public:
  // `options` has the devices, of which the solver's is the first, the threads and the factorizer.
  ReducedInverse(SolverDevice& device, NormalEquations& equations, SparseCholeskyOptions options);

  // Factorizes S as last reduced, and estimates the relative error of its inverse. That is infinite
  // if there is no factor.
  double Factorize();
  // The rest need a factor. The blocks are in the solver's memory, and last as long as this does.
  // `error` becomes another estimate, of the blocks themselves.
  InverseBlocks SelectBlocks(double& error);
  // In place, in the solver's memory.
  void Solve(DenseView<double> columns);

  // Close to the eigenvector of the least eigenvalue of S, on the host. It damps the equations, and
  // leaves no factor of S. Empty if there is none even with damping.
  std::vector<double> WeakestDirection();

 private:
  // Counts what the factor has grown by against the memory limit of the problem.
  void CountFactorBytes();
  bool TryToFactorize();
  double EstimateError();
  // `entries` are those of the selected inverse, and `column_starts` is on the host.
  double MeasureSelectedError(const double* entries, const int* column_starts);
  // x = S⁻¹ b. Returns b · x.
  double SolveAndMeasure(const double* b, double* x);
  double* RandomVector(Arena& arena) const;

  SolverDevice& device_;
  NormalEquations& equations_;
  int size_;
  // Dropped by SelectBlocks.
  std::optional<ReducedMatrix> matrix_;
  Arena arena_;
  SparseCholesky<double> cholesky_;
  int64_t factor_bytes_ = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_REDUCED_INVERSE_H_
