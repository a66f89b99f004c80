#include "internal/base/parallel.h"

#include <omp.h>

#include <atomic>
#include <exception>
#include <mutex>

#include "internal/base/error.h"
#include "internal/base/standing_team.h"

namespace occator::internal {

int ResolveNumThreads(int requested) {
  Require(requested >= 0, "the number of threads is ", requested, "; use 0 for every core");
  // OpenMP ends the process when it cannot start a thread.
  constexpr int kMostThreads = 1024;
  return requested == 0 ? omp_get_max_threads() : std::min(requested, kMostThreads);
}

void RunRanges(int num_threads, int64_t count, int64_t grain, RangeFunction function,
               const void* state) {
  if (num_threads <= 1 || count <= grain) {
    for (int64_t begin = 0; begin < count; begin += grain) {
      function(state, begin, std::min(begin + grain, count), 0);
    }
    return;
  }
  std::atomic<int64_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  int64_t failed_at = count;
  const auto work = [&](int thread) {
    for (int64_t begin = next.fetch_add(grain); begin < count; begin = next.fetch_add(grain)) {
      try {
        function(state, begin, std::min(begin + grain, count), thread);
      } catch (...) {
        next = count;
        const std::lock_guard lock(mutex);
        if (begin < failed_at) {
          failed_at = begin;
          failure = std::current_exception();
        }
      }
    }
  };
  ShareWork(num_threads, std::cref(work));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace occator::internal
