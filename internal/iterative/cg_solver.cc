#include "internal/iterative/cg_solver.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <type_traits>

#include "internal/base/communicator.h"

namespace occator::internal {
namespace {

// A restart must leave at most this much of the true residual to earn another.
constexpr double kStallRatio = 0.9;

// Reading the state idles a GPU, and iterations queued past the end still apply the operators.
// A share of the iterations so far keeps both losses small.
int64_t IterationsBetweenReads(const Queue& queue, const CgRules& rules, int64_t done) {
  if (queue.device().is_host() || rules.callback || rules.has_slow_operator) return 1;
  return std::min(std::clamp<int64_t>(done / 4, 1, CgState::kRecent), rules.max_iterations - done);
}

}  // namespace

template <typename T>
struct CgSolver<T>::System {
  const Queue& queue;
  const Operator& a;
  const Operator& preconditioner;
  const CgRules& rules;
  const T* b;
  T* x;
};

template <typename T>
CgSolver<T>::CgSolver(const Queue& queue, int64_t size)
    : size_(size),
      residual_(queue.device(), size),
      preconditioned_(queue.device(), size),
      direction_(queue.device(), size),
      product_(queue.device(), size),
      state_(queue.device(), 1),
      reducer_(queue) {}

template <typename T>
void CgSolver<T>::DivideAmong(Communicator& ranks, Device& device, int64_t first_counted) {
  pinned_sums_ = Array<double>::Pinned(device, PartialSums::kMaxSums);
  std::fill_n(pinned_sums_.data(), pinned_sums_.size(), 0.0);
  ranks_ = &ranks;
  first_counted_ = first_counted;
}

template <typename T>
template <typename Body>
void CgSolver<T>::Reduce(const Queue& queue, const Body& body) {
  if (ranks_ == nullptr) return reducer_.Run(queue, size_, body);
  if constexpr (std::is_same_v<T, double>) {
    double* sums = pinned_sums_.data();
    reducer_.Run(queue, size_, AcrossRanks<Body>{body, first_counted_, sums, /*finishes=*/0});
    queue.Synchronize();
    std::array<double, Body::kNumSums> own;
    std::copy_n(sums, own.size(), own.begin());
    std::fill_n(sums, own.size(), 0.0);
    for (const auto& part : ranks_->AllGather(own)) {
      for (size_t s = 0; s < own.size(); ++s) sums[s] += part[s];
    }
    reducer_.Run(queue, 0, AcrossRanks<Body>{body, first_counted_, sums, /*finishes=*/1});
  }
}

template <typename T>
CgResult CgSolver<T>::Solve(const Queue& queue, const Operator& a, const Operator& preconditioner,
                            const CgRules& rules, const T* b, T* x) {
  const System system{queue, a, preconditioner, rules, b, x};
  Reduce(queue, ChooseScale<T>{state_.data(), b});
  Restart(system, /*from_zero=*/!rules.use_initial_guess);

  CgStop stop = CgStop::kNotFinite;
  if (seen_.rhs_norm == 0) seen_.residual_norm = 0;
  if (std::isfinite(seen_.residual_norm)) {
    if (seen_.rhs_norm == 0 || !rules.use_initial_guess) queue.Zero(x, size_);
    if (rules.history != nullptr) rules.history->push_back(seen_.residual_norm / seen_.scale);
    stop = Converge(system);
    queue.Synchronize();
  }
  return {stop, seen_.iterations, seen_.residual_norm / seen_.scale, seen_.rhs_norm / seen_.scale};
}

template <typename T>
CgStop CgSolver<T>::Converge(const System& system) {
  const CgRules& rules = system.rules;
  const double tolerance =
      std::max(rules.relative_tolerance * seen_.rhs_norm, rules.absolute_tolerance * seen_.scale);
  if (seen_.residual_norm <= (rules.min_iterations == 0 ? tolerance : 0)) {
    return CgStop::kSmallResidual;
  }
  double goal = tolerance;
  for (bool is_restart = false; seen_.iterations < rules.max_iterations; is_restart = true) {
    const double before = seen_.residual_norm;
    const CgStop stop = RunRecurrence(system, goal);
    if (!rules.verify_residual) return stop;
    Restart(system, /*from_zero=*/false);
    if (!std::isfinite(seen_.residual_norm)) return CgStop::kNotFinite;
    if (seen_.residual_norm <= tolerance) return CgStop::kSmallResidual;
    if (stop != CgStop::kSmallResidual) return stop;
    if (is_restart && seen_.residual_norm > kStallRatio * before) return CgStop::kStalled;
    goal = std::min(tolerance, seen_.residual_norm / 2);
  }
  return CgStop::kIterationLimit;
}

template <typename T>
void CgSolver<T>::Restart(const System& system, bool from_zero) {
  if (!from_zero) system.a(system.queue, system.x, product_.data());
  Reduce(system.queue, ComputeResidual<T>{state_.data(), system.b, from_zero ? nullptr : system.x,
                                          product_.data(), residual_.data()});
  ReadState(system.queue);
}

template <typename T>
CgStop CgSolver<T>::RunRecurrence(const System& system, double residual_goal) {
  const CgRules& rules = system.rules;
  const CgStopTests tests{residual_goal, std::numeric_limits<T>::epsilon() * seen_.residual_norm,
                          rules.model_tolerance, rules.min_iterations, rules.max_iterations};
  while (seen_.stop == CgStop::kRunning) {
    const int64_t done = seen_.iterations;
    const int64_t batch = ranks_ != nullptr ? 1 : IterationsBetweenReads(system.queue, rules, done);
    for (int64_t k = 0; k < batch; ++k) QueueIteration(system, tests);
    ReadState(system.queue);
    for (int64_t iteration = done + 1; iteration <= seen_.iterations; ++iteration) {
      const double norm = seen_.recent[iteration % CgState::kRecent] / seen_.scale;
      if (rules.history != nullptr) rules.history->push_back(norm);
      if (rules.callback && !rules.callback(iteration, norm)) return CgStop::kCallback;
    }
  }
  return seen_.stop;
}

template <typename T>
void CgSolver<T>::QueueIteration(const System& system, const CgStopTests& tests) {
  const Queue& queue = system.queue;
  CgState* state = state_.data();
  T* r = residual_.data();
  T* z = system.preconditioner ? preconditioned_.data() : r;
  T* p = direction_.data();
  T* q = product_.data();

  if (system.preconditioner) system.preconditioner(queue, r, z);
  Reduce(queue, ComputeBeta<T>{state, r, z, q});
  ForEach(queue, size_, UpdateDirection<T>{state, z, p});
  system.a(queue, p, q);
  Reduce(queue, ComputeStep<T>{state, p, q});
  Reduce(queue, TakeStep<T>{state, tests, p, q, system.x, r});
}

template <typename T>
void CgSolver<T>::ReadState(const Queue& queue) {
  queue.Copy(&seen_, state_.data(), 1);
  queue.Synchronize();
}

template class CgSolver<float>;
template class CgSolver<double>;

}  // namespace occator::internal
