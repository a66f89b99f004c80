// How one warp draws its block's next task.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TICKET_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TICKET_CUH_

#include "internal/cholesky/multifrontal/launch.h"
#include "internal/cholesky/multifrontal/tile_traffic.cuh"

namespace occator::internal::multifrontal {

// Eight lanes, each with its own `part`, bring the start of a task's tables into the L2 cache.
template <typename Real>
__device__ __forceinline__ void PrefetchTables(const ShareData<Real>& data, int front,
                                               IndexRange runs, IndexRange contributions,
                                               int part) {
  if (part < 2) Prefetch(reinterpret_cast<const char*>(data.fronts + front + part) - part);
  if (contributions.begin + 2 * part < contributions.end) {
    Prefetch(&data.contribution(contributions.begin + 2 * part));
  }
  if (runs.begin + 16 * part < runs.end) Prefetch(data.runs + runs.begin + 16 * part);
}

// A task and its front, a word in each lane.
class Ticket {
 public:
  // A task starts with a chain of five dependent loads. So this also takes later tasks a link down
  // that chain each, in the L2 cache.
  template <typename Real>
  __device__ __forceinline__ void Draw(const ShareData<Real>& data, const TileLaunch& launch) {
    constexpr int kAhead = 192;
    if (Lane() == 0) index_ = atomicAdd(data.counters + launch.index, 1);
    index_ = __shfl_sync(kWholeWarp, index_, 0);
    const int left = launch.tasks.count - 1 - index_;
    if (left < 0) return;
    const Task* const own = data.tasks + launch.tasks.first + index_;
    task_word_ = WordOf(own);
    const Task near = own[min(kAhead, left)];
    const Task far = own[min(2 * kAhead, left)];
    if (Lane() == 0) Prefetch(own + min(3 * kAhead, left));
    front_word_ = WordOf(data.fronts +
                         __shfl_sync(kWholeWarp, task_word_, offsetof(Task, front) / sizeof(int)));

    if (far.kind == TaskKind::kSmallFronts) {
      if (far.runs.begin + Lane() < far.runs.end) Prefetch(data.tasks + far.runs.begin + Lane());
    } else if (Lane() < 8) {
      PrefetchTables(data, far.front, far.runs, far.contributions, Lane());
    }
    if (near.kind == TaskKind::kSmallFronts) {
      const Task member = data.tasks[min(near.runs.begin + Lane() / 8, near.runs.end - 1)];
      PrefetchTables(data, member.front, member.runs, member.contributions, Lane() % 8);
    } else if (near.runs.begin < near.runs.end) {
      constexpr int kRunsOfLane = 4;
      int sources[kRunsOfLane];
#pragma unroll
      for (int i = 0; i < kRunsOfLane; ++i) {
        const int index = min(Lane() + i * kWarpSize, near.runs.end - near.runs.begin - 1);
        sources[i] = data.runs[near.runs.begin + index].source;
      }
#pragma unroll
      for (const int source : sources) Prefetch(data.values + source);
    }
  }

  __device__ __forceinline__ void Publish(int& index, Task& task, Front& front) const {
    if (Lane() == 0) index = index_;
    SetWord(task_word_, task);
    SetWord(front_word_, front);
  }

 private:
  template <typename T>
  __device__ __forceinline__ static int WordOf(const T* from) {
    static_assert(sizeof(T) <= kWarpSize * sizeof(int));
    return Lane() * sizeof(int) < sizeof(T) ? reinterpret_cast<const int*>(from)[Lane()] : 0;
  }
  template <typename T>
  __device__ __forceinline__ static void SetWord(int word, T& to) {
    if (Lane() * sizeof(int) < sizeof(T)) reinterpret_cast<int*>(&to)[Lane()] = word;
  }

  int index_ = 0;
  int task_word_ = 0;
  int front_word_ = 0;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TICKET_CUH_
