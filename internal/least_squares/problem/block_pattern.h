// Which blocks each row of a Jacobian reads, in the problem's own order, on the solver's device.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_BLOCK_PATTERN_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_BLOCK_PATTERN_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/least_squares/problem/device_problem.h"
#include "internal/least_squares/problem/tables.h"

namespace occator::internal {

// A row is a residual block, and a cell is where it depends on a parameter block.
struct BlockPattern {
  // For a cell of a constant block, or of a row with no residuals.
  static constexpr int kNoBlock = -1;

  int num_rows;
  int num_blocks;
  // For each row. It has the cells from row_cells[r] up to row_cells[r + 1].
  int* heights;
  int* row_cells;
  int* cell_blocks;
  // For each block: the coordinates that vary, and the rows that read them.
  int* widths;
  int* counts;
};

// Fails if a row reads a variable block twice.
BlockPattern FindBlockPattern(const DeviceProblem& problem, TableBuilder& builder);

OCCATOR_HOST_DEVICE inline int CountBits(HeldMask mask) {
#ifdef __CUDA_ARCH__
  return __popcll(mask);
#else
  return __builtin_popcountll(mask);
#endif
}

// The place of coordinate j among those of its block that vary, or -1 if it is held.
OCCATOR_HOST_DEVICE inline int VariableCoordinate(HeldMask held, int j) {
  if (held == 0) return j;
  if (j >= kMaskedCoordinates) return j - CountBits(held);
  const HeldMask bit = HeldMask{1} << j;
  return (held & bit) != 0 ? -1 : j - CountBits(held & (bit - 1));
}

// For each block of one array.
struct SetWidths {
  OCCATOR_HOST_DEVICE void operator()(int64_t block) const {
    const HeldMask mask = held != nullptr ? held[block] : 0;
    widths[block] = (mask & kConstantBlock) != 0 ? 0 : tangent_size - CountBits(mask);
    counts[block] = 0;
  }

  const HeldMask* held;
  int* widths;
  int* counts;
  int tangent_size;
};

// For each entry of one batch: the cell of one argument. On the host it needs a single thread.
struct ListCells {
  OCCATOR_HOST_DEVICE void operator()(int64_t entry) const {
    const int cell = first_cell + static_cast<int>(entry) * arity;
    if (argument == 0) {
      pattern.heights[first_row + entry] = height;
      SetSize(pattern.row_cells, first_row + entry, cell + arity);
    }
    const int block = first_block + indices[entry];
    const bool varies = height > 0 && pattern.widths[block] > 0;
    pattern.cell_blocks[cell + argument] = varies ? block : BlockPattern::kNoBlock;
    if (!varies) return;
    for (int k = 0; k < argument && tally != nullptr; ++k) {
      if (pattern.cell_blocks[cell + k] == block) tally->Fail(first_row + entry);
    }
#ifdef __CUDA_ARCH__
    // All rows may read one block, so those of a warp add up their counts first.
    const unsigned alike = __match_any_sync(__activemask(), block);
    if (__ffs(alike) - 1 == threadIdx.x % warpSize)
      atomicAdd(&pattern.counts[block], __popc(alike));
#else
    ++pattern.counts[block];
#endif
  }

  BlockPattern pattern;
  const int* indices;
  // If not null, a row fails that reads the block twice.
  Tally* tally;
  int first_block;
  int first_row;
  int first_cell;
  int height;
  int arity;
  int argument;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_BLOCK_PATTERN_H_
