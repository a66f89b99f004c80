#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_COLUMN_COVARIANCES_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_COLUMN_COVARIANCES_H_

#include <optional>
#include <vector>

#include "internal/least_squares/covariance/block_whitening.h"
#include "internal/least_squares/covariance/marginal_kernels.h"
#include "internal/least_squares/covariance/reduced_inverse.h"

namespace occator::internal {

// The blocks of (JᵀJ)⁻¹, in the columns and unknowns of a layout that has some.
class ColumnCovariances {
 public:
  // Whether the inverse can be had. It can if `undetermined` is empty.
  struct Verdict {
    double relative_error = 0;
    // The unknowns to hold, as CovarianceSummary describes them.
    std::vector<int> undetermined;
    bool jointly = false;
  };

  ColumnCovariances(SolverDevice& device, const JacobianLayout& layout);

  // Where J is to be stored before Invert, which overwrites it.
  const JacobianValues& jacobian() const { return jacobian_; }
  // Computes all the marginal covariances, unless their relative error would exceed `tolerance`.
  // Only once. `options` are as for ReducedInverse.
  Verdict Invert(const SparseCholeskyOptions& options, double tolerance);

  // The kernel that reads those, for the caller to complete.
  StoreMarginals marginals() const;
  // The blocks of other pairs, with a ≤ b, into `num_values` numbers on the host. It swaps the
  // columns of a pair whose block it stores transposed.
  void ComputePairs(std::vector<ColumnPair>& pairs, int64_t num_values, double* values);
  double LargestColumnNorm() const;
  // The unknown with the largest variance, if that exceeds the limit.
  std::optional<int> FindVarianceAbove(double limit);
  // For each column, on the host.
  const std::vector<int>& column_offsets();

 private:
  void ComputeSensitivities();
  void ReadFromInverse(const ColumnPair* pairs, int64_t count, double* values, char* missing) const;
  void SolveForPairs(std::vector<SolvedPair>& pairs, double* values);
  double LargestInflation(const double* squared_norms, int num_scaled_columns) const;
  // The unknown whose variance times its weight is largest.
  int FindLargestVariance(std::vector<double> weights);
  int UnknownMovedMost(const std::vector<double>& direction);
  template <typename T>
  std::vector<T> Download(const T* table, int64_t count) const;

  const JacobianLayout& layout_;
  int num_columns_;
  Arena arena_;
  JacobianValues jacobian_;
  NormalEquations equations_;
  BlockWhitening whitening_ = {};
  // Nothing if every column is eliminated.
  std::optional<ReducedInverse> inverse_;
  InverseBlocks z_ = {};
  Sensitivities g_ = {};

  ColumnPair* marginal_pairs_ = nullptr;
  int* unknown_columns_ = nullptr;
  double* marginals_ = nullptr;
  std::vector<int> column_offsets_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_COLUMN_COVARIANCES_H_
