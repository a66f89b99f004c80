// Runs the kernels of teams.h on a GPU. A .cu file has OCCATOR_TEAMS_ON_CUDA(Body) for each.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_TEAMS_CUH_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_TEAMS_CUH_

#include "internal/device/launch.cuh"
#include "internal/least_squares/linear/teams.h"

namespace occator::internal {

inline constexpr int kTeamThreads = 256;

struct WarpTeam {
  __device__ int size() const { return lanes; }
  __device__ int lane() const { return threadIdx.x & (lanes - 1); }
  __device__ double Sum(double value) const {
    const unsigned mask = (kWholeWarp >> (kWarpSize - lanes)) << (threadIdx.x % kWarpSize - lane());
    for (int offset = lanes / 2; offset > 0; offset /= 2)
      value += __shfl_xor_sync(mask, value, offset);
    return value;
  }

  int lanes;
};

template <typename Body>
__global__ void __launch_bounds__(kTeamThreads)
    TeamKernel(int64_t count, int log_lanes, Body body) {
  LetNextKernelStart();
  WaitForPreviousKernel();
  const int64_t index = (int64_t{blockIdx.x} * kTeamThreads + threadIdx.x) >> log_lanes;
  if (index < count) body(index, WarpTeam{1 << log_lanes});
}

template <typename Body>
void LaunchTeams(const CudaQueue& queue, int64_t count, int lanes, const Body& body) {
  const auto blocks = static_cast<unsigned>(DivideUp(count * lanes, kTeamThreads));
  Launch(queue, {blocks, kTeamThreads, 0, /*overlap=*/true}, TeamKernel<Body>, count,
         __builtin_ctz(lanes), body);
}

#define OCCATOR_TEAMS_ON_CUDA(...) \
  template void LaunchTeams(const CudaQueue&, int64_t, int, const __VA_ARGS__&)

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_TEAMS_CUH_
