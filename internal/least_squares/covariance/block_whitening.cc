#include "internal/least_squares/covariance/block_whitening.h"

#include <cfloat>

#include "internal/device/trace.h"
#include "internal/least_squares/covariance/whitening_kernels.h"

namespace occator::internal {
namespace {

// Sets each column's packed L⁻¹, for L Lᵀ = (its diagonal block of JᵀJ) + shift · (that diagonal).
void InvertBlockFactors(const JacobianValues& jacobian, double shift, NormalEquations& equations,
                        const Queue& queue, double* inverses) {
  const JacobianLayout& layout = equations.layout();
  constexpr DiagonalRule kSquaredNorms = {/*jacobi_scaling=*/false, 0, DBL_MAX};
  equations.SetJacobian(jacobian, kSquaredNorms, /*is_first=*/true);
  equations.Reduce({equations.diagonal(), shift});
  ForEachBlock(queue, layout.num_kept,
               InvertDiagonalBlocks<double>{{layout.column_offsets, layout.diagonal_offsets},
                                            static_cast<const double*>(equations.diagonal_blocks()),
                                            equations.damping(),
                                            inverses});
  if (layout.num_groups == 0) return;
  const int kept = layout.num_kept_diagonal_values;
  queue.Copy(inverses + kept, equations.coupling<double>().inverses + kept,
             layout.num_diagonal_values - kept);
}

}  // namespace

BlockWhitening WhitenBlocks(const JacobianValues& jacobian, NormalEquations& equations,
                            Arena& arena) {
  const ScopedTrace trace("whiten");
  // Above the rounding error of a diagonal block, so that a singular one has a factor too.
  constexpr double kShift = 1e-13;
  // Rounding J changes a variance by ε times the root of its inflation: here, by 1e-6.
  constexpr double kMostInflation = 2e19;
  const JacobianLayout& layout = equations.layout();
  const Queue& queue = arena.queue();
  auto* transforms = arena.Allocate<double>(layout.num_diagonal_values);
  auto* squared_norms = arena.Allocate<double>(layout.num_unknowns);
  Arena scratch(arena.device());
  auto* inverses = scratch.Allocate<double>(layout.num_diagonal_values);
  auto* states = scratch.AllocateZeros<char>(layout.num_unknowns);

  InvertBlockFactors(jacobian, kShift, equations, queue, transforms);
  queue.Copy(squared_norms, equations.diagonal(), layout.num_unknowns);
  ForEachBlock(queue, layout.f.num_rows,
               WhitenRows{layout, transforms, static_cast<double*>(jacobian.values), states});
  InvertBlockFactors(jacobian, 0, equations, queue, inverses);
  ForEachBlock(queue, layout.num_kept + layout.num_groups,
               CheckColumnRanks{layout, squared_norms, transforms, inverses, states,
                                arena.device().StartTally(), kMostInflation});

  BlockWhitening result = {transforms, squared_norms, {}};
  if (!arena.device().ReadTally().failed()) return result;
  std::vector<char> on_host(layout.num_unknowns);
  queue.Copy(on_host.data(), states, layout.num_unknowns);
  queue.Synchronize();
  for (int unknown = 0; unknown < layout.num_unknowns; ++unknown) {
    if (on_host[unknown] != kVisible) result.undetermined.push_back(unknown);
  }
  return result;
}

}  // namespace occator::internal
