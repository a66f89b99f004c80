// The sweeps of sweep.h for one right-hand side on a GPU, as one kernel with no barrier between
// levels.
//
// The rows of the work array start as a NaN that means "pending". A warp copies its piece of M to
// shared memory, and then reads its inputs until none is pending. A value is its own flag, so a
// level costs one trip through the L2 cache, and M streams in while earlier levels still run.
//
// Blocks draw rounds of tasks by ticket, and a task reads only what earlier tasks write. So what it
// waits for is running or done.
//
// x must be pending while b is still read, so b has rows of its own, after all others.

#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_H_

#include <cstdint>
#include <cstring>

#include "internal/analysis/stored_columns.h"
#include "internal/device/for_each.h"
#include "internal/device/kernel_flag.h"
#include "internal/device/queue.h"

namespace occator::internal::dataflow {

// The tasks of a round, one for each warp of a block.
inline constexpr int kRound = 8;
// The blocks that a multiprocessor runs at once, if it has the shared memory.
inline constexpr int kBlocksAtOnce = 4;
// A warp's shared memory, for a piece of M and its inputs. Two blocks fit in 100 KiB, and four in
// the 228 KiB of sm_90.
inline constexpr int kSlotBytes = 6144;
// The rows of a front that a warp gathers for one piece. Forward, they include the rows below the
// pivots whose updates it passes on.
inline constexpr int kForwardRows = 64;
inline constexpr int kBackwardRows = 128;
// A lane has two rows of a forward piece, or one column of a backward one.
inline constexpr int kLanes = 32;

// Between the columns of a backward piece in shared memory, so that they lie in different banks.
constexpr int BackwardPitch(int rows) { return rows | 2; }

enum class TaskKind : uint8_t { kIdle, kForward, kBackward, kSum };

// One warp's part of a strip of outputs. The `group` consecutive warps that share the strip take
// its pieces in turn, and the one of rank 0 adds up and writes. Of a packed block, each takes one
// piece of whole columns.
//
// A kSum adds the `height` rows that start at sum_sources[table], into the row `update`.
struct alignas(16) Task {
  OCCATOR_HOST_DEVICE int end_output() const { return first_output + num_outputs; }
  OCCATOR_HOST_DEVICE int end_input() const {
    if (kind == TaskKind::kBackward) return height;
    if (IsPacked(height)) return first_input + num_inputs;
    return end_output() < width ? end_output() : width;
  }
  // The distance to its next piece.
  OCCATOR_HOST_DEVICE int step() const { return group * num_inputs; }

  // As in SweepTask.
  int64_t values = 0;
  int stride = 0;
  int width = 0;
  int height = 0;
  int pivots = 0;
  int update = 0;
  int table = 0;
  int first_output = 0;
  // Of its first piece.
  int first_input = 0;
  TaskKind kind = TaskKind::kIdle;
  uint8_t fan_in = 0;
  // Whether any task reads its x.
  uint8_t has_children = 0;
  uint8_t rank = 0;
  uint8_t group = 1;
  uint8_t num_outputs = 0;
  uint8_t num_inputs = 0;
  // 1 << log_lanes lanes cover the outputs. The others repeat them, for other inputs.
  uint8_t log_lanes = 0;
};

// The rows that are pending until a task writes them: [begin, end) without the gap, which has the
// rows of messages. Any other row may hold the same NaN as data.
struct AwaitedRows {
  OCCATOR_HOST_DEVICE bool Contains(int64_t row) const {
    return row >= begin && row < end && !(row >= gap_begin && row < gap_end);
  }

  int begin;
  int end;
  int gap_begin;
  int gap_end;
};

template <typename T>
OCCATOR_HOST_DEVICE T Pending() {
  const int64_t ones = -1;
  T value;
  memcpy(&value, &ones, sizeof(T));
  return value;
}

// A caller's vector. Row i of a share's b or x is its row order[i], or i without an order.
template <typename T>
struct CallersVector {
  OCCATOR_HOST_DEVICE int RowOf(int pivot) const { return order != nullptr ? order[pivot] : pivot; }
  OCCATOR_HOST_DEVICE T& operator[](int row) const { return data[row * stride]; }

  T* data = nullptr;
  int64_t stride = 0;
  const int* order = nullptr;
};

// What precedes a share's sweeps: marks the awaited rows, and copies b, if it has data, to the rows
// from `first_input` on.
template <typename T>
struct Start {
  OCCATOR_HOST_DEVICE void operator()(int64_t i) const {
    const T value = b.data != nullptr ? b[b.RowOf(static_cast<int>(i))] : 0;
    for (int64_t row = awaited.begin + i; row < awaited.end; row += num_pivots) {
      if (awaited.Contains(row)) work[row] = Pending<T>();
    }
    if (b.data != nullptr) work[first_input + i] = value;
  }

  T* work;
  int num_pivots;
  AwaitedRows awaited;
  CallersVector<const T> b;
  int first_input;
};

// Consecutive rounds of a share.
template <typename T>
struct Rounds {
  const Task* tasks;
  int count;
  // 0 between launches.
  unsigned* ticket;
  const T* factor;
  const int* table;
  const int* sum_sources;
  T* work;
  // The first rows of y and of b. Those of x start at 0.
  int first_y;
  int first_b;
  AwaitedRows awaited;
  // If it has data, it gets x directly, or y, which takes no order.
  CallersVector<T> result;
  KernelFlag result_is_y;
};

// Once for each device, before its first launch.
template <typename T>
void Prepare(const HostQueue& /*queue*/) {}
template <typename T>
void Prepare(const CudaQueue& queue);

template <typename T>
void Run(const HostQueue& queue, const Start<T>& start);
template <typename T>
void Run(const CudaQueue& queue, const Start<T>& start);
template <typename T>
void Run(const HostQueue& queue, const Rounds<T>& rounds);
template <typename T>
void Run(const CudaQueue& queue, const Rounds<T>& rounds);

}  // namespace occator::internal::dataflow

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_H_
