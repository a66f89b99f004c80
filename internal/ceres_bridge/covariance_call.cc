#include "internal/ceres_bridge/covariance_call.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <vector>

#include "ceres/crs_matrix.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/ceres_bridge/ceres_version.h"
#include "internal/ceres_bridge/evaluation_callback.h"
#include "internal/ceres_bridge/failure_message.h"
#include "internal/ceres_bridge/solver_options.h"
#include "internal/ceres_bridge/translated_problem.h"
#include "internal/device/selection.h"
#include "internal/least_squares/covariance/block_covariances.h"
#include "internal/least_squares/problem/block_pattern.h"
#include "internal/least_squares/solve.h"

namespace occator::internal {

CovarianceCall::CovarianceCall(const ceres::Covariance::Options& options,
                               const LeastSquaresOptions& own_options, ceres::Problem& problem,
                               CovarianceReport& report)
    : options_(options), problem_(problem), report_(report) {
  Require(options.num_threads > 0, "num_threads is ", options.num_threads,
          ", and must be positive");
  own_options_.devices = RequestedDevices(own_options.devices);
  own_options_.memory_limit = own_options.memory_limit;
  own_options_.factorizer = own_options.factorizer;
  own_options_.num_threads = UsableThreads(options.num_threads);
  blocks_ = ReadProblem(problem, own_options_.num_threads, /*heeds_bounds=*/false);
  if (options.apply_loss_function) return;
  for (ProblemBlocks::Residual& residual : blocks_.residuals) residual.loss = nullptr;
}

void CovarianceCall::Fill(CovarianceTable& table) {
  report_.devices = {kHost};
  if (table.entries().empty()) return;
  ComputeOrExplain(table);
  if (!report_.handover_reason.empty()) HandOver(table);
}

void CovarianceCall::ComputeOrExplain(CovarianceTable& table) {
  if (options_.algorithm_type != ceres::SPARSE_QR) {
    report_.handover_reason = "algorithm_type is DENSE_SVD";
  } else if (!CanReadEvaluationCallbacks()) {
    report_.handover_reason = "this build of Ceres hides its evaluation callbacks";
  } else {
    try {
      Compute(table);
    } catch (const TooLarge& limit) {
      report_.handover_reason = limit.what();
    }
  }
}

void CovarianceCall::PrepareForEvaluation() const {
  if (ceres::EvaluationCallback* callback = EvaluationCallbackOf(problem_)) {
    callback->PrepareForEvaluation(/*evaluate_jacobians=*/true, /*new_evaluation_point=*/true);
  }
}

void CovarianceCall::RequireJacobian() const {
  const std::string failure = DescribeFailedEvaluation(
      blocks_, [&](int index) { return blocks_.parameters[index].values; });
  Require(failure.empty(), "The Jacobian cannot be evaluated.", failure);
}

// SPARSE_QR counts a column as zero if its pivot is no larger.
double CovarianceCall::LeastPivot(double largest_column_norm) const {
#if !OCCATOR_CERES_IS_2_1
  if (options_.column_pivot_threshold > 0) return options_.column_pivot_threshold;
#endif
  double sides = blocks_.num_residuals;
  for (const int width : blocks_.pattern.widths) sides += width;
  return 20 * sides * DBL_EPSILON * largest_column_norm;
}

void CovarianceCall::Compute(CovarianceTable& table) {
  // The relative error up to which JᵀJ serves in place of Ceres's QR factorization.
  constexpr double kTolerance = 5e-7;
  PrepareForEvaluation();
  const bool may_move =
      own_options_.devices != std::vector{kHost} && EvaluationCallbackOf(problem_) == nullptr;
  TranslatedProblem translated(problem_, blocks_, {}, may_move, own_options_.num_threads);
  std::vector<BlockCovariances::Pair> pairs;
  pairs.reserve(table.entries().size());
  for (const auto& [a, b, values] : table.entries()) {
    pairs.push_back({translated.BlockOf(a), translated.BlockOf(b), values});
  }
  const auto read = [&](BlockCovariances& result) {
    // In any order of the columns, a pivot is at least the inverse of its column's σ.
    const double least_pivot = LeastPivot(result.LargestColumnNorm());
    const auto doubtful = result.FindVarianceAbove(1 / (least_pivot * least_pivot));
    if (!doubtful) return result.ReadPairs(pairs, table.values().size(), table.values().data());
    summary_.undetermined = {*doubtful};
    report_.handover_reason = "a pivot may be below the threshold of SPARSE_QR";
  };
  try {
    LeastSquaresDriver driver(translated.description());
    WithCovariances(translated.description(), driver, own_options_, kTolerance, summary_, read);
  } catch (const EntryError&) {
    RequireJacobian();
    throw;
  } catch (const Error&) {
    if (summary_.undetermined.empty()) throw;
    report_.handover_reason = "the Jacobian is too ill-conditioned for its normal equations";
  }
  for (CovarianceSummary::Coordinate& suspect : summary_.undetermined) {
    suspects_.push_back(translated.ParameterOf(suspect.array, suspect.block));
    // A SubsetManifold may have become a mask, which Ceres's tangent space leaves out.
    const std::vector<HeldMask>& held = translated.description().arrays[suspect.array].held;
    if (held.empty()) continue;
    suspect.coordinate = VariableCoordinate(held[suspect.block], suspect.coordinate);
  }
  report_.devices = summary_.devices;
  report_.warnings = summary_.warnings;
}

void CovarianceCall::HandOver(CovarianceTable& table) {
  report_.devices = {kHost};
  const auto address = [&](int column) -> const double* {
    return blocks_.parameters[blocks_.column_parameters[column]].values;
  };
  std::vector<CovarianceTable::AddressPair> pairs;
  for (const CovarianceTable::Entry& entry : table.entries()) {
    pairs.emplace_back(address(entry.a), address(entry.b));
  }
  if (!suspects_.empty()) {
    const double* suspect = blocks_.parameters[suspects_.front()].values;
    if (std::count(pairs.begin(), pairs.end(), std::pair(suspect, suspect)) == 0) {
      pairs.emplace_back(suspect, suspect);
    }
  }
  // Ceres would go on without a Jacobian.
  if (suspects_.empty() && CanReadEvaluationCallbacks()) {
    PrepareForEvaluation();
    RequireJacobian();
  }
  ceres::Covariance covariance(options_);
  if (!covariance.Compute(pairs, &problem_) || !IsDetermined(covariance)) {
    for (const int suspect : suspects_) {
      const double* values = blocks_.parameters[suspect].values;
      if (report_.undetermined.empty() || report_.undetermined.back() != values) {
        report_.undetermined.push_back(values);
      }
    }
    FailForLackOfRank();
  }
  for (int64_t i = 0; i < SizeOf(table.entries()); ++i) {
    covariance.GetCovarianceBlockInTangentSpace(pairs[i].first, pairs[i].second,
                                                &table.values()[table.entries()[i].values]);
  }
}

// A QR factorization without pivoting can miss a lack of rank. Rounding J alone then accounts for
// the variance of the suspect.
bool CovarianceCall::IsDetermined(const ceres::Covariance& covariance) const {
  constexpr double kMostError = 1e-5;
  if (suspects_.empty()) return true;
  const ProblemBlocks::Parameter& suspect = blocks_.parameters[suspects_.front()];
  const int64_t size = suspect.tangent_size;
  const int coordinate = summary_.undetermined.front().coordinate;
  std::vector<double> block(size * size);
  covariance.GetCovarianceBlockInTangentSpace(suspect.values, suspect.values, block.data());
  ceres::Problem::EvaluateOptions evaluation;
  evaluation.parameter_blocks = {suspect.values};
  evaluation.apply_loss_function = options_.apply_loss_function;
  evaluation.num_threads = options_.num_threads;
  ceres::CRSMatrix jacobian;
  if (!problem_.Evaluate(evaluation, nullptr, nullptr, nullptr, &jacobian)) return false;
  double squared_norm = 0;
  for (size_t k = 0; k < jacobian.values.size(); ++k) {
    if (jacobian.cols[k] == coordinate) squared_norm += jacobian.values[k] * jacobian.values[k];
  }
  return DBL_EPSILON * std::sqrt(squared_norm * block[coordinate * (size + 1)]) <= kMostError;
}

void CovarianceCall::FailForLackOfRank() const {
  constexpr const char* kGauge =
      "Each part of a pose graph needs one pose held, and a bundle adjustment one camera and, for "
      "the scale, one more coordinate of a translation or a point";
  if (suspects_.empty()) {
    Fail(StatusCode::kNotPositiveDefinite,
         "ceres::Covariance found no covariance, as it does if the Jacobian lacks rank. ", kGauge);
  }
  const int64_t others = SizeOf(report_.undetermined) - 1;
  Fail(StatusCode::kNotPositiveDefinite,
       "there is no covariance: the residuals do not determine coordinate ",
       summary_.undetermined.front().coordinate, " in the tangent space of the parameter block at ",
       report_.undetermined.front(),
       others > 0 ? Concat(", nor all of ", others, " more blocks that the report lists") : "",
       ". Hold it with a SubsetManifold or SetParameterBlockConstant, or add residuals",
       summary_.undetermined_jointly
           ? Concat(". It moves with other blocks, as with a free gauge. ", kGauge)
           : "");
}

}  // namespace occator::internal
