#include "internal/base/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

#include "internal/base/cores.h"
#include "internal/base/error.h"
#include "internal/base/host_memory.h"
#include "internal/base/openmp.h"
#include "internal/base/waiter.h"

namespace occator::internal {
namespace {

using std::chrono::microseconds;

// Waking 15 workers takes as long as a short loop, so they poll through the gaps between loops.
constexpr microseconds kWorkerSpin(20);
constexpr microseconds kPollTime(3000);
// A loop's last ranges are about to end, and yielding could give the core away for a time slice.
constexpr microseconds kOwnerSpin(200);

// Under a limit on address space, the workers leave most of it to the problem.
int ThreadsThatFitAddressSpace() {
  // A default stack, and an arena of glibc's malloc.
  constexpr int64_t kBytesPerWorker = int64_t{8 + 64} << 20;
  int64_t left = 0;
  static_cast<void>(CatchAsStatus([&] { left = AddressSpaceLeft().bytes; }));
  return static_cast<int>(std::min<int64_t>(1 + left / 4 / kBytesPerWorker, kMaxThreads));
}

// Workers that poll use up a cgroup's CPU time, and the kernel then stops the whole process.
int CoresForPolling() {
  static std::atomic<int> quota = 0;
  if (quota == 0) static_cast<void>(CatchAsStatus([] { quota = CgroupCores(); }));
  return std::min<int>(CountCores(), quota);
}

thread_local ThreadPool* this_threads_pool = nullptr;
thread_local int this_threads_index = 0;

}  // namespace

// Member 0 is the thread that the pool belongs to, and the others are its workers. Each running job
// has a slot, and the outermost has slot 0. Joining a job takes no lock.
class ThreadPool {
 public:
  // Null if there is no memory for one, or the thread is ending.
  static ThreadPool* OfThisThread() {
    thread_local bool has_ended = false;
    struct EndWithThread {
      ~EndWithThread() {
        has_ended = true;
        // exit() may be called from inside a loop, whose workers could be waiting for this thread.
        if (this_threads_pool == nullptr || this_threads_pool->taken_slots_ != 0) return;
        delete std::exchange(this_threads_pool, nullptr);
      }
    };
    if (this_threads_pool != nullptr || has_ended) return this_threads_pool;
    thread_local const EndWithThread end_with_thread;
    return this_threads_pool = new (std::nothrow) ThreadPool;
  }

  ~ThreadPool() {
    ending_ = true;
    for (int index = 1; index < size_; ++index) members_[index]->waiter.Wake();
    for (int index = 1; index < size_; ++index) pthread_join(members_[index]->thread, nullptr);
    for (int index = 1; index < size_; ++index) delete members_[index];
  }

  // False if no slot is free.
  bool Add(Job& job, int num_threads) {
    uint64_t taken = taken_slots_;
    do {
      if (~taken == 0) return false;
      job.slot_ = __builtin_ctzll(~taken);
    } while (!taken_slots_.compare_exchange_weak(taken, taken | Bit(job.slot_)));
    if (job.slot_ == 0 && bound_ != num_threads) bound_ = num_threads;
    Slot& slot = slots_[job.slot_];
    slot.owner.store(this_threads_index, std::memory_order_relaxed);
    slot.num_threads.store(num_threads, std::memory_order_relaxed);
    return true;
  }

  void Open(Job& job, int64_t num_helpers) {
    const int slot = job.slot_;
    // Helpers may find the job from now on: when it was added, it was still being constructed.
    const bool is_new = !std::exchange(job.is_published_, true);
    if (is_new) slots_[slot].job.store(&job, std::memory_order_release);
    // Before the outermost job has begun nobody is busy, so the first workers are as good as any.
    int end = bound_;
    if (is_new && slot == 0) end = static_cast<int>(std::min<int64_t>(end, num_helpers + 1));
    open_slots_ |= Bit(slot);
    for (int index = 0; index < std::min<int>(end, size_) && num_helpers > 0; ++index) {
      if (ThreadIn(slots_[slot], index) >= 0 && members_[index]->waiter.Wake()) --num_helpers;
    }
    if (size_ < end) Grow(end);
  }

  void Close(int slot) { open_slots_ &= ~Bit(slot); }

  void Finish(Job& job) {
    Slot& slot = slots_[job.slot_];
    Waiter& waiter = members_[this_threads_index]->waiter;
    // Every other job is a part of the outermost, whose owner may therefore help with any.
    const uint64_t helps_with = job.slot_ == 0 ? ~uint64_t{0} : Bit(job.slot_);
    const auto is_done = [&] { return !IsOpen(job.slot_) && slot.helpers == 0; };
    const auto find = [&] { return FindJob(this_threads_index, helps_with); };
    while (true) {
      waiter.Await(kOwnerSpin, kPollTime, [&] { return is_done() || find() >= 0; });
      if (const int found = find(); found >= 0) {
        Help(slots_[found], this_threads_index);
      } else if (is_done()) {
        // A helper that has seen the job may still enter, and open it again.
        slot.job = nullptr;
        waiter.Await(kOwnerSpin, kPollTime, [&] { return slot.helpers == 0 || IsOpen(job.slot_); });
        if (slot.helpers == 0 && !IsOpen(job.slot_)) break;
        slot.job = &job;
      }
    }
    taken_slots_ &= ~Bit(job.slot_);
  }

 private:
  struct alignas(64) Slot {
    std::atomic<Job*> job = nullptr;
    // A helper counts itself before it reads `job`, so a job outlives all who have seen it.
    std::atomic<int> helpers = 0;
    std::atomic<int> owner = 0;
    std::atomic<int> num_threads = 0;
  };

  struct alignas(64) Member {
    ThreadPool* pool = nullptr;
    int index = 0;
    // Workers beyond the number of cores would only take them from those that have work.
    bool polls = true;
    pthread_t thread = {};
    Waiter waiter;
  };

  static uint64_t Bit(int slot) { return uint64_t{1} << slot; }
  bool IsOpen(int slot) const { return (open_slots_ & Bit(slot)) != 0; }

  // The member's `thread` in the slot's job, or -1 if it may not help.
  int ThreadIn(const Slot& slot, int index) const {
    const int bound = bound_;
    const int thread = index - slot.owner + (index < slot.owner ? bound : 0);
    return index < bound && thread >= 0 && thread < slot.num_threads ? thread : -1;
  }

  // The slot of an open job that the member may help with, or -1. Inner jobs come first, since
  // their owners hold up the outermost.
  int FindJob(int index, uint64_t among) const {
    const uint64_t open = open_slots_ & among;
    for (uint64_t inner = open & ~Bit(0); inner != 0; inner &= inner - 1) {
      const int slot = __builtin_ctzll(inner);
      if (ThreadIn(slots_[slot], index) >= 0) return slot;
    }
    return (open & Bit(0)) != 0 && index < bound_ ? 0 : -1;
  }

  void Help(Slot& slot, int index) {
    ++slot.helpers;
    if (Job* job = slot.job; job != nullptr) {
      if (const int thread = ThreadIn(slot, index); thread >= 0) job->Work(thread);
    }
    if (--slot.helpers == 0) members_[slot.owner]->waiter.Wake();
  }

  void Serve(Member& self) {
    this_threads_pool = this;
    this_threads_index = self.index;
    while (!ending_) {
      int found = -1;
      self.waiter.Await(kWorkerSpin, self.polls ? kPollTime : microseconds(0), [&] {
        found = FindJob(self.index, ~uint64_t{0});
        return found >= 0 || ending_;
      });
      if (found >= 0) Help(slots_[found], self.index);
    }
  }

  // Starts workers until the pool has `size` members, or the system refuses one.
  void Grow(int size) {
    const std::unique_lock lock(growth_mutex_, std::try_to_lock);
    if (!lock || Waiter::Clock::now() < next_growth_) return;
    const int allowed = std::min(size, ThreadsThatFitAddressSpace());
    const int num_cores = CoresForPolling();
    const std::optional<cpu_set_t> cores = UsableCores();
    while (size_ < allowed && StartWorker(size_ < num_cores)) {
      if (cores) pthread_setaffinity_np(members_[size_ - 1]->thread, sizeof(*cores), &*cores);
    }
    if (size_ < size) next_growth_ = Waiter::Clock::now() + std::chrono::seconds(1);
  }

  bool StartWorker(bool polls) {
    std::unique_ptr<Member> member(new (std::nothrow) Member);
    if (!member) return false;
    member->pool = this;
    member->index = size_;
    member->polls = polls;
    members_[size_] = member.get();
    const auto run = [](void* argument) -> void* {
      Member& self = *static_cast<Member*>(argument);
      self.pool->Serve(self);
      return nullptr;
    };
    if (pthread_create(&member->thread, nullptr, run, member.get()) != 0) return false;
    static_cast<void>(member.release());
    ++size_;
    return true;
  }

  // What idle workers poll.
  alignas(64) std::atomic<uint64_t> open_slots_ = 0;
  // The outermost job's number of threads.
  std::atomic<int> bound_ = 0;
  std::atomic<bool> ending_ = false;

  alignas(64) std::atomic<uint64_t> taken_slots_ = 0;
  std::array<Slot, 64> slots_;

  Member caller_;
  std::array<Member*, kMaxThreads> members_ = {&caller_};
  std::atomic<int> size_ = 1;
  std::mutex growth_mutex_;
  Waiter::Clock::time_point next_growth_;
};

namespace {

// The child of a fork has none of the workers, so it abandons their pool.
[[maybe_unused]] const int kPoolForkHandler = pthread_atfork(nullptr, nullptr, [] {
  this_threads_pool = nullptr;
  this_threads_index = 0;
});

}  // namespace

int PoolThreadIndex() { return this_threads_index; }

Job::Job(int num_threads) {
  if (num_threads <= 1) return;
  // The program has given each core a thread already.
  if (this_threads_index == 0 && IsInInnermostOpenMpRegion()) return;
  ThreadPool* pool = ThreadPool::OfThisThread();
  if (pool != nullptr && pool->Add(*this, std::min(num_threads, kMaxThreads))) pool_ = pool;
}

void Job::Open(int64_t num_helpers) noexcept {
  if (pool_ != nullptr) return pool_->Open(*this, num_helpers);
  is_open_alone_ = true;
}

void Job::Close() noexcept {
  if (pool_ != nullptr) return pool_->Close(slot_);
  is_open_alone_ = false;
}

void Job::Finish() noexcept {
  if (pool_ != nullptr) return pool_->Finish(*this);
  while (is_open_alone_) Work(0);
}

}  // namespace occator::internal
