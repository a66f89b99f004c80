#include "internal/least_squares/public_options.h"

#include <algorithm>
#include <cmath>

#include "internal/base/error.h"
#include "internal/base/parallel.h"
#include "internal/device/selection.h"

namespace occator::internal {
namespace {

void RequireValid(const SolverOptions& options) {
  const auto require_not_negative = [](const char* name, auto value) {
    Require(value >= 0, name, " is ", value, ", and must not be negative");
  };
  require_not_negative("memory_limit", options.memory_limit);
  require_not_negative("max_iterations", options.max_iterations);
  require_not_negative("max_seconds", options.max_seconds);
  require_not_negative("function_tolerance", options.function_tolerance);
  require_not_negative("gradient_tolerance", options.gradient_tolerance);
  require_not_negative("parameter_tolerance", options.parameter_tolerance);
  const double radius = options.initial_trust_region_radius;
  Require(radius > 0 && std::isfinite(radius), "initial_trust_region_radius is ", radius,
          ", and must be positive");
}

}  // namespace

DriverOptions DriverOptionsOf(const SolverOptions& options, bool has_bounds) {
  RequireValid(options);
  DriverOptions result;
  result.devices = RequestedDevices(options.devices);
  result.divides_rows = true;
  result.memory_limit = options.memory_limit;
  result.num_threads = ResolveNumThreads(options.num_threads);
  result.stream = options.stream;
  result.precision = options.precision;

  MinimizerOptions& minimizer = result.minimizer;
  minimizer.region.initial_radius = options.initial_trust_region_radius;
  minimizer.region.max_radius =
      std::max(minimizer.region.max_radius, minimizer.region.initial_radius);
  minimizer.has_bounds = has_bounds;
  minimizer.damps_near_bounds = has_bounds;
  minimizer.max_iterations = options.max_iterations;
  minimizer.max_seconds = options.max_seconds;
  minimizer.function_tolerance = options.function_tolerance;
  minimizer.gradient_tolerance = options.gradient_tolerance;
  minimizer.parameter_tolerance = options.parameter_tolerance;
  minimizer.measures_gradient_by_plus = false;
  minimizer.outlasts_damping = true;
  minimizer.heeds_far_scenes = true;
  result.model.separate_trials = SearchesWithJacobians(minimizer);

  ReducedSolverOptions& solver = result.model.solver;
  solver.factorizer = options.factorizer;
  solver.reuse_factor = options.reuse_factor;
  solver.preconditioner = IterativeSolver::kSchurJacobi;
  solver.tightens_eta = true;
  if (options.interrupted) {
    solver.poll = [interrupted = options.interrupted] {
      if (interrupted()) throw Interrupted();
    };
  }
  switch (options.linear_solver) {
    case LinearSolver::kAuto:
      solver.method = ReducedSolverOptions::kAutomatic;
      break;
    case LinearSolver::kCholesky:
      solver.method = ReducedSolverOptions::kCholesky;
      break;
    case LinearSolver::kIterativeSchur:
    case LinearSolver::kCgnr:
      solver.method = ReducedSolverOptions::kConjugateGradients;
      result.elimination = {options.linear_solver == LinearSolver::kCgnr ? EliminationRule::kNever
                                                                         : EliminationRule::kAlways,
                            /*keeps_long_tracks=*/false};
      break;
  }
  return result;
}

}  // namespace occator::internal
