#include "internal/cholesky/placement/factor.h"

#include <algorithm>
#include <type_traits>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/cholesky/placement/rank_team.h"
#include "internal/cholesky/simplicial/simplicial_factor.h"
#include "internal/cholesky/storage/dense.h"
#include "internal/cholesky/supernodal/supernodal_factor.h"

namespace occator::internal {

template <typename T>
Factor<T>::Factor(const LowerPattern& pattern, const Placement<T>& placement, int num_threads)
    : placement_(placement),
      host_(GetDevice(kHost), nullptr, num_threads),
      spare_(placement.spare_bytes),
      values_queue_(host_) {
  if (placement.team == nullptr) {
    Allocate(pattern);
    return;
  }
  channel_.emplace(placement.team->ranks());
  placement.team->Take({FactorStep::kAllocate, std::is_same_v<T, float>},
                       [&] { Allocate(pattern); });
}

template <typename T>
void Factor<T>::Allocate(const LowerPattern& pattern) {
  const Placement<T>& placement = placement_;
  const int num_threads = host_.num_threads();
  if (placement.factorizer) {
    TestLinks(placement.devices);
    inverse_.emplace(placement.layout, placement.devices, num_threads,
                     channel_ ? &*channel_ : nullptr);
    sweeps_.emplace(placement.layout, placement.solve, *inverse_, spare_);
    factorizer_ = placement.factorizer->NewFactorizer(inverse_->shares());
    if (placement.summary.factorizer == Factorizer::kMultifrontal) values_queue_ = queue(0);
  } else if (placement.simplicial) {
    triangular_ = NewSimplicialFactor(*placement.simplicial, num_threads);
  } else {
    triangular_ = NewSupernodalFactor(*placement.supernodal);
  }
  values_ = Array<double>(values_queue_.device(), pattern.num_entries());
  for (const int device : placement.devices) {
    if (device != kHost) used_.emplace_back(GetDevice(device), Event::kAcrossGraphs);
  }
}

template <typename T>
Factor<T>::~Factor() {
  Drain(host_);
}

template <typename T>
int Factor<T>::ShareOn(int device) const {
  if (sweeps_) return sweeps_->ShareOn(device);
  return device == kHost ? 0 : kHostSide;
}

template <typename T>
void Factor<T>::Start(Measurements wanted) {
  if (channel_) {
    placement_.team->Take({FactorStep::kFactorize, std::is_same_v<T, float>, wanted}, [&] {
      factorizer_->Start(values_.data(), wanted);
      result_ = factorizer_->Finish();
    });
  } else if (factorizer_) {
    factorizer_->Start(values_.data(), wanted);
  } else {
    result_ = triangular_->Factorize(values_.data());
  }
}

template <typename T>
FactorizationResult Factor<T>::Finish() {
  if (!factorizer_) return result_;
  queue(0).Synchronize();
  return channel_ ? result_ : factorizer_->Finish();
}

template <typename T>
Queue Factor<T>::QueueFor(int device, Stream stream) const {
  return device == kHost ? queue(0) : Queue(GetDevice(device), stream, host_.num_threads());
}

template <typename T>
void Factor<T>::BeginUse(const Queue& queue) const {
  if (last_use_ != nullptr) queue.Wait(*last_use_);
}

template <typename T>
void Factor<T>::EndUse(const Queue& queue) {
  if (used_.empty()) return;
  const Event& event = used_[ShareOn(queue.device().id())];
  queue.Record(event);
  last_use_ = &event;
}

template <typename T>
void Factor<T>::Drain(const Queue& queue) const noexcept {
  const auto attempt = [](const auto& wait) { static_cast<void>(CatchAsStatus(wait)); };
  attempt([&] {
    if (!queue.IsCapturing()) queue.Synchronize();
  });
  if (last_use_ != nullptr) attempt([&] { last_use_->Synchronize(); });
  for (size_t k = 0; k < used_.size(); ++k) {
    attempt([&] { this->queue(static_cast<int>(k)).Synchronize(); });
  }
}

template <typename T>
void Factor<T>::Solve(const Queue& origin, DenseView<const T> b, DenseView<T> x) {
  if constexpr (std::is_same_v<T, double>) {
    if (triangular_) return triangular_->Solve(b, x);
  }
  channel_ ? SolveAcrossRanks(origin, b, x) : sweeps_->Solve(origin, b, x);
}

template <typename T>
void Factor<T>::SolveAcrossRanks(const Queue& origin, DenseView<const T> b, DenseView<T> x) {
  const auto solve = [&](DenseView<const T> from, DenseView<T> to) {
    placement_.team->Take({FactorStep::kSolve, std::is_same_v<T, float>, {}, from.num_columns},
                          [&] { sweeps_->Solve(origin, from, to); });
  };
  const int device = origin.device().id();
  if (!placement_.team->leads() || (DeviceOf(b.data) == device && DeviceOf(x.data) == device)) {
    return solve(b, x);
  }
  // The other ranks' rows are sent from this one's device, so host arrays pass through it.
  const auto queue_of = [&](const T* data) { return DeviceOf(data) == kHost ? host_ : origin; };
  const int64_t column_bytes = b.num_rows * int64_t{sizeof(T)};
  int64_t count = std::min<int64_t>(b.num_columns, kMaxPitch);
  while (count > 1 && !HasRoomFor([&] { spare_.Require(0, count * column_bytes); })) count /= 2;
  Array<T> staged(origin.device(), b.num_rows * count);
  for (int64_t first = 0; first < b.num_columns; first += count) {
    std::vector<T> rows = DownloadRows(queue_of(b.data), Columns(b, first, count));
    const auto view = DenseView<T>::RowMajor(staged.data(), b.num_rows, SizeOf(rows) / b.num_rows);
    origin.Copy(staged.data(), rows.data(), SizeOf(rows));
    solve(view, view);
    origin.Copy(rows.data(), staged.data(), SizeOf(rows));
    origin.Synchronize();
    UploadRows(queue_of(x.data), rows, Columns(x, first, count));
  }
}

template class Factor<float>;
template class Factor<double>;

}  // namespace occator::internal
