#ifndef OCCATOR_CERES_COVARIANCE_H_
#define OCCATOR_CERES_COVARIANCE_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ceres/covariance.h"
#include "ceres/problem.h"
#include "occator/least_squares_options.h"
#include "occator/status.h"

namespace occator {

// How the last Covariance::Compute went.
struct CovarianceReport {
  // Why it returned false. For a lack of rank it is kNotPositiveDefinite, and says what to hold.
  Status status;
  // Then also the parameter blocks that do not have a covariance, or one of them.
  std::vector<const double*> undetermined;
  // What made Occator hand the problem to ceres::Covariance. Empty if it did not.
  std::string handover_reason;
  // {kHost}, or GPUs.
  std::vector<int> devices;
  // Such as a GPU's failure, after which the CPU did the work.
  std::vector<std::string> warnings;
};

// Takes the place of ceres::Covariance, with its calls and its results. See docs/covariance.md.
//
// Where Ceres would abort, as for a block that is not in the problem or a Get before a successful
// Compute, these return false. A block or a pair may be listed twice. An exception from the
// caller's own cost functions passes through, unless it is std::bad_alloc.
class Covariance {
 public:
  using Options = ceres::Covariance::Options;

  explicit Covariance(const Options& options);
  // Of Occator's options, those for the devices, the memory limit and the factorizer count.
  Covariance(const Options& options, LeastSquaresOptions occator_options);
  Covariance(Covariance&& other) noexcept;
  Covariance& operator=(Covariance&& other) noexcept;
  ~Covariance();

  // Computes the covariances of those pairs of parameter blocks, or of all pairs of those blocks.
  bool Compute(const std::vector<std::pair<const double*, const double*>>& covariance_blocks,
               ceres::Problem* problem);
  bool Compute(const std::vector<const double*>& parameter_blocks, ceres::Problem* problem);

  // Each writes a matrix by rows, and returns false if it has a pair that was not computed, in
  // either order. A block that is constant, or that no residual reads, has zeros. Those in ambient
  // space call the blocks' manifolds, at the blocks' present values.
  bool GetCovarianceBlock(const double* parameter_block1, const double* parameter_block2,
                          double* covariance_block) const;
  bool GetCovarianceBlockInTangentSpace(const double* parameter_block1,
                                        const double* parameter_block2,
                                        double* covariance_block) const;
  bool GetCovarianceMatrix(const std::vector<const double*>& parameter_blocks,
                           double* covariance_matrix) const;
  bool GetCovarianceMatrixInTangentSpace(const std::vector<const double*>& parameter_blocks,
                                         double* covariance_matrix) const;

  const CovarianceReport& report() const { return report_; }

 private:
  class Impl;

  template <typename Request>
  bool ComputeAndReport(const Request& request, ceres::Problem* problem);

  Options options_;
  LeastSquaresOptions occator_options_;
  CovarianceReport report_;
  // Null unless the last Compute succeeded.
  std::unique_ptr<Impl> impl_;
};

}  // namespace occator

#endif  // OCCATOR_CERES_COVARIANCE_H_
