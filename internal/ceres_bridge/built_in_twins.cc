#include "internal/ceres_bridge/built_in_twins.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <new>
#include <vector>

#include "ceres/loss_function.h"
#include "ceres/manifold.h"
#include "ceres/product_manifold.h"
#include "occator/residuals/functors.h"
#include "occator/residuals/losses.h"
#include "occator/residuals/manifolds.h"

namespace occator::internal {
namespace {

std::array<double, 3> LossAt(const ceres::LossFunction& loss, double squared_norm) {
  std::array<double, 3> rho = {};
  loss.Evaluate(squared_norm, rho.data());
  return rho;
}

template <typename Twin>
std::unique_ptr<Loss> TwinIfAlike(const ceres::LossFunction& original, double scale) {
  const Twin twin(scale);
  if (!twin.IsValid()) return nullptr;
  for (const double squared_norm : {0.3 * scale * scale, 3 * scale * scale}) {
    std::array<double, 3> rho = {};
    twin.Evaluate(squared_norm, rho.data());
    const auto is_close = [](double a, double b) { return std::abs(a - b) <= 1e-12 * std::abs(b); };
    if (!std::equal(rho.begin(), rho.end(), LossAt(original, squared_norm).begin(), is_close)) {
      return nullptr;
    }
  }
  return MakeLoss(twin);
}

// The rows of its derivative are 0 for the coordinates that it holds.
HeldMask HeldBy(const ProblemBlocks::Parameter& parameter, std::vector<double>& jacobian) {
  parameter.manifold->PlusJacobian(parameter.values, jacobian.data());
  HeldMask held = 0;
  for (int i = 0; i < parameter.size; ++i) {
    const auto row = jacobian.begin() + int64_t{i} * parameter.tangent_size;
    if (std::count(row, row + parameter.tangent_size, 1.0) == 0) held |= HeldMask{1} << i;
  }
  return held;
}

}  // namespace

LossType LossTypeOf(const std::type_info& type) {
  if (type == typeid(ceres::TrivialLoss)) return LossType::kNone;
  if (type == typeid(ceres::HuberLoss)) return LossType::kHuber;
  if (type == typeid(ceres::SoftLOneLoss)) return LossType::kSoftLOne;
  if (type == typeid(ceres::CauchyLoss)) return LossType::kCauchy;
  if (type == typeid(ceres::ArctanLoss)) return LossType::kArctan;
  return type == typeid(ceres::TukeyLoss) ? LossType::kTukey : LossType::kOther;
}

double ScaleOf(const ceres::LossFunction& loss, LossType type) {
  switch (type) {
    case LossType::kHuber:
      return LossAt(loss, 0x1p1000)[1] * 0x1p500;
    case LossType::kSoftLOne:
      return std::sqrt(-0.5 / LossAt(loss, 0)[2]);
    case LossType::kCauchy:
      return std::sqrt(-1 / LossAt(loss, 0)[2]);
    case LossType::kArctan:
      return LossAt(loss, 0x1p500)[0] / M_PI_2;
    case LossType::kTukey:
      return std::sqrt(-2 / LossAt(loss, 0)[2]);
    default:
      return 0;
  }
}

std::unique_ptr<Loss> MakeTwinLoss(const ceres::LossFunction& original, LossType type,
                                   double scale) {
  switch (type) {
    case LossType::kHuber:
      return TwinIfAlike<HuberLoss>(original, scale);
    case LossType::kSoftLOne:
      return TwinIfAlike<SoftLOneLoss>(original, scale);
    case LossType::kCauchy:
      return TwinIfAlike<CauchyLoss>(original, scale);
    case LossType::kArctan:
      return TwinIfAlike<ArctanLoss>(original, scale);
    case LossType::kTukey:
      return TwinIfAlike<TukeyLoss>(original, scale);
    default:
      return nullptr;
  }
}

void UseTwinManifold(const ProblemBlocks& blocks, Span<const int> parameters, bool also_subsets,
                     ParameterArray& array) {
  using Pose = ceres::ProductManifold<ceres::EuclideanManifold<3>, ceres::EigenQuaternionManifold>;
  const auto all_are = [&](const std::type_info& type) {
    return std::all_of(parameters.begin(), parameters.end(), [&](int index) {
      const ceres::Manifold& manifold = *blocks.parameters[index].manifold;
      return typeid(manifold) == type;
    });
  };
  const auto use = [&](const auto& twin) {
    array.manifold = MakeManifold(twin);
    if (!array.manifold) throw std::bad_alloc();
  };
  if (all_are(typeid(ceres::QuaternionManifold))) return use(QuaternionManifold());
  if (all_are(typeid(ceres::EigenQuaternionManifold))) return use(EigenQuaternionManifold());
  if (all_are(typeid(Pose))) return use(Se3Manifold());
  // Ceres moves a coordinate that it holds onto its bounds too.
  if (also_subsets && all_are(typeid(ceres::SubsetManifold)) && array.size <= kMaskedCoordinates &&
      !array.has_bounds()) {
    std::vector<double> jacobian(int64_t{array.size} * array.tangent_size);
    for (const int index : parameters)
      array.held.push_back(HeldBy(blocks.parameters[index], jacobian));
    array.manifold.reset();
    array.tangent_size = array.size;
  }
}

}  // namespace occator::internal
