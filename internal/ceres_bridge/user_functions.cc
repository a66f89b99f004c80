#include "internal/ceres_bridge/user_functions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "ceres/cost_function.h"
#include "ceres/loss_function.h"
#include "ceres/manifold.h"
#include "internal/base/integers.h"
#include "internal/ceres_bridge/ceres_version.h"

namespace occator::internal {
namespace {

// Fills with NaNs, so that a value which the user's code does not set is noticed.
void Poison(void* values, int64_t count) {
  if (count > 0) std::memset(values, 0xff, count * sizeof(double));
}

// The user's objects lie all over the heap. A functor is usually just before its cost function.
void PrefetchCostFunction(const ProblemBlocks& blocks, Span<const int> residuals, int64_t current) {
  constexpr int kLead = 4;
  constexpr int64_t kCacheLine = 64;
  const int soon = residuals[std::min(current + kLead, residuals.size() - 1)];
  const auto* object = reinterpret_cast<const char*>(blocks.residuals[soon].cost);
  for (int line = -1; line <= 1; ++line) __builtin_prefetch(object + line * kCacheLine);
}

// A list that takes no allocation unless it is long.
template <typename T>
class ShortList {
 public:
  explicit ShortList(int64_t size) : long_(size > kShort ? size : 0) {}
  T* data() { return long_.empty() ? short_.data() : long_.data(); }

 private:
  static constexpr int kShort = 16;
  std::array<T, kShort> short_;
  std::vector<T> long_;
};

}  // namespace

CostFunctionBatch::CostFunctionBatch(const ProblemBlocks& blocks, Span<const int> residuals,
                                     std::vector<int> sizes)
    : blocks_(blocks),
      residuals_(residuals),
      sizes_(std::move(sizes)),
      height_(blocks.residuals[residuals[0]].cost->num_residuals()),
      num_arguments_(static_cast<int>(blocks.ArgumentsOf(residuals[0]).size())) {}

ResidualBatch::Shape CostFunctionBatch::shape() const {
  Shape shape;
  shape.num_entries = residuals_.size();
  shape.num_residuals = height_;
  shape.parameter_sizes = sizes_;
  return shape;
}

void CostFunctionBatch::EvaluateOnHost(const ResidualRange& range) const {
  const int64_t count = range.end - range.begin;
  const int arity = static_cast<int>(sizes_.size());
  Poison(range.residuals, count * height_);
  for (int k = 0; range.jacobians != nullptr && k < arity; ++k) {
    Poison(range.jacobians[k], count * height_ * sizes_[k]);
  }
  ShortList<const double*> parameter_list(num_arguments_);
  ShortList<double*> jacobian_list(num_arguments_);
  const double** parameters = parameter_list.data();
  double** jacobians = range.jacobians != nullptr ? jacobian_list.data() : nullptr;
  for (int64_t entry = range.begin; entry < range.end; ++entry) {
    PrefetchCostFunction(blocks_, residuals_, entry);
    const int residual = residuals_[entry];
    const int64_t first_row = (entry - range.begin) * height_;
    for (int i = 0, k = 0; i < num_arguments_; ++i) {
      if (arity < num_arguments_) {
        const ProblemBlocks::Parameter& parameter =
            blocks_.parameters[blocks_.ArgumentsOf(residual)[i]];
        parameters[i] = parameter.values;
        if (jacobians != nullptr) jacobians[i] = nullptr;
        if (parameter.column == ProblemBlocks::kNotAColumn) continue;
      }
      parameters[i] = range.parameters[k] + int64_t{range.indices[k][entry]} * sizes_[k];
      if (jacobians != nullptr) {
        jacobians[i] = static_cast<double*>(range.jacobians[k]) + first_row * sizes_[k];
      }
      ++k;
    }
    double* residuals = range.residuals + first_row;
    if (!blocks_.residuals[residual].cost->Evaluate(parameters, residuals, jacobians)) {
      return Poison(residuals, height_);
    }
  }
}

void LossFunctions::EvaluateOnHost(const LossRange& range) const {
  double* rho = range.rho;
  for (int64_t entry = range.begin; entry < range.end; ++entry, rho += 3) {
    rho[1] = 1;
    rho[2] = 0;
    const ceres::LossFunction* loss = blocks_.residuals[residuals_[entry]].loss;
    if (loss != nullptr) loss->Evaluate(rho[0], rho);
  }
}

Manifold::Shape BlockManifolds::shape() const {
  Shape shape;
  shape.size = blocks_.parameters[parameters_[0]].size;
  shape.tangent_size = blocks_.parameters[parameters_[0]].tangent_size;
  // As in Ceres: a manifold that blocks share may have scratch of its own.
  shape.thread_safe = kCeresCallsPlusConcurrently;
  shape.jacobian_is_thread_safe = false;
  return shape;
}

void BlockManifolds::EvaluateOnHost(const ManifoldRange& range) const {
  for (int64_t i = 0; i < range.end - range.begin; ++i) {
    const ProblemBlocks::Parameter& parameter = blocks_.parameters[parameters_[range.begin + i]];
    const double* x = range.x + i * parameter.size;
    if (range.delta == nullptr) {
      const int64_t count = int64_t{parameter.size} * parameter.tangent_size;
      Poison(range.result + i * count, count);
      if (!parameter.manifold->PlusJacobian(x, range.result + i * count))
        range.result[i * count] = NAN;
      continue;
    }
    double* moved = range.result + i * parameter.size;
    const bool ok = parameter.manifold->Plus(x, range.delta + i * parameter.tangent_size, moved);
    // For Ceres only `false` is a failure, and a long step along the gradient may well overflow.
    for (int j = 0; j < parameter.size; ++j) {
      if (std::isnan(moved[j])) moved[j] = INFINITY;
    }
    if (!ok) moved[0] = NAN;
  }
}

double CostOfFixedBlock(const ProblemBlocks& blocks, int64_t index) {
  PrefetchCostFunction(blocks, blocks.fixed_residuals, index);
  const int residual = blocks.fixed_residuals[index];
  const ProblemBlocks::Residual& block = blocks.residuals[residual];
  const Span<const int> indices = blocks.ArgumentsOf(residual);
  ShortList<const double*> parameters(indices.size());
  for (int i = 0; i < indices.size(); ++i)
    parameters.data()[i] = blocks.parameters[indices[i]].values;
  const int height = block.cost->num_residuals();
  ShortList<double> residuals(height);
  Poison(residuals.data(), height);
  if (!block.cost->Evaluate(parameters.data(), residuals.data(), nullptr)) return NAN;
  std::array<double, 3> rho = {};
  for (int i = 0; i < height; ++i) rho[0] += residuals.data()[i] * residuals.data()[i];
  if (block.loss != nullptr && std::isfinite(rho[0])) block.loss->Evaluate(rho[0], rho.data());
  return rho[0] / 2;
}

}  // namespace occator::internal
