// A pass over vectors that also forms a few sums, and leaves what follows from them on the device.
// The order of the additions depends on the length alone. A body is written once for every device:
//
//   struct Body {
//     static constexpr int kNumSums = 1;
//     bool Begin();                                // Reads scalars. False skips the whole pass.
//     void operator()(int64_t i, double* sums) const;  // Adds element i's terms.
//     void Finish(const double* sums) const;       // Once, after all the elements.
//   };
//
// A .cu file includes reduce.cuh and has OCCATOR_REDUCE_ON_CUDA(Body).

#ifndef OCCATOR_INTERNAL_PRIMITIVES_REDUCE_H_
#define OCCATOR_INTERNAL_PRIMITIVES_REDUCE_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/device/array.h"
#include "internal/device/for_each.h"

namespace occator::internal {

struct PartialSums {
  static constexpr int kMaxParts = 1024;
  static constexpr int kMaxSums = 3;

  // NOLINTNEXTLINE(modernize-avoid-c-arrays): kernels index it.
  double sums[kMaxSums][kMaxParts];
  // Zero between passes.
  unsigned finished_parts;
};

template <typename Body>
void LaunchReduce(const CudaQueue& queue, int64_t count, const Body& body, PartialSums* partial);

template <typename Body>
void LaunchReduce(const HostQueue& queue, int64_t count, const Body& body, PartialSums* partial) {
  queue.Run([=, threads = queue.num_threads()] {
    Body pass = body;
    if (!pass.Begin()) return;
    const int64_t grain = std::max<int64_t>(1 << 13, DivideUp(count, PartialSums::kMaxParts));
    ParallelRanges(threads, count, grain, [&](int64_t begin, int64_t end, int /*thread*/) {
      // A copy that no store can alias keeps its scalars in registers.
      const Body local = pass;
      std::array<double, Body::kNumSums> sums = {};
      for (int64_t i = begin; i < end; ++i) local(i, sums.data());
      for (int s = 0; s < Body::kNumSums; ++s) partial->sums[s][begin / grain] = sums[s];
    });
    std::array<double, Body::kNumSums> totals = {};
    for (int64_t part = 0; part < DivideUp(count, grain); ++part) {
      for (int s = 0; s < Body::kNumSums; ++s) totals[s] += partial->sums[s][part];
    }
    pass.Finish(totals.data());
  });
}

// Serves one queue at a time.
class Reducer {
 public:
  explicit Reducer(const Queue& queue) : partial_(queue.device(), 1) {
    queue.Zero(partial_.data(), 1);
  }

  template <typename Body>
  void Run(const Queue& queue, int64_t count, const Body& body) {
    static_assert(Body::kNumSums <= PartialSums::kMaxSums);
    Dispatch(queue, [&](const auto& q) { LaunchReduce(q, count, body, partial_.data()); });
  }

 private:
  Array<PartialSums> partial_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PRIMITIVES_REDUCE_H_
