// The two triangular solves with an incomplete factor:
//
//   y = x − L y,   then   z = D⁻¹ y − Lᵀ z.
//
// A step is one level of one of them. On a GPU all the steps are one kernel, whose thread blocks
// take chunks of rows in order, and each wait for the step before its own.

#ifndef OCCATOR_INTERNAL_ITERATIVE_INCOMPLETE_SWEEPS_H_
#define OCCATOR_INTERNAL_ITERATIVE_INCOMPLETE_SWEEPS_H_

#include <cstdint>
#include <vector>

#include "internal/device/for_each.h"
#include "internal/device/queue.h"
#include "internal/iterative/incomplete_kernels.h"

namespace occator::internal {

// Consecutive steps count their finished chunks in different cache lines, round and round.
inline constexpr int kNumStepCounters = 64;

struct SweepCounters {
  struct alignas(128) Counter {
    unsigned value;
  };
  // All are zero between kernels.
  Counter tickets;
  Counter finished[kNumStepCounters];  // NOLINT(modernize-avoid-c-arrays): kernels index it.
};

// One thread block's rows, which count scalars and not blocks.
struct alignas(16) SweepChunk {
  int first_row;
  int16_t num_rows;
  int8_t lane_bits;
  bool is_backward;
  int step;
  // What the previous step's counter reads once that step is done.
  unsigned ready_at;
};

struct IncompleteSweepPlan {
  std::vector<SweepChunk> chunks;
  // The first chunk of each step, and their number.
  std::vector<int> step_starts;
  // What the last step's counter reads at the end.
  unsigned done_at = 0;
};

// From a FactorTable's arrays, on the host.
IncompleteSweepPlan PlanIncompleteSweeps(const std::vector<int>& level_starts, const int* offsets,
                                         const int* diagonal, int block_size);

// A row's terms are values[·] * work[·]. `work` holds y and then z, in the factor's order.
template <typename T>
struct SweepRow {
  OCCATOR_HOST_DEVICE SweepRow(const FactorTable<T>& factor, int block_size, int row, bool backward)
      : size(block_size), block_row(row / size), z_start(backward ? factor.index.num_rows : 0) {
    const int begin = backward ? factor.diagonal[block_row] : factor.index.offsets[block_row];
    const int end = backward ? factor.index.offsets[block_row + 1] : factor.diagonal[block_row];
    num_blocks = end - begin;
    columns = factor.index.columns + begin;
    values = factor.values + (int64_t{begin} * size + row % size) * size;
    original = factor.order[block_row] * size + row % size;
    target = static_cast<unsigned>(z_start) * size + row;
  }

  // The part of a block that is in this row, and where in `work` its factors start.
  OCCATOR_HOST_DEVICE const T* Values(int block) const {
    return values + int64_t{block} * size * size;
  }
  OCCATOR_HOST_DEVICE unsigned Source(int block) const {
    return (static_cast<unsigned>(columns[block]) + (block > 0 ? z_start : 0)) * size;
  }

  int size;
  int block_row;
  int z_start;
  int num_blocks;
  const int* columns;
  const T* values;
  // The row in the caller's vectors, and in `work`.
  int original;
  unsigned target;
};

template <typename T>
struct IncompleteSweeps {
  FactorTable<T> factor;
  const SweepChunk* chunks;
  const int* step_starts;
  int num_chunks;
  int num_steps;
  unsigned done_at;
  SweepCounters* counters;
  T* work;
};

// z = M⁻¹ x.
template <typename T>
void LaunchSweeps(const HostQueue& queue, const IncompleteSweeps<T>& sweeps, const T* x, T* z);
template <typename T>
void LaunchSweeps(const CudaQueue& queue, const IncompleteSweeps<T>& sweeps, const T* x, T* z);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ITERATIVE_INCOMPLETE_SWEEPS_H_
