#include "internal/cholesky/storage/partitioned_inverse.h"

#include <algorithm>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/cholesky/storage/dense.h"
#include "internal/cholesky/sweeps/permute.h"

namespace occator::internal {
namespace {

using Action = SweepProgram::Action;

// Only a factor in several shares needs ports on its devices.
int64_t NumPortRows(const FactorPlan& plan) {
  return plan.sweeps.num_shares() > 1 ? plan.layout.tree.num_rows() : 0;
}

template <typename T>
int64_t WorkspaceBytes(const FactorPlan& plan, int share, const Tiling& tiling, int pitch) {
  const int64_t rows = plan.sweeps.shares[share].num_work_rows + NumPortRows(plan);
  return rows * pitch * int64_t{sizeof(T)} + SizeOf(tiling.tasks) * int64_t{sizeof(SweepTask)};
}

template <typename T>
bool IsSameView(const DenseView<T>& a, const DenseView<T>& b) {
  return a.data == b.data && a.num_columns == b.num_columns && a.row_stride == b.row_stride &&
         a.column_stride == b.column_stride;
}

// compute-sanitizer's initcheck reports the rows that a graph copies between shares as unwritten,
// though the graph's kernels write them first. So on a GPU they start as zeros.
template <typename T>
Array<T> NewWorkRows(const Queue& queue, int64_t size) {
  Array<T> rows(queue.device(), size);
  if (queue.device().is_cuda()) queue.Zero(rows.data(), size);
  queue.Synchronize();
  return rows;
}

}  // namespace

int PitchFor(int64_t num_columns) {
  if (num_columns <= 1) return 1;
  int pitch = 4;
  while (pitch < num_columns && pitch < kMaxPitch) pitch *= 2;
  return pitch;
}

template <typename T>
int64_t PackedFactor<T>::SolveBytes(const FactorPlan& plan, int share) {
  const SweepPlan::Share& tables = plan.sweeps.shares[share];
  const int64_t indices = SizeOf(tables.table) + SizeOf(tables.sum_offsets) +
                          SizeOf(tables.sum_sources) + SizeOf(plan.sweeps.position);
  return plan.layout.share_size[share] * int64_t{sizeof(T)} + indices * int64_t{sizeof(int)} +
         int64_t{sizeof(DenseView<T>)} + WorkspaceBytes<T>(plan, share, plan.tilings[share], 1);
}

template <typename T>
PackedFactor<T>::PackedFactor(const FactorPlan& plan, std::vector<int64_t> spare_bytes,
                              int num_threads)
    : plan_(plan), spare_bytes_(std::move(spare_bytes)), num_threads_(num_threads) {
  for (int k = 0; k < plan.layout.num_shares(); ++k) {
    const SweepPlan::Share& tables = plan.sweeps.shares[k];
    OwnedQueue queue(GetDevice(plan.devices[k]), num_threads);
    Array<T> values(queue.device(), plan.layout.share_size[k]);
    queue.Zero(values.data(), values.size());
    const Queue q = queue;
    shares_.push_back({std::move(queue), std::move(values), Array<int>(q, tables.table),
                       Array<int>(q, tables.sum_offsets), Array<int>(q, tables.sum_sources),
                       Array<DenseView<T>>(q.device(), 1), Array<int>()});
  }
  AddWorkspace(1);
  RouteFor(workspaces_.at(1), 0, 0);
}

template <typename T>
std::vector<FactorShare<T>> PackedFactor<T>::shares() {
  std::vector<FactorShare<T>> result;
  for (Share& share : shares_) result.push_back({share.queue, share.values.data()});
  return result;
}

template <typename T>
int PackedFactor<T>::ShareOn(int device) const {
  const auto found = std::find(plan_.devices.begin(), plan_.devices.end(), device);
  return found == plan_.devices.end() ? kHostSide : static_cast<int>(found - plan_.devices.begin());
}

template <typename T>
void PackedFactor<T>::Solve(const Queue& origin, DenseView<const T> b, DenseView<T> x) {
  Workspace& work = WorkspaceFor(b.num_columns, origin);
  const int source = ShareOn(DeviceOf(b.data));
  const int sink = ShareOn(DeviceOf(x.data));
  if (work.routes.count({source, sink}) == 0) RequireNotCapturing(origin);
  Route& route = RouteFor(work, source, sink);
  for (int64_t first = 0; first < b.num_columns; first += work.pitch) {
    Run(origin, {work, route, Columns(b, first, work.pitch), Columns(x, first, work.pitch)});
  }
}

template <typename T>
typename PackedFactor<T>::Workspace& PackedFactor<T>::WorkspaceFor(int64_t num_columns,
                                                                   const Queue& origin) {
  while (true) {
    const int pitch = std::min(PitchFor(num_columns), max_pitch_);
    if (const auto found = workspaces_.find(pitch); found != workspaces_.end()) {
      return found->second;
    }
    RequireNotCapturing(origin);
    if (!HasRoomFor([&] { AddWorkspace(pitch); })) max_pitch_ = NarrowerPitch(pitch);
  }
}

template <typename T>
void PackedFactor<T>::AddWorkspace(int pitch) {
  Workspace work = {pitch, std::vector<ShareWork>(shares_.size()), {}, {}};
  std::vector<int64_t> wide_bytes(shares_.size(), 0);
  for (int k = 0; k < SizeOf(shares_); ++k) {
    const Queue& q = queue(k);
    ShareWork& share = work.shares[k];
    if (pitch > 1) {
      share.tiling = TileShare(plan_.layout, plan_.sweeps, k,
                               TileChoicesOf(q.device(), sizeof(T), pitch), num_threads_);
      wide_bytes[k] = WorkspaceBytes<T>(plan_, k, share.tiling, pitch);
      if (shares_[k].wide_bytes + wide_bytes[k] > spare_bytes_[k]) throw std::bad_alloc();
    } else {
      share.tiling.launches = plan_.tilings[k].launches;
    }
    share.tasks = Array<SweepTask>(q, (pitch > 1 ? share.tiling : plan_.tilings[k]).tasks);
    share.tiling.tasks = std::vector<SweepTask>();
    share.rows = NewWorkRows<T>(q, int64_t{plan_.sweeps.shares[k].num_work_rows} * pitch);
  }
  workspaces_.emplace(pitch, std::move(work));
  for (size_t k = 0; k < shares_.size(); ++k) shares_[k].wide_bytes += wide_bytes[k];
}

template <typename T>
typename PackedFactor<T>::Route& PackedFactor<T>::RouteFor(Workspace& work, int source, int sink) {
  if (const auto found = work.routes.find({source, sink}); found != work.routes.end()) {
    return found->second;
  }
  const int64_t num_rows = plan_.layout.tree.num_rows();
  for (const int side : {source, sink}) {
    if (side == kHostSide) {
      if (work.host_port.size() > 0) continue;
      work.host_port = Array<T>::Pinned(queue(0).device(), num_rows * work.pitch);
      continue;
    }
    if (shares_[side].position.size() == 0) {
      Array<int> position(queue(side), plan_.sweeps.position);
      queue(side).Synchronize();
      shares_[side].position = std::move(position);
    }
    Array<T>& port = work.shares[side].port;
    if (port.size() == 0) port = NewWorkRows<T>(queue(side), NumPortRows(plan_) * work.pitch);
  }
  Route route = {source, sink, WriteSweepProgram(plan_.layout, plan_.sweeps, source, sink), {}, {}};
  for (const SweepProgram::Message& message : route.program.messages) {
    route.links.emplace_back(queue(message.from.share).device(), queue(message.to.share).device(),
                             int64_t{message.num_rows} * work.pitch * sizeof(T));
  }
  return work.routes.emplace(std::pair(source, sink), std::move(route)).first->second;
}

template <typename T>
void PackedFactor<T>::Run(const Queue& origin, const Pass& pass) {
  Route& route = pass.route;
  const auto enqueue = [&](const Queue& queue) {
    for (const SweepProgram::Step& step : route.program.steps) Enqueue(queue, pass, step);
  };
  const Queue host(GetDevice(kHost), nullptr, num_threads_);
  if (route.source == kHostSide) PermuteOn(host, kHostSide, pass, pass.b);

  // Where b and x are on two GPUs, x is stored by another than the graph's, so there is no graph.
  if (route.sink != kHostSide && route.sink != route.program.origin) {
    enqueue(origin);
  } else {
    if (route.launches.WouldReplay(origin)) Retarget(origin, pass);
    route.launches.Run(origin, enqueue);
  }

  if (route.source == kHostSide || route.sink == kHostSide) origin.Synchronize();
  if (route.sink == kHostSide) PermuteOn(host, kHostSide, pass, pass.x);
}

// Changing the graph's permutations takes less time than launching them beside it.
template <typename T>
void PackedFactor<T>::Retarget(const Queue& origin, const Pass& pass) {
  Route& route = pass.route;
  if (IsSameView(pass.b, route.b) && IsSameView(pass.x, route.x)) return;
  const auto replace = [&](int64_t count, const auto& body) {
    route.launches.Replace(origin, count, body);
  };
  if (route.source != kHostSide) {
    WithPermute(route.source, pass, pass.b, replace);
  } else if (route.sink != kHostSide) {
    WithPermute(route.sink, pass, pass.x, replace);
  }
  route.b = pass.b;
  route.x = pass.x;
}

template <typename T>
void PackedFactor<T>::Enqueue(const Queue& origin, const Pass& pass,
                              const SweepProgram::Step& step) {
  const SweepProgram& program = pass.route.program;
  const Queue& q = step.share == program.origin ? origin : queue(step.share);
  const SweepPlan::Share& rows = plan_.sweeps.shares[step.share];
  const Share& share = shares_[step.share];
  ShareWork& work = pass.work.shares[step.share];
  const int pitch = pass.work.pitch;
  const auto address = [&](const SweepProgram::Address& where) {
    ShareWork& there = pass.work.shares[where.share];
    return (where.in_port ? there.port : there.rows).data() + int64_t{where.row} * pitch;
  };
  const auto host_rows = [&] {
    return pass.work.host_port.data() + int64_t{rows.first_pivot} * pitch;
  };

  switch (step.action) {
    case Action::kLoad:
      return PermuteOn(q, step.share, pass, pass.b);
    case Action::kStore:
      return PermuteOn(q, step.share, pass, pass.x);
    case Action::kUpload:
      return q.Copy(work.rows.data(), host_rows(), int64_t{rows.num_pivots} * pitch);
    case Action::kDownload:
      return q.Copy(host_rows(), work.rows.data(), int64_t{rows.num_pivots} * pitch);
    case Action::kForward:
    case Action::kBackward: {
      const Direction direction =
          step.action == Action::kForward ? Direction::kForward : Direction::kBackward;
      const Tiling::Launch& launch = work.tiling.launch(direction, step.index);
      const SweepLevel<T> level = {
          direction,          launch.shape,     work.tasks.data() + launch.first_task,
          launch.num_blocks,  launch.has_walks, share.values.data(),
          share.table.data(), work.rows.data(), pitch,
          rows.num_pivots};
      return Dispatch(q, [&](const auto& typed) { Sweep(typed, level); });
    }
    case Action::kSum: {
      const SweepPlan::Sum& sum = program.sums[step.index];
      return ForEach(q, int64_t{sum.count} * pitch,
                     SumRows<T>{share.sum_offsets.data() + sum.first_list, share.sum_sources.data(),
                                sum.first_target, pitch, work.rows.data()});
    }
    case Action::kWait:
      return pass.route.links[step.index].Wait(q);
    case Action::kSend:
    case Action::kReceive: {
      const SweepProgram::Message& message = program.messages[step.index];
      Link& link = pass.route.links[step.index];
      const int64_t bytes = int64_t{message.num_rows} * pitch * int64_t{sizeof(T)};
      if (step.action == Action::kReceive) return link.Receive(q, address(message.to), bytes);
      return link.Send(q, address(message.to), address(message.from), bytes);
    }
  }
}

template <typename T>
template <typename U, typename Use>
void PackedFactor<T>::WithPermute(int side, const Pass& pass, DenseView<U> view, const Use& use) {
  Workspace& work = pass.work;
  const bool has_both = side != kHostSide && pass.route.source == pass.route.sink;
  DenseView<T>* note = has_both ? shares_[side].note.data() : nullptr;
  PermutedRows<T> rows = {plan_.sweeps.position.data(), 0, 0, nullptr, work.host_port.data()};
  if (side != kHostSide) {
    const SweepPlan::Share& own = plan_.sweeps.shares[side];
    rows = {shares_[side].position.data(), own.first_pivot, own.num_pivots,
            work.shares[side].rows.data(), work.shares[side].port.data()};
  }
  if (work.pitch == 1) return use(view.num_rows, Permute<U, 1>{view, rows, 0, note, pass.x});
  int log_runs = 0;
  while ((4 << log_runs) < work.pitch) ++log_runs;
  use(view.num_rows << log_runs, Permute<U, 4>{view, rows, log_runs, note, pass.x});
}

template <typename T>
template <typename U>
void PackedFactor<T>::PermuteOn(const Queue& queue, int side, const Pass& pass, DenseView<U> view) {
  WithPermute(side, pass, view,
              [&](int64_t count, const auto& body) { ForEach(queue, count, body); });
}

template class PackedFactor<float>;
template class PackedFactor<double>;

}  // namespace occator::internal
