#ifndef OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_PANEL_SCHEDULE_H_
#define OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_PANEL_SCHEDULE_H_

#include <vector>

#include "internal/cholesky/supernodal/panel.h"

namespace occator::internal {

struct SupernodalPlan;

namespace supernodal {

// These two decide the order of sums, and so do not ask for the number of threads.
//
// Gives the panels their chunks, which are short where a long path would keep threads waiting.
void CutIntoChunks(std::vector<Panel>& panels);
// The panels in about the order in which many threads finish them.
std::vector<int> OrderOfFinishing(const std::vector<Panel>& panels);

// Shares the chunks of a factor among threads. A task is a run of small subtrees, or one chunk of a
// panel above those, in the top of the tree. The arithmetic does not depend on the tasks.
struct PanelSchedule {
  static constexpr int kAllChunks = -1;
  struct Task {
    int first_panel;
    int end_panel;
    int chunk;
  };

  int size() const { return static_cast<int>(tasks.size()); }
  int num_subtree_tasks() const { return first_subtree.back(); }

  // The threads that are worth waking.
  int num_threads = 1;
  // The subtrees, and then the top from the leaves up.
  std::vector<Task> tasks;
  // Where each thread's subtrees start in `tasks`.
  std::vector<int> first_subtree;
  // Each thread's tasks of the top in a sweep, and where they start. Empty if the factor is too
  // large for the threads' caches: they then take these tasks as they come.
  std::vector<int> first_top;
  std::vector<int> top_of_lane;
};

// Sets the plan's schedule, and each panel's first task.
void SchedulePanels(int max_threads, SupernodalPlan& plan);

}  // namespace supernodal
}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_PANEL_SCHEDULE_H_
