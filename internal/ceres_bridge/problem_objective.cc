#include "internal/ceres_bridge/problem_objective.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "ceres/cost_function.h"
#include "ceres/loss_function.h"
#include "ceres/manifold.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/ceres_bridge/ceres_version.h"
#include "internal/ceres_bridge/evaluation_callback.h"
#include "internal/ceres_bridge/residual_algebra.h"
#include "internal/device/trace.h"

namespace occator::internal {
namespace {

constexpr int64_t kBlocksPerRange = 512;
constexpr int64_t kColumnsPerRange = 1024;
constexpr int64_t kManifoldsPerRange = 128;
constexpr double kFailed = std::numeric_limits<double>::quiet_NaN();

template <typename T>
T* AtLeast(std::vector<T>& elements, int64_t count) {
  // The margin keeps different threads' small arrays out of each other's cache lines.
  constexpr int64_t kMargin = 16;
  if (SizeOf(elements) < count) elements.resize(count + kMargin);
  return elements.data();
}

}  // namespace

ProblemObjective::ProblemObjective(const ceres::Problem& problem, const ProblemBlocks& blocks,
                                   const JacobianLayout& layout, int num_threads)
    : problem_(problem),
      blocks_(blocks),
      layout_(layout),
      num_threads_(num_threads),
      callback_(EvaluationCallbackOf(problem)),
      point_offsets_(layout.num_columns() + 1),
      columns_(layout.num_columns()),
      arguments_(blocks.parameters.size()),
      scratch_(num_threads) {
  const ScopedTrace trace("set up objective");
  Buffer<int> plus_offsets(layout.num_columns() + 1);
  ParallelFor(num_threads, SizeOf(arguments_), kBlocksPerRange, [&](int64_t i) {
    arguments_[i] = {blocks.parameters[i].values, nullptr, blocks.parameters[i].size, 0, false};
    if (i >= layout.num_columns()) return;
    const ProblemBlocks::Parameter& parameter = ParameterOf(i);
    point_offsets_[i] = parameter.size;
    plus_offsets[i] =
        parameter.manifold ? CheckedInt(int64_t{parameter.size} * parameter.tangent_size) : 0;
  });
  SizesToOffsets(point_offsets_);
  SizesToOffsets(plus_offsets);
  point_.resize(point_offsets_.back());
  initial_point_.resize(point_offsets_.back());
  plus_jacobians_.resize(plus_offsets.back());
  ParallelFor(num_threads, layout.num_columns(), kBlocksPerRange, [&](int64_t column) {
    const ProblemBlocks::Parameter& parameter = ParameterOf(column);
    double* plus_jacobian = parameter.manifold ? &plus_jacobians_[plus_offsets[column]] : nullptr;
    std::copy_n(parameter.values, parameter.size, &initial_point_[point_offsets_[column]]);
    columns_[column] = {parameter.values, parameter.manifold, plus_jacobian};
    arguments_[blocks.column_parameters[parameter.column]] = {
        &point_[point_offsets_[column]], plus_jacobian, parameter.size, parameter.tangent_size,
        column >= layout.num_kept};
  });
  for (int column = 0; !plus_jacobians_.empty() && column < layout.num_columns(); ++column) {
    if (columns_[column].manifold != nullptr) manifold_columns_.push_back(column);
  }
  if (blocks.has_bounds) ReadBounds();
}

void ProblemObjective::ReadBounds() {
  lower_bounds_.assign(point_.size(), -DBL_MAX);
  upper_bounds_.assign(point_.size(), DBL_MAX);
  ParallelFor(num_threads_, layout_.num_columns(), kBlocksPerRange, [&](int64_t column) {
    const ProblemBlocks::Parameter& parameter = ParameterOf(column);
    for (int i = 0; parameter.bounded && i < parameter.size; ++i) {
      lower_bounds_[point_offsets_[column] + i] =
          problem_.GetParameterLowerBound(parameter.values, i);
      upper_bounds_[point_offsets_[column] + i] =
          problem_.GetParameterUpperBound(parameter.values, i);
    }
  });
}

void ProblemObjective::Publish(const std::vector<double>& x) const {
  ParallelFor(num_threads_, layout_.num_columns(), kColumnsPerRange, [&](int64_t column) {
    std::copy(x.data() + point_offsets_[column], x.data() + point_offsets_[column + 1],
              columns_[column].users_values);
  });
}

double ProblemObjective::FixedCost() {
  if (callback_ != nullptr && !blocks_.fixed_residuals.empty()) {
    callback_->PrepareForEvaluation(/*evaluate_jacobians=*/false, /*new_evaluation_point=*/true);
  }
  double total = 0;
  for (const int residual : blocks_.fixed_residuals) {
    const double cost = CostOf(residual, scratch_.front());
    if (!std::isfinite(cost)) {
      Fail(StatusCode::kInvalidInput,
           "A residual block whose parameters are all constant failed to evaluate.",
           DescribeFailedResidual(blocks_, residual, CurrentValues()));
    }
    total += cost;
  }
  return total;
}

std::string ProblemObjective::DescribeFailure() const {
  return linearization_failed_ ? DescribeFailedEvaluation(blocks_, CurrentValues()) : "";
}

bool ProblemObjective::Plus(const std::vector<double>& x, double scale,
                            const std::vector<double>& step, std::vector<double>& result) {
  const ScopedTrace trace("plus");
  std::atomic<bool> failed = false;
  const auto call_manifolds = [&](int64_t begin, int64_t end, int thread) {
    for (int64_t index = begin; index < end; ++index) {
      const int column = manifold_columns_[index];
      const int first = point_offsets_[column];
      const int width = layout_.width(column);
      const double* delta = step.data() + layout_.column_offsets[column];
      double* scaled = AtLeast(scratch_[thread].values, width);
      for (int i = 0; i < width; ++i) scaled[i] = scale * delta[i];
      if (!columns_[column].manifold->Plus(&x[first], scaled, &result[first])) failed = true;
    }
  };
  ParallelRanges(kCeresCallsPlusConcurrently ? num_threads_ : 1, SizeOf(manifold_columns_),
                 kManifoldsPerRange, call_manifolds);
  const auto add_and_project = [&](int64_t begin, int64_t end, int) {
    for (auto column = static_cast<int>(begin); column < end; ++column) {
      if (columns_[column].manifold != nullptr) continue;
      const int first = point_offsets_[column];
      const int width = layout_.width(column);
      const double* delta = step.data() + layout_.column_offsets[column];
      for (int i = 0; i < width; ++i) result[first + i] = x[first + i] + scale * delta[i];
    }
    for (int i = point_offsets_[begin]; blocks_.has_bounds && i < point_offsets_[end]; ++i) {
      result[i] = std::min(std::max(result[i], lower_bounds_[i]), upper_bounds_[i]);
    }
  };
  ParallelRanges(num_threads_, layout_.num_columns(), kColumnsPerRange, add_and_project);
  return !failed;
}

bool ProblemObjective::StartPass(const std::vector<double>& x, bool jacobians, bool new_point) {
  const ScopedTrace trace("start pass");
  const bool moved = !new_point || MoveTo(x);
  linearization_failed_ = jacobians && !moved;
  if (moved && callback_ != nullptr) {
    Publish(x);
    callback_->PrepareForEvaluation(jacobians, new_point);
  }
  return moved;
}

bool ProblemObjective::MoveTo(const std::vector<double>& x) {
  ParallelRanges(num_threads_, SizeOf(x), 8 * kColumnsPerRange,
                 [&](int64_t begin, int64_t end, int) {
                   std::copy(x.data() + begin, x.data() + end, point_.data() + begin);
                 });
  // On the calling thread, as in Ceres: a manifold that blocks share may have scratch of its own.
  return std::all_of(manifold_columns_.begin(), manifold_columns_.end(), [&](int index) {
    const Column& column = columns_[index];
    const int first = point_offsets_[index];
    const int64_t count = int64_t{point_offsets_[index + 1] - first} * layout_.width(index);
    Poison(column.plus_jacobian, count);
    return column.manifold->PlusJacobian(&point_[first], column.plus_jacobian) &&
           AllFinite(column.plus_jacobian, count);
  });
}

std::optional<double> ProblemObjective::EvaluateRows(int begin, int end, int thread,
                                                     const JacobianValues* values) {
  Scratch& scratch = scratch_[thread];
  JacobianValues next = values != nullptr ? *values : JacobianValues();
  const JacobianLayout::Extent size = layout_.Between(begin, end);
  if (values != nullptr) {
    Poison(next.residuals, size.residuals);
    Poison(next.f, size.f);
    Poison(next.e, size.e);
  }
  double cost = 0;
  for (int row = begin; row < end && std::isfinite(cost); ++row) {
    Prefetch(row);
    const int residual = ResidualOf(row);
    cost += values != nullptr ? LinearizeRow(residual, scratch, next) : CostOf(residual, scratch);
  }
  if (values == nullptr) return std::isfinite(cost) ? std::optional(cost) : std::nullopt;
  if (std::isfinite(cost) && AllFinite(values->residuals, size.residuals) &&
      AllFinite(values->f, size.f) && AllFinite(values->e, size.e)) {
    return cost;
  }
  linearization_failed_ = true;
  return std::nullopt;
}

// The user's objects lie all over the heap, and rows need not follow the order of their creation.
[[gnu::always_inline]] inline void ProblemObjective::Prefetch(int row) const {
  constexpr int kLead = 4;
  constexpr int kCacheLine = 64;
  if (row >= layout_.num_rows() - 2 * kLead) return;
  const int later = ResidualOf(row + 2 * kLead);
  __builtin_prefetch(&blocks_.residuals[later]);
  __builtin_prefetch(&blocks_.argument_offsets[later]);
  const int soon = ResidualOf(row + kLead);
  __builtin_prefetch(blocks_.ArgumentsOf(soon).data());
  // A functor is usually allocated just before its cost function.
  const auto* cost = reinterpret_cast<const char*>(blocks_.residuals[soon].cost);
  for (int line = -1; line <= 1; ++line) __builtin_prefetch(cost + line * kCacheLine);
}

double ProblemObjective::CostOf(int residual, Scratch& scratch) const {
  const ProblemBlocks::Residual& block = blocks_.residuals[residual];
  const Span<const int> indices = blocks_.ArgumentsOf(residual);
  const double** parameters = AtLeast(scratch.parameters, indices.size());
  for (int i = 0; i < indices.size(); ++i) parameters[i] = arguments_[indices[i]].values;
  const int height = block.cost->num_residuals();
  double* residuals = AtLeast(scratch.values, height);
  Poison(residuals, height);
  if (!block.cost->Evaluate(parameters, residuals, nullptr)) return kFailed;
  std::array<double, 3> rho = {SquaredNorm(residuals, height)};
  if (block.loss != nullptr && std::isfinite(rho[0])) block.loss->Evaluate(rho[0], rho.data());
  return rho[0] / 2;
}

double ProblemObjective::LinearizeRow(int residual, Scratch& scratch, JacobianValues& next) const {
  const ProblemBlocks::Residual& block = blocks_.residuals[residual];
  const Span<const int> indices = blocks_.ArgumentsOf(residual);
  const int height = block.cost->num_residuals();
  const JacobianValues first = next;
  const auto take = [height](double*& from, int64_t width) {
    return std::exchange(from, from + height * width);
  };
  const double** parameters = AtLeast(scratch.parameters, indices.size());
  double** jacobians = AtLeast(scratch.jacobians, indices.size());
  double** cells = AtLeast(scratch.cells, indices.size());
  int64_t ambient_values = 0;
  for (int i = 0; i < indices.size(); ++i) {
    const Argument& argument = arguments_[indices[i]];
    parameters[i] = argument.values;
    jacobians[i] = cells[i] =
        argument.width == 0 ? nullptr : take(argument.eliminated ? next.e : next.f, argument.width);
    if (argument.plus_jacobian != nullptr) ambient_values += int64_t{height} * argument.size;
  }
  double* ambient = AtLeast(scratch.values, ambient_values);
  Poison(ambient, ambient_values);
  for (int i = 0; ambient_values > 0 && i < indices.size(); ++i) {
    const Argument& argument = arguments_[indices[i]];
    if (argument.plus_jacobian != nullptr) jacobians[i] = take(ambient, argument.size);
  }

  double* residuals = take(next.residuals, 1);
  if (!block.cost->Evaluate(parameters, residuals, jacobians)) return kFailed;
  for (int i = 0; ambient_values > 0 && i < indices.size(); ++i) {
    const Argument& argument = arguments_[indices[i]];
    if (argument.plus_jacobian == nullptr) continue;
    ToTangentSpace(height, argument.size, argument.width, jacobians[i], argument.plus_jacobian,
                   cells[i]);
  }

  const double squared_norm = SquaredNorm(residuals, height);
  if (block.loss == nullptr || !std::isfinite(squared_norm)) return squared_norm / 2;
  std::array<double, 3> rho = {};
  block.loss->Evaluate(squared_norm, rho.data());
  const LossCorrection correction(squared_norm, rho);
  for (int i = 0; correction.bend != 0 && i < indices.size(); ++i) {
    correction.Bend(height, arguments_[indices[i]].width, residuals, cells[i]);
  }
  if (correction.jacobian_scale != 1) {
    ScaleRange(correction.jacobian_scale, first.f, next.f);
    ScaleRange(correction.jacobian_scale, first.e, next.e);
  }
  ScaleRange(correction.residual_scale, residuals, next.residuals);
  return rho[0] / 2;
}

}  // namespace occator::internal
