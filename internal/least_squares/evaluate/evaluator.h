#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_EVALUATOR_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_EVALUATOR_H_

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "internal/least_squares/evaluate/batch_runner.h"
#include "internal/least_squares/evaluate/parameter_space.h"

namespace occator::internal {

// The cost, the linearization and x ⊞ step of a problem, on the solver's device. For a share of
// one, the calls are collective, and the costs are those of the whole.
class Evaluator {
 public:
  // What failed in a pass: an entry, or the manifold of a block, or else the sum overflowed
  // or something failed on another rank.
  struct Failure {
    EntryId entry;
    int64_t block = -1;
    Point* point = nullptr;
  };

  Evaluator(DeviceProblem& problem, BatchRunner& runner, const JacobianLayout& layout);

  ParameterSpace& space() { return space_; }

  // The cost of the rows that vary, or nothing if anything fails at x.
  std::optional<double> Cost(Point& x) { return Evaluate(x, /*new_point=*/true, nullptr); }
  // The same, storing r and J. `new_point` is false if the last pass was at x too.
  std::optional<double> Linearize(Point& x, bool new_point, const JacobianValues& jacobian) {
    return Evaluate(x, new_point, &jacobian);
  }

  // The cost of the rows that read only constant blocks, from the last pass that succeeded.
  double fixed_cost() const { return fixed_cost_; }
  // Why the last pass failed.
  const std::optional<Failure>& failure() const { return failure_; }

 private:
  std::optional<double> Evaluate(Point& x, bool new_point, const JacobianValues* jacobian);
  // Both return the two sums of StoreResiduals.
  std::array<double, 2> EvaluateOwnRows(Point& x, bool new_point, const JacobianValues* jacobian);
  std::array<double, 2> RunTasks(const Point& x, const JacobianValues* jacobian, Tally* tally);
  void RunChunks(int batch, Point& x, const JacobianValues* jacobian, Tally* tally);
  StoreResiduals ResidualStore(const ChunkRequest& request, const ChunkBuffer& buffer,
                               const JacobianValues* jacobian, Tally* tally) const;
  ChunkArgument ArgumentOf(const ChunkRequest& request, int argument, const void* jacobians) const;

  DeviceProblem& problem_;
  BatchRunner& runner_;
  const JacobianLayout& layout_;
  ParameterSpace space_;
  // For each batch, the tasks of those before it, and then all.
  std::vector<int64_t> first_tasks_;
  std::vector<std::array<double, 2>> task_costs_;
  double fixed_cost_ = 0;
  std::optional<Failure> failure_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_EVALUATOR_H_
