#include "internal/base/standing_team.h"

#include <omp.h>

#include <atomic>
#include <cstdint>
#include <exception>

#include "internal/base/waiting_room.h"

namespace occator::internal {
namespace {

class StandingTeam {
 public:
  void Serve(int thread) {
    for (int64_t seen = 0; !dismissed_;) {
      members_.Await([&] { return calls_ != seen; });
      seen = calls_;
      ++working_;
      const Loop* loop = loop_;
      if (loop != nullptr && thread < loop->num_threads) loop->work(thread);
      if (--working_ == 0) leader_.Announce();
    }
  }

  // The leader calls the rest.
  bool idle() const { return idle_; }

  void Share(int num_threads, const std::function<void(int)>& work) {
    const Loop loop = {num_threads, work};
    idle_ = false;
    loop_ = &loop;
    Call();
    work(0);
    loop_ = nullptr;
    // The last ranges are about to end, and yielding could give the core away for a time slice.
    for (int polls = 0; polls < kPollsBeforeYielding && working_ != 0; ++polls) {
    }
    leader_.Await([&] { return working_ == 0; });
    idle_ = true;
  }

  void Dismiss() {
    dismissed_ = true;
    Call();
  }

 private:
  static constexpr int kPollsBeforeYielding = 1 << 19;

  struct Loop {
    int num_threads;
    const std::function<void(int)>& work;
  };

  void Call() {
    ++calls_;
    members_.Announce();
  }

  alignas(64) std::atomic<int64_t> calls_ = 0;
  std::atomic<const Loop*> loop_ = nullptr;
  std::atomic<bool> dismissed_ = false;
  // A member counts itself before it looks at loop_, so a loop outlives all who have seen it.
  alignas(64) std::atomic<int> working_ = 0;
  alignas(64) bool idle_ = true;
  WaitingRoom members_;
  WaitingRoom leader_;
};

// The team that this thread leads.
thread_local StandingTeam* led_team = nullptr;

}  // namespace

void WithStandingTeam(int num_threads, const std::function<void()>& job) {
  if (num_threads <= 1 || led_team != nullptr || omp_in_parallel()) return job();
  StandingTeam team;
  std::exception_ptr failure;
#pragma omp parallel num_threads(num_threads)
  if (omp_get_thread_num() != 0) {
    team.Serve(omp_get_thread_num());
  } else {
    // The job may call the user's code, whose own regions must not lose their threads.
    const int levels = omp_get_max_active_levels();
    if (levels == 1) omp_set_max_active_levels(2);
    led_team = &team;
    try {
      job();
    } catch (...) {
      failure = std::current_exception();
    }
    led_team = nullptr;
    omp_set_max_active_levels(levels);
    team.Dismiss();
  }
  if (failure) std::rethrow_exception(failure);
}

void ShareWork(int num_threads, const std::function<void(int thread)>& work) {
  if (led_team != nullptr) return led_team->idle() ? led_team->Share(num_threads, work) : work(0);
    // The team keeps its size even for little work: libgomp ends the threads that a team leaves
    // out.
#pragma omp parallel num_threads(num_threads)
  work(omp_get_thread_num());
}

}  // namespace occator::internal
