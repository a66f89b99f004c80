#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_MARGINALS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_MARGINALS_H_

#include <vector>

#include "internal/least_squares/problem/description.h"
#include "occator/least_squares.h"

namespace occator::internal {

class LeastSquaresDriver;

// Problem::ComputeCovariances, with its failures thrown. `driver` is that of the problem.
void ComputeMarginals(ProblemDescription& problem, LeastSquaresDriver& driver,
                      const std::vector<CovarianceOutput>& outputs,
                      const CovarianceOptions& options, CovarianceSummary& summary);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_COVARIANCE_MARGINALS_H_
