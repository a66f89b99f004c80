#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_MINIMIZER_STEP_EVALUATOR_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_MINIMIZER_STEP_EVALUATOR_H_

#include <algorithm>
#include <limits>

namespace occator::internal {

// The cost of a point at which the evaluation fails.
inline constexpr double kUnusableCost = std::numeric_limits<double>::max();

// Rates steps by their actual decrease over the predicted one. For non-monotonic steps, both may
// be counted from an earlier point: algorithm 10.1.2 of Conn, Gould and Toint, Trust-Region
// Methods.
class StepEvaluator {
 public:
  StepEvaluator() = default;
  StepEvaluator(double cost, int max_nonmonotonic_steps)
      : max_steps_(max_nonmonotonic_steps),
        current_(cost),
        lowest_(cost),
        reference_{cost, 0},
        next_reference_(reference_) {}

  double RelativeDecrease(double cost, double predicted) const {
    if (cost >= kUnusableCost) return -kUnusableCost;
    return std::max((current_ - cost) / predicted,
                    (reference_.cost - cost) / (reference_.predicted_since + predicted));
  }

  void Accept(double cost, double predicted) {
    current_ = cost;
    reference_.predicted_since += predicted;
    next_reference_.predicted_since += predicted;
    const bool record = cost < lowest_;
    lowest_ = std::min(lowest_, cost);
    steps_since_record_ = record ? 0 : steps_since_record_ + 1;
    if (record || cost > next_reference_.cost) next_reference_ = {cost, 0};
    if (steps_since_record_ == max_steps_) reference_ = next_reference_;
  }

 private:
  struct Reference {
    double cost = 0;
    double predicted_since = 0;
  };

  int max_steps_ = 0;
  int steps_since_record_ = 0;
  double current_ = 0;
  double lowest_ = 0;
  Reference reference_;
  Reference next_reference_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_MINIMIZER_STEP_EVALUATOR_H_
