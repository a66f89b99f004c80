#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_PROBLEM_RANKS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_PROBLEM_RANKS_H_

#include <functional>

#include "internal/base/communicator.h"
#include "occator/least_squares.h"

namespace occator::internal {

// The calls that make an occator::Problem one rank's share of a larger one. A mistake in them is
// the status of every later Solve.
struct ProblemRanks {
  // Gives a rank the device and the threads that its options leave open.
  using Defaults = std::function<void(SolverOptions&)>;

  // Makes Solve collective, as this call is. `ranks` outlives the problem's last Solve.
  static void Join(Problem& problem, Communicator& ranks, Defaults defaults = nullptr);
  // The array has this rank's own blocks. Any other is replicated. Without Join, it does nothing.
  static void SetLocal(Problem& problem, ParameterArrayId array);
  // Takes the failure of Join as a mistake.
  static void Spoil(Problem& problem, const Status& mistake);
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_PROBLEM_RANKS_H_
