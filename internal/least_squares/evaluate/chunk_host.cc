#include <array>
#include <cstring>

#include "internal/least_squares/evaluate/chunk.h"

namespace occator::internal {
namespace {

// On the bits, since that vectorizes: only an exponent of all ones carries into the sign.
bool AllFinite(const double* values, int64_t count) {
  constexpr uint64_t kExponentUnit = uint64_t{1} << 52;
  uint64_t carries = 0;
  for (int64_t i = 0; i < count; ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, values + i, sizeof(bits));
    carries |= (bits & (0x7ff * kExponentUnit)) + kExponentUnit;
  }
  return carries >> 63 == 0;
}

// cell = scale · jacobian · plus_jacobian.
template <int kSize, int kWidth, typename To>
void ToTangentSpace(int height, double scale, const double* jacobian, const double* plus_jacobian,
                    To* cell) {
  for (int i = 0; i < height; ++i, jacobian += kSize, cell += kWidth) {
    std::array<double, kWidth> sums = {};
    for (int k = 0; k < kSize; ++k) {
      for (int j = 0; j < kWidth; ++j) sums[j] += jacobian[k] * plus_jacobian[k * kWidth + j];
    }
    for (int j = 0; j < kWidth; ++j) cell[j] = static_cast<To>(scale * sums[j]);
  }
}

// False if the cell needs more than scaling and the manifold of a rotation, a pose or a camera.
template <typename To>
bool StoreSimpleCell(const StoreJacobians<double, To>& store, int64_t i) {
  const Chunk& chunk = store.chunk;
  const ChunkArgument& argument = store.argument;
  const int start = argument.cell_starts[i * argument.arity];
  if (start == JacobianLayout::kNotStored) return true;
  if (argument.held != nullptr && argument.held[argument.indices[i]] != 0) return false;
  if (chunk.loss != nullptr && chunk.loss[Chunk::kLossValues * i + 1] != 0) return false;
  const double scale =
      chunk.Weight(i, 0) * (chunk.loss != nullptr ? chunk.loss[Chunk::kLossValues * i] : 1);
  const int64_t count = int64_t{chunk.height} * argument.size;
  const double* __restrict__ from = static_cast<const double*>(argument.jacobians) + i * count;
  To* __restrict__ cell = store.values + start;
  if (argument.plus_jacobians == nullptr) {
    for (int64_t k = 0; k < count; ++k) cell[k] = static_cast<To>(scale * from[k]);
    return true;
  }
  const double* plus = argument.plus_jacobians +
                       int64_t{argument.indices[i]} * argument.size * argument.tangent_size;
  if (argument.size == 4 && argument.tangent_size == 3) {
    ToTangentSpace<4, 3>(chunk.height, scale, from, plus, cell);
  } else if (argument.size == 7 && argument.tangent_size == 6) {
    ToTangentSpace<7, 6>(chunk.height, scale, from, plus, cell);
  } else if (argument.size == 9 && argument.tangent_size == 9) {
    ToTangentSpace<9, 9>(chunk.height, scale, from, plus, cell);
  } else {
    return false;
  }
  return true;
}

// For cells that are stored as they are.
template <typename To>
void CopyCells(const StoreJacobians<double, To>& store, int64_t count) {
  const ChunkArgument& argument = store.argument;
  const int size = store.chunk.height * argument.size;
  const auto* __restrict__ from = static_cast<const double*>(argument.jacobians);
  for (int64_t i = 0; i < count; ++i, from += size) {
    const int start = argument.cell_starts[i * argument.arity];
    if (start == JacobianLayout::kNotStored) continue;
    To* __restrict__ cell = store.values + start;
    for (int k = 0; k < size; ++k) cell[k] = static_cast<To>(from[k]);
  }
}

}  // namespace

template <typename To>
void StoreCells(const StoreJacobians<double, To>& store, int64_t count) {
  const StoreJacobians<double, To> local = store;
  const bool may_be_simple = local.chunk.weights_per_entry == 1 &&
                             AllFinite(static_cast<const double*>(local.argument.jacobians),
                                       count * local.chunk.height * local.argument.size);
  if (may_be_simple && local.chunk.weights == nullptr && local.chunk.loss == nullptr &&
      local.argument.held == nullptr && local.argument.plus_jacobians == nullptr) {
    return CopyCells(local, count);
  }
  for (int64_t i = 0; i < count; ++i) {
    if (may_be_simple && StoreSimpleCell(local, i)) continue;
    for (int j = 0; j < local.argument.tangent_size; ++j) local.StoreColumn(i, j);
  }
}

template void StoreCells(const StoreJacobians<double, double>&, int64_t);
template void StoreCells(const StoreJacobians<double, float>&, int64_t);

}  // namespace occator::internal
