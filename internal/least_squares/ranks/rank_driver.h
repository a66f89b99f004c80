#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_RANK_DRIVER_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_RANK_DRIVER_H_

#include <functional>
#include <memory>
#include <vector>

#include "internal/least_squares/ranks/problem_ranks.h"
#include "internal/least_squares/ranks/share_driver.h"

namespace occator::internal {

// Solves a problem of which each rank has described its own share. The collective methods are
// called inside Together.
class RankDriver {
 public:
  RankDriver(Communicator& ranks, ProblemRanks::Defaults defaults)
      : ranks_(ranks), defaults_(std::move(defaults)) {}

  Communicator& ranks() const { return ranks_; }
  void SetLocal(int array);
  // As LeastSquaresDriver::Forget.
  void Forget() { driver_.reset(); }

  // As Communicator::Together, but a message tells the rank that failed. `entry` gets the one that
  // the message names, on that rank.
  void Together(EntryId* entry, const std::function<void()>& work);
  // Not collective. A rank's device is the GPU of its arrays, unless another is listed.
  SolverOptions WithDefaults(const ProblemDescription& problem, SolverOptions options) const;
  // Fails if the ranks' options differ where they must not. In the result, `interrupted` is
  // collective.
  SolverOptions AgreeOn(SolverOptions options) const;
  // As LeastSquaresDriver::Solve, on one device. If an evaluation fails, it returns on the ranks
  // that can name the cause, which must then throw.
  void Solve(const ProblemDescription& problem, const DriverOptions& options, DriverReport& report);

 private:
  // With its values in values_.
  ProblemDescription CopyOf(const ProblemDescription& problem);
  void RequireSameArrays(const ProblemDescription& share) const;
  void Store(const ProblemDescription& problem);
  bool IsLocal(int array) const { return array < SizeOf(is_local_) && is_local_[array]; }

  Communicator& ranks_;
  ProblemRanks::Defaults defaults_;
  std::vector<bool> is_local_;
  std::vector<Buffer<double>> values_;
  std::unique_ptr<ShareDriver> driver_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_RANK_DRIVER_H_
