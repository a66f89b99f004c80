#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATOR_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATOR_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "internal/least_squares/jacobian_layout.h"
#include "internal/least_squares/objective.h"
#include "internal/least_squares/workspace.h"

namespace occator::internal {

// Makes the passes over an objective's rows, on several threads. Costs are added in an order
// that does not depend on those.
//
// For a GPU the rows go in waves: one is uploaded from a pinned buffer while the threads fill
// another, so the host never holds the whole Jacobian.
class Evaluator {
 public:
  // Sizes the workspace's staging.
  Evaluator(const JacobianLayout& layout, Workspace& workspace, int num_threads);

  // These follow Objective::StartPass, and return nothing if a row fails.
  std::optional<double> Cost(Objective& objective);
  // `values` are on the queue's device, and are there for whatever is queued next.
  std::optional<double> Linearize(Objective& objective, const JacobianValues& values);

 private:
  JacobianValues Advance(const JacobianValues& values, int begin, int end) const;
  // `values` starts at row `begin`, which starts a range.
  bool EvaluateRanges(Objective& objective, int begin, int end, const JacobianValues* values);
  double TotalCost() const;

  const JacobianLayout& layout_;
  Queue queue_;
  Staging& staging_;
  int num_threads_;
  int rows_per_range_;
  std::vector<double> range_costs_;
  // The first row of each wave, and then the number of rows.
  std::vector<int> waves_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATOR_H_
