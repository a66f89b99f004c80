#include "internal/cholesky/supernodal/progress.h"

#include <thread>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal::supernodal {

Turn::Turn(Progress& progress, int step, int thread)
    : progress_(progress),
      step_(step),
      thread_(thread),
      is_upwards_(step < progress.schedule_.size()),
      index_(is_upwards_ ? step : 2 * progress.schedule_.size() - 1 - step),
      task_(progress.schedule_.tasks[index_]),
      own_subtrees_(task_.chunk == PanelSchedule::kAllChunks ? index_ : -1),
      pass_(progress.upward_pass_ + (is_upwards_ ? 0 : 1)) {}

void Turn::AwaitOthers(const Panel& panel, int begin, int end) const {
  if (panel.first_task < progress_.schedule_.num_subtree_tasks())
    return progress_.Await(panel.first_task, pass_, *this);
  for (int chunk = panel.ChunkOf(end - 1); chunk >= panel.ChunkOf(begin); --chunk)
    progress_.Await(panel.first_task + chunk, pass_, *this);
}

bool Turn::PrefetchSome() const {
  for (int lines = 0; lines < 8; ++lines, next_to_prefetch_ += kBlockRows) {
    if (next_to_prefetch_ == end_of_prefetch_) return false;
    __builtin_prefetch(next_to_prefetch_, 0, 2);
  }
  return true;
}

void Turn::Publish() {
  if (!is_published_) progress_.finished_[index_].last_pass.store(pass_, std::memory_order_release);
  is_published_ = true;
}

int64_t Progress::Bytes(const PanelSchedule& schedule) {
  return (schedule.num_threads + 1) * int64_t{sizeof(Lane)} +
         schedule.size() * int64_t{sizeof(Flag)};
}

Progress::Progress(const PanelSchedule& schedule)
    : schedule_(schedule), lanes_(schedule.num_threads + 1), finished_(schedule.size()) {}

void Progress::Eliminate(const Work& work) {
  Run(/*upwards=*/true, /*downwards=*/false, /*shares_top=*/true, work);
}

void Progress::Sweep(bool upwards, bool downwards, const Work& work) {
  Run(upwards, downwards, /*shares_top=*/schedule_.top_of_lane.empty(), work);
}

void Progress::SweepAlone(bool upwards, bool downwards, const Work& work) {
  upward_pass_ += 2;
  const int size = schedule_.size();
  for (int step = upwards ? 0 : size; step < (downwards ? 2 * size : size); ++step) {
    Turn turn(*this, step, 0);
    work(turn);
    turn.Publish();
  }
}

void Progress::Run(bool upwards, bool downwards, bool shares_top, const Work& work) {
  work_ = &work;
  has_both_passes_ = upwards && downwards;
  shares_top_ = shares_top;
  upward_pass_ += 2;
  for (Lane& lane : lanes_) {
    for (int phase = 0; phase < kNumPhases; ++phase) {
      const bool is_wanted = phase < kTopDown ? upwards : downwards;
      lane.taken[phase].store(is_wanted ? 0 : schedule_.size(), std::memory_order_relaxed);
    }
    lane.has_thread.store(false, std::memory_order_relaxed);
    lane.is_standing_in = false;
  }
  ParallelRanges(schedule_.num_threads, schedule_.num_threads, 1,
                 [this](int64_t /*begin*/, int64_t /*end*/, int thread) { Serve(thread); });
}

void Progress::Serve(int thread) {
  const int num_threads = schedule_.num_threads;
  // Whoever has been here before has left nothing.
  if (lanes_[thread].has_thread.exchange(true, std::memory_order_relaxed)) return;
  const auto run_subtrees = [&](int phase) {
    for (int k = 0; k < num_threads; ++k) RunLane((thread + k) % num_threads, phase, thread);
  };
  run_subtrees(kSubtreesUp);
  RunLane(shares_top_ ? num_threads : thread, kTopUp, thread);
  RunLane(shares_top_ ? num_threads : thread, kTopDown, thread);
  run_subtrees(kSubtreesDown);
  if (shares_top_) return;
  for (Place place = EarliestUntaken(); place.step != kNoStep; place = EarliestUntaken())
    TryToRun(place, thread);
}

void Progress::RunLane(int lane, int phase, int thread) {
  for (Place place = Next(lane, phase); place.step != kNoStep; place = Next(lane, phase))
    TryToRun(place, thread);
}

Progress::Place Progress::Next(int lane, int phase) const {
  const bool is_top = phase == kTopUp || phase == kTopDown;
  const bool is_shared = lane == schedule_.num_threads;
  const std::vector<int>& first = is_top ? schedule_.first_top : schedule_.first_subtree;
  const int begin = is_shared ? schedule_.num_subtree_tasks() : first[lane];
  const int end = is_shared ? schedule_.size() : first[lane + 1];
  const int taken = lanes_[lane].taken[phase].load(std::memory_order_relaxed);
  if (taken >= end - begin) return {};
  const bool is_upwards = phase < kTopDown;
  const int index = is_upwards ? begin + taken : end - 1 - taken;
  const int task = is_top && !is_shared ? schedule_.top_of_lane[index] : index;
  return {is_upwards ? task : 2 * schedule_.size() - 1 - task, lane, phase, taken};
}

// No task before it is untaken, since a lane only moves on.
Progress::Place Progress::EarliestUntaken() const {
  Place earliest;
  for (int phase = 0; phase < kNumPhases && earliest.step == kNoStep; ++phase) {
    for (int lane = 0; lane < schedule_.num_threads; ++lane) {
      const Place place = Next(lane, phase);
      if (place.step < earliest.step) earliest = place;
    }
  }
  return earliest;
}

void Progress::TryToRun(const Place& place, int thread) {
  int taken = place.taken;
  if (!lanes_[place.lane].taken[place.phase].compare_exchange_strong(taken, taken + 1)) return;
  Turn turn(*this, place.step, thread);
  if (has_both_passes_ && !turn.is_upwards()) Await(turn.index_, upward_pass_, turn);
  (*work_)(turn);
  turn.Publish();
}

void Progress::Await(int task, uint64_t pass, const Turn& turn) {
  // Most waits are shorter than a system call. A longer one may be for a thread without a core.
  constexpr int kPatience = 1 << 9;
  const std::atomic<uint64_t>& last_pass = finished_[task].last_pass;
  while (last_pass.load(std::memory_order_acquire) < pass && turn.PrefetchSome()) continue;
  int seen = kNoStep;
  for (int64_t polls = 1; last_pass.load(std::memory_order_acquire) < pass; ++polls) {
    bool& is_standing_in = lanes_[turn.thread_].is_standing_in;
    if (!shares_top_ && (is_standing_in || polls % kPatience == 0)) {
      // A turn that runs in here waits only for tasks that are taken, and so runs no third.
      const Place place = EarliestUntaken();
      is_standing_in =
          place.step < turn.step_ && !lanes_[place.lane].has_thread.load(std::memory_order_relaxed);
      if (is_standing_in || (place.step < turn.step_ && place.step == seen)) {
        TryToRun(place, turn.thread_);
        continue;
      }
      seen = place.step;
    }
    if (polls >= kPatience && polls % 16 == 0) std::this_thread::yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
}

}  // namespace occator::internal::supernodal
