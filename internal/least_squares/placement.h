// Which device solves a problem. docs/least-squares.md states the rules.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PLACEMENT_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PLACEMENT_H_

#include <cstdint>
#include <vector>

#include "internal/least_squares/linear/reduced_solver.h"
#include "internal/least_squares/problem/description.h"
#include "internal/least_squares/problem/elimination.h"

namespace occator::internal {

// Whether the problem is large enough for a GPU, and has blocks that suit its kernels.
bool IsWorthAGpu(const ProblemDescription& problem, const EliminationRule& elimination,
                 ReducedSolverOptions::Method method);

// For a factor that is too large for `devices`. False if no other GPU would help.
bool AddGpu(int64_t memory_limit, std::vector<int>& devices);

// Threads wait for each other after every kernel, which on a busy machine takes far longer than the
// kernels of a small problem do.
int ThreadsForKernels(const ProblemDescription& problem, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PLACEMENT_H_
