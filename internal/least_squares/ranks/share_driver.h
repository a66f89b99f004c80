// A problem is divided into shares, one for each rank: a thread with its device, or an MPI process.
// A share has some of the rows, the local blocks that only those read, and a copy of the replicated
// blocks. In bundle adjustment those are some points with all their observations, and the cameras.
//
// Every rank runs the whole minimizer. All that it decides by is summed over the ranks in their
// order, so they take the same path.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_SHARE_DRIVER_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_SHARE_DRIVER_H_

#include "internal/least_squares/ranks/padding.h"
#include "internal/least_squares/solve.h"

namespace occator::internal {

// Solves one share, and keeps what it built for the next solve.
class ShareDriver {
 public:
  explicit ShareDriver(Communicator& ranks) : ranks_(ranks) {}

  // Collective. Between calls, `share` may change only as LeastSquaresDriver::Forget allows. Its
  // values get the result even if another rank then fails, so they should be a copy. The options
  // name one device. If any rank's observer ends the run, it ends.
  void Solve(ProblemDescription share, DriverOptions options, DriverReport& report);

 private:
  Communicator& ranks_;
  Padding padding_;
  ProblemDescription problem_;
  LeastSquaresDriver driver_{problem_};
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_SHARE_DRIVER_H_
