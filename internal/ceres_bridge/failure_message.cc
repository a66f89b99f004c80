#include "internal/ceres_bridge/failure_message.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <vector>

#include "ceres/cost_function.h"
#include "ceres/loss_function.h"
#include "ceres/manifold.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/ceres_bridge/evaluation_callback.h"

namespace occator::internal {
namespace {

// The most values of a block, and blocks of a residual block, that a message lists.
constexpr int kMostListed = 16;

// Such as "[1, 2.5, nan]".
std::string ListValues(const double* values, int count) {
  std::string text = "[";
  for (int i = 0; i < std::min(count, kMostListed); ++i) {
    text += Concat(std::setprecision(15), i > 0 ? ", " : "", values[i]);
  }
  return text + (count > kMostListed ? ", ...]" : "]");
}

// The address is that of the user's array, by which a program knows the block.
std::string ListParameter(const ProblemBlocks::Parameter& parameter, const double* values) {
  return Concat(ListValues(values, parameter.size), " at ", parameter.values);
}

// Room for the user's code to fill. What it leaves unset is not finite.
std::vector<double> UnsetValues(int64_t count) {
  std::vector<double> values(count, NAN);
  return values;
}

// The index of the first value that is not finite, or -1.
int64_t FirstNotFinite(const std::vector<double>& values) {
  const auto found = std::find_if(values.begin(), values.end(),
                                  [](double value) { return !std::isfinite(value); });
  return found == values.end() ? -1 : found - values.begin();
}

// Evaluates a residual block into `residuals`, and returns what is wrong with it, if anything.
std::string FindFault(const ProblemBlocks& blocks, int residual, const ParameterValues& values_of,
                      std::vector<double>& residuals) {
  const ProblemBlocks::Residual& block = blocks.residuals[residual];
  const Span<const int> indices = blocks.ArgumentsOf(residual);
  std::vector<const double*> parameters(indices.size());
  std::vector<std::vector<double>> jacobians(indices.size());
  std::vector<double*> wanted(indices.size());
  bool has_variable = false;
  for (int i = 0; i < indices.size(); ++i) {
    const ProblemBlocks::Parameter& parameter = blocks.parameters[indices[i]];
    parameters[i] = values_of(indices[i]);
    if (parameter.constant) continue;
    jacobians[i] = UnsetValues(SizeOf(residuals) * parameter.size);
    wanted[i] = jacobians[i].data();
    has_variable = true;
  }
  if (!block.cost->Evaluate(parameters.data(), residuals.data(),
                            has_variable ? wanted.data() : nullptr)) {
    return "its cost function returned false";
  }
  if (const int64_t row = FirstNotFinite(residuals); row >= 0) {
    return Concat("its residual ", row, " is unset or not finite");
  }
  for (int i = 0; i < indices.size(); ++i) {
    const int64_t entry = FirstNotFinite(jacobians[i]);
    if (entry < 0) continue;
    const int size = blocks.parameters[indices[i]].size;
    return Concat("the derivative of its residual ", entry / size, " by element ", entry % size,
                  " of its parameter block ", i, " is unset or not finite");
  }
  double squared_norm = 0;
  for (const double value : residuals) squared_norm += value * value;
  if (!std::isfinite(squared_norm)) return "the sum of its squared residuals overflows";
  if (block.loss == nullptr) return {};
  std::array<double, 3> rho = {};
  block.loss->Evaluate(squared_norm, rho.data());
  if (std::isfinite(rho[0]) && (!has_variable || std::isfinite(std::sqrt(rho[1]) + rho[2]))) {
    return {};
  }
  return "its loss function gave the value and derivatives " + ListValues(rho.data(), 3);
}

std::string DescribeFailedManifold(const ProblemBlocks::Parameter& parameter,
                                   const double* values) {
  if (parameter.manifold == nullptr) return {};
  std::vector<double> jacobian = UnsetValues(int64_t{parameter.size} * parameter.tangent_size);
  const bool succeeded = parameter.manifold->PlusJacobian(values, jacobian.data());
  if (succeeded && FirstNotFinite(jacobian) < 0) return {};
  return Concat(" The cause is the manifold of the parameter block ",
                ListParameter(parameter, values), ": its PlusJacobian ",
                succeeded ? "is unset or not finite." : "returned false.");
}

}  // namespace

std::string DescribeFailedResidual(const ProblemBlocks& blocks, int residual,
                                   const ParameterValues& values_of) {
  const int height = blocks.residuals[residual].cost->num_residuals();
  std::vector<double> residuals = UnsetValues(height);
  const std::string fault = FindFault(blocks, residual, values_of, residuals);
  if (fault.empty()) return {};
  std::string text =
      Concat(" The cause is residual block ", residual, " of Problem::GetResidualBlocks: ", fault,
             ". Its parameter blocks are ");
  const Span<const int> indices = blocks.ArgumentsOf(residual);
  for (int i = 0; i < indices.size() && i < kMostListed; ++i) {
    text += ListParameter(blocks.parameters[indices[i]], values_of(indices[i])) + ", ";
  }
  return Concat(text, indices.size() > kMostListed ? "..., " : "", "and its residuals are ",
                ListValues(residuals.data(), height), ".");
}

std::string DescribeFailedEvaluation(const ProblemBlocks& blocks,
                                     const ParameterValues& values_of) {
  for (const int parameter : blocks.column_parameters) {
    std::string text = DescribeFailedManifold(blocks.parameters[parameter], values_of(parameter));
    if (!text.empty()) return text;
  }
  for (int residual = 0; residual < SizeOf(blocks.residuals); ++residual) {
    std::string text = DescribeFailedResidual(blocks, residual, values_of);
    if (!text.empty()) return text;
  }
  return {};
}

std::string DescribeFailedStart(const ceres::Problem& problem) {
  if (!CanReadEvaluationCallbacks()) return {};
  const ProblemBlocks blocks = ReadProblem(problem, /*num_threads=*/1);
  if (ceres::EvaluationCallback* callback = EvaluationCallbackOf(problem)) {
    callback->PrepareForEvaluation(/*evaluate_jacobians=*/true, /*new_evaluation_point=*/true);
  }
  return DescribeFailedEvaluation(
      blocks, [&](int parameter) { return blocks.parameters[parameter].values; });
}

}  // namespace occator::internal
