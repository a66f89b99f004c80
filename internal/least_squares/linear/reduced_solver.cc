#include "internal/least_squares/linear/reduced_solver.h"

#include <algorithm>
#include <cmath>

#include "internal/base/error.h"
#include "internal/least_squares/problem/together.h"

namespace occator::internal {

ReducedSolver::ReducedSolver(SolverDevice& device, const JacobianLayout& layout,
                             const ReducedSolverOptions& options, const std::vector<int>& devices)
    : device_(device), layout_(layout), options_(options), devices_(devices) {
  if (options.method == ReducedSolverOptions::kAutomatic) choice_.emplace(device, layout);
  const bool iterates = choice_ ? !choice_->starts_with_cholesky()
                                : options.method == ReducedSolverOptions::kConjugateGradients;
  if (iterates || options.reuse_factor) iterative_.emplace(device, layout);
}

CholeskySolver& ReducedSolver::cholesky() {
  if (cholesky_) return *cholesky_;
  SparseCholeskyOptions options;
  const bool in_process = !options_.process_devices.empty();
  options.devices = in_process ? options_.process_devices : devices_;
  options.num_threads = in_process ? options_.process_threads : device_.num_threads();
  options.workload = options_.reuse_factor ? Workload::kManySolves : Workload::kFewSolves;
  options.factorizer = options_.factorizer;
  return cholesky_.emplace(device_, layout_, std::move(options), in_process);
}

void ReducedSolver::StartRun(const ReducedSolverOptions& options, bool in_float) {
  options_ = options;
  factor_in_float_.reset();
  if (choice_) choice_->StartRun();
  if (UsesCholesky()) TryCholesky([&] { cholesky().Analyze(in_float); });
}

ReducedSolution ReducedSolver::Solve(const NormalEquations& equations, double progress) {
  if (choice_ && choice_->WantsAnalysis()) {
    TryCholesky([&] {
      const double flops = cholesky().Analyze(equations.jacobian().in_float);
      choice_->SetFactor(static_cast<double>(cholesky().num_entries()), flops);
    });
  }
  // Only steps by conjugate gradients change the choice, so Cholesky stays for as long as it fits.
  std::optional<ReducedSolution> exact;
  if (UsesCholesky()) TryCholesky([&] { exact = SolveByCholesky(equations); });
  return exact ? *exact : SolveIteratively(equations, progress);
}

bool ReducedSolver::UsesCholesky() const {
  return choice_ ? choice_->PrefersCholesky() : options_.method == ReducedSolverOptions::kCholesky;
}

template <typename Work>
void ReducedSolver::TryCholesky(const Work& work) {
  // Conjugate gradients stall on a pose graph, which is better off on more GPUs or on the CPU.
  if (!choice_ || layout_.totals.num_groups == 0) return work();
  try {
    return Together(device_.ranks(), work);
  } catch (const Error& error) {
    if (error.status().code() != StatusCode::kOutOfMemory) throw;
  } catch (const std::bad_alloc&) {
  } catch (const TooLarge&) {
  }
  cholesky_.reset();
  choice_->ExcludeCholesky();
  if (!iterative_) iterative_.emplace(device_, layout_);
}

ReducedSolution ReducedSolver::SolveByCholesky(const NormalEquations& equations) {
  CholeskySolver& solver = cholesky();
  const bool in_float = equations.jacobian().in_float;
  int iterations = 0;
  if (options_.reuse_factor && factor_in_float_ == in_float) {
    // The step's predicted decrease is then that of an exact one to about six digits.
    CgRules rules;
    rules.model_tolerance = 1e-6;
    rules.max_iterations = 20;
    const CgResult result = iterative_->Solve(
        equations,
        [&](const Queue& queue, const double* b, double* x) { solver.Solve(queue, b, x); }, rules,
        options_.poll);
    iterations = static_cast<int>(result.iterations);
    if (result.stop == CgStop::kSmallModelChange || result.stop == CgStop::kSmallResidual) {
      return {true, iterations, /*factorized=*/false};
    }
  }
  factor_in_float_.reset();
  if (solver.Factorize(equations)) {
    factor_in_float_ = in_float;
    solver.Solve(device_.queue(), equations.reduced_right_hand_side(), equations.step());
  }
  return {factor_in_float_.has_value(), iterations + 1, /*factorized=*/true};
}

ReducedSolution ReducedSolver::SolveIteratively(const NormalEquations& equations, double progress) {
  // A forcing sequence (Eisenstat and Walker): the less a step gains, the better the next is
  // solved.
  constexpr double kTightestEta = 0.01;
  const double tight = std::min(kTightestEta, options_.eta);
  CgRules rules;
  rules.model_tolerance =
      options_.tightens_eta ? std::clamp(std::sqrt(progress), tight, options_.eta) : options_.eta;
  // From this size on, a product takes a GPU ten times as long as a wait for it.
  constexpr int kManyValues = 8'000'000;
  rules.has_slow_operator = layout_.num_values >= kManyValues;
  rules.min_iterations = options_.min_iterations;
  rules.max_iterations = choice_ ? choice_->max_iterations() : options_.max_iterations;
  if (progress == kExhaustiveSolve) {
    rules.model_tolerance = 1e-9;
    rules.max_iterations = options_.max_iterations;
  }
  const CgResult result =
      iterative_->Solve(equations, iterative_->Precondition(equations, options_.preconditioner),
                        rules, options_.poll);

  ReducedSolution solution;
  solution.found =
      result.stop != CgStop::kNotFinite && result.stop != CgStop::kIndefinitePreconditioner;
  solution.iterations = static_cast<int>(result.iterations);
  solution.exact = false;
  const bool cut_short =
      result.stop != CgStop::kSmallModelChange && result.stop != CgStop::kSmallResidual;
  solution.conclusive = !options_.tightens_eta || (!cut_short && rules.model_tolerance <= tight);
  if (choice_) choice_->Count(solution.iterations, cut_short);
  return solution;
}

}  // namespace occator::internal
