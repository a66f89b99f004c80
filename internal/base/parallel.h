#ifndef OCCATOR_INTERNAL_BASE_PARALLEL_H_
#define OCCATOR_INTERNAL_BASE_PARALLEL_H_

#include <algorithm>
#include <cstdint>

namespace occator::internal {

// The threads that a `num_threads` option stands for. Fails if it is negative.
int ResolveNumThreads(int requested);

using RangeFunction = void (*)(const void* state, int64_t begin, int64_t end, int thread);
void RunRanges(int num_threads, int64_t count, int64_t grain, RangeFunction function,
               const void* state);

// Calls body(begin, end, thread) for each of the ranges of `grain` indices that make up
// [0, count). They are handed out in order, and do not depend on the number of threads. `thread`
// is below num_threads. One thread, or one range, runs on the caller. If ranges throw, the
// exception of the earliest is thrown again. A loop inside another is helped by the outer one's
// idle threads.
template <typename Body>
void ParallelRanges(int num_threads, int64_t count, int64_t grain, const Body& body) {
  RunRanges(
      num_threads, count, grain,
      [](const void* state, int64_t begin, int64_t end, int thread) {
        (*static_cast<const Body*>(state))(begin, end, thread);
      },
      &body);
}

// Calls body(index) for each index in [0, count), `grain` of them at a time.
template <typename Body>
void ParallelFor(int num_threads, int64_t count, int64_t grain, const Body& body) {
  ParallelRanges(num_threads, count, grain, [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t index = begin; index < end; ++index) body(index);
  });
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_PARALLEL_H_
