#include "tests/least_squares/reference.h"

#include <Eigen/Cholesky>
#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <numeric>

namespace occator::test {
namespace {

using Numbers = std::vector<double>;

double Rho(const Model::Batch& batch, double s) {
  const double a = batch.loss_scale;
  const double a2 = a * a;
  switch (batch.loss) {
    case LossKind::kHuber:
      return s <= a2 ? s : 2 * a * std::sqrt(s) - a2;
    case LossKind::kSoftLOne:
      return 2 * a2 * (std::sqrt(1 + s / a2) - 1);
    case LossKind::kCauchy:
      return a2 * std::log(1 + s / a2);
    case LossKind::kArctan:
      return a * std::atan(s / a);
    case LossKind::kTukey:
      return a2 / 3 * (1 - std::pow(1 - std::min(s / a2, 1.0), 3));
    case LossKind::kConvex:
      return s + s * s;
    default:
      return s;
  }
}

// The real part is at w, and the others from v on.
void Turn(const double* step, double* w, double* v) {
  const Eigen::Vector3d half(step[0], step[1], step[2]);
  const Eigen::Quaterniond turned =
      Eigen::Quaterniond(Eigen::AngleAxisd(2 * half.norm(), half.normalized())) *
      Eigen::Quaterniond(*w, v[0], v[1], v[2]);
  *w = turned.w();
  std::copy_n(turned.coeffs().data(), 3, v);
}

void Move(const Model::Array& array, const Numbers& step, double* x) {
  if (array.space == Space::kQuaternion) return Turn(step.data(), x, x + 1);
  if (array.space == Space::kEigenQuaternion) return Turn(step.data(), x + 3, x);
  const int shifted = array.space == Space::kSe3 ? 3 : array.tangent_size;
  for (int j = 0; j < shifted; ++j) x[j] += step[j];
  if (array.space == Space::kSe3) Turn(&step[3], x + 6, x + 3);
  if (array.space == Space::kParabola) x[1] = x[0] * x[0];
}

// The blocks of an entry, one after another.
Numbers Gather(const Model& model, const Model::Batch& batch, int entry, const Values& x) {
  Numbers blocks;
  for (size_t k = 0; k < batch.arrays.size(); ++k) {
    const int64_t size = model.arrays[batch.arrays[k]].size;
    const auto first = x[batch.arrays[k]].begin() + batch.indices[k][entry] * size;
    blocks.insert(blocks.end(), first, first + size);
  }
  return blocks;
}

Numbers Residuals(const Model::Batch& batch, int64_t entry, const Numbers& x, bool weighted) {
  Numbers residuals(batch.height);
  const bool per_entry = static_cast<int>(batch.weights.size()) == batch.num_entries();
  for (int i = 0; i < batch.height; ++i) {
    const int64_t row = entry * batch.height + i;
    const double* a = &batch.coefficients[row * (batch.width + 1)];
    residuals[i] = -a[batch.width];
    for (int j = 0; j < batch.width; ++j) residuals[i] += a[j] * x[j] * (1 + 0.1 * x[j]);
    if (!weighted || batch.weights.empty()) continue;
    const double weight = batch.weights[per_entry ? entry : row];
    residuals[i] = weight == 0 ? 0 : weight * residuals[i];
  }
  return residuals;
}

double Dot(const Numbers& a, const Numbers& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// The gradient, and the Gauss-Newton matrix with the positive curvature of the losses.
struct DenseEquations {
  DenseEquations(const Model& model, const Values& x, bool with_matrix) {
    NumberUnknowns(model);
    gradient.setZero(size);
    if (with_matrix) matrix.setZero(size, size);
    for (const Model::Batch& batch : model.batches) {
      for (int entry = 0; entry < batch.num_entries(); ++entry) Add(model, batch, entry, x);
    }
  }

  void NumberUnknowns(const Model& model) {
    for (int a = 0; a < static_cast<int>(model.arrays.size()); ++a) {
      const Model::Array& array = model.arrays[a];
      const int64_t width = array.tangent_size;
      std::vector<int>& places = unknowns.emplace_back(array.num_blocks() * width, -1);
      for (const Model::Batch& batch : model.batches) {
        for (size_t k = 0; k < batch.arrays.size(); ++k) {
          if (batch.arrays[k] != a) continue;
          for (const int block : batch.indices[k]) std::fill_n(&places[block * width], width, 0);
        }
      }
      for (const int64_t block : array.constant) std::fill_n(&places[block * width], width, -1);
      for (const auto& [block, held] : array.held) {
        for (const int j : held) places[block * width + j] = -1;
      }
      for (int& place : places) place = place == 0 ? size++ : -1;
    }
  }

  void Add(const Model& model, const Model::Batch& batch, int entry, const Values& x) {
    constexpr double kStep = 1e-5;
    const Numbers blocks = Gather(model, batch, entry, x);
    const Numbers r = Residuals(batch, entry, blocks, /*weighted=*/true);
    std::vector<std::pair<int, Numbers>> columns;
    for (size_t k = 0, first = 0; k < batch.arrays.size(); ++k) {
      const Model::Array& array = model.arrays[batch.arrays[k]];
      for (int j = 0; j < array.tangent_size; ++j) {
        const int place =
            unknowns[batch.arrays[k]][batch.indices[k][entry] * array.tangent_size + j];
        if (place < 0) continue;
        Numbers& column = columns.emplace_back(place, Numbers(batch.height)).second;
        for (const double length : {kStep, -kStep}) {
          Numbers step(array.tangent_size);
          step[j] = length;
          Numbers moved = blocks;
          Move(array, step, &moved[first]);
          const Numbers there = Residuals(batch, entry, moved, /*weighted=*/true);
          for (int i = 0; i < batch.height; ++i) column[i] += there[i] / (2 * length);
        }
      }
      first += array.size;
    }
    constexpr double kLossStep = 1e-6;
    const double s = Dot(r, r);
    const double slope = (Rho(batch, s + kLossStep) - Rho(batch, s - kLossStep)) / (2 * kLossStep);
    const double curvature = batch.loss == LossKind::kConvex ? 2 : 0;
    for (const auto& [i, left] : columns) {
      gradient[i] += slope * Dot(left, r);
      if (matrix.size() == 0) continue;
      for (const auto& [j, right] : columns) {
        matrix(i, j) += slope * Dot(left, right);
        if (curvature != 0) matrix(i, j) += 2 * curvature * Dot(left, r) * Dot(right, r);
      }
    }
  }

  // For each coordinate of each array's steps, or -1.
  std::vector<std::vector<int>> unknowns;
  int size = 0;
  Eigen::VectorXd gradient;
  Eigen::MatrixXd matrix;
};

}  // namespace

std::vector<double> ReferenceResiduals(const Model& model, int batch, const Values& x) {
  const Model::Batch& given = model.batches[batch];
  Numbers all;
  for (int entry = 0; entry < given.num_entries(); ++entry) {
    const Numbers r = Residuals(given, entry, Gather(model, given, entry, x), /*weighted=*/false);
    all.insert(all.end(), r.begin(), r.end());
  }
  return all;
}

double ReferenceCost(const Model& model, const Values& x) {
  double cost = 0;
  for (const Model::Batch& batch : model.batches) {
    for (int entry = 0; entry < batch.num_entries(); ++entry) {
      const Numbers r = Residuals(batch, entry, Gather(model, batch, entry, x), /*weighted=*/true);
      cost += Rho(batch, Dot(r, r)) / 2;
    }
  }
  return cost;
}

double ReferenceGradientNorm(const Model& model, const Values& x) {
  const DenseEquations equations(model, x, /*with_matrix=*/false);
  double largest = 0;
  for (size_t a = 0; a < x.size(); ++a) {
    const Model::Array& array = model.arrays[a];
    for (size_t i = 0; i < equations.unknowns[a].size(); ++i) {
      if (equations.unknowns[a][i] < 0) continue;
      double step = -equations.gradient[equations.unknowns[a][i]];
      // Only coordinates that a step shifts have bounds in these tests.
      const size_t at = i / array.tangent_size * array.size + i % array.tangent_size;
      const auto room = [&](const Numbers& bound) { return bound[at % bound.size()] - x[a][at]; };
      if (!array.lower.empty()) step = std::max(step, room(array.lower));
      if (!array.upper.empty()) step = std::min(step, room(array.upper));
      largest = std::max(largest, std::abs(step));
    }
  }
  return largest;
}

ReferenceStep TakeReferenceStep(const Model& model, double radius) {
  ReferenceStep reference = {model.values()};
  const DenseEquations equations(model, reference.result, /*with_matrix=*/true);
  Eigen::MatrixXd damped = equations.matrix;
  for (int i = 0; i < equations.size; ++i) {
    // Ceres's rule: the diagonal, but no less than 1e-6 once the columns are scaled.
    const double scale = 1 + std::sqrt(damped(i, i));
    damped(i, i) += std::max(damped(i, i), 1e-6 * scale * scale) / radius;
  }
  const Eigen::VectorXd step = damped.llt().solve(-equations.gradient);
  reference.num_unknowns = equations.size;
  reference.predicted_decrease = -step.dot(equations.gradient + equations.matrix * step / 2);
  for (size_t a = 0; a < model.arrays.size(); ++a) {
    const Model::Array& array = model.arrays[a];
    for (int64_t block = 0; block < array.num_blocks(); ++block) {
      Numbers delta(array.tangent_size);
      for (int j = 0; j < array.tangent_size; ++j) {
        const int place = equations.unknowns[a][block * array.tangent_size + j];
        if (place >= 0) delta[j] = step[place];
      }
      Move(array, delta, &reference.result[a][block * array.size]);
    }
  }
  return reference;
}

Values ReferenceCovariances(const Model& model) {
  const DenseEquations equations(model, model.values(), /*with_matrix=*/true);
  const Eigen::LLT<Eigen::MatrixXd> factor(equations.matrix);
  Values all;
  for (size_t a = 0; a < model.arrays.size(); ++a) {
    const std::vector<int>& places = equations.unknowns[a];
    const size_t side = model.arrays[a].tangent_size;
    Numbers& blocks = all.emplace_back(places.size() * side);
    for (size_t i = 0; i < places.size(); ++i) {
      if (places[i] < 0) continue;
      Eigen::VectorXd column = Eigen::VectorXd::Zero(equations.size);
      column[places[i]] = -1;
      column = factor.solve(-column).eval();
      for (size_t j = 0; j < side; ++j) {
        const int place = places[i - i % side + j];
        if (place >= 0) blocks[i * side + j] = column[place];
      }
    }
  }
  return all;
}

}  // namespace occator::test
