#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_SOLVE_PLAN_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_SOLVE_PLAN_H_

#include <cstdint>
#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/sweeps/dataflow_plan.h"
#include "internal/cholesky/sweeps/sweep_plan.h"
#include "internal/cholesky/sweeps/tiling.h"

namespace occator::internal {

// The symbolic part of the triangular solve. It never changes, and serves any number of factors.
//
// The SweepPlan says where each row of each vector is, and a SweepTiling cuts the levels into tasks
// for the kernels of sweep.h. From those a SweepSolver writes a SweepProgram of launches and
// messages, for each place that b and x can be in, and runs it.
struct SolvePlan {
  SweepPlan sweeps;
  // For each share, and one right-hand side.
  std::vector<SweepTiling> tilings;
  // If it has tasks, there is one share, and its tiling has none.
  dataflow::Plan dataflow;
};

// There is one device for each share, and `scalar_bytes` is the size of an entry of the factor.
SolvePlan PlanSolve(const FactorLayout& layout, const std::vector<int>& devices, int scalar_bytes,
                    int num_threads);

// The rows of a halo buffer. Only a factor in several shares has one on its devices.
int64_t NumHaloRows(const SweepPlan& sweeps);
// The work array, halo buffer and tasks of a share, for `pitch` right-hand sides.
int64_t SweepBufferBytes(const SweepPlan& sweeps, int share, const SweepTiling& tiling, int pitch,
                         int scalar_bytes);
// What a share needs, besides the factor, to solve for one right-hand side, wherever b and x are.
int64_t SolveBytes(const SolvePlan& plan, int share, int scalar_bytes);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_SOLVE_PLAN_H_
