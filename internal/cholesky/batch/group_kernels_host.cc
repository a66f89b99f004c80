#include "internal/base/parallel.h"
#include "internal/base/simd.h"
#include "internal/cholesky/batch/group_kernels.h"
#include "internal/cholesky/batch/group_tasks.h"

namespace occator::internal {
namespace {

struct SimdLanes {
  // NOLINTNEXTLINE(modernize-use-using): an alias would lose the attributes.
  typedef double Real
      __attribute__((vector_size(kHostLanes * sizeof(double)), aligned(sizeof(double))));

  // Choosing the address, and not the value, needs no branch.
  const Real& Load(int position, bool wanted) const {
    return *(wanted ? reinterpret_cast<const Real*>(data) + position
                    : reinterpret_cast<const Real*>(zero));
  }
  void Store(int position, const Real& value) const {
    reinterpret_cast<Real*>(data)[position] = value;
  }
  static void InvertRoot(Real* value) {
    for (int lane = 0; lane < kHostLanes; ++lane) (*value)[lane] = std::sqrt((*value)[lane]);
    *value = 1 / *value;
  }

  double* data;
  const double* zero;
};

GroupTasks<SimdLanes> SimdTasks(const Groups& groups, int64_t group, int64_t column) {
  const Groups::Lane factor = groups.Factor(group, 0);
  const double* zero = &factor[kZeroAt];
  return {{factor.data, zero}, {groups.Vector(group, 0, column).data, zero}};
}

template <typename Run>
void RunInOrder(const StepTable& table, const Run& run) {
  RunWithWideVectors([&] {
    const int count = table.first_task[table.num_steps];
    for (int k = 0; k < count; ++k) run(table.tasks[k], table.terms);
  });
}

void SweepOnHost(const Groups& groups, int64_t group, int64_t column) {
  const GroupTasks<SimdLanes> tasks = SimdTasks(groups, group, column);
  RunInOrder(groups.tables.forward, [tasks](const GroupTask& task, const GroupTerm* terms) {
    tasks.RunOnVector<true>(task, terms);
  });
  RunInOrder(groups.tables.backward, [tasks](const GroupTask& task, const GroupTerm* terms) {
    tasks.RunOnVector<false>(task, terms);
  });
}

void FactorizeOnHost(const FactorizeMembers& factorize, int64_t group) {
  const Groups& groups = factorize.groups;
  for (int lane = 0; lane < kHostLanes; ++lane) factorize.Start(group, lane, 0, 1);
  RunInOrder(groups.tables.factorization,
             [tasks = SimdTasks(groups, group, 0)](const GroupTask& task, const GroupTerm* terms) {
               tasks.RunOnTile(task, terms);
             });
  if (factorize.probes != 0) SweepOnHost(groups, group, 0);
  for (int lane = 0; lane < kHostLanes; ++lane) {
    factorize.Finish(group, lane, factorize.Measure(group, lane, 0, 1));
  }
}

// The groups that a thread takes at a time.
int64_t GroupGrain(const Groups& groups) { return 1 + 4096 / groups.tables.factor_size; }

}  // namespace

template <typename V>
void LaunchOnGroups(const HostQueue& queue, const ScatterEntries<V>& scatter,
                    const FactorizeMembers& factorize) {
  queue.Run([=, threads = queue.num_threads()] {
    const Groups& groups = factorize.groups;
    ParallelFor(threads, groups.num_groups, GroupGrain(groups), [&](int64_t group) {
      for (int entry = 0; entry < groups.tables.num_entries; ++entry) {
        for (int lane = 0; lane < kHostLanes; ++lane) scatter(group, lane, entry);
      }
      FactorizeOnHost(factorize, group);
    });
  });
}

template <typename T>
void LaunchOnGroups(const HostQueue& queue, const SolveMembers<T>& solve) {
  queue.Run([=, threads = queue.num_threads()] {
    const Groups& groups = solve.groups;
    const int64_t num_columns = solve.x.num_columns;
    ParallelFor(threads, groups.num_groups * num_columns, GroupGrain(groups), [&](int64_t index) {
      const int64_t group = index / num_columns;
      const int64_t column = index % num_columns;
      for (int lane = 0; lane < kHostLanes; ++lane) solve.Read(group, lane, column, 0, 1);
      SweepOnHost(groups, group, column);
      for (int lane = 0; lane < kHostLanes; ++lane) solve.Write(group, lane, column, 0, 1);
    });
  });
}

template void LaunchOnGroups(const HostQueue&, const ScatterEntries<float>&,
                             const FactorizeMembers&);
template void LaunchOnGroups(const HostQueue&, const ScatterEntries<double>&,
                             const FactorizeMembers&);
template void LaunchOnGroups(const HostQueue&, const SolveMembers<float>&);
template void LaunchOnGroups(const HostQueue&, const SolveMembers<double>&);

}  // namespace occator::internal
