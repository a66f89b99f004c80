#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_MINIMIZER_LINE_SEARCH_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_MINIMIZER_LINE_SEARCH_H_

#include <functional>
#include <optional>

namespace occator::internal {

struct LineSearchOptions {
  enum Interpolation { kBisection, kQuadratic, kCubic };

  Interpolation interpolation = kCubic;
  int max_iterations = 20;
  double sufficient_decrease = 1e-4;
  // The bounds on one trial length over the one before it.
  double least_ratio = 1e-3;
  double greatest_ratio = 0.6;
  // On the largest element of the step.
  double least_step = 1e-9;
};

// A function of the length of a step.
struct LineFunction {
  // Nothing where it is not defined.
  std::function<std::optional<double>(double length)> value;
  // At the length last given to `value`. Only cubic interpolation asks for it.
  std::function<double()> slope;
  double initial_value;
  double initial_slope;
  // The largest element of the step of length 1.
  double step_size;
};

struct LineSearchResult {
  // The length last tried, if it met the condition.
  std::optional<double> length;
  // The lengths that did not.
  int iterations = 0;
  double interpolation_seconds = 0;
};

// Backtracks from the length 1 until Armijo's condition of sufficient decrease holds.
LineSearchResult SearchLine(const LineSearchOptions& options, const LineFunction& function);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_MINIMIZER_LINE_SEARCH_H_
