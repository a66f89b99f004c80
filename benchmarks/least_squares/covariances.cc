#include "benchmarks/least_squares/covariances.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "benchmarks/ceres_files/ceres_file_problem.h"
#include "benchmarks/least_squares/inverse_columns.h"
#include "benchmarks/least_squares/rules.h"
#include "ceres/manifold.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/problems/file_problem.h"
#include "occator/ceres_covariance.h"

namespace occator::benchmark {
namespace {

class CovarianceBenchmark {
 public:
  CovarianceBenchmark(Benchmark& benchmark, internal::ProblemFile file)
      : benchmark_(benchmark), file_(std::move(file)), arrays_(internal::NewFileProblem(&file_)) {
    Problem problem;
    arrays_->AddTo(&problem);
    SolverOptions options;
    options.devices = benchmark.settings().devices;
    options.max_iterations = kMaxGraphIterations;
    internal::ThrowIfFailed(problem.Solve(options));
    arrays_->StoreSolution();
    Problem unused;
    const std::vector<internal::Hold> gauge = arrays_->AddUnanchoredTo(&unused).gauge;
    for_ceres_.emplace(file_);
    const std::vector<internal::FileBlock> all = arrays_->blocks();
    for (int64_t i = 0; i < internal::SizeOf(all); ++i) List(all[i], i, gauge);
    ceres_options_.num_threads = benchmark.num_threads();
  }

  // For a scene, Ceres's QR factorization alone would take minutes, and all its columns days.
  void TimeCeresOrSolveForASample() {
    const Series series = {"ceres", "covariance"};
    if (!benchmark_.Wants(series) || scene() != nullptr) return SolveForASample();
    const auto run = [&] {
      ceres::Covariance covariance(ceres_options_);
      ComputeAndGet(covariance, varying_);
    };
    const auto keep = [&] {
      for (const Block& block : varying_) reference_.emplace_back(block, ResultOf(block));
      return 0.0;
    };
    benchmark_.Time(series, {nullptr, run, keep, 0, [] {}});
  }

  // Not on a scene, which it may hand to Ceres.
  void TimeDropIn(const std::string& measure, const std::vector<int>& devices) {
    if (scene() != nullptr) return;
    LeastSquaresOptions options;
    options.devices = devices;
    const auto run = [&] {
      Covariance covariance(ceres_options_, options);
      ComputeAndGet(covariance, varying_);
      internal::Require(covariance.report().handover_reason.empty(),
                        "it was handed to Ceres: ", covariance.report().handover_reason);
    };
    Time(measure, run);
  }

  void TimeArrays(const std::string& measure, const std::vector<int>& devices) {
    CovarianceOptions options;
    options.devices = devices;
    std::vector<CovarianceOutput> outputs;
    for (auto& [array, values] : results_) outputs.push_back({{array}, values});
    CovarianceSummary summary;
    const auto run = [&] {
      Problem problem;
      arrays_->AddTo(&problem);
      for (const auto& [block, coordinate] : held_) {
        coordinate == internal::Hold::kWholeBlock
            ? problem.SetConstant({block.array}, {block.index})
            : problem.HoldCoordinates({block.array}, {coordinate}, {block.index});
      }
      internal::ThrowIfFailed(problem.ComputeCovariances(outputs, options, &summary));
    };
    if (!Time(measure, run)) return;
    benchmark_.Figure({"occator", measure + "_estimated_error"}, summary.relative_error);
    benchmark_.Figure({"occator", measure + "_peak_bytes"},
                      static_cast<double>(summary.peak_bytes));
  }

 private:
  struct Block : internal::FileBlock {
    const double* address;
  };

  const internal::BalScene* scene() const {
    return std::get_if<internal::BalScene>(&for_ceres_->file());
  }

  void List(const internal::FileBlock& block, int64_t place,
            const std::vector<internal::Hold>& gauge) {
    if (block.array < 0) return;
    results_[block.array].resize((block.index + 1) * block.size * block.size);
    const double* address =
        scene() == nullptr
            ? std::get<internal::G2oGraph>(for_ceres_->file()).vertices[place].estimate.data()
            : (block.is_pose ? scene()->cameras[block.index].data()
                             : scene()->points[block.index].data());
    ceres::Problem& problem = *for_ceres_->problem();
    // A graph's held vertices are in Ceres's problem as copies.
    if (!problem.HasParameterBlock(address)) return;
    const auto hold = std::find_if(gauge.begin(), gauge.end(), [&](const internal::Hold& each) {
      return each.kind == block.kind && each.id == block.id;
    });
    if (hold == gauge.end()) return varying_.push_back({block, address});
    held_.emplace_back(block, hold->coordinate);
    if (hold->coordinate == internal::Hold::kWholeBlock) {
      return problem.SetParameterBlockConstant(address);
    }
    scale_.emplace(block.size, std::vector{hold->coordinate});
    scale_point_ = const_cast<double*>(address);
    problem.SetManifold(scale_point_, &*scale_);
  }

  // The first block, which in a scene is a camera, and some from the last on.
  void SolveForASample() {
    constexpr int64_t kSampleSize = 8;
    const int64_t count = internal::SizeOf(varying_);
    ceres::Problem::EvaluateOptions options;
    options.num_threads = benchmark_.num_threads();
    std::vector<int> columns;
    for (int i = 0, first = 0; i < count; first += varying_[i++].size) {
      options.parameter_blocks.push_back(const_cast<double*>(varying_[i].address));
      if (i > 0 && (count - 1 - i) % internal::DivideUp(count, kSampleSize) != 0) continue;
      reference_.emplace_back(varying_[i], std::vector<double>());
      for (int k = 0; k < varying_[i].size; ++k) columns.push_back(first + k);
    }
    if (scale_point_ != nullptr) options.parameter_blocks.push_back(scale_point_);
    ceres::CRSMatrix jacobian;
    internal::Require(
        for_ceres_->problem()->Evaluate(options, nullptr, nullptr, nullptr, &jacobian),
        "Ceres cannot evaluate the Jacobian");
    const std::vector<double> inverse = InverseColumns(jacobian, columns);
    int64_t column = 0;
    for (auto& [block, values] : reference_) {
      for (int k = 0, first = columns[column]; k < block.size; ++k) {
        const auto start = inverse.begin() + column++ * jacobian.num_cols + first;
        values.insert(values.end(), start, start + block.size);
      }
    }
  }

  double* PlaceOf(const Block& block) {
    return &results_[block.array][block.index * block.size * block.size];
  }
  std::vector<double> ResultOf(const Block& block) {
    return {PlaceOf(block), PlaceOf(block) + int64_t{block.size} * block.size};
  }

  template <typename AnyCovariance>
  void ComputeAndGet(AnyCovariance& covariance, const std::vector<Block>& blocks) {
    std::vector<std::pair<const double*, const double*>> pairs;
    for (const Block& block : blocks) pairs.emplace_back(block.address, block.address);
    internal::Require(covariance.Compute(pairs, for_ceres_->problem()), "Compute returned false");
    for (const Block& block : blocks) {
      covariance.GetCovarianceBlockInTangentSpace(block.address, block.address, PlaceOf(block));
    }
  }

  // The largest difference of an entry (i, j) from the reference, over σᵢσⱼ.
  double Error() {
    double error = 0;
    for (const auto& [block, expected] : reference_) {
      const std::vector<double> actual = ResultOf(block);
      const size_t n = block.size;
      for (size_t k = 0; k < n * n; ++k) {
        const double scale = std::sqrt(expected[k / n * (n + 1)] * expected[k % n * (n + 1)]);
        const double difference = std::abs(actual[k] - expected[k]) / scale;
        if (std::isnan(difference)) return NAN;
        error = std::max(error, difference);
      }
    }
    return error;
  }

  bool Time(const std::string& measure, const std::function<void()>& run) {
    constexpr double kTolerance = 1e-6;
    const Series series = {"occator", measure};
    if (!benchmark_.Wants(series)) return false;
    const auto clear = [&] {
      for (auto& [array, values] : results_) std::fill(values.begin(), values.end(), NAN);
    };
    benchmark_.Guard(measure, [&] {
      benchmark_.Time(series, {clear, run, [&] { return Error(); }, kTolerance});
    });
    if (measure != "covariance") benchmark_.results().AddRatio({"ceres", "covariance"}, series);
    return true;
  }

  Benchmark& benchmark_;
  internal::ProblemFile file_;
  std::unique_ptr<internal::FileProblem> arrays_;
  std::optional<ceres::SubsetManifold> scale_;
  double* scale_point_ = nullptr;
  std::optional<internal::CeresFileProblem> for_ceres_;
  ceres::Covariance::Options ceres_options_;
  std::vector<Block> varying_;
  std::vector<std::pair<internal::FileBlock, int>> held_;
  // By parameter array.
  std::map<int, std::vector<double>> results_;
  std::vector<std::pair<Block, std::vector<double>>> reference_;
};

}  // namespace

void BenchmarkCovariances(Benchmark& benchmark, const internal::ProblemFile& file) {
  const std::vector<std::string>& patterns = benchmark.settings().measures;
  const auto asks = [](const std::string& pattern) { return pattern.rfind("covariance", 0) == 0; };
  if (std::none_of(patterns.begin(), patterns.end(), asks)) return;
  benchmark.Guard("covariances", [&] {
    CovarianceBenchmark covariances(benchmark, file);
    covariances.TimeCeresOrSolveForASample();
    covariances.TimeDropIn("covariance", benchmark.settings().devices);
    covariances.TimeDropIn("covariance_cpu", {kHost});
    covariances.TimeArrays("covariance_arrays", benchmark.settings().devices);
    covariances.TimeArrays("covariance_arrays_cpu", {kHost});
  });
}

}  // namespace occator::benchmark
