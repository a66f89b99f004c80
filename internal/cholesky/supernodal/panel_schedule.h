#ifndef OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_PANEL_SCHEDULE_H_
#define OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_PANEL_SCHEDULE_H_

#include <atomic>
#include <vector>

#include "internal/base/parallel.h"
#include "internal/cholesky/supernodal/panel.h"

namespace occator::internal::supernodal {

// Shares the chunks of a factor among threads, with no barrier. A task is a run of small subtrees,
// or one chunk of a panel above those. Threads take tasks in order, and a task waits only for
// chunks of earlier ones. The arithmetic does not depend on the tasks.
struct PanelSchedule {
  static constexpr int kAllChunks = -1;
  struct Task {
    int first_panel;
    int end_panel;
    int chunk;
  };

  // The threads that are worth waking.
  int num_threads = 1;
  // From the leaves up.
  std::vector<Task> tasks;
};

PanelSchedule SchedulePanels(const std::vector<Panel>& panels, int max_threads);

// Which chunks the current pass over a factor has finished.
class Progress {
 public:
  Progress(const std::vector<Panel>& panels, const PanelSchedule& schedule);

  // Each calls work(panel, chunk, thread) for every chunk: the first after the descendants, the
  // second after the ancestors and in reverse. The work must Await what it reads of others, and
  // must not throw.
  template <typename Work>
  void RunUpwards(const Work& work) {
    Run(/*is_upwards=*/true, work);
  }
  template <typename Work>
  void RunDownwards(const Work& work) {
    Run(/*is_upwards=*/false, work);
  }

  // For the chunks that hold those positions.
  void Await(const Panel& panel, int begin, int end) const {
    if (passes_.empty()) return;
    for (int chunk = panel.ChunkOf(begin); chunk <= panel.ChunkOf(end - 1); ++chunk) {
      const std::atomic<unsigned>& last_pass = passes_[panel.first_chunk + chunk];
      if (last_pass.load(std::memory_order_acquire) != pass_) Spin(last_pass);
    }
  }

 private:
  template <typename Work>
  void Run(bool is_upwards, const Work& work) {
    ++pass_;
    const auto nth = [=](int k, int begin, int end) {
      return is_upwards ? k : begin + end - 1 - k;
    };
    const auto count = static_cast<int>(schedule_.tasks.size());
    ParallelRanges(schedule_.num_threads, count, 1, [&](int64_t index, int64_t, int thread) {
      const PanelSchedule::Task& task = schedule_.tasks[nth(static_cast<int>(index), 0, count)];
      const bool has_all = task.chunk == PanelSchedule::kAllChunks;
      for (int k = task.first_panel; k < task.end_panel; ++k) {
        const int panel = nth(k, task.first_panel, task.end_panel);
        const int num_chunks = has_all ? panels_[panel].num_chunks() : 1;
        for (int step = 0; step < num_chunks; ++step) {
          const int chunk = has_all ? nth(step, 0, num_chunks) : task.chunk;
          work(panel, chunk, thread);
          if (passes_.empty()) continue;
          passes_[panels_[panel].first_chunk + chunk].store(pass_, std::memory_order_release);
        }
      }
    });
  }

  void Spin(const std::atomic<unsigned>& last_pass) const;

  const std::vector<Panel>& panels_;
  const PanelSchedule& schedule_;
  unsigned pass_ = 0;
  // The last pass that finished each chunk. Empty for one thread.
  std::vector<std::atomic<unsigned>> passes_;
};

}  // namespace occator::internal::supernodal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_PANEL_SCHEDULE_H_
