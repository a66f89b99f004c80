#ifndef OCCATOR_BENCHMARKS_LEAST_SQUARES_INVERSE_COLUMNS_H_
#define OCCATOR_BENCHMARKS_LEAST_SQUARES_INVERSE_COLUMNS_H_

#include <vector>

#include "ceres/crs_matrix.h"

namespace occator::benchmark {

// Those columns of (JᵀJ)⁻¹, one after another, by solves with the whole of JᵀJ on the CPU. They are
// refined with products by J, until the factor's own errors are gone.
std::vector<double> InverseColumns(const ceres::CRSMatrix& jacobian,
                                   const std::vector<int>& columns);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LEAST_SQUARES_INVERSE_COLUMNS_H_
