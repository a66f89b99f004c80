// A warp's tile of M, held in registers, and its product with inputs staged in shared memory.
// Lanes load pairs of consecutive rows, so that both directions read M coalesced.

#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_TILES_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_TILES_CUH_

#include <type_traits>

#include "internal/cholesky/sweeps/front_rows.cuh"
#include "internal/cholesky/sweeps/sweep.h"
#include "internal/device/launch.cuh"

namespace occator::internal {

template <typename T>
using Pair = std::conditional_t<std::is_same_v<T, float>, float2, double2>;

// M is read once, so it passes by the L1 cache and leaves that to the tables.
template <typename T>
__device__ Pair<T> LoadPair(bool wanted, const T* address) {
  Pair<T> pair = {0, 0};
  if constexpr (std::is_same_v<T, float>) {
    if (wanted)
      asm("ld.global.nc.L1::no_allocate.L2::128B.v2.f32 {%0, %1}, [%2];"
          : "=f"(pair.x), "=f"(pair.y)
          : "l"(address));
  } else {
    if (wanted)
      asm("ld.global.nc.L1::no_allocate.L2::128B.v2.f64 {%0, %1}, [%2];"
          : "=d"(pair.x), "=d"(pair.y)
          : "l"(address));
  }
  return pair;
}

// The same, with a CachePolicy if there is one right-hand side. With more, several blocks read M.
template <int kColumns, typename T>
__device__ Pair<T> LoadPair(bool wanted, const T* address, [[maybe_unused]] uint64_t policy) {
#if __CUDA_ARCH__ >= 800
  if constexpr (kColumns == 1) {
    Pair<T> pair = {0, 0};
    if constexpr (std::is_same_v<T, float>) {
      if (wanted)
        asm("ld.global.nc.L1::no_allocate.L2::cache_hint.v2.f32 {%0, %1}, [%2], %3;"
            : "=f"(pair.x), "=f"(pair.y)
            : "l"(address), "l"(policy));
    } else {
      if (wanted)
        asm("ld.global.nc.L1::no_allocate.L2::cache_hint.v2.f64 {%0, %1}, [%2], %3;"
            : "=d"(pair.x), "=d"(pair.y)
            : "l"(address), "l"(policy));
    }
    return pair;
  } else
#endif
  {
    return LoadPair(wanted, address);
  }
}

// Finds the entries of a block in the rows and columns from some entry on.
template <typename T>
class EntriesFrom {
 public:
  __device__ EntriesFrom(const SweepTask& task, const T* factor, int row, int column)
      : first_(factor + task.values + task.block().offset(column) + row),
        stride_(IsPacked(task.height) ? task.stride - column : task.stride),
        curvature_(IsPacked(task.height) ? 1 : 0) {}

  // `across` is even.
  __device__ const T* At(int down, int across) const {
    return first_ + (across * stride_ - across * across / 2 * curvature_ + down);
  }

 private:
  const T* first_;
  int stride_;
  int curvature_;
};

// kOutputs rows by kInputs columns, for kColumns right-hand sides.
template <typename T, int kOutputs, int kInputs, int kColumns>
class ForwardTile {
 public:
  __device__ explicit ForwardTile(int lane) : row_(lane % kRowLanes * 2), part_(lane / kRowLanes) {}

  __device__ void Load(const SweepTask& task, const T* factor, int first_input, uint64_t policy) {
    const int row = task.first_output + row_;
    const int column = first_input + part_;
    const int count = (row < task.height ? min(task.width, row + 2) : 0) - column;
    const EntriesFrom<T> from(task, factor, row, column);
#pragma unroll
    for (int k = 0; k < kLoads; ++k) {
      entries_[k] = LoadPair<kColumns>(k * kParts < count, from.At(0, k * kParts), policy);
    }
  }

  __device__ void Multiply(const T* inputs) {
#pragma unroll
    for (int k = 0; k < kLoads; ++k) {
#pragma unroll
      for (int c = 0; c < kColumns; ++c) {
        const T input = inputs[(k * kParts + part_) * kColumns + c];
        sums_[0][c] += entries_[k].x * input;
        sums_[1][c] += entries_[k].y * input;
      }
    }
  }

  // Writes the products so far, and starts again.
  __device__ void Finish(T* outputs) {
    // Neighbouring parts trade one row each, which halves the shuffles.
    const bool second = part_ & 1;
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
      T sum = (second ? sums_[1][c] : sums_[0][c]) +
              __shfl_xor_sync(kWholeWarp, second ? sums_[0][c] : sums_[1][c], kRowLanes);
#pragma unroll
      for (int d = 2 * kRowLanes; d < kWarpSize; d *= 2) sum += __shfl_xor_sync(kWholeWarp, sum, d);
      if (part_ < 2) outputs[(row_ + part_) * kColumns + c] = sum;
      sums_[0][c] = sums_[1][c] = 0;
    }
  }

 private:
  static constexpr int kRowLanes = kOutputs / 2;
  static constexpr int kParts = kWarpSize / kRowLanes;
  static constexpr int kLoads = kInputs / kParts;

  int row_;
  int part_;
  Pair<T> entries_[kLoads];
  T sums_[2][kColumns] = {};
};

// kInputs rows by kOutputs columns, transposed.
template <typename T, int kOutputs, int kInputs, int kColumns>
class BackwardTile {
 public:
  __device__ explicit BackwardTile(int lane)
      : row_(lane % kRowLanes * 2), part_(lane / kRowLanes) {}

  __device__ void Load(const SweepTask& task, const T* factor, int first_input, uint64_t policy) {
    const int row = first_input + row_;
    const int column = task.first_output + part_;
    const EntriesFrom<T> from(task, factor, row, column);
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      const int count = column + j * kParts < task.width ? task.height - row : 0;
#pragma unroll
      for (int k = 0; k < kDepth; ++k) {
        const bool wanted = k * kRows < count && row + k * kRows + 1 >= column + j * kParts;
        entries_[j][k] = LoadPair<kColumns>(wanted, from.At(k * kRows, j * kParts), policy);
      }
    }
  }

  __device__ void Multiply(const T* inputs) {
#pragma unroll
    for (int k = 0; k < kDepth; ++k) {
#pragma unroll
      for (int c = 0; c < kColumns; ++c) {
        const T first = inputs[(k * kRows + row_) * kColumns + c];
        const T second = inputs[(k * kRows + row_ + 1) * kColumns + c];
#pragma unroll
        for (int j = 0; j < kWidth; ++j) {
          sums_[j * kColumns + c] += entries_[j][k].x * first;
          sums_[j * kColumns + c] += entries_[j][k].y * second;
        }
      }
    }
  }

  // Writes the products so far, and starts again. At each step a lane trades half of its sums for
  // the other half of its partner's, until it has one or there is no partner left.
  __device__ void Finish(T* outputs) {
    int first = 0;
    bool writes = true;
#pragma unroll
    for (int d = 1; d < kRowLanes; d *= 2) {
      const bool upper = (row_ / 2) & d;
      const int half = kSums / d / 2;
#pragma unroll
      for (int i = 0; i < half; ++i) {
        sums_[i] = (upper ? sums_[i + half] : sums_[i]) +
                   __shfl_xor_sync(kWholeWarp, upper ? sums_[i] : sums_[i + half], d);
      }
      if (half == 0) sums_[0] += __shfl_xor_sync(kWholeWarp, sums_[0], d);
      first += upper ? half : 0;
      writes = writes && !(upper && half == 0);
    }
#pragma unroll
    for (int i = 0; i < DivideUp(kSums, kRowLanes); ++i) {
      const int column = (first + i) / kColumns * kParts + part_;
      if (writes) outputs[column * kColumns + (first + i) % kColumns] = sums_[i];
    }
#pragma unroll
    for (T& sum : sums_) sum = 0;
  }

 private:
  static constexpr int kRowLanes = 8;
  static constexpr int kRows = 2 * kRowLanes;
  static constexpr int kParts = kWarpSize / kRowLanes;
  static constexpr int kWidth = kOutputs / kParts;
  static constexpr int kDepth = kInputs / kRows;
  static constexpr int kSums = kWidth * kColumns;

  int row_;
  int part_;
  Pair<T> entries_[kWidth][kDepth];
  T sums_[kSums] = {};
};

// Either of those, with the rows of the front that it multiplies.
template <typename T, Direction kDirection, int kOutputs, int kInputs, int kColumns>
class StagedTile {
 public:
  using Inputs = FrontRows<T, kDirection, kDirection == Direction::kForward, kInputs, kColumns>;
  using Outputs = FrontRows<T, kDirection, false, kOutputs, kColumns>;
  using Item = typename Inputs::Item;
  static constexpr int kStaged = std::max(kInputs, kOutputs) * Item::kPerRow;

  __device__ explicit StagedTile(int lane) : lane_(lane), tile_(lane) {}

  __device__ void Load(const SweepTask& task, const T* factor, int first_input, uint64_t policy) {
    tile_.Load(task, factor, first_input, policy);
  }

  __device__ void Multiply(const Item (&inputs)[Inputs::kItems], Item* staged) {
    const Inputs rows(lane_);
#pragma unroll
    for (int item = 0; item < Inputs::kItems; ++item) {
      if (rows.has(item)) staged[rows.index(item)] = inputs[item];
    }
    __syncwarp();
    tile_.Multiply(reinterpret_cast<const T*>(staged));
    __syncwarp();
  }

  __device__ void Finish(Item* staged) { tile_.Finish(reinterpret_cast<T*>(staged)); }

 private:
  int lane_;
  std::conditional_t<kDirection == Direction::kForward, ForwardTile<T, kOutputs, kInputs, kColumns>,
                     BackwardTile<T, kOutputs, kInputs, kColumns>>
      tile_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_TILES_CUH_
