#include "internal/cholesky/placement/factor.h"

#include <type_traits>

#include "internal/base/error.h"
#include "internal/cholesky/simplicial/simplicial_factor.h"
#include "internal/cholesky/supernodal/supernodal_factor.h"

namespace occator::internal {

template <typename T>
Factor<T>::Factor(const LowerPattern& pattern, const Placement<T>& placement, int num_threads)
    : placement_(placement),
      host_(GetDevice(kHost), nullptr, num_threads),
      spare_(placement.spare_bytes),
      values_queue_(host_) {
  if (placement.factorizer) {
    TestLinks(placement.devices);
    inverse_.emplace(placement.layout, placement.devices, num_threads);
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
  if (factorizer_) {
    factorizer_->Start(values_.data(), wanted);
  } else {
    triangular_result_ = triangular_->Factorize(values_.data());
  }
}

template <typename T>
FactorizationResult Factor<T>::Finish() {
  if (!factorizer_) return triangular_result_;
  queue(0).Synchronize();
  return factorizer_->Finish();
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
  sweeps_->Solve(origin, b, x);
}

template class Factor<float>;
template class Factor<double>;

}  // namespace occator::internal
