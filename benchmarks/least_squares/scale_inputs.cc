#include "benchmarks/least_squares/scale_inputs.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "benchmarks/ceres_files/ceres_file_problem.h"
#include "benchmarks/least_squares/ceres_problems.h"
#include "benchmarks/linear/benchmarks.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/problems/synthetic.h"
#include "occator/sparse_cholesky.h"

namespace occator::benchmark {
namespace {

using internal::SizeOf;

// The blocks on and below the diagonal of the matrix that an iteration factorizes.
struct ReducedBlocks {
  int block_size = 0;
  int num_block_rows = 0;
  std::vector<std::pair<int, int>> blocks;
};

// Cameras are coupled where they see one point. Observations come by point, and then by camera.
ReducedBlocks ReducedBlocksOf(const internal::BalScene& scene) {
  std::set<std::pair<int, int>> coupled;
  const auto& points = scene.point_indices;
  for (int64_t i = 0; i < SizeOf(points); ++i) {
    for (int64_t j = i; j >= 0 && points[j] == points[i]; --j) {
      coupled.insert({scene.camera_indices[i], scene.camera_indices[j]});
    }
  }
  return {9, static_cast<int>(scene.cameras.size()), {coupled.begin(), coupled.end()}};
}

// The first pose is held.
ReducedBlocks ReducedBlocksOf(const internal::G2oGraph& graph) {
  ReducedBlocks reduced = {3, static_cast<int>(graph.vertices.size()) - 1, {}};
  for (int i = 0; i < reduced.num_block_rows; ++i) reduced.blocks.emplace_back(i, i);
  for (const internal::G2oGraph::Edge& edge : graph.edges) {
    if (edge.from > 0) reduced.blocks.emplace_back(edge.to - 1, edge.from - 1);
  }
  return reduced;
}

// A solve does not report its factor, so this analyzes the same pattern once more.
void RecordFactorOf(const ReducedBlocks& reduced, const Benchmark& benchmark) {
  const int size = reduced.block_size;
  std::vector<int> rows;
  std::vector<int> columns;
  for (const auto& [block_row, block_column] : reduced.blocks) {
    for (int row = block_row * size; row < (block_row + 1) * size; ++row) {
      const int end = std::min((block_column + 1) * size, row + 1);
      for (int column = block_column * size; column < end; ++column) {
        rows.push_back(row);
        columns.push_back(column);
      }
    }
  }
  SparseCholeskyOptions options;
  options.devices = benchmark.settings().devices;
  options.workload = Workload::kFewSolves;
  options.block_sizes.assign(reduced.num_block_rows, size);
  SparseCholesky<double> solver(options);
  const int64_t n = int64_t{reduced.num_block_rows} * size;
  internal::ThrowIfFailed(solver.Analyze({SparseFormat::kCoo, n, n, rows, columns}));
  RecordSize(benchmark, solver.summary());
}

class ScaleProblem : public ProblemInput, private ceres::IterationCallback {
 public:
  ScaleProblem(internal::ProblemFile file, double noise)
      : problem_(std::move(file)), noise_(noise) {}

  ceres::Problem* problem() override { return problem_.problem(); }
  std::vector<ceres::LinearSolverType> linear_solvers() const override {
    return {problem_.usual_linear_solver()};
  }
  void Configure(ceres::Solver::Options* options) override {
    options->linear_solver_ordering = problem_.NewOrdering(options->linear_solver_type);
    // The same number at every size.
    options->max_num_iterations = 5;
    options->function_tolerance = 0;
    options->parameter_tolerance = 0;
    options->callbacks.push_back(this);
  }

  void Run(Benchmark& benchmark) {
    gpu_ = benchmark.on_gpu() ? &benchmark.queue().device() : nullptr;
    ReleaseCachedMemory();
    const int64_t free_bytes = least_free_bytes_ = gpu_ != nullptr ? gpu_->FreeBytes() : 0;
    BenchmarkLeastSquares(benchmark, *this);
    if (std::isfinite(least_cost_)) CheckCost(benchmark);
    if (gpu_ != nullptr && benchmark.Wants({"occator", "optimize"})) {
      benchmark.Figure({"occator", "optimize_device_bytes"},
                       static_cast<double>(free_bytes - least_free_bytes_));
    }
    if (!benchmark.Wants({"occator", "size"})) return;
    RecordFactorOf(
        std::visit([](const auto& file) { return ReducedBlocksOf(file); }, problem_.file()),
        benchmark);
  }

 private:
  ceres::CallbackReturnType operator()(const ceres::IterationSummary& iteration) override {
    least_cost_ = iteration.iteration == 0 ? iteration.cost : std::min(least_cost_, iteration.cost);
    if (gpu_ != nullptr) least_free_bytes_ = std::min(least_free_bytes_, gpu_->FreeBytes());
    return ceres::SOLVER_CONTINUE;
  }

  // Needs no peer: at the minimum, twice the cost over the variance is distributed as χ².
  void CheckCost(const Benchmark& benchmark) {
    const double freedom = problem()->NumResiduals() - problem()->NumParameters();
    const double ratio = 2 * least_cost_ / (noise_ * noise_ * freedom);
    benchmark.Figure({"occator", "cost_over_noise"}, ratio);
    internal::Require(std::abs(ratio - 1) < 0.02 + 5 * std::sqrt(2 / freedom), "the final cost is ",
                      ratio, " times what the noise explains");
  }

  internal::CeresFileProblem problem_;
  double noise_;
  internal::Device* gpu_ = nullptr;
  int64_t least_free_bytes_ = 0;
  double least_cost_ = INFINITY;
};

std::function<void(Benchmark&)> ScaleBenchmark(internal::ProblemFile file, double noise) {
  return [problem = std::make_shared<ScaleProblem>(std::move(file), noise)](Benchmark& benchmark) {
    problem->Run(benchmark);
  };
}

}  // namespace

internal::CoordinateMatrix GridLaplacian(int side, int num_dimensions) {
  const double num_rows = std::pow(side, num_dimensions);
  internal::Require(num_rows < 0x1p28, "a grid of ", num_rows, " points is too large");
  internal::CoordinateMatrix matrix;
  matrix.num_rows = static_cast<int>(num_rows);
  matrix.symmetric = true;
  const auto add = [&](int row, int column, double value) {
    matrix.rows.push_back(row);
    matrix.columns.push_back(column);
    matrix.values.push_back(value);
  };
  for (int i = 0; i < matrix.num_rows; ++i) {
    add(i, i, 2 * num_dimensions);
    for (int stride = 1; stride < matrix.num_rows; stride *= side) {
      if (i / stride % side > 0) add(i, i - stride, -1);
    }
  }
  return matrix;
}

std::function<void(Benchmark&)> SurveyBenchmark(int num_cameras) {
  const int side = static_cast<int>(std::lround(std::sqrt(num_cameras)));
  internal::Require(side <= 1000, "a survey has at most a million cameras");
  return ScaleBenchmark(internal::AerialSurvey(side), internal::kPixelNoise);
}

std::function<void(Benchmark&)> ChainBenchmark(int num_poses) {
  return ScaleBenchmark(internal::PoseChain(num_poses), 1);
}

}  // namespace occator::benchmark
