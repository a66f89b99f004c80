#include <algorithm>
#include <cstring>

#include "benchmarks/linear/benchmarks.h"
#include "benchmarks/linear/direct_trials.h"
#include "benchmarks/linear/pcg.h"
#include "internal/base/error.h"
#include "internal/device/selection.h"
#include "occator/sparse_cholesky.h"

namespace occator::benchmark {
namespace {

using internal::ThrowIfFailed;

template <typename T>
void SolveColumns(SparseCholesky<T>& solver, int num_rows, const T* b, T* x, int num_columns,
                  Stream stream) {
  ThrowIfFailed(solver.Solve(DenseView<const T>::ColumnMajor(b, num_rows, num_columns),
                             DenseView<T>::ColumnMajor(x, num_rows, num_columns), stream));
}

class OccatorSolver : public DeviceSolver {
 public:
  OccatorSolver(const CsrView& lower, const LinearSystem& system, SparseCholeskyOptions options,
                Stream stream)
      : lower_(lower),
        host_lower_(system.lower().view()),
        options_(std::move(options)),
        stream_(stream),
        solver_(options_) {}

  void Reset() override { solver_ = SparseCholesky<double>(options_); }
  void Analyze() override { ThrowIfFailed(solver_.Analyze(lower_.ForOccator().pattern, stream_)); }
  void Factorize() override {
    ThrowIfFailed(solver_.Refactorize(lower_.ForOccator().values, stream_));
  }
  void Solve(const double* b, double* x, int num_columns) override {
    SolveColumns(solver_, lower_.num_rows, b, x, num_columns, stream_);
  }
  void SolveFromHost(const double* b, double* x) override {
    ThrowIfFailed(solver_.Factorize(host_lower_.ForOccator()));
    SolveColumns(solver_, lower_.num_rows, b, x, 1, nullptr);
  }

  SparseCholeskySummary summary() const { return solver_.summary(); }

 private:
  CsrView lower_;
  CsrView host_lower_;
  SparseCholeskyOptions options_;
  Stream stream_;
  SparseCholesky<double> solver_;
};

using Share = SparseCholeskySummary::Share;

template <typename Number>
double Total(const SparseCholeskySummary& summary, Number Share::*field) {
  double total = 0;
  for (const Share& share : summary.shares) total += static_cast<double>(share.*field);
  return total;
}

// Each figure is named with the suffix.
void RecordShares(const Benchmark& benchmark, const SparseCholeskySummary& summary,
                  const std::string& suffix) {
  double largest = 0;
  for (size_t i = 0; i < summary.shares.size(); ++i) {
    const auto bytes = static_cast<double>(summary.shares[i].factor_bytes);
    benchmark.Figure({"occator", internal::Concat("share", i, "_bytes", suffix)}, bytes);
    largest = std::max(largest, bytes);
  }
  const Series largest_share = {"occator", "largest_share_bytes" + suffix};
  const Series exchanged = {"occator", "exchanged_bytes" + suffix};
  benchmark.Figure(largest_share, largest);
  benchmark.Figure(exchanged, static_cast<double>(summary.exchanged_bytes));
  benchmark.results().AddRatio(largest_share, {"occator", "factor_bytes"});
  benchmark.results().AddRatio(exchanged, {"occator", "factor_bytes"});
}

// The operations of a plain Cholesky factorization alone count, and not those that invert.
void RecordRate(const Benchmark& benchmark, const SparseCholeskySummary& summary) {
  const std::optional<double> ms =
      benchmark.results().Find(benchmark.input(), {"occator", "factorize"});
  if (!ms) return;
  const double rate = 1e-9 * Total(summary, &Share::factorization_flops) / *ms;
  benchmark.Figure({"occator", "factorize_tflop_per_s"}, rate);
  if (const auto dgemm = benchmark.results().Find("machine", {"machine", "dgemm_tflop_per_s"})) {
    benchmark.Figure({"occator", "factorize_dgemm_share"}, rate / *dgemm);
  }
}

class OccatorBenchmark {
 public:
  OccatorBenchmark(Benchmark& benchmark, const LinearSystem& system)
      : benchmark_(benchmark),
        system_(system),
        lower_(benchmark.queue(), system.lower()),
        trials_(system, benchmark.queue(), kDoubleTolerance) {
    options_.devices = benchmark.settings().devices;
  }

  void WithDefaults() {
    if (!benchmark_.WantsAny("occator", DirectTrials::Measures("")) &&
        !benchmark_.WantsAny("occator", {"size", "forward_error", "repeat"})) {
      return;
    }
    OccatorSolver solver(lower_.view(), system_, options_, stream());
    trials_.TimeAll(benchmark_, "occator", "", solver, [&] {
      RecordSize(benchmark_, solver.summary());
      RecordRate(benchmark_, solver.summary());
      trials_.RecordForwardErrors(benchmark_, "occator", solver);
      if (benchmark_.Wants({"occator", "repeat"})) CheckRepeat(solver, options_, "");
    });
  }

  void WithOtherWorkload() {
    SparseCholeskyOptions options = options_;
    const bool few = options.workload == Workload::kManySolves;
    options.workload = few ? Workload::kFewSolves : Workload::kManySolves;
    const std::string suffix = few ? "_few" : "_many";
    if (!benchmark_.WantsAny("occator", DirectTrials::Measures(suffix))) return;
    OccatorSolver solver(lower_.view(), system_, options, stream());
    trials_.TimeAll(benchmark_, "occator", suffix, solver, [] {});
    for (const std::string& measure : DirectTrials::Measures("")) {
      benchmark_.results().AddRatio({"cudss", measure}, {"occator", measure + suffix});
    }
  }

  void InFloat() {
    const Series series = {"occator", "solve1_fp32"};
    if (!benchmark_.WantsAny("occator", {series.name, "pcg_fp32_factor"})) return;
    SparseCholesky<float> solver(options_);
    ThrowIfFailed(solver.Factorize(lower_.view().ForOccator(), stream()));
    const DirectTrials trials(system_, benchmark_.queue(), kFloatTolerance);
    const auto solve = [&](const float* b, float* x, int num_columns) {
      SolveColumns(solver, system_.num_rows(), b, x, num_columns, stream());
    };
    benchmark_.Time(series, trials.Solve<float>(solve, 1));
    benchmark_.results().AddRatio({"occator", "solve1"}, series);
    BenchmarkFloatFactor(benchmark_, system_, solver);
  }

  void WithoutCheck() {
    const Series series = {"occator", "factorize_unchecked"};
    if (!benchmark_.Wants(series)) return;
    SparseCholeskyOptions options = options_;
    options.check_factor = false;
    OccatorSolver solver(lower_.view(), system_, options, stream());
    solver.Analyze();
    // Without its checks a factor is never refined, so it promises no more than a peer's.
    const DirectTrials trials(system_, benchmark_.queue(), kPeerTolerance);
    benchmark_.Time(series, trials.Factorize(solver));
    benchmark_.results().AddRatio(series, {"occator", "factorize"});
  }

  void FactorizingInFloat() {
    const Series series = {"occator", "factorize_fp32"};
    if (!benchmark_.Wants(series) || !benchmark_.on_gpu()) return;
    SparseCholeskyOptions options = options_;
    options.factorize_in_float = true;
    SparseCholesky<float> solver(options);
    const SparseMatrixView<double> matrix = lower_.view().ForOccator();
    const Status status = solver.Factorize(matrix, stream());
    // Rounding to float can do that to a sound matrix.
    if (status.code() == StatusCode::kNotPositiveDefinite) {
      return benchmark_.Figure({"occator", "indefinite_in_fp32"}, 1);
    }
    ThrowIfFailed(status);
    const DirectTrials trials(system_, benchmark_.queue(), kFloatTolerance);
    const auto solve = [&](const float* b, float* x, int num_columns) {
      SolveColumns(solver, system_.num_rows(), b, x, num_columns, stream());
    };
    Trial trial = trials.Solve<float>(solve, 1);
    trial.error = [solving = trial] {
      solving.run();
      return solving.error();
    };
    trial.run = [&] { ThrowIfFailed(solver.Refactorize(matrix.values, stream())); };
    benchmark_.Time(series, trial);
    benchmark_.results().AddRatio({"occator", "factorize"}, series);
  }

  void OnDevices(const std::string& list) {
    const std::string suffix = "_on_" + list;
    const Series solve = {"occator", "solve1" + suffix};
    if (!benchmark_.Wants(solve)) return;
    SparseCholeskyOptions options = options_;
    options.devices = internal::ParseDevices(list);
    OccatorSolver solver(lower_.view(), system_, options, stream());
    solver.Analyze();
    solver.Factorize();
    benchmark_.Time(solve, trials_.Solve(solver.solve_function(), 1));
    benchmark_.results().AddRatio(solve, {"occator", "solve1"});
    RecordShares(benchmark_, solver.summary(), suffix);
    if (benchmark_.Wants({"occator", "repeat" + suffix})) CheckRepeat(solver, options, suffix);
  }

 private:
  Stream stream() const { return benchmark_.queue().stream(); }

  // Compares a solution with the next one, and with that of a solver which starts afresh.
  void CheckRepeat(OccatorSolver& solver, const SparseCholeskyOptions& options,
                   const std::string& suffix) {
    OccatorSolver fresh(lower_.view(), system_, options, stream());
    fresh.Analyze();
    fresh.Factorize();
    const std::vector<double> b = system_.RightHandSide(1);
    const std::vector<double> first = trials_.Solution(solver, b);
    int num_differing = 0;
    for (OccatorSolver* other : {&solver, &fresh}) {
      const std::vector<double> x = trials_.Solution(*other, b);
      if (std::memcmp(x.data(), first.data(), x.size() * sizeof(double)) != 0) ++num_differing;
    }
    benchmark_.Figure({"occator", "differing_repeats" + suffix}, num_differing);
    internal::Require(num_differing == 0, "a repeated solve gave other bits");
  }

  Benchmark& benchmark_;
  const LinearSystem& system_;
  DeviceCsr lower_;
  DirectTrials trials_;
  SparseCholeskyOptions options_;
};

}  // namespace

void RecordSize(const Benchmark& benchmark, const SparseCholeskySummary& summary) {
  benchmark.results().SetSize(benchmark.input(), static_cast<double>(summary.factor_nonzeros));
  if (!benchmark.Wants({"occator", "size"})) return;
  benchmark.Figure({"occator", "factor_nonzeros"}, static_cast<double>(summary.factor_nonzeros));
  benchmark.Figure({"occator", "factorization_flops"}, Total(summary, &Share::factorization_flops));
  benchmark.Figure({"occator", "levels"}, summary.num_levels);
  benchmark.Figure({"occator", "refinement_steps"}, summary.refinement_steps);
  benchmark.Figure({"occator", "factor_bytes"}, Total(summary, &Share::factor_bytes));
  benchmark.Figure({"occator", "solve_bytes"}, Total(summary, &Share::solve_bytes));
  benchmark.Figure({"occator", "peak_bytes"}, Total(summary, &Share::peak_bytes));
  benchmark.results().AddRatio({"occator", "peak_bytes"}, {"occator", "factor_bytes"});
  if (summary.shares.size() > 1) RecordShares(benchmark, summary, "");
}

void BenchmarkOccator(Benchmark& benchmark, const LinearSystem& system) {
  OccatorBenchmark occator(benchmark, system);
  benchmark.Guard("Occator", [&] { occator.WithDefaults(); });
  benchmark.Guard("Occator's other workload", [&] { occator.WithOtherWorkload(); });
  benchmark.Guard("Occator in float", [&] { occator.InFloat(); });
  benchmark.Guard("Occator without its check", [&] { occator.WithoutCheck(); });
  benchmark.Guard("Occator factorizing in float", [&] { occator.FactorizingInFloat(); });
  for (const std::string& list : benchmark.settings().other_devices) {
    benchmark.Guard("Occator on " + list, [&] { occator.OnDevices(list); });
  }
  benchmark.Guard("Occator on half a GPU", [&] { BenchmarkHostShare(benchmark, system); });
}

}  // namespace occator::benchmark
