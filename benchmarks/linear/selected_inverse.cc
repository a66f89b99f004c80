#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "benchmarks/linear/benchmarks.h"
#include "benchmarks/linear/direct_trials.h"
#include "internal/base/error.h"
#include "internal/base/stopwatch.h"

namespace occator::benchmark {
namespace {

double PeakBytes(const SparseCholesky<double>& solver) {
  int64_t bytes = 0;
  for (const auto& share : solver.summary().shares) bytes += share.peak_bytes;
  return static_cast<double>(bytes);
}

// The entries `z` of A⁻¹ on the lower triangle of A, whose rows end in their diagonal entry.
struct SelectedEntries {
  double Diagonal(int row) const { return z[lower.offsets[row + 1] - 1]; }

  // The trace of the inverse of A scaled to a unit diagonal, which bounds the norm of that inverse.
  double ScaledTrace() const {
    double trace = 0;
    for (int row = 0; row < lower.view().num_rows; ++row) {
      trace += Diagonal(row) * lower.values[lower.offsets[row + 1] - 1];
    }
    return trace;
  }

  // The largest difference from some rows of A⁻¹ that solves give, each entry over √(Zᵢᵢ Zⱼⱼ).
  double DifferenceFromSolves(SparseCholesky<double>& solver) const {
    const int64_t n = lower.view().num_rows;
    const int64_t count = std::min<int64_t>(n, 32);
    const auto row_of = [&](int64_t c) { return static_cast<int>(n - 1 - c * n / count); };
    double largest = 0;
    std::vector<double> x;
    for (int64_t c = 0; c < count; ++c) {
      const int row = row_of(c);
      x.assign(n, 0);
      x[row] = 1;
      internal::ThrowIfFailed(solver.Solve(x, x));
      for (int entry = lower.offsets[row]; entry < lower.offsets[row + 1]; ++entry) {
        const int column = lower.columns[entry];
        const double difference =
            std::abs(z[entry] - x[column]) / std::sqrt(Diagonal(row) * Diagonal(column));
        if (std::isnan(difference)) return difference;
        largest = std::max(largest, difference);
      }
    }
    return largest;
  }

  const Csr& lower;
  std::vector<double> z;
};

void TimeSelectedInverse(Benchmark& benchmark, const LinearSystem& system,
                         const internal::Queue& queue, const std::vector<int>& devices,
                         const std::string& suffix) {
  const Series series = {"occator", "selected_inverse" + suffix};
  if (!benchmark.Wants(series)) return;
  SparseCholeskyOptions options;
  options.devices = devices;
  SparseCholesky<double> solver(options);
  const DeviceCsr lower(queue, system.lower());
  internal::ThrowIfFailed(solver.Factorize(lower.view().ForOccator(), queue.stream()));
  const double factorization_peak = PeakBytes(solver);

  internal::Array<double> z(queue.device(), lower.view().num_entries);
  const auto run = [&] { internal::ThrowIfFailed(solver.SelectedInverse(z, queue.stream())); };
  const internal::Stopwatch first;
  run();
  queue.Synchronize();
  benchmark.Figure({"occator", series.name + "_first_ms"}, 1e3 * first.seconds());
  benchmark.Figure({"occator", series.name + "_peak_ratio"},
                   PeakBytes(solver) / factorization_peak);

  const auto entries = [&] { return SelectedEntries{system.lower(), z.Download(queue)}; };
  benchmark.Time(series, {nullptr, run, [&] { return entries().DifferenceFromSolves(solver); },
                          kDoubleTolerance * entries().ScaledTrace()});
  benchmark.results().AddRatio(series, {"occator", "factorize" + suffix});
}

}  // namespace

void BenchmarkSelectedInverse(Benchmark& benchmark, const LinearSystem& system) {
  TimeSelectedInverse(benchmark, system, benchmark.queue(), benchmark.settings().devices, "");
  TimeSelectedInverse(benchmark, system, {internal::GetDevice(kHost), nullptr, 1}, {kHost}, "_cpu");
}

}  // namespace occator::benchmark
