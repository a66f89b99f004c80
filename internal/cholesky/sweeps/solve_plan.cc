#include "internal/cholesky/sweeps/solve_plan.h"

#include "internal/base/integers.h"
#include "occator/views.h"

namespace occator::internal {

SolvePlan PlanSolve(const FactorLayout& layout, const std::vector<int>& devices, int scalar_bytes,
                    int num_threads) {
  SolvePlan plan;
  plan.sweeps = PlanSweeps(layout, FusionLimitsOf(GetDevice(devices[0])), num_threads);
  for (int k = 0; k < layout.num_shares(); ++k) {
    PlanShareOfSolve(layout, k, GetDevice(devices[k]), scalar_bytes, num_threads, &plan);
  }
  return plan;
}

void PlanShareOfSolve(const FactorLayout& layout, int share, const Device& device, int scalar_bytes,
                      int num_threads, SolvePlan* plan) {
  plan->tilings.resize(layout.num_shares());
  plan->dataflows.resize(layout.num_shares());
  if (device.is_host()) {
    const TileChoices choices = TileChoicesOf(device, scalar_bytes, /*pitch=*/1);
    plan->tilings[share] = TileShare(layout, plan->sweeps, share, choices, num_threads);
  } else {
    plan->dataflows[share] =
        dataflow::PlanShare(layout, plan->sweeps, share, scalar_bytes,
                            device.properties().num_multiprocessors, num_threads);
  }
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
  const dataflow::Plan& flow = plan.dataflows[share];
  // Its tasks, its rows of b, the order of the caller's rows and its ticket.
  const int64_t for_dataflow =
      SizeOf(flow.tasks) * int64_t{sizeof(dataflow::Task)} +
      int64_t{tables.num_pivots} * scalar_bytes +
      ((plan.sweeps.num_shares() == 1 ? tables.num_pivots : 0) + 1) * int64_t{sizeof(int)};
  return indices * int64_t{sizeof(int)} + int64_t{sizeof(DenseView<double>)} +
         (flow.empty() ? 0 : for_dataflow) +
         SweepBufferBytes(plan.sweeps, share, plan.tilings[share], 1, scalar_bytes);
}

}  // namespace occator::internal
