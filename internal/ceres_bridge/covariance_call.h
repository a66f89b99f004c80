#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_COVARIANCE_CALL_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_COVARIANCE_CALL_H_

#include <vector>

#include "internal/ceres_bridge/covariance_table.h"
#include "occator/ceres_covariance.h"
#include "occator/covariance_options.h"

namespace occator::internal {

// One call of Covariance::Compute. Failures are thrown, and all else goes into the report.
class CovarianceCall {
 public:
  CovarianceCall(const ceres::Covariance::Options& options, const LeastSquaresOptions& own_options,
                 ceres::Problem& problem, CovarianceReport& report);

  const ProblemBlocks& blocks() const { return blocks_; }
  // Sets the values of a table of those blocks.
  void Fill(CovarianceTable& table);

 private:
  // These two set the reason for a handover if there is one.
  void ComputeOrExplain(CovarianceTable& table);
  void Compute(CovarianceTable& table);
  void HandOver(CovarianceTable& table);
  void PrepareForEvaluation() const;
  // Evaluates each residual block in turn, to name the first that fails.
  void RequireJacobian() const;
  double LeastPivot(double largest_column_norm) const;
  bool IsDetermined(const ceres::Covariance& covariance) const;
  [[noreturn]] void FailForLackOfRank() const;

  const ceres::Covariance::Options& options_;
  ceres::Problem& problem_;
  CovarianceReport& report_;
  CovarianceOptions own_options_;
  ProblemBlocks blocks_;
  CovarianceSummary summary_;
  // Indices into ProblemBlocks::parameters, for each of summary_.undetermined.
  std::vector<int> suspects_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_COVARIANCE_CALL_H_
