#include "internal/least_squares/minimizer/line_search.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "internal/base/stopwatch.h"

namespace occator::internal {
namespace {

// The coefficients, from the constant one up.
using Polynomial = std::vector<double>;

struct Sample {
  double length;
  double value;
  std::optional<double> slope;
};

double ValueAt(const Polynomial& polynomial, double x) {
  double value = 0;
  for (auto c = polynomial.rbegin(); c != polynomial.rend(); ++c) value = value * x + *c;
  return value;
}

// Hermite interpolation by divided differences, in which a sample with a slope counts twice.
Polynomial Interpolate(const std::vector<Sample>& samples) {
  std::vector<const Sample*> nodes;
  std::vector<double> differences;
  for (const Sample& sample : samples) {
    nodes.insert(nodes.end(), sample.slope ? 2 : 1, &sample);
    differences.resize(nodes.size(), sample.value);
  }
  const int count = static_cast<int>(nodes.size());
  for (int order = 1; order < count; ++order) {
    for (int i = count - 1; i >= order; --i) {
      const Sample* first = nodes[i - order];
      differences[i] = first == nodes[i] ? first->slope.value_or(0)
                                         : (differences[i] - differences[i - 1]) /
                                               (nodes[i]->length - first->length);
    }
  }
  Polynomial polynomial;
  for (int i = count - 1; i >= 0; --i) {
    polynomial.insert(polynomial.begin(), differences[i]);
    for (size_t j = 0; j + 1 < polynomial.size(); ++j) {
      polynomial[j] -= nodes[i]->length * polynomial[j + 1];
    }
  }
  return polynomial;
}

// The points, from `low` to `high`, between which the polynomial is monotonic.
std::vector<double> TurningPoints(const Polynomial& polynomial, double low, double high) {
  std::vector<double> points = {low};
  if (polynomial.size() > 2) {
    Polynomial derivative;
    for (int i = 1; i < polynomial.size(); ++i) derivative.push_back(i * polynomial[i]);
    const std::vector<double> brackets = TurningPoints(derivative, low, high);
    const auto falls = [&](double x) { return ValueAt(derivative, x) < 0; };
    for (size_t i = 1; i < brackets.size(); ++i) {
      double left = brackets[i - 1];
      double right = brackets[i];
      if (falls(left) == falls(right)) continue;
      for (double x = (left + right) / 2; left < x && x < right; x = (left + right) / 2) {
        (falls(x) == falls(left) ? left : right) = x;
      }
      points.push_back(left);
    }
  }
  points.push_back(high);
  return points;
}

double MinimizeInterpolant(const std::vector<Sample>& samples, double low, double high) {
  const Polynomial polynomial = Interpolate(samples);
  double best = (low + high) / 2;
  for (const double x : TurningPoints(polynomial, low, high)) {
    if (ValueAt(polynomial, x) < ValueAt(polynomial, best)) best = x;
  }
  return best;
}

}  // namespace

LineSearchResult SearchLine(const LineSearchOptions& options, const LineFunction& function) {
  LineSearchResult result;
  std::optional<Sample> previous;
  for (double length = 1;;) {
    const std::optional<double> value = function.value(length);
    if (value && *value <= function.initial_value +
                               options.sufficient_decrease * function.initial_slope * length) {
      result.length = length;
      return result;
    }
    if (++result.iterations >= options.max_iterations) return result;

    const double low = options.least_ratio * length;
    const double high = options.greatest_ratio * length;
    if (!value || !std::isfinite(*value) ||
        options.interpolation == LineSearchOptions::kBisection) {
      previous.reset();
      length = std::clamp(length / 2, low, high);
    } else {
      Sample current = {length, *value, std::nullopt};
      if (options.interpolation == LineSearchOptions::kCubic) {
        if (const double slope = function.slope(); std::isfinite(slope)) current.slope = slope;
      }
      const Stopwatch stopwatch;
      std::vector<Sample> samples = {{0, function.initial_value, function.initial_slope}, current};
      if (previous) samples.push_back(*previous);
      previous = current;
      length = MinimizeInterpolant(samples, low, high);
      result.interpolation_seconds += stopwatch.seconds();
    }
    if (length * function.step_size < options.least_step) return result;
  }
}

}  // namespace occator::internal
