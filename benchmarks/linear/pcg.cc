#include "benchmarks/linear/pcg.h"

#include <cmath>
#include <string>
#include <vector>

#include "benchmarks/linear/direct_trials.h"
#include "internal/base/error.h"
#include "occator/conjugate_gradients.h"
#include "occator/preconditioners.h"

namespace occator::benchmark {
namespace {

using internal::Array;
using internal::Queue;
using internal::ThrowIfFailed;

constexpr double kPcgTolerance = 1e-8;
constexpr int64_t kMaxPcgIterations = 20000;
// The recipe trusts its recurrence, which drifts from the true residual.
constexpr double kRecipeTolerance = 2 * kPcgTolerance;
// Leaves room between the norms of the tolerance and those of the backward error.
constexpr double kFloatFactorTolerance = kDoubleTolerance / 2;
constexpr int64_t kMaxFloatFactorIterations = 100;

Context ContextOf(const Queue& queue) {
  return Context(queue.device().id(), queue.stream(), queue.num_threads());
}

DeviceSparseMatrix<double> Borrowed(const Queue& queue, const CsrView& a) {
  DeviceSparseMatrix<double> matrix(ContextOf(queue));
  ThrowIfFailed(matrix.Borrow(a.num_rows, a.num_rows, {a.offsets, a.num_rows + 1},
                              {a.columns, a.num_entries},
                              {const_cast<double*>(a.values), a.num_entries}));
  return matrix;
}

PcgOutcome Iterate(const Queue& queue, const PcgProblem& problem, const LinearOperator<double>& a,
                   const LinearOperator<double>& preconditioner,
                   ConjugateGradients<double>& solver) {
  solver.options().relative_tolerance = problem.tolerance;
  solver.options().max_iterations = problem.max_iterations;
  const int64_t n = a.num_rows();
  const Status status =
      solver.Solve(a, preconditioner, {problem.b, n}, {problem.x, n}, queue.stream());
  if (status.code() != StatusCode::kNotConverged) ThrowIfFailed(status);
  return {status.ok(), solver.summary().iterations};
}

class PcgBenchmark {
 public:
  PcgBenchmark(Benchmark& benchmark, const LinearSystem& system)
      : benchmark_(benchmark),
        system_(system),
        full_(benchmark.queue(), system.full()),
        lower_(benchmark.queue(), system.lower()),
        b_(system.RightHandSide(1)),
        device_b_(benchmark.queue(), b_),
        x_(benchmark.queue().device(), system.num_rows()) {}

  PcgProblem Problem(double tolerance, int64_t max_iterations) {
    return {full_.view(), lower_.view(), device_b_.data(), x_.data(), tolerance, max_iterations};
  }

  double RelativeResidual() const {
    const std::vector<double> product = system_.Multiply(x_.Download(benchmark_.queue()));
    long double residual = 0;
    long double rhs = 0;
    for (size_t i = 0; i < b_.size(); ++i) {
      residual += (b_[i] - product[i]) * (b_[i] - product[i]);
      rhs += b_[i] * b_[i];
    }
    return static_cast<double>(std::sqrt(residual / rhs));
  }
  double BackwardError() const {
    return system_.BackwardError(b_, x_.Download(benchmark_.queue()));
  }

  // A method that says it did not converge gets no time, and has not failed. Returns whether it
  // did.
  bool Time(const Series& series, const std::function<PcgOutcome()>& solve,
            const std::function<double()>& error, double tolerance) {
    PcgOutcome outcome;
    const Timing timing = benchmark_.Measure(
        {[&] { benchmark_.queue().FillBytes(x_.data(), 0xff, x_.size()); },
         [&] { outcome = solve(); }, [&] { return outcome.converged ? error() : NAN; }, tolerance});
    benchmark_.Figure({series.solver, series.name + "_converged"}, outcome.converged ? 1 : 0);
    benchmark_.Figure({series.solver, series.name + "_iterations"},
                      static_cast<double>(outcome.iterations));
    if (outcome.converged) benchmark_.Record(series, timing);
    return outcome.converged;
  }

 private:
  Benchmark& benchmark_;
  const LinearSystem& system_;
  DeviceCsr full_;
  DeviceCsr lower_;
  std::vector<double> b_;
  Array<double> device_b_;
  Array<double> x_;
};

}  // namespace

void BenchmarkIncompleteCholesky(Benchmark& benchmark, const LinearSystem& system) {
  const Series own = {"occator", "pcg_ic0"};
  const Series peer = {"cusparse", "pcg_ic0"};
  const bool wants_peer = benchmark.on_gpu() && benchmark.Wants(peer);
  if (!benchmark.Wants(own) && !wants_peer) return;
  const Queue& queue = benchmark.queue();
  PcgBenchmark pcg(benchmark, system);
  const PcgProblem problem = pcg.Problem(kPcgTolerance, kMaxPcgIterations);
  const auto residual = [&] { return pcg.RelativeResidual(); };

  bool own_converged = true;
  if (benchmark.Wants(own)) {
    IncompleteCholeskySummary summary;
    double iteration_seconds = 0;
    const auto solve = [&] {
      const DeviceSparseMatrix<double> a = Borrowed(queue, problem.full);
      IncompleteCholesky<double> preconditioner;
      ThrowIfFailed(preconditioner.Compute(a));
      summary = preconditioner.summary();
      ConjugateGradients<double> solver;
      const PcgOutcome outcome = Iterate(queue, problem, a, preconditioner, solver);
      iteration_seconds = solver.summary().seconds;
      return outcome;
    };
    own_converged = pcg.Time(own, solve, residual, kPcgTolerance);
    benchmark.Figure({"occator", "pcg_ic0_iterating_ms"}, 1e3 * iteration_seconds);
    benchmark.Figure({"occator", "pcg_ic0_levels"}, summary.num_levels);
    benchmark.Figure({"occator", "pcg_ic0_block_size"}, summary.block_size);
    benchmark.Figure({"occator", "pcg_ic0_shift"}, summary.shift);
  }
  if constexpr (internal::kBuiltWithCuda) {
    if (!wants_peer) return;
    const PcgMethod recipe = CusparseRecipe(queue);
    const auto solve = [&] { return recipe(problem); };
    const bool peer_converged = pcg.Time(peer, solve, residual, kRecipeTolerance);
    internal::Require(own_converged || !peer_converged, "the recipe converged and Occator did not");
  }
}

void BenchmarkFloatFactor(Benchmark& benchmark, const LinearSystem& system,
                          SparseCholesky<float>& solver) {
  const Series series = {"occator", "pcg_fp32_factor"};
  if (!benchmark.Wants(series)) return;
  const Queue& queue = benchmark.queue();
  PcgBenchmark pcg(benchmark, system);
  const PcgProblem problem = pcg.Problem(kFloatFactorTolerance, kMaxFloatFactorIterations);
  const DeviceSparseMatrix<double> a = Borrowed(queue, problem.full);
  CholeskyPreconditioner<double, float> preconditioner(ContextOf(queue));
  ThrowIfFailed(preconditioner.Assign(&solver));
  ConjugateGradients<double> iteration;
  pcg.Time(
      series, [&] { return Iterate(queue, problem, a, preconditioner, iteration); },
      [&] { return pcg.BackwardError(); }, kDoubleTolerance);

  int64_t bytes = 0;
  for (const auto& share : solver.summary().shares) bytes += share.factor_bytes;
  const Series size = {"occator", "pcg_fp32_factor_bytes"};
  benchmark.Figure(size, static_cast<double>(bytes));
  benchmark.results().AddRatio(size, {"occator", "factor_bytes"});
}

}  // namespace occator::benchmark
