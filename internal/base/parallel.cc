#include "internal/base/parallel.h"

#include <atomic>
#include <exception>
#include <mutex>

#include "internal/base/cores.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/thread_pool.h"

namespace occator::internal {
namespace {

class RangeLoop final : private Job {
 public:
  RangeLoop(int num_threads, int64_t count, int64_t grain, RangeFunction function,
            const void* state)
      : Job(num_threads), count_(count), grain_(grain), function_(function), state_(state) {}

  void Run() {
    Open(DivideUp(count_, grain_) - 1);
    Work(0);
    Close();
    Finish();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void Work(int thread) noexcept override {
    for (int64_t begin = next_.fetch_add(grain_); begin < count_; begin = next_.fetch_add(grain_)) {
      const int64_t end = std::min(begin + grain_, count_);
      if (end == count_) Close();
      try {
        function_(state_, begin, end, thread);
      } catch (...) {
        next_ = count_;
        Close();
        const std::lock_guard lock(mutex_);
        if (begin < failed_at_) {
          failed_at_ = begin;
          failure_ = std::current_exception();
        }
      }
    }
  }

  const int64_t count_;
  const int64_t grain_;
  const RangeFunction function_;
  const void* const state_;
  alignas(64) std::atomic<int64_t> next_ = 0;
  std::mutex mutex_;
  std::exception_ptr failure_;
  int64_t failed_at_ = count_;
};

}  // namespace

int ResolveNumThreads(int requested) {
  Require(requested >= 0, "the number of threads is ", requested, "; use 0 for every core");
  return requested == 0 ? DefaultNumThreads() : std::min(requested, kMaxThreads);
}

void RunRanges(int num_threads, int64_t count, int64_t grain, RangeFunction function,
               const void* state) {
  if (num_threads > 1 && count > grain) {
    return RangeLoop(num_threads, count, grain, function, state).Run();
  }
  for (int64_t begin = 0; begin < count; begin += grain) {
    function(state, begin, std::min(begin + grain, count), 0);
  }
}

}  // namespace occator::internal
