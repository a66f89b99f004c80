#include "benchmarks/linear/batches.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>
#include <utility>

#include "benchmarks/machine.h"
#include "internal/base/error.h"
#include "occator/batch_cholesky.h"

namespace occator::benchmark {
namespace {

// Each node has `block` rows. The later node of an edge comes first.
struct BlockGraph {
  int num_nodes;
  int block;
  std::vector<std::pair<int, int>> edges = {};
};

BlockGraph BoxGraph(int x, int y, int z) {
  BlockGraph graph = {x * y * z, 1};
  for (int node = 0; node < graph.num_nodes; ++node) {
    if (node % x > 0) graph.edges.emplace_back(node, node - 1);
    if (node / x % y > 0) graph.edges.emplace_back(node, node - x);
    if (node >= x * y) graph.edges.emplace_back(node, node - x * y);
  }
  return graph;
}

// A chain, as in optimal control. With laps, every fifth node also sees the lap before.
BlockGraph TrajectoryGraph(int num_nodes, int block, int lap) {
  BlockGraph graph = {num_nodes, block};
  for (int node = 1; node < num_nodes; ++node) {
    graph.edges.emplace_back(node, node - 1);
    if (node >= lap && node % 5 == 0) graph.edges.emplace_back(node, node - lap);
  }
  return graph;
}

BlockGraph GraphOf(BatchShape shape) {
  if (shape == BatchShape::kSquare) return BoxGraph(40, 25, 1);
  if (shape == BatchShape::kCube) return BoxGraph(10, 10, 10);
  if (shape == BatchShape::kBand) return TrajectoryGraph(100, 10, 100);
  if (shape == BatchShape::kPoses) return TrajectoryGraph(200, 5, 37);
  return BoxGraph(300, 300, 1);
}

// A weighted Laplacian of all the rows that the graph couples, plus 0.01 I.
LinearSystem RandomMember(const BlockGraph& graph, int seed) {
  std::mt19937 random(seed);
  const int n = graph.num_nodes * graph.block;
  std::vector<int> rows(n);
  for (int i = 0; i < n; ++i) rows[i] = i;
  std::vector<int> columns = rows;
  std::vector<double> values(n, 0.01);
  const auto couple = [&](int a, int b) {
    for (int i = a * graph.block; i < (a + 1) * graph.block; ++i) {
      for (int j = b * graph.block; j < std::min(i, (b + 1) * graph.block); ++j) {
        const double weight = 0.5 + static_cast<double>(random()) * 0x1p-32;
        rows.push_back(i);
        columns.push_back(j);
        values.push_back(-weight);
        values[i] += weight;
        values[j] += weight;
      }
    }
  };
  for (int node = 0; node < graph.num_nodes; ++node) couple(node, node);
  for (const auto& [a, b] : graph.edges) couple(a, b);
  return {SparseMatrixView<double>::Coo(n, n, rows, columns, values), 1};
}

class OccatorBatch : public DirectSolver {
 public:
  OccatorBatch(const BatchOfSystems& batch, const internal::Queue& queue,
               const std::vector<int>& devices)
      : queue_(queue), lower_(queue, batch.lower), num_members_(batch.num_members()) {
    options_.devices = devices;
    options_.workload = Workload::kFewSolves;
    OccatorBatch::Reset();
  }

  void Reset() override { solver_ = BatchCholesky<double>(options_); }
  void Analyze() override {
    CsrView one = lower_.view();
    one.num_entries /= num_members_;
    internal::ThrowIfFailed(
        solver_.Analyze(one.ForOccator().pattern, num_members_, queue_.stream()));
  }
  void Factorize() override {
    internal::ThrowIfFailed(
        solver_.Refactorize(lower_.view().ForOccator().values, queue_.stream()));
  }
  void Solve(const double* b, double* x, int num_columns) override {
    const int64_t rows = int64_t{num_members_} * lower_.view().num_rows;
    internal::ThrowIfFailed(
        solver_.Solve(DenseView<const double>::ColumnMajor(b, rows, num_columns),
                      DenseView<double>::ColumnMajor(x, rows, num_columns), queue_.stream()));
  }

  BatchCholeskySummary summary() const { return solver_.summary(); }

 private:
  internal::Queue queue_;
  DeviceCsr lower_;
  int num_members_;
  SparseCholeskyOptions options_;
  BatchCholesky<double> solver_;
};

void BenchmarkOccatorBatch(Benchmark& benchmark, const BatchOfSystems& batch,
                           const internal::Queue& queue, const std::vector<int>& devices,
                           const std::string& suffix) {
  if (!benchmark.WantsAny("occator", BatchOfSystems::Measures(suffix))) return;
  OccatorBatch solver(batch, queue, devices);
  batch.Time(benchmark, queue, "occator", suffix, solver, kDoubleTolerance);
  const BatchCholeskySummary summary = solver.summary();
  benchmark.Figure({"occator", "batch_member_nonzeros" + suffix},
                   static_cast<double>(summary.factor_nonzeros));
  benchmark.Figure({"occator", "batch_analyze_ms" + suffix}, 1e3 * summary.analyze_seconds);
}

}  // namespace

std::vector<std::string> BatchOfSystems::Measures(const std::string& suffix) {
  return {"batch_factorize" + suffix, "batch_solve" + suffix, "batch_refactorize_solve" + suffix};
}

void BatchOfSystems::Time(Benchmark& benchmark, const internal::Queue& queue,
                          const std::string& name, const std::string& suffix, DirectSolver& solver,
                          double tolerance) const {
  std::vector<double> host_b;
  for (const LinearSystem& member : members) {
    const std::vector<double> part = member.RightHandSide(1);
    host_b.insert(host_b.end(), part.begin(), part.end());
  }
  const internal::Array<double> b(queue, host_b);
  internal::Array<double> x(queue.device(), b.size());
  // All bits set is a NaN, so that an entry which is never written fails the check.
  const auto clear = [&] {
    queue.FillBytes(x.data(), 0xff, x.size());
    queue.Synchronize();
  };
  const auto factorize = [&] { solver.Factorize(); };
  const auto solve = [&] { solver.Solve(b.data(), x.data(), 1); };
  const auto error = [&] {
    const std::vector<double> host_x = x.Download(queue);
    const int64_t n = lower.view().num_rows;
    double worst = 0;
    for (int m = 0; m < num_members() && !std::isnan(worst); ++m) {
      const auto part = [&](const std::vector<double>& all) {
        return std::vector<double>(all.begin() + m * n, all.begin() + (m + 1) * n);
      };
      worst = std::max(members[m].BackwardError(part(host_b), part(host_x)), worst);
    }
    return worst;
  };
  const auto solve_and_check = [&] {
    solve();
    return error();
  };
  const auto both = [&] {
    factorize();
    solve();
  };
  solver.Analyze();
  factorize();
  const std::vector<std::string> measures = Measures(suffix);
  benchmark.Time({name, measures[0]}, {clear, factorize, solve_and_check, tolerance});
  benchmark.Time({name, measures[1]}, {clear, solve, error, tolerance});
  benchmark.Time({name, measures[2]}, {clear, both, error, tolerance});
}

std::function<void(Benchmark&)> BatchBenchmark(BatchShape shape, int num_members) {
  const auto batch = std::make_shared<BatchOfSystems>();
  const BlockGraph graph = GraphOf(shape);
  std::vector<double> values;
  for (int m = 0; m < num_members; ++m) {
    const Csr& lower = batch->members.emplace_back(RandomMember(graph, m)).lower();
    values.insert(values.end(), lower.values.begin(), lower.values.end());
  }
  batch->lower = batch->members[0].lower();
  batch->lower.values = std::move(values);
  return [batch](Benchmark& benchmark) {
    BenchmarkOccatorBatch(benchmark, *batch, benchmark.queue(), benchmark.settings().devices, "");
    if constexpr (kBuiltWithCudss) {
      if (benchmark.on_gpu() && benchmark.WantsSolver("cudss") && CudssVersion()) {
        benchmark.Guard("cuDSS", [&] { BenchmarkCudss(benchmark, *batch); });
      }
    }
    const internal::Queue host(internal::GetDevice(kHost), nullptr, benchmark.num_threads());
    BenchmarkOccatorBatch(benchmark, *batch, host, {kHost}, "_cpu");
  };
}

}  // namespace occator::benchmark
