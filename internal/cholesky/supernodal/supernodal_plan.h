#ifndef OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_SUPERNODAL_PLAN_H_
#define OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_SUPERNODAL_PLAN_H_

#include <cstdint>
#include <vector>

#include "internal/analysis/supernodal_tree.h"
#include "internal/base/buffer.h"
#include "internal/cholesky/supernodal/panel.h"
#include "internal/cholesky/supernodal/panel_schedule.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::internal {

// The symbolic part of the left-looking supernodal factorization. It never changes, and serves any
// number of factors.
struct SupernodalPlan {
  // The values that a factor stores.
  static int64_t CountValues(const SupernodalTree& tree);

  // The tree must outlive it.
  SupernodalPlan(const LowerPattern& pattern, const SupernodalTree& tree, int num_threads);
  SupernodalPlan(const SupernodalPlan&) = delete;
  SupernodalPlan& operator=(const SupernodalPlan&) = delete;

  int num_rows() const { return static_cast<int>(order.size()); }
  int64_t bytes() const;
  int PanelOf(int column) const;
  // The most panels on a path to a root.
  int CountLevels() const;

  Span<const supernodal::Update> updates_of(int panel) const {
    return {updates.data() + first_update[panel], first_update[panel + 1] - first_update[panel]};
  }
  Span<const supernodal::EntryRun> runs_of(int chunk) const {
    return {runs.data() + first_run[chunk], first_run[chunk + 1] - first_run[chunk]};
  }

  // Row k of L is row order[k] of A.
  const std::vector<int>& order;
  // In postorder.
  std::vector<supernodal::Panel> panels;
  // The fronts of the supernodes that have several panels.
  std::vector<int> wide_fronts;
  int64_t num_values = 0;
  // See Panel::work.
  int64_t work_size = 0;
  // The most that ChunkSums takes for any chunk.
  int largest_sums = 0;
  // By the panel that is updated, and then in the order in which the earlier ones are finished.
  std::vector<int64_t> first_update;
  Buffer<supernodal::Update> updates;
  // By the chunk in which they start. Those that go on into the next come last.
  std::vector<int> first_run;
  Buffer<supernodal::EntryRun> runs;
  supernodal::PanelSchedule schedule;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_SUPERNODAL_PLAN_H_
