#include "internal/iterative/incomplete_sweeps.h"

#include <algorithm>
#include <array>

#include "internal/primitives/lanes.h"

namespace occator::internal {
namespace {

// Cuts the block rows in [begin, end) into chunks with enough lanes for their longest row.
template <typename Length>
void AddChunks(int begin, int end, int block_size, const Length& length, SweepChunk chunk,
               std::vector<SweepChunk>* chunks) {
  chunk.first_row = begin * block_size;
  for (int block_row = begin; block_row < end; ++block_row) {
    const int64_t terms = int64_t{length(block_row)} * block_size;
    // Most rows just join the open chunk.
    if (terms <= kLoadsPerLane << chunk.lane_bits &&
        (chunk.num_rows + block_size) << chunk.lane_bits <= kBlockThreads) {
      chunk.num_rows = static_cast<int16_t>(chunk.num_rows + block_size);
      continue;
    }
    const auto lane_bits = static_cast<int8_t>(__builtin_ctz(LanesForRow(terms)));
    for (int r = 0; r < block_size; ++r) {
      if ((chunk.num_rows + 1) << std::max(chunk.lane_bits, lane_bits) > kBlockThreads) {
        chunks->push_back(chunk);
        chunk.first_row += chunk.num_rows;
        chunk.num_rows = 0;
        chunk.lane_bits = 0;
      }
      chunk.lane_bits = std::max(chunk.lane_bits, lane_bits);
      ++chunk.num_rows;
    }
  }
  chunks->push_back(chunk);
}

}  // namespace

IncompleteSweepPlan PlanIncompleteSweeps(const std::vector<int>& level_starts, const int* offsets,
                                         const int* diagonal, int block_size) {
  const int num_levels = static_cast<int>(level_starts.size()) - 1;
  IncompleteSweepPlan plan = {{}, {0}};
  std::array<unsigned, kNumStepCounters> counters = {};
  for (int step = 0; step < 2 * num_levels; ++step) {
    const bool backward = step >= num_levels;
    const int level = backward ? 2 * num_levels - 1 - step : step;
    const auto length = [&](int row) {
      return backward ? offsets[row + 1] - diagonal[row] : diagonal[row] - offsets[row];
    };
    AddChunks(level_starts[level], level_starts[level + 1], block_size, length,
              {0, 0, 0, backward, step, plan.done_at}, &plan.chunks);
    const auto num_chunks = static_cast<int>(plan.chunks.size());
    plan.done_at = counters[step % kNumStepCounters] += num_chunks - plan.step_starts.back();
    plan.step_starts.push_back(num_chunks);
  }
  return plan;
}

}  // namespace occator::internal
