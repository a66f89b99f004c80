#include "internal/ceres_bridge/solver_summary.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <iostream>
#include <string>

#include "ceres/ordered_groups.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/ceres_bridge/ceres_logging.h"
#include "internal/ceres_bridge/ceres_version.h"

namespace occator::internal {
namespace {

// A size that may be the same everywhere. Ceres writes "d" for one that is not.
class CommonSize {
 public:
  void See(int size) { size_ = size_ == kUnseen || size_ == size ? size : kMixed; }
  void See(const CommonSize& other) {
    if (other.size_ != kUnseen) See(other.size_);
  }
  std::string text() const { return size_ == kMixed ? "d" : std::to_string(size_); }

 private:
  static constexpr int kUnseen = 0;
  static constexpr int kMixed = -1;
  int size_ = kUnseen;
};

// Of some rows.
struct RowCensus {
  // The sizes of those that have a part in E, and of their cells of E and F.
  CommonSize rows;
  CommonSize e;
  CommonSize f;
  int num_residuals = 0;
};

RowCensus CountRows(const RowPattern& pattern, const std::vector<char>& eliminated,
                    int num_threads) {
  constexpr int64_t kGrain = 1 << 14;
  std::vector<RowCensus> parts(DivideUp(pattern.num_rows(), kGrain));
  ParallelRanges(num_threads, pattern.num_rows(), kGrain, [&](int64_t begin, int64_t end, int) {
    RowCensus part;
    for (int64_t row = begin; row < end; ++row) {
      part.num_residuals += pattern.heights[row];
      const Span<const int> columns = pattern.ColumnsOf(row);
      if (eliminated.empty() || std::none_of(columns.begin(), columns.end(),
                                             [&](int column) { return eliminated[column]; })) {
        continue;
      }
      part.rows.See(pattern.heights[row]);
      for (const int column : columns)
        (eliminated[column] ? part.e : part.f).See(pattern.widths[column]);
    }
    parts[begin / kGrain] = part;
  });
  RowCensus all;
  for (const RowCensus& part : parts) {
    all.rows.See(part.rows);
    all.e.See(part.e);
    all.f.See(part.f);
    all.num_residuals += part.num_residuals;
  }
  return all;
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
                        int num_threads, ceres::Solver::Summary& summary) {
  const RowCensus census = CountRows(blocks.pattern, choice.eliminated, num_threads);
  summary.num_effective_parameters_reduced = 0;
  summary.num_parameters = summary.num_effective_parameters = summary.num_parameters_reduced = 0;
  for (const ProblemBlocks::Parameter& parameter : blocks.parameters) {
    summary.num_parameters += parameter.size;
    summary.num_effective_parameters += parameter.tangent_size;
    if (parameter.column == ProblemBlocks::kNotAColumn) continue;
    summary.num_parameters_reduced += parameter.size;
    summary.num_effective_parameters_reduced += parameter.tangent_size;
  }
  summary.num_residuals = blocks.num_residuals;
  summary.num_residuals_reduced = census.num_residuals;
  summary.num_parameter_blocks_reduced = blocks.pattern.num_columns();
  summary.num_residual_blocks_reduced = blocks.pattern.num_rows();
  summary.is_constrained = blocks.has_bounds;
  summary.linear_solver_type_used = choice.type;
  summary.preconditioner_type_used = choice.preconditioner;
  summary.linear_solver_ordering_used = choice.group_sizes;
  if (ceres::IsSchurType(choice.type)) {
    summary.schur_structure_given = summary.schur_structure_used =
        census.rows.text() + "," + census.e.text() + "," + census.f.text();
  }
}

void SummarizeIteration(const ceres::Solver::Options& options, const IterationSummary& iteration,
                        ceres::Solver::Summary& summary) {
  // After the loss of a GPU the run may start again.
  if (iteration.iteration == 0) {
    summary.iterations.clear();
    summary.num_successful_steps = summary.num_unsuccessful_steps = 0;
  }
  ceres::IterationSummary& row = summary.iterations.emplace_back();
  row.iteration = iteration.iteration;
  row.step_is_valid = iteration.step_is_valid;
  row.step_is_successful = iteration.step_is_successful;
  row.step_is_nonmonotonic = iteration.step_is_nonmonotonic;
  row.cost = iteration.cost + summary.fixed_cost;
  row.cost_change = iteration.cost_change;
  row.gradient_max_norm = iteration.gradient_max_norm;
  row.gradient_norm = iteration.gradient_norm;
  row.step_norm = iteration.step_norm;
  row.relative_decrease = iteration.relative_decrease;
  row.trust_region_radius = iteration.trust_region_radius;
  row.eta = options.eta;
  row.linear_solver_iterations = iteration.linear_solver_iterations;
  row.step_solver_time_in_seconds = iteration.step_seconds;
  row.iteration_time_in_seconds = iteration.seconds;
  row.cumulative_time_in_seconds = iteration.cumulative_seconds;
  if (iteration.iteration == 0) summary.initial_cost = summary.final_cost = row.cost;
  ++(iteration.step_is_successful ? summary.num_successful_steps : summary.num_unsuccessful_steps);

  if (options.logging_type == ceres::SILENT) return;
  if (options.minimizer_progress_to_stdout) {
    std::cout << ProgressLine(row) << '\n' << std::flush;
  } else {
    VLOG(1) << ProgressLine(row);
  }
}

void SummarizeResult(const MinimizerSummary& result, ceres::Solver::Summary& summary) {
  summary.termination_type = ToCeres(result.termination);
  summary.message = result.message;
  if (result.termination == Termination::kUserSuccess) {
    summary.message = "User callback returned SOLVER_TERMINATE_SUCCESSFULLY.";
  } else if (result.termination == Termination::kUserFailure) {
    summary.message = "User callback returned SOLVER_ABORT.";
  }
  if (!summary.iterations.empty()) summary.final_cost = result.final_cost + summary.fixed_cost;
  summary.num_line_search_steps = result.line_search_steps;
  summary.line_search_total_time_in_seconds = result.line_search_seconds;
  summary.line_search_cost_evaluation_time_in_seconds = result.line_search_cost_seconds;
  summary.line_search_gradient_evaluation_time_in_seconds = result.line_search_gradient_seconds;
  summary.line_search_polynomial_minimization_time_in_seconds =
      result.line_search_interpolation_seconds;
  summary.num_residual_evaluations = result.costs.count;
  summary.residual_evaluation_time_in_seconds = result.costs.seconds;
  summary.num_jacobian_evaluations = result.jacobians.count;
  summary.jacobian_evaluation_time_in_seconds = result.jacobians.seconds;
  summary.num_linear_solves = result.solves.count;
  summary.linear_solver_time_in_seconds = result.solves.seconds;
}

void LogFailure(const ceres::Solver::Options& options, const ceres::Solver::Summary& summary) {
  if (summary.termination_type == ceres::FAILURE && options.logging_type != ceres::SILENT) {
    LOG(ERROR) << "Terminating: " << summary.message;
  }
}

}  // namespace occator::internal
