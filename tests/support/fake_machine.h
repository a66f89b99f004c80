// The workings of FakeGpus.

#ifndef OCCATOR_TESTS_SUPPORT_FAKE_MACHINE_H_
#define OCCATOR_TESTS_SUPPORT_FAKE_MACHINE_H_

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "internal/device/gpu_set.h"
#include "tests/support/event_log.h"
#include "tests/support/fake_gpus.h"
#include "tests/support/fake_memory.h"
#include "tests/support/fake_scheduler.h"

namespace occator::test {

// Strikes after a number of events: once, or from then on.
class Countdown {
 public:
  void Set(int64_t skipped) { left_ = skipped; }
  bool Strikes(bool lasts) {
    if (left_ > 0) LogEvent();
    return (lasts && left_ == 0) || (left_ >= 0 && left_-- == 0);
  }

 private:
  int64_t left_ = -1;
};

// What the GPUs of one machine share. `mutex` guards it all, and is held while work runs.
class FakeMachine final : public internal::GpuSet {
 public:
  struct StreamState {
    int gpu;
    int line;
  };
  struct EventState {
    int gpu;
    Frontier recorded;
  };

  class Mutex {
   public:
    // By this thread, which is then doing a GPU's work and not the program's.
    static bool is_held() { return is_held_; }
    void lock() {
      mutex_.lock();
      is_held_ = true;
    }
    void unlock() {
      is_held_ = false;
      mutex_.unlock();
    }

   private:
    static inline thread_local bool is_held_ = false;
    std::mutex mutex_;
  };

  explicit FakeMachine(const FakeOptions& options);
  ~FakeMachine() override;

  int Count() override { return options.count; }
  std::string WhyNone() override { return "this test has no GPU"; }
  int Current() override;
  internal::Device& Get(int id) override { return *gpus[id]; }
  int DeviceOf(const void* address) override;

  // Lets work touch the memory of these two devices, and of no other GPU.
  void OpenOnly(int first, int second);
  void BlockHostUntil(const Frontier& goal);
  // All the work queued on one GPU, or with kHost on all of them.
  Frontier AllWork(int gpu) const;
  int AddLine(int gpu);
  int64_t LiveObjects() const;
  void ResetCounts();

  const FakeOptions options;
  Mutex mutex;
  std::deque<Arena> arenas;
  std::vector<std::unique_ptr<internal::Device>> gpus;
  Scheduler scheduler;
  std::vector<int> gpu_of_line;
  std::map<const void*, std::unique_ptr<StreamState>> streams;
  std::map<const void*, std::unique_ptr<EventState>> events;
  Allocations pinned;
  std::set<std::pair<int, int>> peers;

  FakeCounts counts;
  Countdown failing_allocation;
  Countdown failing_call;
  Countdown dropped_wait;
  bool fault_struck = false;
  bool dropped_wait_ordered_work = false;

 private:
  internal::GpuSet* replaced_;
};

std::unique_ptr<internal::Device> MakeFakeDevice(FakeMachine& machine, int id, int64_t bytes);

// The GPUs that this thread has entered and not left, the innermost last.
std::vector<int>& EnteredFakeGpus();

}  // namespace occator::test

#endif  // OCCATOR_TESTS_SUPPORT_FAKE_MACHINE_H_
