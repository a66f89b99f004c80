#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PUBLIC_OPTIONS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PUBLIC_OPTIONS_H_

#include "internal/least_squares/solve.h"
#include "occator/least_squares.h"

namespace occator::internal {

// What a linear solver throws once SolverOptions::interrupted has returned true.
struct Interrupted {};

// Checks the options of occator::Problem. The result has no clock and no observer yet.
DriverOptions DriverOptionsOf(const SolverOptions& options, bool has_bounds);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PUBLIC_OPTIONS_H_
