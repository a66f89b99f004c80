#include "internal/least_squares/placement.h"

#include <algorithm>

#include "internal/device/selection.h"

namespace occator::internal {
namespace {

// The unknowns that a Cholesky factor would have, as far as the description tells.
int64_t FactorizedUnknowns(const ProblemDescription& problem, const EliminationRule& elimination) {
  const int64_t all = problem.num_unknowns();
  if (elimination.when == EliminationRule::kNever) return all;
  // Without flags, the blocks of an array that one row reads twice are taken to be kept.
  std::vector<char> read_twice(problem.arrays.size());
  for (const Batch& batch : problem.batches) {
    std::vector<char> read(problem.arrays.size());
    for (const Batch::Argument& argument : batch.arguments) {
      read_twice[argument.array] |= std::exchange(read[argument.array], 1);
    }
  }
  int64_t kept = 0;
  auto flags = problem.eliminable.begin();
  for (size_t a = 0; a < problem.arrays.size(); ++a) {
    const ParameterArray& array = problem.arrays[a];
    int64_t blocks = read_twice[a] ? array.num_blocks() : 0;
    if (!problem.eliminable.empty()) {
      blocks = std::count(flags, flags + array.num_blocks(), 0);
      flags += array.num_blocks();
    }
    kept += blocks * array.tangent_size;
  }
  return elimination.when == EliminationRule::kAlways || all >= 3 * kept ? kept : all;
}

bool HasWideBlocks(const ProblemDescription& problem, bool factorizes) {
  // One GPU thread inverts a diagonal block, and one warp forms the product of two cells.
  constexpr int kWidestInverted = 64;
  constexpr int kWidestCell = 256;
  auto flags = problem.eliminable.begin();
  for (const ParameterArray& array : problem.arrays) {
    bool inverted = !factorizes || problem.eliminable.empty();
    if (!problem.eliminable.empty()) {
      inverted = inverted || (array.tangent_size > kWidestInverted &&
                              std::count(flags, flags + array.num_blocks(), 1) > 0);
      flags += array.num_blocks();
    }
    if (array.tangent_size > (inverted ? kWidestInverted : kWidestCell)) return true;
  }
  return false;
}

}  // namespace

bool IsWorthAGpu(const ProblemDescription& problem, const EliminationRule& elimination,
                 ReducedSolverOptions::Method method) {
  constexpr int64_t kManyJacobianValues = 500'000;
  constexpr int64_t kManyFactorizedUnknowns = 8'000;
  // A GPU thread walks all the rows of a cell, and each batch takes launches of its own.
  constexpr int64_t kTallestMeanCell = 4096;
  constexpr int64_t kMostBatches = 256;
  if (!problem.runs_on_host()) return true;
  const bool factorizes = method != ReducedSolverOptions::kConjugateGradients;
  if (problem.num_residuals() > kTallestMeanCell * problem.num_rows() ||
      SizeOf(problem.batches) > kMostBatches || HasWideBlocks(problem, factorizes)) {
    return false;
  }
  return problem.num_jacobian_values() >= kManyJacobianValues ||
         (factorizes && problem.num_unknowns() >= kManyFactorizedUnknowns &&
          FactorizedUnknowns(problem, elimination) >= kManyFactorizedUnknowns);
}

bool AddGpu(int64_t memory_limit, std::vector<int>& devices) {
  const int64_t room = memory_limit > 0 ? memory_limit : GetDevice(devices[0]).FreeBytes();
  for (int id = devices.size() == 1 ? 0 : devices.back() + 1; id < NumGpus(); ++id) {
    if (id == devices[0] || !IsWorthAdding(id, room)) continue;
    devices.push_back(id);
    return true;
  }
  return false;
}

int ThreadsForKernels(const ProblemDescription& problem, int num_threads) {
  constexpr int64_t kValuesWorthThreads = 64'000;
  return problem.num_jacobian_values() >= kValuesWorthThreads ? num_threads : 1;
}

}  // namespace occator::internal
