#include "internal/cholesky/placement/factor.h"

#include <utility>

#include "internal/base/error.h"

namespace occator::internal {

template <typename T>
Factor<T>::Factor(const LowerPattern& pattern, std::unique_ptr<Placement<T>> placement,
                  int num_threads)
    : host_(GetDevice(kHost), nullptr, num_threads),
      placement_(std::move(placement)),
      values_queue_(host_) {
  const FactorPlan& plan = placement_->plan;
  if (placement_->factorizer) {
    TestLinks(plan.devices);
    packed_.emplace(plan, placement_->spare_bytes, num_threads);
    placement_->factorizer->Attach(packed_->shares());
    if (placement_->summary.factorizer == Factorizer::kMultifrontal) {
      values_queue_ = packed_->queue(0);
    }
  } else {
    unpacked_.emplace(pattern, plan.layout.tree, num_threads);
  }
  values_ = Array<double>(values_queue_.device(), pattern.num_entries());
  for (const int device : plan.devices) {
    if (device != kHost) used_.emplace_back(GetDevice(device), Event::kAcrossGraphs);
  }
}

template <typename T>
Factor<T>::~Factor() {
  Drain(host_);
}

template <typename T>
bool Factor<T>::Reaches(int device) const {
  return device == kHost || (packed_ && packed_->ShareOn(device) != kHostSide);
}

template <typename T>
void Factor<T>::Start() {
  if (packed_) {
    placement_->factorizer->Start(values_.data());
  } else {
    unpacked_result_ = unpacked_->Factorize(values_.data());
  }
}

template <typename T>
FactorizationResult Factor<T>::Finish() {
  if (!packed_) return unpacked_result_;
  packed_->queue(0).Synchronize();
  return placement_->factorizer->Finish();
}

template <typename T>
Queue Factor<T>::QueueFor(int device, Stream stream) const {
  if (device != kHost) return {GetDevice(device), stream, host_.num_threads()};
  return packed_ ? packed_->queue(0) : host_;
}

template <typename T>
void Factor<T>::BeginUse(const Queue& queue) const {
  if (last_use_ != nullptr) queue.Wait(*last_use_);
}

template <typename T>
void Factor<T>::EndUse(const Queue& queue) {
  if (used_.empty()) return;
  const Event& event = used_[packed_->ShareOn(queue.device().id())];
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
    attempt([&] { packed_->queue(static_cast<int>(k)).Synchronize(); });
  }
}

template <typename T>
void Factor<T>::Solve(const Queue& origin, DenseView<const T> b, DenseView<T> x) {
  packed_ ? packed_->Solve(origin, b, x) : unpacked_->Solve(b, x);
}

template class Factor<float>;
template class Factor<double>;

}  // namespace occator::internal
