// The problems of BAL and g2o files, for Ceres's interface and as arrays.

#include <memory>

#include "benchmarks/ceres_files/ceres_file_problem.h"
#include "benchmarks/least_squares/arrays.h"
#include "benchmarks/least_squares/benchmarks.h"
#include "benchmarks/least_squares/ceres_problems.h"
#include "benchmarks/least_squares/covariances.h"
#include "benchmarks/least_squares/outliers.h"
#include "benchmarks/least_squares/rules.h"

namespace occator::benchmark {
namespace {

class FileInput : public ProblemInput {
 public:
  FileInput(const internal::ProblemFile& file, bool robust)
      : problem_(file, robust ? kOutlierLoss : "none") {}

  ceres::Problem* problem() override { return problem_.problem(); }

  std::vector<ceres::LinearSolverType> linear_solvers() const override {
    // A dense factorization cannot be stopped, and takes minutes for thousands of cameras.
    constexpr size_t kMostDenseCameras = 1500;
    if (scene() == nullptr)
      return {ceres::SPARSE_NORMAL_CHOLESKY, ceres::SPARSE_SCHUR, ceres::CGNR};
    std::vector types = {ceres::SPARSE_SCHUR, ceres::ITERATIVE_SCHUR};
    if (scene()->cameras.size() <= kMostDenseCameras) types.push_back(ceres::DENSE_SCHUR);
    types.push_back(ceres::SPARSE_NORMAL_CHOLESKY);
    return types;
  }

  void Configure(ceres::Solver::Options* options) override {
    options->linear_solver_ordering = problem_.NewOrdering(options->linear_solver_type);
    if (scene() == nullptr) options->max_num_iterations = kMaxGraphIterations;
  }

 private:
  const internal::BalScene* scene() const {
    return std::get_if<internal::BalScene>(&problem_.file());
  }

  internal::CeresFileProblem problem_;
};

}  // namespace

std::function<void(Benchmark&)> ReadLeastSquaresBenchmark(const std::string& path,
                                                          bool with_outliers,
                                                          const Settings& settings) {
  const auto file = std::make_shared<internal::ProblemFile>(internal::ReadProblemFile(path));
  if (with_outliers) AddOutliers(file.get());
  // A ceres::Problem takes far longer to build than the arrays take to solve.
  const bool needs_ceres =
      settings.Wants({"ceres", "optimize"}) || settings.Wants({"occator", "optimize"}) ||
      settings.Wants({"occator", "optimize_moved"}) || settings.Wants({"occator", "optimize_cpu"});
  const auto for_ceres = needs_ceres ? std::make_shared<FileInput>(*file, with_outliers) : nullptr;
  return [=](Benchmark& benchmark) {
    if (for_ceres) BenchmarkLeastSquares(benchmark, *for_ceres);
    if (!with_outliers) BenchmarkCovariances(benchmark, *file);
    BenchmarkArrays(benchmark, file.get(), with_outliers);
  };
}

}  // namespace occator::benchmark
