#include "internal/ceres_bridge/solver_options.h"

#include <algorithm>
#include <map>

#include "ceres/ordered_groups.h"
#include "internal/base/cores.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/openmp.h"
#include "internal/base/parallel.h"
#include "internal/ceres_bridge/ceres_version.h"
#include "internal/ceres_bridge/independent_set.h"
#include "internal/device/trace.h"

namespace occator::internal {
namespace {

bool IsIterative(ceres::LinearSolverType type) {
  return type == ceres::CGNR || type == ceres::ITERATIVE_SCHUR;
}

// The group of each column, or -1.
std::vector<int> GroupsOfColumns(const ceres::ParameterBlockOrdering& ordering,
                                 const ProblemBlocks& blocks, bool must_match, int num_threads) {
  constexpr int64_t kGrain = 1024;
  std::vector<int> groups(blocks.parameters.size());
  ParallelFor(num_threads, SizeOf(groups), kGrain,
              [&](int64_t i) { groups[i] = ordering.GroupId(blocks.parameters[i].values); });
  const int64_t known = SizeOf(groups) - std::count(groups.begin(), groups.end(), -1);
  Require(!must_match || known == ordering.NumElements(), "linear_solver_ordering has ",
          ordering.NumElements() - known, " parameter blocks that are not in the problem");
  std::vector<int> column_groups(blocks.column_parameters.size());
  ParallelFor(num_threads, SizeOf(column_groups), 16 * kGrain, [&](int64_t column) {
    const int parameter = blocks.column_parameters[column];
    Require(!must_match || groups[parameter] >= 0,
            "linear_solver_ordering lacks the parameter block at ",
            blocks.parameters[parameter].values);
    column_groups[column] = groups[parameter];
  });
  return column_groups;
}

ceres::LinearSolverType WithoutElimination(ceres::LinearSolverType type) {
  if (type == ceres::ITERATIVE_SCHUR) return ceres::CGNR;
  if (type == ceres::DENSE_SCHUR) return ceres::DENSE_NORMAL_CHOLESKY;
  return type == ceres::SPARSE_SCHUR ? ceres::SPARSE_NORMAL_CHOLESKY : type;
}

void ApplyOrdering(const ceres::ParameterBlockOrdering& ordering, const ProblemBlocks& blocks,
                   int num_threads, LinearSolverChoice& choice) {
  const bool must_match =
      ceres::IsSchurType(choice.type) || choice.type == ceres::SPARSE_NORMAL_CHOLESKY;
  const std::vector<int> groups = GroupsOfColumns(ordering, blocks, must_match, num_threads);
  std::map<int, int> sizes;
  for (const int group : groups) ++sizes[group];
  choice.group_sizes.clear();
  for (const auto& [group, size] : sizes) choice.group_sizes.push_back(size);
  if (!ceres::IsSchurType(choice.type)) return;

  const int first = ordering.MinNonZeroGroup();
  if (sizes.count(first) == 0) {
    // Every block that the user wanted eliminated is constant.
    choice.type = WithoutElimination(choice.type);
  } else if (sizes.size() > 1) {
    choice.eliminated.resize(groups.size());
    std::transform(groups.begin(), groups.end(), choice.eliminated.begin(),
                   [first](int group) { return group == first; });
    Require(AreIndependent(blocks.pattern, choice.eliminated, num_threads),
            "the first group of linear_solver_ordering is not an independent set: a residual block "
            "depends on two of its parameter blocks");
  }
}

MinimizerOptions ToMinimizerOptions(const ceres::Solver::Options& options, bool has_bounds) {
  MinimizerOptions result;
  if (options.trust_region_strategy_type == ceres::DOGLEG) {
    result.region.strategy = options.dogleg_type == ceres::SUBSPACE_DOGLEG
                                 ? TrustRegionOptions::kSubspaceDogleg
                                 : TrustRegionOptions::kTraditionalDogleg;
  }
  result.region.initial_radius = options.initial_trust_region_radius;
  result.region.max_radius = options.max_trust_region_radius;
  result.min_radius = options.min_trust_region_radius;
  result.min_relative_decrease = options.min_relative_decrease;
  result.max_nonmonotonic_steps =
      options.use_nonmonotonic_steps ? options.max_consecutive_nonmonotonic_steps : 0;
  result.max_invalid_steps = options.max_num_consecutive_invalid_steps;

  result.has_bounds = has_bounds;
  LineSearchOptions& search = result.line_search;
  if (options.line_search_interpolation_type != ceres::CUBIC) {
    search.interpolation = options.line_search_interpolation_type == ceres::QUADRATIC
                               ? LineSearchOptions::kQuadratic
                               : LineSearchOptions::kBisection;
  }
  search.max_iterations = options.max_num_line_search_step_size_iterations;
  search.sufficient_decrease = options.line_search_sufficient_function_decrease;
  search.least_ratio = options.max_line_search_step_contraction;
  search.greatest_ratio = options.min_line_search_step_contraction;
  search.least_step = options.min_line_search_step_size;

  result.max_iterations = options.max_num_iterations;
  result.max_seconds = options.max_solver_time_in_seconds;
  result.function_tolerance = options.function_tolerance;
  result.gradient_tolerance = options.gradient_tolerance;
  result.parameter_tolerance = options.parameter_tolerance;
  result.test_first_step_size = OCCATOR_CERES_IS_2_1 && has_bounds;
  return result;
}

LinearModelOptions ToLinearModelOptions(const ceres::Solver::Options& options,
                                        const LinearSolverChoice& choice) {
  LinearModelOptions result;
  result.diagonal = {options.jacobi_scaling, options.min_lm_diagonal, options.max_lm_diagonal};
  if (!IsIterative(choice.type)) return result;
  ReducedSolverOptions& solver = result.solver;
  solver.method = ReducedSolverOptions::kConjugateGradients;
  if (choice.preconditioner != ceres::JACOBI) {
    solver.preconditioner = choice.preconditioner == ceres::SCHUR_JACOBI
                                ? IterativeSolver::kSchurJacobi
                                : IterativeSolver::kIdentity;
  }
  solver.eta = options.eta;
  solver.min_iterations = options.min_linear_solver_iterations;
  // Ceres 2.2 allows a limit of 0, and tests it only after an iteration.
  solver.max_iterations = std::max(1, options.max_linear_solver_iterations);
  return result;
}

}  // namespace

int UsableThreads(int requested) {
  if (requested == 1 || IsInInnermostOpenMpRegion()) return 1;
  // A low OMP_NUM_THREADS is meant for other libraries, and does not hold Ceres back either.
  return std::min(requested, std::max(CountCores(), DefaultNumThreads()));
}

std::string FindUnsupportedOption(const ceres::Solver::Options& options) {
  if (options.minimizer_type != ceres::TRUST_REGION) return "minimizer_type is LINE_SEARCH";
  if (options.linear_solver_type == ceres::DENSE_QR) return "linear_solver_type is DENSE_QR";
  if (options.use_inner_iterations) return "use_inner_iterations is set";
  if (options.dynamic_sparsity) return "dynamic_sparsity is set";
  if (options.check_gradients) return "check_gradients is set";
  if (!options.trust_region_minimizer_iterations_to_dump.empty()) {
    return "trust_region_minimizer_iterations_to_dump is not empty";
  }
  const ceres::PreconditionerType preconditioner = options.preconditioner_type;
  if (IsIterative(options.linear_solver_type) && preconditioner != ceres::IDENTITY &&
      preconditioner != ceres::JACOBI && preconditioner != ceres::SCHUR_JACOBI) {
    return Concat("preconditioner_type is ", ceres::PreconditionerTypeToString(preconditioner));
  }
#if !OCCATOR_CERES_IS_2_1
  if (options.linear_solver_type == ceres::ITERATIVE_SCHUR && options.use_spse_initialization) {
    return "use_spse_initialization is set";
  }
#endif
  return "";
}

void RequireValidOptions(ceres::Solver::Options options) {
  const ceres::Solver::Options defaults;
  options.dense_linear_algebra_library_type = defaults.dense_linear_algebra_library_type;
  options.sparse_linear_algebra_library_type = defaults.sparse_linear_algebra_library_type;
  options.use_mixed_precision_solves = false;
  // Every build of Ceres has this solver, and the other checks tell only direct from iterative.
  if (!IsIterative(options.linear_solver_type)) options.linear_solver_type = ceres::DENSE_SCHUR;
  if (options.linear_solver_type == ceres::CGNR) options.preconditioner_type = ceres::JACOBI;
  std::string complaint;
  const bool valid = options.IsValid(&complaint);
  Require(valid, complaint);
}

bool UseAvailableLibraries(ceres::Solver::Options& options) {
  const ceres::Solver::Options defaults;
  auto& dense = options.dense_linear_algebra_library_type;
  auto& sparse = options.sparse_linear_algebra_library_type;
  const bool has_dense = ceres::IsDenseLinearAlgebraLibraryTypeAvailable(dense);
  const bool has_sparse =
      sparse == ceres::NO_SPARSE || ceres::IsSparseLinearAlgebraLibraryTypeAvailable(sparse);
  if (!has_dense) dense = defaults.dense_linear_algebra_library_type;
  if (!has_sparse) sparse = defaults.sparse_linear_algebra_library_type;
  return !has_dense || !has_sparse;
}

LinearSolverChoice ChooseLinearSolver(const ceres::Solver::Options& options,
                                      const ProblemBlocks& blocks, int num_threads) {
  const ScopedTrace trace("choose elimination");
  const int num_columns = blocks.pattern.num_columns();
  LinearSolverChoice choice = {options.linear_solver_type, options.preconditioner_type, {}, {}};
  if (num_columns == 0) return choice;
  choice.group_sizes = {num_columns};
  if (options.linear_solver_ordering) {
    ApplyOrdering(*options.linear_solver_ordering, blocks, num_threads, choice);
  }
  if (choice.type == ceres::CGNR && choice.preconditioner == ceres::SCHUR_JACOBI) {
    choice.preconditioner = ceres::JACOBI;
  }
  if (ceres::IsSchurType(choice.type) && choice.eliminated.empty()) {
    choice.eliminated = FindIndependentColumns(blocks.pattern, num_threads);
    const auto kept =
        static_cast<int>(std::count(choice.eliminated.begin(), choice.eliminated.end(), 0));
    if (kept > 0) choice.group_sizes = {num_columns - kept, kept};
  }
  return choice;
}

DriverOptions ToDriverOptions(const ceres::Solver::Options& options,
                              const LinearSolverChoice& choice, bool has_bounds) {
  DriverOptions result;
  result.minimizer = ToMinimizerOptions(options, has_bounds);
  result.model = ToLinearModelOptions(options, choice);
  result.model.separate_trials = SearchesWithJacobians(result.minimizer);
  result.precision = options.use_mixed_precision_solves ? Precision::kMixed : Precision::kDouble;
  if (choice.type == ceres::CGNR) result.elimination.when = EliminationRule::kNever;
  if (ceres::IsSchurType(choice.type)) {
    result.elimination.when = EliminationRule::kAlways;
    result.model.iterations_without_reduced_system = 0;
  }
  // An exact step is the same whatever is eliminated.
  result.elimination.keeps_long_tracks = !IsIterative(choice.type);
  return result;
}

}  // namespace occator::internal
