#include "internal/least_squares/minimizer/trust_region.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

namespace occator::internal {
namespace {

class LevenbergMarquardt final : public TrustRegion {
 public:
  explicit LevenbergMarquardt(const TrustRegionOptions& options)
      : radius_(options.initial_radius), max_radius_(options.max_radius) {}

  std::unique_ptr<TrustRegion> Copy() const override {
    return std::make_unique<LevenbergMarquardt>(*this);
  }
  double radius() const override { return radius_; }
  Step FindStep(LinearModel& /*model*/, const SolveDamped& solve) override {
    return solve(1 / radius_);
  }
  void Accepted(double relative_decrease) override {
    const double divisor = std::max(1.0 / 3, 1 - std::pow(2 * relative_decrease - 1, 3));
    radius_ = std::min(max_radius_, radius_ / divisor);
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

// Works in the variables √D · step, in which the region is a ball. Every step lies in the plane of
// the gradient and the Gauss-Newton step, so it is chosen by its two coordinates there.
class Dogleg final : public TrustRegion {
 public:
  explicit Dogleg(const TrustRegionOptions& options)
      : radius_(options.initial_radius),
        minimizes_on_plane_(options.strategy == TrustRegionOptions::kSubspaceDogleg) {}

  std::unique_ptr<TrustRegion> Copy() const override {
    auto copy = std::make_unique<Dogleg>(*this);
    copy->prepared_ = false;
    return copy;
  }
  double radius() const override { return radius_; }

  Step FindStep(LinearModel& model, const SolveDamped& solve) override {
    Step step;
    if (!prepared_) {
      for (step.found = false; !step.found && lambda_ < 1;) {
        step = solve(lambda_);
        if (!step.found) lambda_ *= kLambdaGrowth;
      }
      if (!step.found) return step;
      Prepare(model, step.direction);
      prepared_ = true;
    }
    const PlaneModel::Point y = ChoosePoint();
    step_length_ = std::hypot(y[0], y[1]);
    double* direction = model.SpareVector(kDirection);
    model.Combine(y[0], model.SpareVector(kUphill), y[1], model.SpareVector(kAcross), direction,
                  Scaling::kOverRootOfD);
    step.direction = direction;
    step.predicted_decrease = -(plane_.slope * y[0] + model.Curvature(direction) / 2);
    return step;
  }

  void Accepted(double relative_decrease) override {
    if (relative_decrease < 0.25) radius_ /= 2;
    if (relative_decrease > 0.75) radius_ = std::max(radius_, 3 * step_length_);
    lambda_ = std::max(kLeastLambda, 2 * lambda_ / kLambdaGrowth);
    prepared_ = false;
  }
  void Rejected() override { radius_ /= 2; }
  void Invalid() override {
    lambda_ *= kLambdaGrowth;
    prepared_ = false;
  }

 private:
  using Scaling = LinearModel::Scaling;
  // The model's spare vectors: the orthonormal axes of the plane, and the step.
  enum Vector { kUphill, kAcross, kDirection };
  // The Gauss-Newton step is damped just enough to exist.
  static constexpr double kLeastLambda = 1e-8;
  static constexpr double kLambdaGrowth = 10;

  // Computes all that does not depend on the radius.
  void Prepare(LinearModel& model, const double* gauss_newton) {
    double* uphill = model.SpareVector(kUphill);
    double* across = model.SpareVector(kAcross);
    double* unscaled = model.SpareVector(kDirection);
    const auto curvature = [&](double along_uphill, double along_across) {
      model.Combine(along_uphill, uphill, along_across, across, unscaled, Scaling::kOverRootOfD);
      return model.Curvature(unscaled);
    };
    model.Combine(1, model.gradient(), 0, model.gradient(), uphill, Scaling::kOverRootOfD);
    plane_.slope = std::sqrt(model.Inner(uphill, uphill));
    model.Combine(1 / plane_.slope, uphill, 0, uphill, uphill);

    // Gram-Schmidt, twice, since the two may be nearly parallel.
    model.Combine(1, gauss_newton, 0, gauss_newton, across, Scaling::kTimesRootOfD);
    gauss_newton_ = {};
    for (int pass = 0; pass < 2; ++pass) {
      const double along = model.Inner(across, uphill);
      model.Combine(1, across, -along, uphill, across);
      gauss_newton_[0] += along;
    }
    constexpr double kParallel = 1e-12;
    const double length = std::sqrt(model.Inner(across, across));
    has_plane_ = length > kParallel * std::hypot(gauss_newton_[0], length);
    gauss_newton_[1] = has_plane_ ? length : 0;
    model.Combine(has_plane_ ? 1 / length : 0, across, 0, across, across);

    plane_.b00 = curvature(1, 0);
    if (!minimizes_on_plane_ || !has_plane_) return;
    plane_.b11 = curvature(0, 1);
    plane_.b01 = (curvature(1, 1) - plane_.b00 - plane_.b11) / 2;
  }

  PlaneModel::Point ChoosePoint() const {
    if (std::hypot(gauss_newton_[0], gauss_newton_[1]) <= radius_) return gauss_newton_;
    if (minimizes_on_plane_ && has_plane_) {
      if (const auto y = plane_.MinimumOnRim(radius_)) return *y;
    }
    const double cauchy_length = plane_.slope / plane_.b00;
    if (cauchy_length >= radius_) return {-radius_, 0};
    // Where the leg from the Cauchy point to the Gauss-Newton point leaves the ball.
    const PlaneModel::Point leg = {gauss_newton_[0] + cauchy_length, gauss_newton_[1]};
    const double a = leg[0] * leg[0] + leg[1] * leg[1];
    const double b = -cauchy_length * leg[0];
    const double c = radius_ * radius_ - cauchy_length * cauchy_length;
    const double root = std::sqrt(b * b + a * c);
    const double part = b <= 0 ? (root - b) / a : c / (root + b);
    return {part * leg[0] - cauchy_length, part * leg[1]};
  }

  double radius_;
  bool minimizes_on_plane_;
  double lambda_ = kLeastLambda;
  double step_length_ = 0;

  bool prepared_ = false;
  // False if the gradient and the Gauss-Newton step are parallel.
  bool has_plane_ = false;
  PlaneModel::Point gauss_newton_ = {};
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
