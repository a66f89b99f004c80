// Kernels whose threads do not cooperate are written once, for every device. The header has
//
//   struct Scale {
//     double factor;
//     double* x;
//     OCCATOR_HOST_DEVICE void operator()(int64_t i) const { x[i] *= factor; }
//   };
//
// a .cu file has OCCATOR_FOR_EACH_ON_CUDA(Scale), and the caller has
// ForEach(queue, n, Scale{2, x}).

#ifndef OCCATOR_INTERNAL_DEVICE_FOR_EACH_H_
#define OCCATOR_INTERNAL_DEVICE_FOR_EACH_H_

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "internal/base/parallel.h"
#include "internal/device/queue.h"

#ifdef __CUDACC__
#define OCCATOR_HOST_DEVICE __host__ __device__
#else
#define OCCATOR_HOST_DEVICE
#endif

namespace occator::internal {

OCCATOR_HOST_DEVICE inline bool IsFinite(double value) { return fabs(value) <= DBL_MAX; }

template <typename Body>
void LaunchForEach(const CudaQueue& queue, int64_t count, const Body& body);

template <typename Body>
void LaunchForEach(const HostQueue& queue, int64_t count, const Body& body) {
  constexpr int64_t kGrain = 1 << 14;
  queue.Run([=, threads = queue.num_threads()] { ParallelFor(threads, count, kGrain, body); });
}

// Queues body(i) for each i in [0, count), in any order.
template <typename Body>
void ForEach(const Queue& queue, int64_t count, const Body& body) {
  if (count > 0) Dispatch(queue, [&](const auto& q) { LaunchForEach(q, count, body); });
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_FOR_EACH_H_
