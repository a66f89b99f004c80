#include "internal/least_squares/trust_region.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "internal/least_squares/vectors.h"

namespace occator::internal {
namespace {

using Vector = std::vector<double>;

class LevenbergMarquardt final : public TrustRegion {
 public:
  explicit LevenbergMarquardt(const TrustRegionOptions& options)
      : radius_(options.initial_radius), max_radius_(options.max_radius) {}

  double radius() const override { return radius_; }
  void FindStep(LinearModel& model, Step& step) override { model.Solve(1 / radius_, step); }
  void Accepted(double quality) override {
    radius_ = std::min(max_radius_, radius_ / std::max(1.0 / 3, 1 - std::pow(2 * quality - 1, 3)));
    divisor_ = 2;
  }
  void Rejected() override { radius_ /= std::exchange(divisor_, 2 * divisor_); }
  void Invalid() override { Rejected(); }

 private:
  double radius_;
  double max_radius_;
  double divisor_ = 2;
};

// ½ yᵀB y + slope · y₀, on a plane whose first axis is the gradient.
struct PlaneModel {
  using Point = std::array<double, 2>;

  // The solution of (B + shift · I) y = −gradient.
  Point Shifted(double shift) const {
    const double determinant = (b00 + shift) * (b11 + shift) - b01 * b01;
    return {-slope * (b11 + shift) / determinant, slope * b01 / determinant};
  }

  // The minimum within the disc, if it lies on its rim. A larger shift gives a shorter step.
  std::optional<Point> MinimumOnRim(double radius) const {
    const auto inside = [&](double shift) {
      const Point y = Shifted(shift);
      return std::hypot(y[0], y[1]) < radius;
    };
    if (inside(0)) return std::nullopt;
    double low = 0;
    double high = slope / radius;
    for (double middle = high / 2; low < middle && middle < high; middle = (low + high) / 2) {
      (inside(middle) ? high : low) = middle;
    }
    return Shifted(high);
  }

  double slope;
  double b00;
  double b01;
  double b11;
};

// Works in the variables √D · step, in which the region is a ball.
class Dogleg final : public TrustRegion {
 public:
  explicit Dogleg(const TrustRegionOptions& options)
      : radius_(options.initial_radius),
        use_plane_(options.strategy == TrustRegionOptions::kSubspaceDogleg) {}

  double radius() const override { return radius_; }

  void FindStep(LinearModel& model, Step& step) override {
    step.linear_solver_iterations = 0;
    step.found = prepared_ || Prepare(model, step);
    if (!step.found) return;
    prepared_ = true;
    const Vector point = ChoosePoint();
    step_length_ = Length(point);
    step.direction = Unscaled(point);
    step.predicted_decrease = -(Inner(gradient_, point) + model.Curvature(step.direction) / 2);
  }

  void Accepted(double quality) override {
    if (quality < 0.25) radius_ /= 2;
    if (quality > 0.75) radius_ = std::max(radius_, 3 * step_length_);
    lambda_ = std::max(kLeastLambda, 2 * lambda_ / kLambdaGrowth);
    prepared_ = false;
  }
  void Rejected() override { radius_ /= 2; }
  void Invalid() override {
    lambda_ *= kLambdaGrowth;
    prepared_ = false;
  }

 private:
  // The Gauss-Newton step is damped just enough to exist.
  static constexpr double kLeastLambda = 1e-8;
  static constexpr double kLambdaGrowth = 10;

  Vector Unscaled(Vector v) const {
    for (size_t i = 0; i < v.size(); ++i) v[i] /= root_diagonal_[i];
    return v;
  }

  // Computes all that does not depend on the radius.
  bool Prepare(LinearModel& model, Step& step) {
    for (step.found = false; lambda_ < 1; lambda_ *= kLambdaGrowth) {
      model.Solve(lambda_, step);
      if (step.found) break;
    }
    if (!step.found) return false;
    root_diagonal_ = model.Diagonal();
    gauss_newton_ = step.direction;
    for (size_t i = 0; i < gauss_newton_.size(); ++i) {
      root_diagonal_[i] = std::sqrt(root_diagonal_[i]);
      gauss_newton_[i] *= root_diagonal_[i];
    }
    gradient_ = Unscaled(model.gradient());
    plane_.slope = Length(gradient_);
    uphill_ = Combine(1 / plane_.slope, gradient_, 0, gradient_);
    plane_.b00 = model.Curvature(Unscaled(uphill_));
    if (use_plane_) PreparePlane(model);
    return true;
  }

  void PreparePlane(LinearModel& model) {
    constexpr double kParallel = 1e-12;
    across_ = Combine(1, gauss_newton_, -Inner(gauss_newton_, uphill_), uphill_);
    const double length = Length(across_);
    if (!(length > kParallel * Length(gauss_newton_))) return across_.clear();
    across_ = Combine(1 / length, across_, -Inner(across_, uphill_) / length, uphill_);
    plane_.b11 = model.Curvature(Unscaled(across_));
    const double along_both = model.Curvature(Unscaled(Combine(1, uphill_, 1, across_)));
    plane_.b01 = (along_both - plane_.b00 - plane_.b11) / 2;
  }

  Vector ChoosePoint() const {
    if (Length(gauss_newton_) <= radius_) return gauss_newton_;
    if (!across_.empty()) {
      if (const auto y = plane_.MinimumOnRim(radius_)) {
        return Combine((*y)[0], uphill_, (*y)[1], across_);
      }
    }
    const double cauchy_length = plane_.slope / plane_.b00;
    if (cauchy_length >= radius_) return Combine(-radius_, uphill_, 0, uphill_);
    // Where the leg from the Cauchy point to the Gauss-Newton point leaves the ball.
    const Vector leg = Combine(1, gauss_newton_, cauchy_length, uphill_);
    const double a = Inner(leg, leg);
    const double b = -cauchy_length * Inner(uphill_, leg);
    const double c = radius_ * radius_ - cauchy_length * cauchy_length;
    const double root = std::sqrt(b * b + a * c);
    return Combine(-cauchy_length, uphill_, b <= 0 ? (root - b) / a : c / (root + b), leg);
  }

  double radius_;
  bool use_plane_;
  double lambda_ = kLeastLambda;
  double step_length_ = 0;

  bool prepared_ = false;
  Vector root_diagonal_;
  Vector gradient_;
  Vector gauss_newton_;
  // Orthonormal axes of the plane through those two. The second is empty if they are parallel.
  Vector uphill_;
  Vector across_;
  PlaneModel plane_ = {};
};

}  // namespace

std::unique_ptr<TrustRegion> MakeTrustRegion(const TrustRegionOptions& options) {
  if (options.strategy == TrustRegionOptions::kLevenbergMarquardt) {
    return std::make_unique<LevenbergMarquardt>(options);
  }
  return std::make_unique<Dogleg>(options);
}

}  // namespace occator::internal
