// A batch is evaluated a chunk of entries at a time, into a buffer that stays in the cache. Its
// function gives plain residuals and derivatives there. The kernels here apply the weights, the
// loss and the manifolds, and store the result where the layout says.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_CHUNK_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_CHUNK_H_

#include <cmath>
#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/least_squares/problem/jacobian_layout.h"
#include "internal/least_squares/problem/solver_device.h"

namespace occator::internal {

// r and J on the solver's device. J holds floats in mixed precision.
struct JacobianValues {
  double* residuals = nullptr;
  void* values = nullptr;
  bool in_float = false;
};

// The pointers are to the part of the chunk's first entry.
struct Chunk {
  static constexpr int kLossValues = 3;

  OCCATOR_HOST_DEVICE double Weight(int64_t i, int row) const {
    if (weights == nullptr) return 1;
    return weights_per_entry == 1 ? weights[i] : weights[i * height + row];
  }
  // A weight of 0 hides a NaN.
  OCCATOR_HOST_DEVICE double Weighted(int64_t i, int row, double value) const {
    const double weight = Weight(i, row);
    return weight == 0 ? 0 : weight * value;
  }
  OCCATOR_HOST_DEVICE double Residual(int64_t i, int row) const {
    return Weighted(i, row, residuals[i * height + row]);
  }
  OCCATOR_HOST_DEVICE double SquaredNorm(int64_t i) const {
    double sum = 0;
    for (int row = 0; row < height; ++row) sum += Residual(i, row) * Residual(i, row);
    return sum;
  }

  double* residuals;
  // Null without a loss. For each entry: its squared norm, then ρ with its two derivatives, and at
  // last the two numbers with which the corrector changes its Jacobian.
  double* loss;
  const double* weights;
  int height;
  int weights_per_entry;
};

// For each entry.
struct PrepareLoss {
  OCCATOR_HOST_DEVICE void operator()(int64_t i) const {
    const double squared_norm = chunk.SquaredNorm(i);
    chunk.loss[Chunk::kLossValues * i] = IsFinite(squared_norm) ? squared_norm : 0;
  }

  Chunk chunk;
};

// Rescales r and J so that least squares on them has the gradient of the loss ρ(‖r‖²), and its
// curvature too where that is positive (Triggs et al., Bundle Adjustment: A Modern Synthesis, 4.3):
// r becomes residual_scale · r, and J becomes jacobian_scale · (J − bend · r rᵀJ).
struct Corrector {
  OCCATOR_HOST_DEVICE Corrector(double squared_norm, const double* rho)
      : jacobian_scale(sqrt(rho[1])), residual_scale(jacobian_scale) {
    if (squared_norm == 0 || rho[2] <= 0) return;
    const double alpha = 1 - sqrt(1 + 2 * squared_norm * rho[2] / rho[1]);
    residual_scale /= 1 - alpha;
    bend = alpha / squared_norm;
  }

  double jacobian_scale;
  double residual_scale;
  double bend = 0;
};

// For each entry. The sums are the cost of the rows that vary, and that of the others. A row fails
// if it is not finite.
struct StoreResiduals : TallySums<2> {
  OCCATOR_HOST_DEVICE void operator()(int64_t i, double* sums) const {
    const double squared_norm = chunk.SquaredNorm(i);
    double* loss = chunk.loss != nullptr ? chunk.loss + Chunk::kLossValues * i : nullptr;
    const double cost = (loss != nullptr ? loss[0] : squared_norm) / 2;
    if (!IsFinite(squared_norm) || !IsFinite(cost)) tally->Fail(first_row + i);
    const int start = row_starts[first_row + i];
    sums[0] += start == JacobianLayout::kNotStored ? 0 : cost;
    sums[1] += start == JacobianLayout::kNotStored ? cost : 0;
    if (residuals == nullptr || start == JacobianLayout::kNotStored) return;
    double scale = 1;
    if (loss != nullptr) {
      const Corrector corrector(squared_norm, loss);
      scale = corrector.residual_scale;
      loss[0] = corrector.jacobian_scale;
      loss[1] = corrector.bend;
      if (!IsFinite(scale) || !IsFinite(corrector.bend)) tally->Fail(first_row + i);
    }
    for (int row = 0; row < chunk.height; ++row) {
      residuals[start + row] = scale * chunk.Residual(i, row);
    }
  }

  Chunk chunk;
  const int* row_starts;
  int64_t first_row;
  // Null if only the cost is wanted.
  double* residuals;
};

// One argument of a chunk's entries.
struct ChunkArgument {
  // The derivatives by the block's values.
  const void* jacobians;
  const int* indices;
  // Every `arity`-th is this argument's.
  const int* cell_starts;
  // For each block of the argument's array. Each may be null.
  const double* plus_jacobians;
  const HeldMask* held;
  int arity;
  int size;
  int tangent_size;
};

// For each entry and each coordinate of one argument's step: that column of its cell. It follows
// StoreResiduals.
template <typename From, typename To>
struct StoreJacobians {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const auto at = static_cast<unsigned>(index);
    const auto size = static_cast<unsigned>(argument.tangent_size);
    StoreColumn(at / size, static_cast<int>(at % size));
  }

  OCCATOR_HOST_DEVICE void StoreColumn(int64_t i, int j) const {
    const int start = argument.cell_starts[i * argument.arity];
    if (start == JacobianLayout::kNotStored) return;
    const HeldMask held = argument.held != nullptr ? argument.held[argument.indices[i]] : 0;
    const int column = VariableCoordinate(held, j);
    if (column < 0) return;
    const int width = argument.tangent_size - CountBits(held);
    const double scale = chunk.loss != nullptr ? chunk.loss[Chunk::kLossValues * i] : 1;
    const double bend = chunk.loss != nullptr ? chunk.loss[Chunk::kLossValues * i + 1] : 0;
    double along = 0;
    for (int row = 0; bend != 0 && row < chunk.height; ++row) {
      along += bend * chunk.Residual(i, row) * Derivative(i, row, j);
    }
    for (int row = 0; row < chunk.height; ++row) {
      double value = Derivative(i, row, j);
      if (bend != 0) value -= along * chunk.Residual(i, row);
      const auto rounded = static_cast<To>(scale * value);
      if (!IsFinite(rounded)) tally->Fail(first_row + i);
      values[start + row * width + column] = rounded;
    }
  }

  // Of a weighted residual by a coordinate of the step.
  OCCATOR_HOST_DEVICE double Derivative(int64_t i, int row, int j) const {
    const From* by_values =
        static_cast<const From*>(argument.jacobians) + (i * chunk.height + row) * argument.size;
    if (argument.plus_jacobians == nullptr) return chunk.Weighted(i, row, by_values[j]);
    const double* plus = argument.plus_jacobians +
                         int64_t{argument.indices[i]} * argument.size * argument.tangent_size;
    double sum = 0;
    for (int k = 0; k < argument.size; ++k)
      sum += by_values[k] * plus[k * argument.tangent_size + j];
    return chunk.Weighted(i, row, sum);
  }

  Chunk chunk;
  ChunkArgument argument;
  To* values;
  Tally* tally;
  int64_t first_row;
};

// The same for `count` entries on the calling thread, a whole cell at a time where it can.
template <typename To>
void StoreCells(const StoreJacobians<double, To>& store, int64_t count);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_CHUNK_H_
