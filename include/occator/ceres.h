#ifndef OCCATOR_CERES_H_
#define OCCATOR_CERES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "ceres/problem.h"
#include "ceres/solver.h"
#include "occator/ceres_covariance.h"
#include "occator/device.h"
#include "occator/least_squares_options.h"
#include "occator/sparse_cholesky.h"
#include "occator/status.h"

namespace occator {

struct LeastSquaresReport {
  // Not ok for invalid input, or if a device was missing, full or failed and the run could not go
  // on. The summary then says FAILURE. How the minimization itself ended is in the summary alone.
  Status status;
  // False if the problem was handed to ceres::Solve, or if the run did not get to start.
  bool ran_own_loop = false;
  // What made Occator hand the problem to ceres::Solve. Empty if it did not.
  std::string handover_reason;
  // Where the last linear step was computed: {kHost}, or GPUs.
  std::vector<int> devices;
  // Where the problem's residual blocks were last evaluated. Only an occator::AutoDiffCostFunction
  // can be on a GPU.
  int64_t num_residual_blocks_on_gpu = 0;
  int64_t num_residual_blocks_on_cpu = 0;
  // Such as a GPU's failure, after which the run went on on the CPU.
  std::vector<std::string> warnings;
  int num_factorizations = 0;
};

// Minimizes the problem as ceres::Solve does, with the same arguments and by the same rules.
// docs/ceres.md says what becomes of each option. An exception from the caller's own cost
// functions or callbacks passes through, unless it is std::bad_alloc.
void Solve(const ceres::Solver::Options& options, ceres::Problem* problem,
           ceres::Solver::Summary* summary);

LeastSquaresReport Solve(const ceres::Solver::Options& options,
                         const LeastSquaresOptions& occator_options, ceres::Problem* problem,
                         ceres::Solver::Summary* summary);

// For a Ceres built with the patch of docs/ceres-patch.md: until UnplugFromCeres, ceres::Solve does
// its sparse factorizations with a SparseCholesky that has these options, in any thread. Invalid
// input if Occator was built against a Ceres without the patch.
Status PlugIntoCeres(const SparseCholeskyOptions& options = {});
void UnplugFromCeres();

}  // namespace occator

#endif  // OCCATOR_CERES_H_
