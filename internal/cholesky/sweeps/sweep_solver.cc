#include "internal/cholesky/sweeps/sweep_solver.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/cholesky/storage/dense.h"
#include "internal/cholesky/sweeps/permute.h"

namespace occator::internal {
namespace {

using Action = SweepProgram::Action;

template <typename T>
bool IsSameView(const DenseView<T>& a, const DenseView<T>& b) {
  return a.data == b.data && a.num_columns == b.num_columns && a.row_stride == b.row_stride &&
         a.column_stride == b.column_stride;
}

bool IsInL(Sweeps sweeps) { return sweeps == Sweeps::kForward || sweeps == Sweeps::kBackward; }
Sweeps Directions(Sweeps sweeps) {
  return sweeps == Sweeps::kForwardInA ? Sweeps::kForward : sweeps;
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
SweepSolver<T>::SweepSolver(const FactorLayout& layout, const SolvePlan& plan,
                            const PartitionedInverse<T>& factor, SpareMemory& spare)
    : layout_(layout),
      plan_(plan),
      factor_(factor),
      spare_(spare),
      channel_(factor.channel()),
      has_host_share_(!queue(0).device().is_host() &&
                      queue(factor.num_shares() - 1).device().is_host()),
      num_threads_(factor.queue(0).num_threads()) {
  for (int k = 0; k < layout.num_shares(); ++k) {
    const SweepPlan::Share& tables = plan.sweeps.shares[k];
    const Queue& q = queue(k);
    if (!IsHere(channel_, k)) {
      shares_.emplace_back();
      continue;
    }
    shares_.push_back({{q, tables.table},
                       {q, tables.sum_offsets},
                       {q, tables.sum_sources},
                       Array<DenseView<T>>(q.device(), 1),
                       {}});
  }
  if (layout.num_shares() == 1 && !queue(0).device().is_host())
    shares_[0].order = Array<int>(queue(0), layout.tree.order);
  AddBuffers(1);
  RouteFor(buffers_.at(1), 0, 0, Sweeps::kBoth);
}

template <typename T>
int SweepSolver<T>::ShareOn(int device) const {
  if (device == kHost && has_host_share_) return kHostSide;
  for (int k = 0; k < factor_.num_shares(); ++k) {
    if (queue(k).device().id() == device) return k;
  }
  return kHostSide;
}

template <typename T>
void SweepSolver<T>::Solve(const Queue& origin, DenseView<const T> b, DenseView<T> x,
                           Sweeps sweeps) {
  Require(!has_host_share_ || !origin.IsCapturing(),
          "a solve cannot be captured in a CUDA graph while the host holds a share of the factor");
  const bool on_ranks = channel_ != nullptr;
  Buffers& work =
      on_ranks ? AgreeOnBuffers(b.num_columns, origin, sweeps) : BuffersFor(b.num_columns, origin);
  const int source = on_ranks ? 0 : ShareOn(DeviceOf(b.data));
  const int sink = on_ranks ? 0 : ShareOn(DeviceOf(x.data));
  if (work.routes.count({source, sink, sweeps}) == 0) RequireNotCapturing(origin);
  Route& route = RouteFor(work, source, sink, sweeps);
  for (int64_t first = 0; first < b.num_columns; first += work.pitch) {
    Run(origin, {work, route, Columns(b, first, work.pitch), Columns(x, first, work.pitch)});
  }
}

template <typename T>
typename SweepSolver<T>::Buffers& SweepSolver<T>::BuffersFor(int64_t num_columns,
                                                             const Queue& origin) {
  while (true) {
    const int pitch = std::min(PitchFor(num_columns), max_pitch_);
    if (const auto found = buffers_.find(pitch); found != buffers_.end()) {
      return found->second;
    }
    RequireNotCapturing(origin);
    if (!HasRoomFor([&] { AddBuffers(pitch); })) max_pitch_ = NarrowerPitch(pitch);
  }
}

template <typename T>
typename SweepSolver<T>::Buffers& SweepSolver<T>::AgreeOnBuffers(int64_t num_columns,
                                                                 const Queue& origin,
                                                                 Sweeps sweeps) {
  while (true) {
    Buffers& work = BuffersFor(num_columns, origin);
    RouteFor(work, 0, 0, sweeps);
    const std::vector<int> pitches = channel_->ranks().AllGather(work.pitch);
    const auto [least, most] = std::minmax_element(pitches.begin(), pitches.end());
    if (*least == *most) return work;
    max_pitch_ = *least;
  }
}

template <typename T>
void SweepSolver<T>::AddBuffers(int pitch) {
  Buffers work = {pitch, std::vector<ShareBuffers>(shares_.size()), {}, {}};
  std::vector<int64_t> wide_bytes(shares_.size(), 0);
  for (int k = 0; k < SizeOf(shares_); ++k) {
    if (!IsHere(channel_, k)) continue;
    const Queue& q = queue(k);
    ShareBuffers& share = work.shares[k];
    if (pitch > 1) {
      share.tiling = TileShare(layout_, plan_.sweeps, k,
                               TileChoicesOf(q.device(), sizeof(T), pitch), num_threads_);
      wide_bytes[k] = SweepBufferBytes(plan_.sweeps, k, share.tiling, pitch, sizeof(T));
      spare_.Require(k, wide_bytes[k]);
    } else {
      share.tiling.launches = plan_.tilings[k].launches;
      share.tiling.kept_in_cache = plan_.tilings[k].kept_in_cache;
    }
    share.tasks = DeviceTable<SweepTask>(q, (pitch > 1 ? share.tiling : plan_.tilings[k]).tasks);
    if (!q.device().is_host()) share.tiling.tasks = std::vector<SweepTask>();
    const SweepPlan::Share& rows = plan_.sweeps.shares[k];
    if (pitch == 1 && !plan_.dataflow.empty()) share.dataflow.emplace(q, plan_.dataflow, rows);
    share.rows = NewWorkRows<T>(
        q, int64_t{rows.num_work_rows} * pitch + (share.dataflow ? rows.num_pivots : 0));
  }
  buffers_.emplace(pitch, std::move(work));
  for (int k = 0; k < SizeOf(shares_); ++k) {
    shares_[k].wide_bytes += wide_bytes[k];
    spare_.Spend(k, wide_bytes[k]);
  }
}

template <typename T>
typename SweepSolver<T>::Route& SweepSolver<T>::RouteFor(Buffers& work, int source, int sink,
                                                         Sweeps sweeps) {
  if (const auto found = work.routes.find({source, sink, sweeps}); found != work.routes.end()) {
    return found->second;
  }
  const int64_t num_rows = layout_.tree.num_rows();
  for (const int side : {source, sink}) {
    if (!IsHere(channel_, side)) continue;
    if (IsInL(sweeps)) AddPositionInL(side);
    if (side == kHostSide) {
      if (work.host_halo.size() > 0) continue;
      work.host_halo = Array<T>::Pinned(queue(0).device(), num_rows * work.pitch);
      continue;
    }
    if (shares_[side].position.size() == 0) {
      DeviceTable<int> position(queue(side), plan_.sweeps.position);
      queue(side).Synchronize();
      shares_[side].position = std::move(position);
    }
    Array<T>& halo = work.shares[side].halo;
    if (halo.size() == 0 && NumHaloRows(plan_.sweeps) > 0)
      halo = NewWorkRows<T>(queue(side), NumHaloRows(plan_.sweeps) * work.pitch);
  }
  // Scattered writes to x cost more than a launch unless they meet in the cache.
  const bool writes_x =
      shares_[0].order.size() > 0 && source == 0 && sink == 0 && work.pitch == 1 &&
      sweeps == Sweeps::kBoth &&
      10 * num_rows * int64_t{sizeof(T)} <= queue(0).device().properties().cache_bytes;
  const SweepMethod method = {work.shares[0].dataflow.has_value(), writes_x};
  Route route = {source,
                 sink,
                 sweeps,
                 method,
                 WriteSweepProgram(layout_, plan_.sweeps, source, sink, Directions(sweeps), method),
                 {},
                 {}};
  for (const SweepProgram::Message& message : route.program.messages) {
    const RankPath path = {channel_, message.from.share, message.to.share,
                           static_cast<int>(route.links.size()), /*copies=*/true};
    route.links.emplace_back(queue(message.from.share).device(), queue(message.to.share).device(),
                             int64_t{message.num_rows} * work.pitch * sizeof(T), path);
  }
  return work.routes.emplace(std::tuple(source, sink, sweeps), std::move(route)).first->second;
}

template <typename T>
void SweepSolver<T>::AddPositionInL(int side) {
  if (position_in_l_.empty()) {
    position_in_l_ = layout_.tree.order;
    for (int& row : position_in_l_) row = plan_.sweeps.position[row];
  }
  if (side == kHostSide || shares_[side].position_in_l.size() > 0) return;
  const int64_t bytes = SizeOf(position_in_l_) * int64_t{sizeof(int)};
  spare_.Require(side, bytes);
  Array<int> position(queue(side), position_in_l_);
  queue(side).Synchronize();
  shares_[side].position_in_l = std::move(position);
  shares_[side].wide_bytes += bytes;
  spare_.Spend(side, bytes);
}

template <typename T>
void SweepSolver<T>::Run(const Queue& origin, const Pass& pass) {
  if (channel_ != nullptr) return RunAcrossRanks(origin, pass);
  Route& route = pass.route;
  const auto enqueue = [&](const Queue& queue) {
    for (const SweepProgram::Step& step : route.program.steps) Enqueue(queue, pass, step);
  };
  const Queue host(GetDevice(kHost), nullptr, num_threads_);
  if (route.source == kHostSide) PermuteOn(host, kHostSide, pass, pass.b);

  // Retarget can change only launches on the graph's own GPU, so with x on another there is no
  // graph. Nor can one hold the steps of the host.
  if (has_host_share_ || (route.sink != kHostSide && route.sink != route.program.origin)) {
    enqueue(origin);
  } else {
    if (route.launches.WouldReplay(origin)) Retarget(origin, pass);
    route.launches.Run(origin, enqueue);
  }

  if (route.source == kHostSide || route.sink == kHostSide) origin.Synchronize();
  if (route.sink == kHostSide) PermuteOn(host, kHostSide, pass, pass.x);
}

template <typename T>
void SweepSolver<T>::RunAcrossRanks(const Queue& origin, const Pass& pass) {
  channel_->Begin(SizeOf(pass.route.links));
  for (const SweepProgram::Step& step : pass.route.program.steps) {
    if (!IsHere(channel_, step.share)) continue;
    const auto enqueue = [&] { Enqueue(origin, pass, step); };
    const bool is_message = step.action == Action::kSend || step.action == Action::kReceive;
    is_message ? enqueue() : channel_->Attempt(enqueue);
  }
  channel_->Attempt([&] { origin.Synchronize(); });
  channel_->End();
}

// Gives the cached graph this pass's b and x. That takes less time than launching the two
// permutations outside the graph.
template <typename T>
void SweepSolver<T>::Retarget(const Queue& origin, const Pass& pass) {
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
void SweepSolver<T>::Enqueue(const Queue& origin, const Pass& pass,
                             const SweepProgram::Step& step) {
  const SweepProgram& program = pass.route.program;
  const Queue& q = step.share == program.origin ? origin : queue(step.share);
  const SweepPlan::Share& rows = plan_.sweeps.shares[step.share];
  const ShareTables& share = shares_[step.share];
  ShareBuffers& work = pass.work.shares[step.share];
  const int pitch = pass.work.pitch;
  const auto address = [&](const SweepProgram::Address& where) -> T* {
    if (!IsHere(channel_, where.share)) return nullptr;
    ShareBuffers& there = pass.work.shares[where.share];
    return (where.in_halo ? there.halo : there.rows).data() + int64_t{where.row} * pitch;
  };
  const Sweeps sweeps = Directions(pass.route.sweeps);
  const DirectX<T> x = {pass.route.method.writes_x ? share.x_slot.data() : nullptr,
                        share.order.data()};
  const auto host_rows = [&] {
    return pass.work.host_halo.data() + int64_t{rows.first_pivot} * pitch;
  };

  switch (step.action) {
    case Action::kLoad:
      return PermuteOn(q, step.share, pass, pass.b);
    case Action::kStore:
      return PermuteOn(q, step.share, pass, pass.x);
    case Action::kUpload:
      if (work.dataflow) work.dataflow->MarkPending(q, sweeps, work.rows.data());
      return q.Copy(address({step.share, step.index}), host_rows(),
                    int64_t{rows.num_pivots} * pitch);
    case Action::kDownload:
      return q.Copy(host_rows(), address({step.share, step.index}),
                    int64_t{rows.num_pivots} * pitch);
    case Action::kForward:
    case Action::kBackward: {
      const Direction direction =
          step.action == Action::kForward ? Direction::kForward : Direction::kBackward;
      const SweepTiling::Launch& launch = work.tiling.launch(direction, step.index);
      const SweepLevel<T> level = {direction,
                                   launch.shape,
                                   work.tasks.data() + launch.first_task,
                                   launch.num_blocks,
                                   launch.has_fused_subtrees,
                                   factor_.values(step.share),
                                   share.table.data(),
                                   work.rows.data(),
                                   pitch,
                                   rows.num_pivots,
                                   work.tiling.kept_in_cache,
                                   x};
      return Dispatch(q, [&](const auto& typed) { Sweep(typed, level); });
    }
    case Action::kDataflow:
      return work.dataflow->Launch(
          q, sweeps,
          {factor_.values(0), share.table.data(), share.sum_sources.data(), work.rows.data(), x});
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
void SweepSolver<T>::WithPermute(int side, const Pass& pass, DenseView<U> view, const Use& use) {
  Buffers& work = pass.work;
  const bool has_both = side != kHostSide && pass.route.source == pass.route.sink;
  DenseView<T>* x_slot = has_both ? shares_[side].x_slot.data() : nullptr;
  const Sweeps sweeps = Directions(pass.route.sweeps);
  const bool in_l = IsInL(pass.route.sweeps);
  PermutedRows<T> rows = {in_l ? position_in_l_.data() : plan_.sweeps.position.data(), 0, 0,
                          nullptr, work.host_halo.data()};
  if (side != kHostSide) {
    const SweepPlan::Share& own = plan_.sweeps.shares[side];
    const int first =
        std::is_const_v<U> ? InputRow(own, sweeps, pass.route.method) : OutputRow(own, sweeps);
    rows = {in_l ? shares_[side].position_in_l.data() : shares_[side].position.data(),
            own.first_pivot, own.num_pivots,
            work.shares[side].rows.data() + int64_t{first} * work.pitch,
            work.shares[side].halo.data()};
  }
  if (work.pitch == 1) {
    const bool gathers = std::is_const_v<U> && side != kHostSide && !in_l;
    const Span<T> pending =
        side != kHostSide && pass.route.method.by_dataflow
            ? work.shares[0].dataflow->AwaitedRows(sweeps, work.shares[0].rows.data())
            : Span<T>();
    return use(view.num_rows, Permute<U, 1>{view, rows, 0, x_slot, pass.x, pending.data(),
                                            static_cast<int>(pending.size()),
                                            gathers ? shares_[side].order.data() : nullptr});
  }
  int log_runs = 0;
  while ((4 << log_runs) < work.pitch) ++log_runs;
  use(view.num_rows << log_runs, Permute<U, 4>{view, rows, log_runs, x_slot, pass.x});
}

template <typename T>
template <typename U>
void SweepSolver<T>::PermuteOn(const Queue& queue, int side, const Pass& pass, DenseView<U> view) {
  WithPermute(side, pass, view,
              [&](int64_t count, const auto& body) { ForEach(queue, count, body); });
}

template class SweepSolver<float>;
template class SweepSolver<double>;

}  // namespace occator::internal
