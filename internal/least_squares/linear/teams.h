// Kernels over blocks. On a GPU a team of neighbouring threads, its lanes, may share a block.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_TEAMS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_TEAMS_H_

#include <cstdint>

#include "internal/base/parallel.h"
#include "internal/base/simd.h"
#include "internal/device/for_each.h"
#include "internal/least_squares/linear/small_matrices.h"

namespace occator::internal {

// The team of the host, and of a block that one thread has to itself.
struct Solo {
  OCCATOR_HOST_DEVICE static constexpr int size() { return 1; }
  OCCATOR_HOST_DEVICE static constexpr int lane() { return 0; }
  // The sum over the lanes, for each of them.
  OCCATOR_HOST_DEVICE static double Sum(double value) { return value; }
};

template <typename Body>
void RunBlocks(const Body& body, int64_t begin, int64_t end) {
  RunWithWideVectors([&] {
    // A copy that no store can alias keeps its pointers in registers.
    const Body local = body;
    for (int64_t index = begin; index < end; ++index) {
      if constexpr (std::is_invocable_v<Body, int64_t>) {
        local(index);
      } else {
        local(index, Solo());
      }
    }
  });
}

template <typename Body>
void QueueBlocksOnHost(const Queue& queue, int64_t count, const Body& body) {
  constexpr int64_t kGrain = 256;
  HostQueue(queue).Run([=, threads = queue.num_threads()] {
    ParallelRanges(threads, count, kGrain,
                   [&](int64_t begin, int64_t end, int) { RunBlocks(body, begin, end); });
  });
}

// ForEach for a body that does the work of a whole block, so that fewer are worth a thread.
template <typename Body>
void ForEachBlock(const Queue& queue, int64_t count, const Body& body) {
  queue.device().is_cuda() ? ForEach(queue, count, body) : QueueBlocksOnHost(queue, count, body);
}

template <typename Body>
void LaunchTeams(const CudaQueue& queue, int64_t count, int lanes, const Body& body);

template <typename Body>
void LaunchTeams(const HostQueue& queue, int64_t count, int /*lanes*/, const Body& body) {
  QueueBlocksOnHost(queue, count, body);
}

// Queues body(i, team) for each i in [0, count). `lanes` is a power of two up to 32.
template <typename Body>
void ForEachTeam(const Queue& queue, int64_t count, int lanes, const Body& body) {
  if (count > 0) Dispatch(queue, [&](const auto& q) { LaunchTeams(q, count, lanes, body); });
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_TEAMS_H_
