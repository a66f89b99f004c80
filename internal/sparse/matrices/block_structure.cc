#include "internal/sparse/matrices/block_structure.h"

#include <algorithm>
#include <array>
#include <vector>

#include "internal/base/error.h"

namespace occator::internal {
namespace {

using BlockFill = std::array<double, kMaxFoundBlockSize + 1>;

// For each block size, the share of the values in the pattern's blocks that are its entries,
// estimated from a fixed sample. It is exactly 1 if all the blocks are full, and 0 for a size that
// does not divide both dimensions.
BlockFill EstimateBlockFill(const Queue& queue, const RowIndex& index) {
  constexpr int kSamples = CountBlockEntries::kSamples;
  BlockFill fill = {0, 1};
  if (index.num_entries == 0) return fill;
  Array<int> device_counts(queue.device(), int64_t{kSamples} * kMaxFoundBlockSize);
  ForEach(queue, device_counts.size(), CountBlockEntries{index, device_counts.data()});
  const std::vector<int> counts = device_counts.Download(queue);
  for (int size = 2; size <= kMaxFoundBlockSize; ++size) {
    const int* samples = counts.data() + int64_t{size - 1} * kSamples;
    if (samples[0] == 0) continue;
    // An entry's share of its block's values.
    double stored = 0;
    for (int s = 0; s < kSamples; ++s) stored += static_cast<double>(size * size) / samples[s];
    fill[size] = kSamples / stored;
  }
  return fill;
}

}  // namespace

int MostCompactBlockSize(const Queue& queue, const RowIndex& index, int value_bytes) {
  const BlockFill fill = EstimateBlockFill(queue, index);
  const auto entries_per_byte = [&](int size) {
    return fill[size] / (value_bytes + static_cast<double>(sizeof(int)) / (size * size));
  };
  int best = 1;
  for (int size = 2; size <= kMaxFoundBlockSize; ++size) {
    if (entries_per_byte(size) > entries_per_byte(best)) best = size;
  }
  return best;
}

int LargestDenseBlockSize(const Queue& queue, const RowIndex& index) {
  // Leaves room for the zeros that a rotation and a translation have between them in a pose.
  constexpr double kMinFill = 0.7;
  constexpr int kMinBlockRows = 16;
  const BlockFill fill = EstimateBlockFill(queue, index);
  const int largest = std::clamp(index.num_rows / kMinBlockRows, 1, kMaxFoundBlockSize);
  int full = largest;
  while (fill[full] < 1) --full;
  // Where rows are long, blocks that cut across the pattern's own are mostly full too.
  int size = largest / full * full;
  while (fill[size] < kMinFill) size -= full;
  return size;
}

void CheckBlockSize(int block_size, int largest, int64_t num_rows, int64_t num_columns) {
  Require(block_size >= 1 && block_size <= largest, "the block size is ", block_size,
          ", and must be from 1 to ", largest);
  Require(num_rows % block_size == 0 && num_columns % block_size == 0, "the block size ",
          block_size, " does not divide the dimensions, ", num_rows, " x ", num_columns);
}

}  // namespace occator::internal
