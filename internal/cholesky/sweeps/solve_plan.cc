#include "internal/cholesky/sweeps/solve_plan.h"

#include "internal/base/integers.h"
#include "occator/views.h"

namespace occator::internal {

SolvePlan PlanSolve(const FactorLayout& layout, const std::vector<int>& devices, int scalar_bytes,
                    int num_threads) {
  SolvePlan plan = {PlanSweeps(layout, FusionLimitsOf(GetDevice(devices[0])), num_threads), {}};
  for (int k = 0; k < layout.num_shares(); ++k) {
    const TileChoices choices = TileChoicesOf(GetDevice(devices[k]), scalar_bytes, 1);
    plan.tilings.push_back(TileShare(layout, plan.sweeps, k, choices, num_threads));
  }
  return plan;
}

int64_t NumHaloRows(const SweepPlan& sweeps) {
  return sweeps.num_shares() > 1 ? SizeOf(sweeps.position) : 0;
}

int64_t SweepBufferBytes(const SweepPlan& sweeps, int share, const SweepTiling& tiling, int pitch,
                         int scalar_bytes) {
  const int64_t rows = sweeps.shares[share].num_work_rows + NumHaloRows(sweeps);
  return rows * pitch * scalar_bytes + SizeOf(tiling.tasks) * int64_t{sizeof(SweepTask)};
}

int64_t SolveBytes(const SolvePlan& plan, int share, int scalar_bytes) {
  const SweepPlan::Share& tables = plan.sweeps.shares[share];
  const int64_t indices = SizeOf(tables.table) + SizeOf(tables.sum_offsets) +
                          SizeOf(tables.sum_sources) + SizeOf(plan.sweeps.position);
  return indices * int64_t{sizeof(int)} + int64_t{sizeof(DenseView<double>)} +
         SweepBufferBytes(plan.sweeps, share, plan.tilings[share], 1, scalar_bytes);
}

}  // namespace occator::internal
