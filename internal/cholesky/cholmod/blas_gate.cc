#include "internal/cholesky/cholmod/blas_gate.h"

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <new>

#include "internal/cholesky/cholmod/openblas.h"

namespace occator::internal {
namespace {

thread_local bool is_inside_gate = false;
thread_local bool is_ending_process = false;

class BlasGate {
 public:
  void Enter(int num_threads, bool alone) {
    std::unique_lock lock(mutex_);
    const uint64_t ticket = next_ticket_++;
    changed_.wait(lock, [&] {
      const bool has_room = inside_ == 0 || (count_ == num_threads && !alone && !is_taken_alone_);
      return is_ending_process || (ticket == admitted_ && num_closers_ == 0 && has_room);
    });
    if (inside_++ == 0) {
      programs_count_ = openblas_get_num_threads();
      count_ = num_threads;
      is_taken_alone_ = alone;
      if (count_ != programs_count_) openblas_set_num_threads(count_);
    }
    is_inside_gate = true;
    ++admitted_;
    changed_.notify_all();
  }

  void Leave() {
    const std::lock_guard lock(mutex_);
    is_inside_gate = false;
    if (--inside_ == 0 && count_ != programs_count_) openblas_set_num_threads(programs_count_);
    changed_.notify_all();
  }

  // Admits nobody, and waits for the other threads to leave.
  void Close(std::chrono::seconds patience) {
    std::unique_lock lock(mutex_);
    ++num_closers_;
    changed_.wait_for(lock, patience, [&] { return inside_ == (is_inside_gate ? 1 : 0); });
  }

  void Reopen() {
    const std::lock_guard lock(mutex_);
    --num_closers_;
    changed_.notify_all();
  }

  // Forgets the threads that were waiting, which a fork does not copy.
  void ReopenInChild() {
    new (&mutex_) std::mutex;
    new (&changed_) std::condition_variable;
    admitted_ = next_ticket_;
    num_closers_ = 0;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t next_ticket_ = 0;
  uint64_t admitted_ = 0;
  int num_closers_ = 0;
  int inside_ = 0;
  bool is_taken_alone_ = false;
  int count_ = 0;
  int programs_count_ = 0;
};

BlasGate& Gate() {
  static auto& gate = *new BlasGate;
  return gate;
}

// OpenBLAS is loaded first, so its handler and its destructor run after these.
[[gnu::constructor]] void CloseGateAroundForks() {
  Gate();
  pthread_atfork([] { Gate().Close(std::chrono::hours(24 * 365)); }, [] { Gate().Reopen(); },
                 [] { Gate().ReopenInChild(); });
}

// The wait has an end, since a signal handler may call exit on a thread that the others wait for.
[[gnu::destructor]] void CloseGateAtExit() {
  is_ending_process = true;
  Gate().Close(std::chrono::minutes(1));
}

}  // namespace

void EnterBlasGate(int num_threads, bool alone) { Gate().Enter(num_threads, alone); }

void LeaveBlasGate() { Gate().Leave(); }

}  // namespace occator::internal
