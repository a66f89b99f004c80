// Robust losses, with the definitions of Ceres's. s is a squared norm, and `scale` is the norm at
// which a loss begins to discount a residual.
//
// A loss of your own is a struct with the same Evaluate, which sets ρ(s), ρ'(s) and ρ''(s).

#ifndef OCCATOR_RESIDUALS_LOSSES_H_
#define OCCATOR_RESIDUALS_LOSSES_H_

#include <cfloat>
#include <cmath>

#include "occator/residuals/host_device.h"

namespace occator {
namespace internal {

class ScaledLoss {
 public:
  OCCATOR_HOST_DEVICE explicit ScaledLoss(double scale = 1) : a_(scale), a2_(scale * scale) {}
  bool IsValid() const { return a_ > 0 && std::isnormal(a2_); }

 protected:
  // A slope of 0 would leave the corrected residual undefined.
  OCCATOR_HOST_DEVICE static double Positive(double slope) {
    return slope > DBL_MIN ? slope : DBL_MIN;
  }

  double a_;
  double a2_;
};

}  // namespace internal

// s up to a², and 2a√s − a² beyond.
struct HuberLoss : internal::ScaledLoss {
  using BuiltIn = HuberLoss;
  using ScaledLoss::ScaledLoss;

  OCCATOR_HOST_DEVICE void Evaluate(double s, double* rho) const {
    const bool outlier = s > a2_;
    const double norm = outlier ? std::sqrt(s) : 0;
    rho[0] = outlier ? 2 * a_ * norm - a2_ : s;
    rho[1] = outlier ? Positive(a_ / norm) : 1;
    rho[2] = outlier ? -rho[1] / (2 * s) : 0;
  }
};

// 2a² (√(1 + s/a²) − 1).
struct SoftLOneLoss : internal::ScaledLoss {
  using BuiltIn = SoftLOneLoss;
  using ScaledLoss::ScaledLoss;

  OCCATOR_HOST_DEVICE void Evaluate(double s, double* rho) const {
    const double root = std::sqrt(1 + s / a2_);
    rho[0] = 2 * s / (root + 1);
    rho[1] = Positive(1 / root);
    rho[2] = -rho[1] / (2 * (a2_ + s));
  }
};

// a² log(1 + s/a²).
struct CauchyLoss : internal::ScaledLoss {
  using BuiltIn = CauchyLoss;
  using ScaledLoss::ScaledLoss;

  OCCATOR_HOST_DEVICE void Evaluate(double s, double* rho) const {
    rho[0] = a2_ * std::log1p(s / a2_);
    rho[1] = Positive(a2_ / (a2_ + s));
    rho[2] = -rho[1] / (a2_ + s);
  }
};

// a atan(s/a). Here `scale` bounds the cost, and is a squared norm.
struct ArctanLoss : internal::ScaledLoss {
  using BuiltIn = ArctanLoss;
  using ScaledLoss::ScaledLoss;

  OCCATOR_HOST_DEVICE void Evaluate(double s, double* rho) const {
    const double slope = 1 / (1 + s * s / a2_);
    rho[0] = a_ * std::atan2(s, a_);
    rho[1] = Positive(slope);
    rho[2] = -2 * s / a2_ * slope * slope;
  }
};

// a²/3 (1 − (1 − s/a²)³) up to a², and constant beyond.
struct TukeyLoss : internal::ScaledLoss {
  using BuiltIn = TukeyLoss;
  using ScaledLoss::ScaledLoss;

  OCCATOR_HOST_DEVICE void Evaluate(double s, double* rho) const {
    const double rest = s < a2_ ? 1 - s / a2_ : 0;
    rho[0] = s < a2_ ? s / 3 * (1 + rest + rest * rest) : a2_ / 3;
    rho[1] = rest * rest;
    rho[2] = -2 / a2_ * rest;
  }
};

}  // namespace occator

#endif  // OCCATOR_RESIDUALS_LOSSES_H_
