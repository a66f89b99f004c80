#include "internal/cholesky/batch/group_kernels.h"
#include "internal/cholesky/batch/group_tasks.h"
#include "internal/device/launch.cuh"

namespace occator::internal {
namespace {

// Consecutive threads are the lanes of a worker, which runs one task at a time.
template <int kLanes>
struct WarpLanes {
  using Real = double;

  __device__ static int lane() { return threadIdx.x % kLanes; }
  __device__ static int worker() { return threadIdx.x / kLanes; }
  __device__ static int num_workers() { return blockDim.x / kLanes; }

  __host__ __device__ double Load(int position, bool wanted) const {
    return wanted ? data[int64_t{position} * kLanes] : 0;
  }
  __host__ __device__ void Store(int position, double value) const {
    data[int64_t{position} * kLanes] = value;
  }
  __host__ __device__ static void InvertRoot(double* value) { *value = rsqrt(*value); }

  double* data;
};

template <int kLanes>
__device__ GroupTasks<WarpLanes<kLanes>> WarpTasks(const Groups& groups, int group, int column) {
  const int lane = WarpLanes<kLanes>::lane();
  return {{groups.Factor(group, lane).data}, {groups.Vector(group, lane, column).data}};
}

// The block must be past a barrier, and ends with one. A worker fetches each task while it runs the
// one before, even across a step, since steps are short and their latency is most of the time.
template <int kLanes, typename Run>
__device__ void RunSteps(const StepTable& table, const Run& run) {
  using Lanes = WarpLanes<kLanes>;
  const int num_steps = static_cast<int>(table.num_steps);
  const int last = table.first_task[num_steps] - 1;
  int index = Lanes::worker();
  int end = table.first_task[1];
  GroupTask next = table.tasks[min(index, last)];
  for (int step = 0; step < num_steps; ++step) {
    const int next_end = table.first_task[min(step + 2, num_steps)];
    if (index >= end) next = table.tasks[min(end + Lanes::worker(), last)];
    while (index < end) {
      const GroupTask task = next;
      index += Lanes::num_workers();
      next = table.tasks[min(index < end ? index : end + Lanes::worker(), last)];
      run(task, table.terms);
    }
    if (next.num_terms > 0) {
      asm volatile("prefetch.L1 [%0];" ::"l"(table.terms + next.first_term));
    }
    index = end + Lanes::worker();
    end = next_end;
    __syncthreads();
  }
}

template <int kLanes>
__device__ void SweepInBlock(const Groups& groups, int group, int column) {
  const auto tasks = WarpTasks<kLanes>(groups, group, column);
  RunSteps<kLanes>(groups.tables.forward, [&](const GroupTask& task, const GroupTerm* terms) {
    tasks.template RunOnVector<true>(task, terms);
  });
  RunSteps<kLanes>(groups.tables.backward, [&](const GroupTask& task, const GroupTerm* terms) {
    tasks.template RunOnVector<false>(task, terms);
  });
}

// The blocks of a group are consecutive.
template <typename V>
__global__ void ScatterEntriesKernel(ScatterEntries<V> scatter, int blocks_per_group) {
  const int num_lanes = scatter.groups.num_lanes;
  const int index = blockIdx.x % blocks_per_group * blockDim.x + threadIdx.x;
  if (index / num_lanes >= scatter.groups.tables.num_entries) return;
  scatter(blockIdx.x / blocks_per_group, index % num_lanes, index / num_lanes);
}

template <int kLanes>
__global__ void __launch_bounds__(kMostGroupThreads, 1)
    FactorizeGroupsKernel(FactorizeMembers factorize) {
  using Lanes = WarpLanes<kLanes>;
  const Groups& groups = factorize.groups;
  const int group = blockIdx.x;
  factorize.Start(group, Lanes::lane(), Lanes::worker(), Lanes::num_workers());
  __syncthreads();
  const auto tasks = WarpTasks<kLanes>(groups, group, 0);
  RunSteps<kLanes>(groups.tables.factorization, [&](const GroupTask& task, const GroupTerm* terms) {
    tasks.RunOnTile(task, terms);
  });
  if (factorize.probes != 0) SweepInBlock<kLanes>(groups, group, 0);

  extern __shared__ MemberOutcome member_outcomes[];
  member_outcomes[threadIdx.x] =
      factorize.Measure(group, Lanes::lane(), Lanes::worker(), Lanes::num_workers());
  for (int half = blockDim.x / 2; half >= kLanes; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) member_outcomes[threadIdx.x].Add(member_outcomes[threadIdx.x + half]);
  }
  if (Lanes::worker() == 0) factorize.Finish(group, Lanes::lane(), member_outcomes[threadIdx.x]);
}

// The columns of a group run at the same time, and share its factor through the L2 cache.
template <int kLanes, typename T>
__global__ void __launch_bounds__(kMostGroupThreads, 1) SolveGroupsKernel(SolveMembers<T> solve) {
  using Lanes = WarpLanes<kLanes>;
  const auto num_columns = static_cast<unsigned>(solve.x.num_columns);
  const int group = blockIdx.x / num_columns;
  const int column = blockIdx.x % num_columns;
  solve.Read(group, Lanes::lane(), column, Lanes::worker(), Lanes::num_workers());
  __syncthreads();
  SweepInBlock<kLanes>(solve.groups, group, column);
  solve.Write(group, Lanes::lane(), column, Lanes::worker(), Lanes::num_workers());
}

// A multiprocessor holds kMostGroupThreads threads. Blocks are as large as lets all run at once.
// The results do not depend on it, but for the last bits of the sums in a MemberOutcome.
unsigned GroupThreads(const CudaQueue& queue, int64_t num_blocks) {
  constexpr unsigned kLeastThreads = 64;
  const int64_t room = int64_t{queue.device().properties().num_multiprocessors} * kMostGroupThreads;
  unsigned threads = kMostGroupThreads;
  while (threads > kLeastThreads && threads * num_blocks > room) threads /= 2;
  return threads;
}

}  // namespace

template <typename V>
void LaunchOnGroups(const CudaQueue& queue, const ScatterEntries<V>& scatter,
                    const FactorizeMembers& factorize) {
  constexpr int kScatterThreads = 256;
  const Groups& groups = factorize.groups;
  const auto num_groups = static_cast<unsigned>(groups.num_groups);
  const int blocks = DivideUp(groups.tables.num_entries * groups.num_lanes, kScatterThreads);
  Launch(queue, {num_groups * blocks, kScatterThreads}, ScatterEntriesKernel<V>, scatter, blocks);
  const unsigned threads = GroupThreads(queue, num_groups);
  Launch(queue, {num_groups, threads, threads * sizeof(MemberOutcome)},
         groups.num_lanes == kManyLanes ? FactorizeGroupsKernel<kManyLanes>
                                        : FactorizeGroupsKernel<kFewLanes>,
         factorize);
}

template <typename T>
void LaunchOnGroups(const CudaQueue& queue, const SolveMembers<T>& solve) {
  const auto blocks = static_cast<unsigned>(solve.groups.num_groups * solve.x.num_columns);
  Launch(queue, {blocks, GroupThreads(queue, blocks)},
         solve.groups.num_lanes == kManyLanes ? SolveGroupsKernel<kManyLanes, T>
                                              : SolveGroupsKernel<kFewLanes, T>,
         solve);
}

template void LaunchOnGroups(const CudaQueue&, const ScatterEntries<float>&,
                             const FactorizeMembers&);
template void LaunchOnGroups(const CudaQueue&, const ScatterEntries<double>&,
                             const FactorizeMembers&);
template void LaunchOnGroups(const CudaQueue&, const SolveMembers<float>&);
template void LaunchOnGroups(const CudaQueue&, const SolveMembers<double>&);

}  // namespace occator::internal
