#include "internal/cholesky/batch/interleaved_share.h"

#include <algorithm>
#include <cmath>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/sparse/input/value_gatherer.h"

namespace occator::internal {

int InterleavedShare::NumLanes(Device& device, int64_t num_members) {
  if (!device.is_cuda()) return kHostLanes;
  return num_members > int64_t{kFewLanes} * device.properties().num_multiprocessors ? kManyLanes
                                                                                    : kFewLanes;
}

int InterleavedShare::NumColumns(int64_t num_members) {
  constexpr int64_t kVectorsToFillAGpu = 4096;
  return static_cast<int>(std::clamp<int64_t>(kVectorsToFillAGpu / num_members, 2, 16));
}

SparseCholeskySummary::Share InterleavedShare::Size(const SymmetricInput& input,
                                                    const GroupPlan& plan, int device,
                                                    int64_t num_members, int num_columns,
                                                    bool holds_values) {
  constexpr int64_t kDouble = sizeof(double);
  const int64_t lanes = RoundUp(num_members, NumLanes(GetDevice(device), num_members));
  const int64_t staged = std::max(holds_values ? 0 : input.num_values(),
                                  int64_t{input.pattern().num_rows()} * num_columns);
  SparseCholeskySummary::Share share;
  share.device = device;
  share.factor_bytes = lanes * plan.factor_size * kDouble;
  share.solve_bytes = share.factor_bytes + plan.bytes() + num_members * int64_t{sizeof(int)} +
                      lanes * plan.vector_size * num_columns * kDouble;
  share.peak_bytes = share.solve_bytes + ValueGatherer::Bytes(input, /*values_on_that_gpu=*/true) +
                     num_members * staged * kDouble;
  share.factorization_flops = static_cast<double>(num_members) * plan.factorization_flops;
  share.solve_flops = static_cast<double>(num_members) * plan.solve_flops;
  return share;
}

InterleavedShare::InterleavedShare(const SymmetricInput& input, const GroupPlan& plan,
                                   Device& device, int64_t num_members, int num_columns,
                                   int num_threads)
    : input_(input), queue_(device, num_threads), used_(device, Event::kAcrossGraphs) {
  const LowerPattern& pattern = input.pattern();
  groups_.tables = {Upload(plan.factorization), Upload(plan.forward),   Upload(plan.backward),
                    Upload(plan.rows),          Upload(plan.positions), pattern.num_rows(),
                    pattern.num_entries(),      plan.factor_size,       plan.vector_size};
  gather_tables_ = PlaceGatherTables(input, [&](Span<const int> table) { return Upload(table); });
  groups_.num_members = num_members;
  groups_.num_lanes = NumLanes(device, num_members);
  groups_.num_groups = static_cast<int>(DivideUp(num_members, groups_.num_lanes));
  const int64_t lanes = int64_t{groups_.num_groups} * groups_.num_lanes;
  factors_ = Array<double>(device, lanes * plan.factor_size);
  vectors_ = Array<double>(device, lanes * plan.vector_size * num_columns);
  failures_ = Array<int>(device, num_members);
  outcomes_ = Array<MemberOutcome>::Pinned(device, num_members);
  groups_.factors = factors_.data();
  groups_.vectors = vectors_.data();
  groups_.failures = failures_.data();
  queue_.Synchronize();
}

template <typename T>
const T* InterleavedShare::Upload(Span<const T> table) {
  if (queue_.device().is_host()) return table.data();
  const Span<const char> bytes(reinterpret_cast<const char*>(table.data()),
                               table.size() * int64_t{sizeof(T)});
  return reinterpret_cast<const T*>(tables_.emplace_back(queue_, bytes).data());
}

StepTable InterleavedShare::Upload(const StepSchedule& schedule) {
  return {Upload(schedule.first_task), Upload(schedule.tasks), Upload(schedule.terms),
          SizeOf(schedule.first_task) - 1};
}

template <typename T>
T* InterleavedShare::Staging(int64_t size) {
  const int64_t bytes = size * int64_t{sizeof(T)};
  if (staging_.size() < bytes) {
    staging_ = {};
    staging_ = Array<char>(queue_.device(), bytes);
  }
  return reinterpret_cast<T*>(staging_.data());
}

template <typename T>
T* InterleavedShare::Packing(const Queue& holder, int64_t size) {
  return reinterpret_cast<T*>(
      packed_.emplace_back(holder.device(), size * int64_t{sizeof(T)}).data());
}

// The receiver's later work sees the copy.
template <typename T>
void InterleavedShare::Move(const Queue& sender, const T* from, const Queue& receiver, T* to,
                            int64_t size) {
  if (sender.device().is_host()) return receiver.Copy(to, from, size);
  if (receiver.device().is_host()) {
    sender.Copy(to, from, size);
    return sender.Synchronize();
  }
  const int64_t bytes = size * int64_t{sizeof(T)};
  Link& link = links_.emplace_back(sender.device(), receiver.device(), bytes);
  link.Send(sender, to, from, bytes);
  link.Wait(receiver);
  link.Receive(receiver, to, bytes);
}

template <typename V>
void InterleavedShare::Factorize(const Queue& holder, const V* values, bool must_fit_float,
                                 bool probes) {
  const Queue& queue = Holds(holder) ? holder : queue_;
  queue.Wait(used_);
  if (!Holds(holder)) {
    const int64_t size = num_members() * input_.num_values();
    V* copy = Staging<V>(size);
    Move(holder, values, queue, copy, size);
    values = copy;
  }
  queue.Zero(failures_.data(), failures_.size());
  const ScatterEntries<V> scatter = {
      groups_, {gather_tables_, values, must_fit_float, nullptr, nullptr}, input_.num_values()};
  const FactorizeMembers factorize = {
      groups_, probes, {4 / std::sqrt(groups_.tables.num_rows + 64.0)}, outcomes_.data()};
  Dispatch(queue, [&](const auto& q) { LaunchOnGroups(q, scatter, factorize); });
  queue.Record(used_);
}

template <typename T>
void InterleavedShare::SolveInPlace(const Queue& holder, DenseView<const T> b, DenseView<T> x) {
  holder.Wait(used_);
  Dispatch(holder, [&](const auto& q) { LaunchOnGroups(q, SolveMembers<T>{groups_, b, x}); });
  holder.Record(used_);
}

template <typename T>
void InterleavedShare::StartSolve(const Queue& holder, DenseView<const T> b) {
  const int64_t size = b.num_rows * b.num_columns;
  const auto copy = DenseView<T>::RowMajor(Staging<T>(size), b.num_rows, b.num_columns);
  T* packed = Packing<T>(holder, size);
  Assign<T>(holder, {b, DenseView<T>::RowMajor(packed, b.num_rows, b.num_columns)});
  Move<T>(holder, packed, queue_, copy.data, size);
  SolveInPlace<T>(queue_, copy, copy);
}

template <typename T>
void InterleavedShare::FinishSolve(const Queue& holder, DenseView<T> x) {
  const int64_t size = x.num_rows * x.num_columns;
  T* packed = Packing<T>(holder, size);
  Move<T>(queue_, Staging<T>(size), holder, packed, size);
  Assign<T>(holder, {DenseView<const T>::RowMajor(packed, x.num_rows, x.num_columns), x});
  holder.Synchronize();
}

void InterleavedShare::Wait() {
  used_.Synchronize();
  links_.clear();
  packed_.clear();
}

void InterleavedShare::Drain() noexcept {
  is_undrained_ = true;
  static_cast<void>(CatchAsStatus([&] { FinishDraining(); }));
  if (is_undrained_) static_cast<void>(CatchAsStatus([&] { used_.Synchronize(); }));
}

void InterleavedShare::FinishDraining() {
  if (!is_undrained_) return;
  queue_.Synchronize();
  Wait();
  is_undrained_ = false;
}

#define OCCATOR_INSTANTIATE(T)                                                                  \
  template void InterleavedShare::Factorize(const Queue&, const T*, bool, bool);                \
  template void InterleavedShare::SolveInPlace(const Queue&, DenseView<const T>, DenseView<T>); \
  template void InterleavedShare::StartSolve(const Queue&, DenseView<const T>);                 \
  template void InterleavedShare::FinishSolve(const Queue&, DenseView<T>)

OCCATOR_INSTANTIATE(float);
OCCATOR_INSTANTIATE(double);

#undef OCCATOR_INSTANTIATE

}  // namespace occator::internal
