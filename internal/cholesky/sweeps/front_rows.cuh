// How a warp collects rows of a front from the work array.

#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_FRONT_ROWS_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_FRONT_ROWS_CUH_

#include <algorithm>
#include <cstring>

#include "internal/cholesky/sweeps/sweep.h"
#include "internal/device/launch.cuh"

namespace occator::internal {

// As many of a row's kColumns values as one instruction moves.
template <typename T, int kColumns>
struct alignas(std::min<int>(16, kColumns * sizeof(T))) RowPiece {
  static constexpr int kSize = std::min<int>(kColumns, 16 / sizeof(T));
  static constexpr int kPerRow = kColumns / kSize;

  // Reads past the L1 cache, which other blocks' writes do not reach.
  __device__ static RowPiece Load(const T* column, int row, int pitch) {
    RowPiece piece = {};
    if constexpr (kSize == 1) {
      if (row != kNoRow) piece.values[0] = __ldcg(column + row);
    } else {
      const auto* address = reinterpret_cast<const float4*>(column + int64_t{row} * pitch);
      const float4 bytes = row != kNoRow ? __ldcg(address) : float4{};
      memcpy(&piece, &bytes, sizeof(piece));
    }
    return piece;
  }

  __device__ void operator+=(const RowPiece& other) {
#pragma unroll
    for (int i = 0; i < kSize; ++i) values[i] += other.values[i];
  }

  T values[kSize];
};

// kRows consecutive rows of a front, with b if kHasB. Their pieces are dealt to the lanes in turn,
// as items. Find looks up where the rows are, and Read loads them. They are apart because only Read
// must wait for the previous level.
//
// With a kRun above 0 they are dealt for the tensor cores: lane / 4 picks the piece, and lane % 4
// a run of that many rows.
template <typename T, Direction kDirection, bool kHasB, int kRows, int kColumns, int kRun = 0>
class FrontRows {
 public:
  using Item = RowPiece<T, kColumns>;
  static constexpr int kItems = DivideUp(kRows * Item::kPerRow, kWarpSize);

  __device__ explicit FrontRows(int lane) : lane_(lane) {}

  __device__ int index(int item) const { return item * kWarpSize + lane_; }
  __device__ bool has(int item) const { return index(item) < kRows * Item::kPerRow; }
  __device__ int row(int item) const {
    if constexpr (kRun == 0) {
      return first_ + index(item) / Item::kPerRow;
    } else {
      return first_ + (item / kRun * 4 + lane_ % 4) * kRun + item % kRun;
    }
  }
  __device__ int column() const {
    return (kRun == 0 ? lane_ % Item::kPerRow : lane_ / 4) * Item::kSize;
  }

  // Takes the rows from `first` on. Those outside [begin, end) are zero.
  __device__ void Find(const SweepLevel<T>& level, const SweepTask& task, int first, int begin,
                       int end) {
    first_ = first;
#pragma unroll
    for (int item = 0; item < kItems; ++item) {
      const int i = row(item);
      const bool wanted = has(item) && i >= begin && i < end;
      if constexpr (kDirection == Direction::kForward) {
        own_[item] = wanted && kHasB ? task.pivots + i : kNoRow;
#pragma unroll
        for (int k = 0; k < kLists; ++k) updates_[item][k] = Child(level, task, wanted, k, i);
      } else if (wanted && i >= task.width) {
        own_[item] = __ldg(level.table + (task.table + (i - task.width)));
      } else {
        own_[item] = wanted ? level.num_pivots + task.pivots + i : kNoRow;
      }
    }
  }

  __device__ void Read(const SweepLevel<T>& level, const SweepTask& task, const T* work,
                       Item (&items)[kItems]) const {
    const int pitch = kColumns < 8 ? kColumns : level.pitch;
#pragma unroll
    for (int item = 0; item < kItems; ++item) {
      items[item] = Item::Load(work + column(), own_[item], pitch);
    }
    if constexpr (kDirection == Direction::kForward) {
      if (task.fan_in > 0) AddUpdates(level, task, work, pitch, items);
    }
  }

 private:
  // The lists of updates that are read side by side.
  static constexpr int kLists = kItems == 1 && sizeof(Item) <= 8 ? 4 : 2;

  __device__ void AddUpdates(const SweepLevel<T>& level, const SweepTask& task, const T* work,
                             int pitch, Item (&items)[kItems]) const {
    // All loads are issued before the first sum, since each is a trip to the L2 cache.
    Item parts[kItems][kLists];
#pragma unroll
    for (int item = 0; item < kItems; ++item) {
#pragma unroll
      for (int k = 0; k < kLists; ++k) {
        parts[item][k] = Item::Load(work + column(), updates_[item][k], pitch);
      }
    }
#pragma unroll
    for (int item = 0; item < kItems; ++item) {
#pragma unroll
      for (int k = 0; k < kLists; ++k) items[item] += parts[item][k];
      // A row's updates fill the lists from the first, so a gap means that there are no more.
      int source = updates_[item][kLists - 1];
#pragma unroll 1
      for (int k = kLists; k < task.fan_in && source != kNoRow; ++k) {
        source = Child(level, task, true, k, row(item));
        items[item] += Item::Load(work + column(), source, pitch);
      }
    }
  }

  __device__ static int Child(const SweepLevel<T>& level, const SweepTask& task, bool wanted,
                              int list, int row) {
    return wanted && list < task.fan_in
               ? __ldg(level.table + (task.table + list * task.height + row))
               : kNoRow;
  }

  int lane_;
  int first_;
  // The row of b, y or x.
  int own_[kItems];
  int updates_[kItems][kLists];
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_FRONT_ROWS_CUH_
