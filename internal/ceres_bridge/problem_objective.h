#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_PROBLEM_OBJECTIVE_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_PROBLEM_OBJECTIVE_H_

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "ceres/problem.h"
#include "internal/ceres_bridge/failure_message.h"
#include "internal/ceres_bridge/problem_blocks.h"
#include "internal/least_squares/jacobian_layout.h"
#include "internal/least_squares/objective.h"

namespace occator::internal {

// Calls a problem's cost functions, losses and manifolds. Problem::EvaluateResidualBlock cannot do
// that for it, since it is not thread-safe.
class ProblemObjective final : public Objective {
 public:
  ProblemObjective(const ceres::Problem& problem, const ProblemBlocks& blocks,
                   const JacobianLayout& layout, int num_threads);

  // What the user's arrays held when this was constructed.
  const std::vector<double>& initial_point() const { return initial_point_; }
  // Writes a point into the user's arrays.
  void Publish(const std::vector<double>& x) const;
  // The cost of the residual blocks that are not rows. Fails if one of them does.
  double FixedCost();
  // If the last pass had Jacobians and failed, names the cause as failure_message.h does. The
  // user's arrays must not have been written since.
  std::string DescribeFailure() const;

  bool Plus(const std::vector<double>& x, double scale, const std::vector<double>& step,
            std::vector<double>& result) override;
  bool StartPass(const std::vector<double>& x, bool jacobians, bool new_point) override;
  std::optional<double> EvaluateRows(int begin, int end, int thread,
                                     const JacobianValues* values) override;

 private:
  // A parameter block, as cost functions get it.
  struct Argument {
    const double* values;
    // Of the manifold, if there is one: `size` rows by `width` columns.
    const double* plus_jacobian;
    int size;
    // 0 for a constant.
    int width;
    bool eliminated;
  };
  struct Column {
    double* users_values;
    const ceres::Manifold* manifold;
    double* plus_jacobian;
  };
  struct alignas(64) Scratch {
    std::vector<const double*> parameters;
    std::vector<double*> jacobians;
    // The cells that the Jacobians end up in.
    std::vector<double*> cells;
    std::vector<double> values;
  };

  const ProblemBlocks::Parameter& ParameterOf(int64_t column) const {
    return blocks_.parameters[blocks_.column_parameters[layout_.column_order[column]]];
  }
  int ResidualOf(int row) const { return blocks_.row_residuals[layout_.row_order[row]]; }
  void Prefetch(int row) const;
  void ReadBounds();
  ParameterValues CurrentValues() const {
    return [this](int parameter) { return arguments_[parameter].values; };
  }
  // Makes x the point that cost functions see. False if a manifold fails there.
  bool MoveTo(const std::vector<double>& x);
  // These return a cost that is not finite for a failure.
  double CostOf(int residual, Scratch& scratch) const;
  double LinearizeRow(int residual, Scratch& scratch, JacobianValues& next) const;

  const ceres::Problem& problem_;
  const ProblemBlocks& blocks_;
  const JacobianLayout& layout_;
  int num_threads_;
  ceres::EvaluationCallback* callback_;
  std::atomic<bool> linearization_failed_ = false;

  // Where each column's block starts in a point.
  Buffer<int> point_offsets_;
  Buffer<Column> columns_;
  // The columns that have a manifold.
  std::vector<int> manifold_columns_;
  std::vector<double> initial_point_;
  Buffer<double> point_;
  std::vector<double> lower_bounds_;
  std::vector<double> upper_bounds_;
  // For each of the problem's parameter blocks.
  Buffer<Argument> arguments_;
  Buffer<double> plus_jacobians_;
  std::vector<Scratch> scratch_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_PROBLEM_OBJECTIVE_H_
