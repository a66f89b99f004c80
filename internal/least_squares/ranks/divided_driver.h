#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_DIVIDED_DRIVER_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_DIVIDED_DRIVER_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "internal/base/thread_ranks.h"
#include "internal/least_squares/ranks/division.h"
#include "internal/least_squares/solve.h"

namespace occator::internal {

// The devices of a list that take rows. Beside GPUs, the host takes only a part of the factor.
std::vector<int> DevicesOfShares(const std::vector<int>& devices);

// Solves a whole problem on several devices of this process, with a share and a thread for each.
// The shares are copied out of the problem, and their results into it, by way of the host.
class DividedDriver {
 public:
  // The description may change only as LeastSquaresDriver::Forget allows.
  explicit DividedDriver(const ProblemDescription& problem);
  ~DividedDriver();

  // Checks the indices, and divides the problem unless the last division still serves. False, with
  // a warning, if its functions do not allow that.
  bool Divide(const DriverOptions& options, std::vector<std::string>& warnings);
  // As LeastSquaresDriver::Solve.
  void Solve(const DriverOptions& options, DriverReport& report);

 private:
  struct Whole;
  struct Share;

  ProblemDescription Extract(int rank, const DriverOptions& options, Share& share) const;
  void Collect();
  // Finds the first failed entry or block, in the numbers of the whole problem.
  void LocateFailure(const std::vector<DriverReport>& reports, DriverReport& report) const;

  const ProblemDescription& problem_;
  std::unique_ptr<Whole> whole_;
  // What the division depends on, besides the description.
  std::vector<int> devices_;
  EliminationRule rule_;
  std::vector<bool> divisible_;
  std::optional<Division> division_;
  std::optional<ThreadRanks> ranks_;
  std::vector<std::unique_ptr<Share>> shares_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_DIVIDED_DRIVER_H_
