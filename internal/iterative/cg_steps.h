// The passes over vectors in conjugate gradients, each fused with the sums that it needs. Once one
// of them has set `stop`, those of the recurrence do nothing, so the host may queue too many.

#ifndef OCCATOR_INTERNAL_ITERATIVE_CG_STEPS_H_
#define OCCATOR_INTERNAL_ITERATIVE_CG_STEPS_H_

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/device/kernel_flag.h"

namespace occator::internal {

enum class CgStop {
  kRunning,
  kSmallResidual,
  kSmallModelChange,
  kIterationLimit,
  kCallback,
  // The true residual is above the tolerance, and restarts no longer reduce it.
  kStalled,
  kIndefiniteOperator,
  kIndefinitePreconditioner,
  kNotFinite,
};

// The scalars, on the device. All of them, and every vector but b and x, belong to the system
// multiplied by `scale`, so that no square overflows or vanishes whatever the size of b.
struct CgState {
  static constexpr int kRecent = 32;

  double scale;
  double rhs_norm;
  double residual_norm;
  // rᵀz, or 0 before the first direction of a run.
  double rho;
  double beta;
  double step;
  // Q = xᵀAx − 2 bᵀx.
  double model;
  int64_t iterations;
  CgStop stop;
  // The residual norm after iteration i is at i % kRecent.
  double recent[kRecent];  // NOLINT(modernize-avoid-c-arrays): kernels index it.
};

OCCATOR_HOST_DEVICE inline CgStop StopUnlessPositive(double value, CgStop otherwise) {
  if (!IsFinite(value)) return CgStop::kNotFinite;
  return value > 0 ? CgStop::kRunning : otherwise;
}

// A power of two near 1 / ‖b‖₁, which rounds nothing.
template <typename T>
struct ChooseScale {
  static constexpr int kNumSums = 1;
  CgState* state;
  const T* b;

  OCCATOR_HOST_DEVICE static bool Begin() { return true; }
  OCCATOR_HOST_DEVICE void operator()(int64_t i, double* sums) const {
    sums[0] += fabs(static_cast<double>(b[i]));
  }
  OCCATOR_HOST_DEVICE void Finish(const double* sums) const {
    *state = {};
    state->scale = ldexp(1.0, -ilogb(fmin(fmax(sums[0], DBL_MIN), DBL_MAX)));
  }
};

// r = b − A x, which starts a run of the recurrence. A null x is zero.
template <typename T>
struct ComputeResidual {
  static constexpr int kNumSums = 3;
  CgState* state;
  const T* b;
  const T* x;
  const T* product;
  T* residual;
  double scale = 0;

  OCCATOR_HOST_DEVICE bool Begin() {
    scale = state->scale;
    return true;
  }
  OCCATOR_HOST_DEVICE void operator()(int64_t i, double* sums) const {
    const double rhs = scale * b[i];
    const double r = x != nullptr ? rhs - scale * product[i] : rhs;
    if (x != nullptr) sums[2] -= scale * x[i] * (rhs + r);
    sums[0] += r * r;
    sums[1] += rhs * rhs;
    residual[i] = static_cast<T>(r);
  }
  OCCATOR_HOST_DEVICE void Finish(const double* sums) const {
    state->residual_norm = sqrt(sums[0]);
    state->rhs_norm = sqrt(sums[1]);
    state->model = sums[2];
    state->rho = 0;
    state->stop = CgStop::kRunning;
  }
};

// β by Polak and Ribière's formula, zᵀ(r − r_old) / ρ_old, which still converges when the
// preconditioner is not exactly linear, as one that works in float is not.
template <typename T>
struct ComputeBeta {
  static constexpr int kNumSums = 2;
  CgState* state;
  const T* residual;
  const T* preconditioned;
  // A times the last direction.
  const T* product;
  KernelFlag is_first = 0;

  OCCATOR_HOST_DEVICE bool Begin() {
    is_first = state->rho == 0;
    return state->stop == CgStop::kRunning;
  }
  OCCATOR_HOST_DEVICE void operator()(int64_t i, double* sums) const {
    const double z = preconditioned[i];
    sums[0] += z * residual[i];
    if (!is_first) sums[1] += z * product[i];
  }
  OCCATOR_HOST_DEVICE void Finish(const double* sums) const {
    state->beta = is_first ? 0 : -state->step * sums[1] / state->rho;
    state->rho = sums[0];
    state->stop = StopUnlessPositive(sums[0], CgStop::kIndefinitePreconditioner);
  }
};

template <typename T>
struct UpdateDirection {
  const CgState* state;
  const T* preconditioned;
  T* direction;

  OCCATOR_HOST_DEVICE void operator()(int64_t i) const {
    if (state->stop != CgStop::kRunning) return;
    const auto beta = static_cast<T>(state->beta);
    direction[i] = beta == 0 ? preconditioned[i] : preconditioned[i] + beta * direction[i];
  }
};

template <typename T>
struct ComputeStep {
  static constexpr int kNumSums = 1;
  CgState* state;
  const T* direction;
  const T* product;

  OCCATOR_HOST_DEVICE bool Begin() const { return state->stop == CgStop::kRunning; }
  OCCATOR_HOST_DEVICE void operator()(int64_t i, double* sums) const {
    sums[0] += static_cast<double>(direction[i]) * product[i];
  }
  OCCATOR_HOST_DEVICE void Finish(const double* sums) const {
    state->step = state->rho / sums[0];
    state->stop = StopUnlessPositive(sums[0], CgStop::kIndefiniteOperator);
  }
};

struct CgStopTests {
  double residual_norm;
  // A residual so small that the recurrence must stop, even before min_iterations.
  double negligible_norm;
  double model_tolerance;
  int64_t min_iterations;
  int64_t max_iterations;
};

template <typename T>
struct TakeStep {
  static constexpr int kNumSums = 1;
  CgState* state;
  CgStopTests tests;
  const T* direction;
  const T* product;
  T* x;
  T* residual;
  T step = 0;
  double unscaled_step = 0;

  OCCATOR_HOST_DEVICE bool Begin() {
    step = static_cast<T>(state->step);
    unscaled_step = state->step / state->scale;
    return state->stop == CgStop::kRunning;
  }
  OCCATOR_HOST_DEVICE void operator()(int64_t i, double* sums) const {
    const T r = residual[i] - step * product[i];
    x[i] = static_cast<T>(x[i] + unscaled_step * direction[i]);
    residual[i] = r;
    sums[0] += static_cast<double>(r) * r;
  }
  OCCATOR_HOST_DEVICE void Finish(const double* sums) const {
    const double norm = sqrt(sums[0]);
    const double decrease = state->step * state->rho;
    const double model = state->model - decrease;
    const int64_t iteration = state->iterations + 1;
    state->model = model;
    state->iterations = iteration;
    state->residual_norm = norm;
    state->recent[iteration % CgState::kRecent] = norm;
    const bool may_stop = iteration >= tests.min_iterations;
    if (may_stop &&
        static_cast<double>(iteration) * decrease < tests.model_tolerance * fabs(model)) {
      state->stop = CgStop::kSmallModelChange;
    } else if (norm <= tests.negligible_norm || (may_stop && norm <= tests.residual_norm)) {
      state->stop = CgStop::kSmallResidual;
    } else if (iteration >= tests.max_iterations) {
      state->stop = CgStop::kIterationLimit;
    }
  }
};

// One of the passes above, on vectors that ranks divide. A first run leaves this rank's sums in
// `totals`. Once they have been added up there, a second run over no elements finishes.
template <typename Body>
struct AcrossRanks {
  static constexpr int kNumSums = Body::kNumSums;
  Body body;
  int64_t first_counted;
  double* totals;
  int64_t finishes;

  OCCATOR_HOST_DEVICE bool Begin() { return body.Begin(); }
  OCCATOR_HOST_DEVICE void operator()(int64_t i, double* sums) const {
    double terms[kNumSums] = {};  // NOLINT(modernize-avoid-c-arrays): a kernel indexes it.
    body(i, terms);
    for (int s = 0; s < kNumSums; ++s) sums[s] += i >= first_counted ? terms[s] : 0;
  }
  OCCATOR_HOST_DEVICE void Finish(const double* sums) const {
    if (finishes != 0) return body.Finish(totals);
    for (int s = 0; s < kNumSums; ++s) totals[s] = sums[s];
  }
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ITERATIVE_CG_STEPS_H_
