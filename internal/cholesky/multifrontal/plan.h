#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_PLAN_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_PLAN_H_

#include <cstdint>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/cholesky/multifrontal/assembly_maps.h"
#include "internal/cholesky/multifrontal/factorizer.h"
#include "internal/cholesky/multifrontal/front_layout.h"
#include "internal/cholesky/multifrontal/front_storage.h"
#include "internal/cholesky/multifrontal/tables.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::internal::multifrontal {

struct SharePlan {
  // Every share has the same number of launches, of which some may be empty.
  std::vector<TaskRange> launches;
  Buffer<Task> tasks;
  std::vector<Front> fronts;
  // Its parts of the plan's maps. The ranges of its tasks count from where these begin.
  IndexRange runs = {0, 0};
  IndexRange contributions = {0, 0};
  // What its kPartialSum tasks write. Index −1 of its contributions is the first, and so on down.
  std::vector<Contribution> partial_sums;
  // One for each launch, which hands out its tasks, and then those of the fronts.
  int num_counters = 0;
  int64_t workspace_size = 0;
  // A's values are on the first share's device, which gathers those of each other share into a
  // message. The sources of that share's EntryRuns are positions in the message.
  Buffer<GatheredRun> gathered;
  int num_gathered_values = 0;
  // The fronts whose `inverse` counts from the start of the workspace.
  std::vector<int> downloaded_fronts;
};

// The symbolic part of the factorization. MakePlan builds, in turn: the AssemblyTree; the
// FrontStorage, which schedules its nodes and gives them memory; the maps of assembly_maps.h; and
// the tasks of each launch, which tile_tasks.h runs.
struct Plan {
  std::vector<SharePlan> shares;
  TileEntryMap entries;
  ContributionMap contributions;
  std::vector<Message> messages;
  std::vector<Download> downloads;
};

// `in_place` is whether the factor is stored in the precision of the arithmetic. `budgets` has the
// entries of workspace that each share should not exceed.
Plan MakePlan(const LowerPattern& pattern, const FrontLayout& layout, bool in_place,
              const std::vector<int64_t>& budgets, const MultifrontalOptions& options);

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_PLAN_H_
