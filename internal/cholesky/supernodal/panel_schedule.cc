#include "internal/cholesky/supernodal/panel_schedule.h"

#include <algorithm>
#include <tuple>

#include "internal/cholesky/supernodal/supernodal_plan.h"
#include "internal/primitives/counting_sort.h"

namespace occator::internal::supernodal {
namespace {

// Work is counted in entries of L. These are what a panel costs beside its entries, what it costs
// to hand a result to another thread or to collect one, and what a thread needs to be worth waking.
constexpr int64_t kPanelCost = 64;
constexpr int64_t kHandOverCost = 2048;
constexpr int64_t kUpdateCost = 128;
constexpr int64_t kWorkForAThread = 1 << 15;
// What a core's own cache holds, and how many times as much it still pays to keep with one thread.
constexpr int64_t kCachedWork = 1 << 17;
constexpr int64_t kCachesWorthALane = 32;
// Enough that threads end at nearly the same time.
constexpr int kSubtreesForAThread = 8;
// What is planned for where the real number must not matter.
constexpr int kManyThreads = 16;

int64_t TotalWork(const std::vector<Panel>& panels) {
  if (panels.empty()) return 0;
  return panels.back().values + panels.back().num_values() + kPanelCost * SizeOf(panels);
}

int64_t ChunkWork(const Panel& panel, int chunk) {
  return kPanelCost + panel.BlockOffset(RoundUp(panel.chunk_end(chunk), kBlockRows)) -
         panel.BlockOffset(panel.chunk_begin(chunk));
}

std::vector<int64_t> SubtreeWork(const std::vector<Panel>& panels) {
  std::vector<int64_t> work(panels.size(), 0);
  for (size_t s = 0; s < panels.size(); ++s) {
    work[s] += panels[s].num_values() + kPanelCost;
    if (panels[s].parent != kNoParent) work[panels[s].parent] += work[s];
  }
  return work;
}

// The panels whose subtrees have more work than the limit, the farthest from a root first. Chunks
// after the second run beside that one.
std::vector<int> ListTop(const std::vector<Panel>& panels, const std::vector<int64_t>& work,
                         int64_t limit) {
  std::vector<int> top;
  Buffer<int64_t> distance(panels.size());
  for (auto s = static_cast<int>(panels.size()) - 1; s >= 0; --s) {
    if (work[s] <= limit) continue;
    const Panel& panel = panels[s];
    distance[s] = (panel.parent == kNoParent ? 0 : distance[panel.parent]) + kHandOverCost +
                  ChunkWork(panel, 0) + (panel.num_chunks() > 1 ? ChunkWork(panel, 1) : 0);
    top.push_back(s);
  }
  std::reverse(top.begin(), top.end());
  std::stable_sort(top.begin(), top.end(), [&](int a, int b) { return distance[a] > distance[b]; });
  return top;
}

// Neighboring subtrees go to one thread, since they share cache lines. Returns each thread's work.
std::vector<int64_t> ShareSubtrees(const std::vector<Panel>& panels,
                                   const std::vector<int64_t>& work, int64_t limit,
                                   PanelSchedule& schedule) {
  const auto is_root = [&](int s) {
    const int parent = panels[s].parent;
    return work[s] <= limit && (parent == kNoParent || work[parent] > limit);
  };
  int64_t total = 0;
  for (int s = 0; s < SizeOf(panels); ++s) total += is_root(s) ? work[s] : 0;
  std::vector<int64_t> loads(schedule.num_threads, 0);
  int64_t shared = 0;
  int64_t gathered = 0;
  for (int first = 0, s = 0; s < SizeOf(panels); ++s) {
    if (work[s] > limit) {
      gathered = 0;
      first = s + 1;
    }
    if (!is_root(s)) continue;
    const int64_t lane = (shared + work[s] / 2) * schedule.num_threads / total;
    if (lane >= SizeOf(schedule.first_subtree) || gathered == 0 || gathered + work[s] > limit) {
      schedule.first_subtree.resize(lane + 1, schedule.size());
      schedule.tasks.push_back({first, first, PanelSchedule::kAllChunks});
      gathered = 0;
    }
    schedule.tasks.back().end_panel = first = s + 1;
    gathered += work[s];
    shared += work[s];
    loads[lane] += work[s];
  }
  schedule.first_subtree.resize(schedule.num_threads + 1, schedule.size());
  return loads;
}

// When each thread could start a task, given those that it waits for.
class Readiness {
 public:
  void Add(int64_t finish, int thread) {
    if (thread != thread_) elsewhere_ = std::max(elsewhere_, std::min(finish, latest_));
    if (finish <= latest_) return;
    latest_ = finish;
    thread_ = thread;
  }
  int64_t On(int thread) const {
    return thread == thread_ ? std::max(latest_, elsewhere_ + kHandOverCost)
                             : latest_ + kHandOverCost;
  }

 private:
  int64_t latest_ = 0;
  int thread_ = -1;
  int64_t elsewhere_ = 0;
};

// List scheduling of a forward sweep: each task of the top goes to the thread that would finish it
// first. Returns when the last one ends, after the subtrees.
int64_t ShareTop(std::vector<int64_t> loads, SupernodalPlan& plan) {
  PanelSchedule& schedule = plan.schedule;
  const int num_subtrees = schedule.num_subtree_tasks();
  const int64_t most_load = std::max(kCachedWork, 2 * TotalWork(plan.panels) / SizeOf(loads));
  std::vector<int64_t> idle_from(loads.size(), 0);
  std::vector<int64_t> finish(schedule.size(), 0);
  std::vector<int> owner(schedule.size());
  for (int index = num_subtrees; index < schedule.size(); ++index) {
    const PanelSchedule::Task& task = schedule.tasks[index];
    const Panel& panel = plan.panels[task.first_panel];
    Readiness ready;
    int64_t collecting = 0;
    if (task.chunk > 0) {
      ready.Add(finish[panel.first_task], owner[panel.first_task]);
    } else {
      for (const Update& update : plan.updates_of(task.first_panel)) {
        const Panel& from = plan.panels[update.panel];
        collecting += kUpdateCost;
        if (from.first_task < num_subtrees) continue;
        for (int chunk = from.ChunkOf(update.begin); chunk <= from.ChunkOf(update.end - 1); ++chunk)
          ready.Add(finish[from.first_task + chunk], owner[from.first_task + chunk]);
      }
    }
    const int64_t work = ChunkWork(panel, task.chunk);
    const auto end_on = [&](int thread) {
      return std::max(idle_from[thread] + collecting, ready.On(thread)) + work;
    };
    const auto rank = [&](int thread) {
      return std::tuple(loads[thread] > most_load, end_on(thread), loads[thread]);
    };
    int best = 0;
    for (int thread = 1; thread < schedule.num_threads; ++thread) {
      if (rank(thread) < rank(best)) best = thread;
    }
    owner[index] = best;
    finish[index] = idle_from[best] = end_on(best);
    loads[best] += work;
  }
  if (TotalWork(plan.panels) <= kCachesWorthALane * kCachedWork * schedule.num_threads) {
    schedule.top_of_lane.resize(schedule.size() - num_subtrees);
    schedule.first_top =
        CountByKey<int>(schedule.num_threads, SizeOf(schedule.top_of_lane), 1,
                        [&](int64_t begin, int64_t end, const auto& emit) {
                          for (int64_t k = num_subtrees + begin; k < num_subtrees + end; ++k)
                            emit(owner[k], static_cast<int>(k));
                        })
            .PlaceItems([&](int slot, int task) { schedule.top_of_lane[slot] = task; });
  }
  return *std::max_element(idle_from.begin(), idle_from.end());
}

// Returns whether that many threads are worth it.
bool ShareAmong(int num_threads, SupernodalPlan& plan) {
  std::vector<Panel>& panels = plan.panels;
  PanelSchedule& schedule = plan.schedule;
  schedule.num_threads = num_threads;
  const std::vector<int64_t> work = SubtreeWork(panels);
  const int64_t limit = TotalWork(panels) / kSubtreesForAThread / num_threads;
  const std::vector<int64_t> loads = ShareSubtrees(panels, work, limit, schedule);
  for (int index = 0; index < schedule.size(); ++index) {
    const PanelSchedule::Task& task = schedule.tasks[index];
    for (int s = task.first_panel; s < task.end_panel; ++s) panels[s].first_task = index;
  }
  for (const int s : ListTop(panels, work, limit)) {
    panels[s].first_task = schedule.size();
    for (int chunk = 0; chunk < panels[s].num_chunks(); ++chunk)
      schedule.tasks.push_back({s, s + 1, chunk});
  }
  return *std::max_element(loads.begin(), loads.end()) + ShareTop(loads, plan) <
         TotalWork(panels) * 0.9;
}

}  // namespace

void CutIntoChunks(std::vector<Panel>& panels) {
  constexpr int kShortChunkEntries = 4096;
  // Short chunks each go through all of their panel's updates, so they pay only on a path that
  // would leave work for no more threads than this.
  constexpr int kFewThreads = 5;
  // The operations that follow each other if a panel has long chunks.
  const auto span = [](const Panel& panel) {
    return 3.0F * static_cast<float>(panel.width * panel.width *
                                     std::min(panel.height - panel.width / 2, kChunkRows));
  };
  // The longest path up to each panel's end, and then the same down from a root.
  std::vector<float> path(panels.size(), 0);
  double total = 0;
  for (size_t s = 0; s < panels.size(); ++s) {
    const Panel& panel = panels[s];
    const double mean_height = panel.height - panel.width / 2.0;
    total += panel.width * mean_height * mean_height;
    path[s] += span(panel);
    if (panel.parent != kNoParent) path[panel.parent] = std::max(path[panel.parent], path[s]);
  }
  for (int64_t s = SizeOf(panels) - 1; s >= 0; --s) {
    Panel& panel = panels[s];
    const float above = panel.parent == kNoParent ? 0 : path[panel.parent];
    const bool is_critical = above + path[s] > total / kFewThreads;
    path[s] = above + span(panel);
    // The matrix product takes three blocks at a time.
    const int short_rows = RoundUp(DivideUp(kShortChunkEntries, panel.width), 3 * kBlockRows);
    if (is_critical && short_rows < std::min(kChunkRows, panel.height - panel.width)) {
      panel.first_chunk_rows = static_cast<int16_t>(RoundUp(panel.width, kBlockRows));
      panel.chunk_rows = static_cast<int16_t>(short_rows);
    } else {
      panel.first_chunk_rows = panel.height <= kChunkRows ? kChunkRows : kMaxWidth;
      panel.chunk_rows = kChunkRows;
    }
  }
}

std::vector<int> OrderOfFinishing(const std::vector<Panel>& panels) {
  const std::vector<int64_t> work = SubtreeWork(panels);
  const int64_t limit = TotalWork(panels) / kSubtreesForAThread / kManyThreads;
  std::vector<int> order;
  order.reserve(panels.size());
  for (int s = 0; s < SizeOf(panels); ++s) {
    if (work[s] <= limit) order.push_back(s);
  }
  for (const int s : ListTop(panels, work, limit)) order.push_back(s);
  return order;
}

void SchedulePanels(int max_threads, SupernodalPlan& plan) {
  const int64_t worth = std::min<int64_t>(TotalWork(plan.panels) / kWorkForAThread, max_threads);
  if (worth > 1 && ShareAmong(static_cast<int>(worth), plan)) return;
  for (Panel& panel : plan.panels) panel.first_task = 0;
  plan.schedule = {};
  plan.schedule.tasks = {{0, static_cast<int>(plan.panels.size()), PanelSchedule::kAllChunks}};
  plan.schedule.first_subtree = {0, 1};
}

}  // namespace occator::internal::supernodal
