#include "internal/cholesky/supernodal/panel_schedule.h"

#include <algorithm>
#include <thread>

#include "internal/analysis/supernodal_tree.h"

namespace occator::internal::supernodal {
namespace {

// Work is counted in entries of L. These are what a panel costs beside its entries, what it costs
// to hand a result to another thread, and what a thread needs to be worth waking.
constexpr int64_t kPanelCost = 64;
constexpr int64_t kHandOverCost = 1024;
constexpr int64_t kWorkForAThread = 1 << 15;
// Enough that threads end at nearly the same time.
constexpr int kSubtreesForAThread = 8;

std::vector<int64_t> SubtreeWork(const std::vector<Panel>& panels) {
  std::vector<int64_t> work(panels.size(), 0);
  for (size_t s = 0; s < panels.size(); ++s) {
    work[s] += panels[s].num_values() + kPanelCost;
    if (panels[s].parent != kNoParent) work[panels[s].parent] += work[s];
  }
  return work;
}

}  // namespace

PanelSchedule SchedulePanels(const std::vector<Panel>& panels, int max_threads) {
  const auto size = static_cast<int>(panels.size());
  PanelSchedule serial = {1, {{0, size, PanelSchedule::kAllChunks}}};
  if (size == 0) return serial;
  const int64_t total = panels.back().values + panels.back().num_values() + kPanelCost * size;
  PanelSchedule schedule;
  schedule.num_threads = static_cast<int>(std::min<int64_t>(total / kWorkForAThread, max_threads));
  if (schedule.num_threads <= 1) return serial;

  const std::vector<int64_t> work = SubtreeWork(panels);
  const int64_t limit = total / kSubtreesForAThread / schedule.num_threads;
  std::vector<int> top;
  int first = 0;
  int64_t gathered = 0;
  for (int s = 0; s < size; ++s) {
    const int parent = panels[s].parent;
    const bool is_top = work[s] > limit;
    if (!is_top && parent != kNoParent && work[parent] <= limit) continue;
    if (is_top) {
      top.push_back(s);
      gathered = 0;
    } else if (gathered > 0 && gathered + work[s] <= limit) {
      schedule.tasks.back().end_panel = s + 1;
      gathered += work[s];
    } else {
      schedule.tasks.push_back({first, s + 1, PanelSchedule::kAllChunks});
      gathered = work[s];
    }
    first = s + 1;
  }

  // The panels that are farthest from a root go first. Chunks after the second run beside it.
  std::vector<int64_t> distance(size, 0);
  for (auto s = top.rbegin(); s != top.rend(); ++s) {
    const Panel& panel = panels[*s];
    distance[*s] = (panel.parent == kNoParent ? 0 : distance[panel.parent]) + kHandOverCost +
                   std::min<int64_t>(panel.num_values(), kChunkRows * int64_t{panel.width});
  }
  std::stable_sort(top.begin(), top.end(), [&](int a, int b) { return distance[a] > distance[b]; });
  if (!top.empty() && distance[top[0]] > total * 3 / 4) return serial;
  for (const int s : top) {
    for (int chunk = 0; chunk < panels[s].num_chunks(); ++chunk)
      schedule.tasks.push_back({s, s + 1, chunk});
  }
  return schedule;
}

Progress::Progress(const std::vector<Panel>& panels, const PanelSchedule& schedule)
    : panels_(panels),
      schedule_(schedule),
      passes_(schedule.num_threads > 1 ? panels.back().first_chunk + panels.back().num_chunks()
                                       : 0) {}

void Progress::Spin(const std::atomic<unsigned>& last_pass) const {
  // Most waits are shorter than a system call. A longer one may be for a thread without a core.
  constexpr int kPollsBeforeYielding = 1 << 9;
  for (int64_t polls = 0; last_pass.load(std::memory_order_acquire) != pass_; ++polls) {
    if (polls >= kPollsBeforeYielding) std::this_thread::yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
}

}  // namespace occator::internal::supernodal
