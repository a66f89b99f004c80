#include "internal/ceres_bridge/solver_summary.h"

#include <array>
#include <cstdio>
#include <iostream>
#include <string>

#include "ceres/cost_function.h"
#include "ceres/ordered_groups.h"
#include "internal/base/integers.h"
#include "internal/ceres_bridge/ceres_logging.h"
#include "internal/ceres_bridge/ceres_version.h"

namespace occator::internal {
namespace {

// A size that may be the same everywhere. Ceres writes "d" for one that is not.
class CommonSize {
 public:
  void See(int size) { size_ = size_ == kUnseen || size_ == size ? size : kMixed; }
  std::string text() const { return size_ == kMixed ? "d" : std::to_string(size_); }

 private:
  static constexpr int kUnseen = 0;
  static constexpr int kMixed = -1;
  int size_ = kUnseen;
};

// The sizes of the rows that have a part in E, and of their cells of E and F.
std::string SchurStructure(const JacobianLayout& layout) {
  CommonSize rows;
  CommonSize e;
  CommonSize f;
  const int num_rows = layout.group_rows.back();
  for (int row = 0; row < num_rows; ++row) rows.See(layout.f.height(row));
  for (int column = 0; column < layout.num_columns(); ++column) {
    if (column >= layout.num_kept) {
      e.See(layout.width(column));
    } else if (layout.f.entries[layout.f.column_entries[column]].row < num_rows) {
      f.See(layout.width(column));
    }
  }
  return rows.text() + "," + e.text() + "," + f.text();
}

// In Ceres's columns, which scripts read.
std::string ProgressLine(const ceres::IterationSummary& row) {
  std::array<char, 192> line = {};
  std::snprintf(line.data(), line.size(),
                "%4d %13.6e %11.2e %11.2e %10.2e %10.2e %9.2e %8d %11.2e %11.2e", row.iteration,
                row.cost, row.cost_change, row.gradient_max_norm, row.step_norm,
                row.relative_decrease, row.trust_region_radius, row.linear_solver_iterations,
                row.iteration_time_in_seconds, row.cumulative_time_in_seconds);
  const std::string heading =
      "iter      cost      cost_change  |gradient|   |step|    tr_ratio  tr_radius  ls_iter  "
      "iter_time  total_time\n";
  return (row.iteration == 0 ? heading : "") + line.data();
}

ceres::TerminationType ToCeres(Termination termination) {
  switch (termination) {
    case Termination::kConvergence:
      return ceres::CONVERGENCE;
    case Termination::kNoConvergence:
      return ceres::NO_CONVERGENCE;
    case Termination::kUserSuccess:
      return ceres::USER_SUCCESS;
    case Termination::kUserFailure:
      return ceres::USER_FAILURE;
    case Termination::kFailure:
      break;
  }
  return ceres::FAILURE;
}

std::vector<int> GroupSizes(const ceres::ParameterBlockOrdering* ordering) {
  std::vector<int> sizes;
  if (ordering == nullptr) return sizes;
  for (const auto& [group, blocks] : ordering->group_to_elements()) {
    sizes.push_back(static_cast<int>(blocks.size()));
  }
  return sizes;
}

}  // namespace

void SummarizeRequest(const ceres::Solver::Options& options, const ceres::Problem& problem,
                      ceres::Solver::Summary& summary) {
  summary.num_parameter_blocks = problem.NumParameterBlocks();
  summary.num_residual_blocks = problem.NumResidualBlocks();
  summary.num_threads_given = options.num_threads;
  summary.trust_region_strategy_type = options.trust_region_strategy_type;
  summary.dogleg_type = options.dogleg_type;
  summary.linear_solver_type_given = summary.linear_solver_type_used = options.linear_solver_type;
  summary.preconditioner_type_given = summary.preconditioner_type_used =
      options.preconditioner_type;
  summary.visibility_clustering_type = options.visibility_clustering_type;
  summary.linear_solver_ordering_given = GroupSizes(options.linear_solver_ordering.get());
  summary.inner_iteration_ordering_given = GroupSizes(options.inner_iteration_ordering.get());
  summary.dense_linear_algebra_library_type = options.dense_linear_algebra_library_type;
  summary.sparse_linear_algebra_library_type = options.sparse_linear_algebra_library_type;
  summary.line_search_type = options.line_search_type;
  summary.line_search_direction_type = options.line_search_direction_type;
  summary.line_search_interpolation_type = options.line_search_interpolation_type;
  summary.nonlinear_conjugate_gradient_type = options.nonlinear_conjugate_gradient_type;
  summary.max_lbfgs_rank = options.max_lbfgs_rank;
#if !OCCATOR_CERES_IS_2_1
  summary.linear_solver_ordering_type = options.linear_solver_ordering_type;
#endif
  summary.num_successful_steps = summary.num_unsuccessful_steps = 0;
  summary.inner_iteration_time_in_seconds = 0;
}

void SummarizeStructure(const ProblemBlocks& blocks, const LinearSolverChoice& choice,
                        const JacobianLayout& layout, ceres::Solver::Summary& summary) {
  summary.num_parameters = summary.num_effective_parameters = summary.num_parameters_reduced = 0;
  for (const ProblemBlocks::Parameter& parameter : blocks.parameters) {
    summary.num_parameters += parameter.size;
    summary.num_effective_parameters += parameter.tangent_size;
    if (parameter.column != ProblemBlocks::kNotAColumn)
      summary.num_parameters_reduced += parameter.size;
  }
  summary.num_residuals = summary.num_residuals_reduced = layout.num_residuals();
  for (const int residual : blocks.fixed_residuals) {
    summary.num_residuals += blocks.residuals[residual].cost->num_residuals();
  }
  summary.num_parameter_blocks_reduced = layout.num_columns();
  summary.num_effective_parameters_reduced = layout.num_unknowns();
  summary.num_residual_blocks_reduced = layout.num_rows();
  summary.is_constrained = blocks.has_bounds;
  summary.linear_solver_type_used = choice.type;
  summary.preconditioner_type_used = choice.preconditioner;
  summary.linear_solver_ordering_used = choice.group_sizes;
  if (ceres::IsSchurType(choice.type)) {
    summary.schur_structure_given = summary.schur_structure_used = SchurStructure(layout);
  }
}

void SummarizeIteration(const ceres::Solver::Options& options, const Iteration& iteration,
                        ceres::Solver::Summary& summary) {
  ceres::IterationSummary& row = summary.iterations.emplace_back();
  row.iteration = iteration.index;
  row.step_is_valid = iteration.step_is_valid;
  row.step_is_successful = iteration.step_is_successful;
  row.step_is_nonmonotonic = iteration.step_is_nonmonotonic;
  row.cost = iteration.cost + summary.fixed_cost;
  row.cost_change = iteration.cost_change;
  row.gradient_max_norm = iteration.gradient_max_norm;
  row.gradient_norm = iteration.gradient_norm;
  row.step_norm = iteration.step_norm;
  row.relative_decrease = iteration.quality;
  row.trust_region_radius = iteration.radius;
  row.eta = options.eta;
  row.linear_solver_iterations = iteration.linear_solver_iterations;
  row.step_solver_time_in_seconds = iteration.step_seconds;
  row.iteration_time_in_seconds = iteration.seconds;
  row.cumulative_time_in_seconds = iteration.cumulative_seconds;
  if (iteration.index == 0) summary.initial_cost = summary.final_cost = row.cost;
  ++(iteration.step_is_successful ? summary.num_successful_steps : summary.num_unsuccessful_steps);

  if (options.logging_type == ceres::SILENT) return;
  if (options.minimizer_progress_to_stdout) {
    std::cout << ProgressLine(row) << '\n' << std::flush;
  } else {
    VLOG(1) << ProgressLine(row);
  }
}

void SummarizeResult(const MinimizerSummary& result, const LinearModelReport& calls,
                     ceres::Solver::Summary& summary) {
  summary.termination_type = ToCeres(result.termination);
  summary.message = result.message;
  if (!summary.iterations.empty()) summary.final_cost = result.final_cost + summary.fixed_cost;
  summary.num_line_search_steps = result.line_search_steps;
  summary.line_search_total_time_in_seconds = result.line_search_seconds;
  summary.line_search_cost_evaluation_time_in_seconds = result.line_search_cost_seconds;
  summary.line_search_gradient_evaluation_time_in_seconds = result.line_search_gradient_seconds;
  summary.line_search_polynomial_minimization_time_in_seconds =
      result.line_search_interpolation_seconds;
  summary.num_residual_evaluations = calls.costs.count;
  summary.residual_evaluation_time_in_seconds = calls.costs.seconds;
  summary.num_jacobian_evaluations = calls.jacobians.count;
  summary.jacobian_evaluation_time_in_seconds = calls.jacobians.seconds;
  summary.num_linear_solves = calls.solves.count;
  summary.linear_solver_time_in_seconds = calls.solves.seconds;
}

void LogFailure(const ceres::Solver::Options& options, const ceres::Solver::Summary& summary) {
  if (summary.termination_type == ceres::FAILURE && options.logging_type != ceres::SILENT) {
    LOG(ERROR) << "Terminating: " << summary.message;
  }
}

}  // namespace occator::internal
