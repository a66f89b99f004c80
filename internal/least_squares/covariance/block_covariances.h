// The covariances of a problem's parameter blocks at their present values: blocks of (JᵀJ)⁻¹.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_BLOCK_COVARIANCES_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_BLOCK_COVARIANCES_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "internal/least_squares/problem/description.h"
#include "occator/covariance_options.h"

namespace occator::internal {

class LeastSquaresDriver;

class BlockCovariances {
 public:
  // Two blocks, numbered through all the arrays, and where their covariance starts in a result.
  struct Pair {
    int64_t a;
    int64_t b;
    int64_t values;
  };

  // Evaluates J on the first device, and inverts JᵀJ. If the relative error would exceed
  // `tolerance`, it fills in summary.undetermined and fails with kNotPositiveDefinite. Of the
  // options it reads the memory limit, the factorizer and the threads, which are not 0.
  BlockCovariances(const ProblemDescription& problem, const std::vector<int>& devices,
                   const CovarianceOptions& options, double tolerance, CovarianceSummary& summary);
  ~BlockCovariances();

  // The marginal covariances of an array, as Problem::ComputeCovariances promises them. `out` is on
  // the host, on the first device, or on any GPU if that is the host.
  void ReadMarginals(int array, bool ambient_space, double* out);
  // The covariances of pairs of blocks that vary and that some residual reads, in the tangent space
  // and without the held coordinates, by rows, on the host. They take `num_values` numbers.
  void ReadPairs(const std::vector<Pair>& pairs, int64_t num_values, double* values);

  // These two need a problem with unknowns.
  double LargestColumnNorm() const;
  // The coordinate with the largest variance, if that exceeds the limit.
  std::optional<CovarianceSummary::Coordinate> FindVarianceAbove(double limit);

 private:
  struct State;

  std::vector<int> BlockStarts() const;
  std::vector<CovarianceSummary::Coordinate> CoordinatesOf(const std::vector<int>& unknowns) const;

  const ProblemDescription& problem_;
  CovarianceSummary& summary_;
  std::unique_ptr<State> state_;
};

// Makes the covariances on the devices that `driver` chooses for its problem, and calls `read`. As
// for a solve, an automatic choice adds GPUs for a large factor, and moves to the CPU if a GPU
// fails. The problem has at least one row.
void WithCovariances(ProblemDescription& problem, LeastSquaresDriver& driver,
                     const CovarianceOptions& options, double tolerance, CovarianceSummary& summary,
                     const std::function<void(BlockCovariances&)>& read);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_BLOCK_COVARIANCES_H_
