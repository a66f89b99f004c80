#ifndef OCCATOR_INTERNAL_ITERATIVE_LEVEL_KERNELS_H_
#define OCCATOR_INTERNAL_ITERATIVE_LEVEL_KERNELS_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/device/kernel_flag.h"
#include "internal/primitives/row_index.h"
#include "internal/sparse/matrices/entry_merger.h"

namespace occator::internal {

// A row takes the level after its earlier neighbours', and the first colour that none of them has.
// Side by side, a neighbour's two cost one cache miss. Both are -1 until they are known.
struct alignas(8) RowLevels {
  OCCATOR_HOST_DEVICE bool is_known() const { return natural >= 0; }

  int natural;
  int color;
};

// For each row of a lower triangle. The pass for a level finds the rows of that level.
struct FindLevel {
  // No colour is above its row's level, so a word has a bit for each.
  static constexpr int kNumLevels = 32;
  // One thread would hold up the others for too long.
  static constexpr int kMaxNeighbours = 256;

  RowIndex lower;
  int level;
  const RowLevels* before;
  RowLevels* after;

  OCCATOR_HOST_DEVICE void operator()(int64_t row) const {
    const RowLevels own = after[row] = before[row];
    if (own.is_known()) return;
    const int begin = lower.offsets[row];
    const int end = lower.offsets[row + 1] - 1;
    if (end - begin > kMaxNeighbours) return;
    uint32_t taken = 0;
    for (int k = begin; k < end; ++k) {
      const RowLevels neighbour = before[lower.columns[k]];
      if (!neighbour.is_known()) return;
      taken |= 1U << neighbour.color;
    }
    int color = 0;
    while ((taken >> color & 1) != 0) ++color;
    after[row] = {level, color};
  }
};

// Makes each level one position, whose items are its rows.
struct PutLevels {
  const RowLevels* rows;
  KernelFlag by_color;
  PositionWriter writer;

  OCCATOR_HOST_DEVICE void operator()(int64_t row) const {
    writer.Put(row, by_color ? rows[row].color : rows[row].natural, 0, static_cast<int>(row));
  }
};

struct RankRows {
  const int* order;
  int* rank;

  OCCATOR_HOST_DEVICE void operator()(int64_t place) const {
    rank[order[place]] = static_cast<int>(place);
  }
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ITERATIVE_LEVEL_KERNELS_H_
