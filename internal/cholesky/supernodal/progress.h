#ifndef OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_PROGRESS_H_
#define OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_PROGRESS_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "internal/cholesky/supernodal/panel_schedule.h"

namespace occator::internal::supernodal {

class Progress;

// One thread's run of one task.
class Turn {
 public:
  const PanelSchedule::Task& task() const { return task_; }
  bool is_upwards() const { return is_upwards_; }
  int thread() const { return thread_; }

  // Waits until this pass has finished the chunks that hold those positions.
  void Await(const Panel& panel, int begin, int end) const {
    if (panel.first_task != own_subtrees_) AwaitOthers(panel, begin, end);
  }
  // Time spent in waiting brings these into the cache.
  void PrefetchWhileWaiting(const double* begin, const double* end) {
    next_to_prefetch_ = begin;
    end_of_prefetch_ = end;
  }
  // Lets other tasks go on, if what remains of this one is nothing that they read.
  void Publish();

  // Calls visit(panel, chunk) for the task's chunks, in the direction of the pass.
  template <typename Visit>
  void ForEachChunk(const std::vector<Panel>& panels, const Visit& visit) const {
    const bool has_all = task_.chunk == PanelSchedule::kAllChunks;
    for (int k = task_.first_panel; k < task_.end_panel; ++k) {
      const int panel = is_upwards_ ? k : task_.first_panel + task_.end_panel - 1 - k;
      const int count = has_all ? panels[panel].num_chunks() : 1;
      for (int step = 0; step < count; ++step)
        visit(panel, !has_all ? task_.chunk : is_upwards_ ? step : count - 1 - step);
    }
  }

 private:
  friend class Progress;

  Turn(Progress& progress, int step, int thread);
  void AwaitOthers(const Panel& panel, int begin, int end) const;
  // False if nothing is left.
  bool PrefetchSome() const;

  Progress& progress_;
  int step_;
  int thread_;
  bool is_upwards_;
  int index_;
  const PanelSchedule::Task& task_;
  // Its index if it is a run of subtrees, and else -1.
  int own_subtrees_;
  uint64_t pass_;
  bool is_published_ = false;
  mutable const double* next_to_prefetch_ = nullptr;
  const double* end_of_prefetch_ = nullptr;
};

// Runs the tasks of a schedule, with no barrier: upwards, each after those of its descendants, and
// downwards in reverse. The work must Await what it reads of other tasks, and must not throw.
//
// Each thread has a lane of tasks, the same in every pass, so that its part of a small factor stays
// in its own cache. No lane needs its thread, though: one that runs out of subtrees takes those of
// others, and one that waits in vain takes the earliest task that nobody has begun.
class Progress {
 public:
  using Work = std::function<void(Turn& turn)>;

  static int64_t Bytes(const PanelSchedule& schedule);
  explicit Progress(const PanelSchedule& schedule);

  // One pass upwards, in which a thread has one turn at a time.
  void Eliminate(const Work& work);
  // One pass, or both. A turn that waits may run another meanwhile.
  void Sweep(bool upwards, bool downwards, const Work& work);
  // The same on the caller alone.
  void SweepAlone(bool upwards, bool downwards, const Work& work);

 private:
  friend class Turn;

  // Of n tasks, step k < n is task k upwards, and step 2 n - 1 - k the same downwards. A step waits
  // only for earlier ones.
  enum Phase { kSubtreesUp, kTopUp, kTopDown, kSubtreesDown, kNumPhases };
  static constexpr int kNoStep = INT32_MAX;

  struct alignas(64) Lane {
    // How many of its tasks have been taken in each phase.
    std::array<std::atomic<int>, kNumPhases> taken = {};
    std::atomic<bool> has_thread = false;
    // Whether its thread has found a lane without one.
    bool is_standing_in = false;
  };
  struct alignas(64) Flag {
    std::atomic<uint64_t> last_pass = 0;
  };
  struct Place {
    int step = kNoStep;
    int lane = 0;
    int phase = 0;
    int taken = 0;
  };

  void Run(bool upwards, bool downwards, bool shares_top, const Work& work);
  void Serve(int thread);
  void RunLane(int lane, int phase, int thread);
  Place Next(int lane, int phase) const;
  Place EarliestUntaken() const;
  void TryToRun(const Place& place, int thread);
  void Await(int task, uint64_t pass, const Turn& turn);

  const PanelSchedule& schedule_;
  // After the threads' own comes one that they share.
  std::vector<Lane> lanes_;
  std::vector<Flag> finished_;
  // Of the present run.
  const Work* work_ = nullptr;
  bool has_both_passes_ = false;
  bool shares_top_ = false;
  uint64_t upward_pass_ = 0;
};

}  // namespace occator::internal::supernodal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_PROGRESS_H_
