#ifndef OCCATOR_CERES_H_
#define OCCATOR_CERES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "ceres/problem.h"
#include "ceres/solver.h"
#include "occator/device.h"
#include "occator/sparse_cholesky.h"
#include "occator/status.h"

namespace occator {

// What ceres::Solver::Options has no field for. Threads, progress and callbacks are set there.
struct LeastSquaresOptions {
  // {kHost}, or GPUs: the first computes the linear step, and all share a Cholesky factor. A list
  // is obeyed or refused. Empty is the value of OCCATOR_DEVICES, or else automatic: the current GPU
  // for a large problem, and the CPU for a small one or once the GPU has failed.
  std::vector<int> devices;
  // The most bytes to allocate on each GPU. 0 is whatever it has free.
  int64_t memory_limit = 0;
  Factorizer factorizer = Factorizer::kAuto;
  // Where a linear solver would factorize at every iteration, tries conjugate gradients first,
  // preconditioned by the last factor, and factorizes only if they converge slowly.
  bool reuse_factor = false;
};

struct LeastSquaresReport {
  // Not ok for invalid input, or if a device was missing, full or failed and the run could not go
  // on. The summary then says FAILURE. How the minimization itself ended is in the summary alone.
  Status status;
  // False if the problem was handed to ceres::Solve, or if the run did not get to start.
  bool ran_own_loop = false;
  // What made Occator hand the problem to ceres::Solve. Empty if it did not.
  std::string handover_reason;
  // Where the last linear step was computed: {kHost}, or GPUs. Cost functions run on the CPU.
  std::vector<int> devices;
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
