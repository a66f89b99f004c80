#include "internal/cholesky/sweeps/solve_plan.h"

#include <limits>

#include "internal/base/integers.h"
#include "occator/views.h"

namespace occator::internal {
namespace {

// Dataflow keeps the memory busy from level to level. A factor that the cache holds is bound by the
// latency of its levels instead, and there the kernels of sweep.h are the quicker.
bool IsQuickerByDataflow(const FactorLayout& layout, const SweepPlan& sweeps,
                         const DeviceProperties& gpu, int scalar_bytes) {
  if (layout.num_shares() > 1 || gpu.shared_bytes < dataflow::kSharedBytesOfMultiprocessor)
    return false;
  const SweepPlan::Share& rows = sweeps.shares[0];
  return EntriesOfSweep(layout, 0) * scalar_bytes > gpu.cache_bytes &&
         rows.num_pivots <= std::numeric_limits<int>::max() - rows.num_work_rows;
}

}  // namespace

SolvePlan PlanSolve(const FactorLayout& layout, const std::vector<int>& devices, int scalar_bytes,
                    int num_threads) {
  SolvePlan plan = {PlanSweeps(layout, FusionLimitsOf(GetDevice(devices[0])), num_threads), {}, {}};
  const DeviceProperties& first = GetDevice(devices[0]).properties();
  if (IsQuickerByDataflow(layout, plan.sweeps, first, scalar_bytes)) {
    plan.tilings.resize(1);
    plan.dataflow = dataflow::MakePlan(layout, plan.sweeps, scalar_bytes, first.num_multiprocessors,
                                       num_threads);
    return plan;
  }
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
  // Its tasks, the rows of b and the ticket.
  const int64_t for_dataflow = SizeOf(plan.dataflow.tasks) * int64_t{sizeof(dataflow::Task)} +
                               int64_t{tables.num_pivots} * scalar_bytes + int64_t{sizeof(int)};
  const int64_t order =
      plan.tilings[share].is_for_host || plan.sweeps.num_shares() > 1 ? 0 : tables.num_pivots;
  return (indices + order) * int64_t{sizeof(int)} + int64_t{sizeof(DenseView<double>)} +
         (plan.dataflow.empty() ? 0 : for_dataflow) +
         SweepBufferBytes(plan.sweeps, share, plan.tilings[share], 1, scalar_bytes);
}

}  // namespace occator::internal
