// The sweeps of sweep.h as one kernel with no barrier between levels, for one right-hand side and a
// large factor on one GPU.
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
#include "internal/cholesky/sweeps/direct_x.h"
#include "internal/device/for_each.h"
#include "internal/device/queue.h"

namespace occator::internal::dataflow {

// The tasks of a round, one for each warp of a block. One more warp draws the rounds.
inline constexpr int kRound = 15;
inline constexpr int kBlocksAtOnce = 2;
// A warp's shared memory, for a piece of M and its inputs. The blocks fill that of an sm_90.
inline constexpr int kSlotBytes = 7424;
inline constexpr int kSharedBytesOfMultiprocessor = 228 << 10;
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
  // 0 without children.
  uint8_t fan_in = 0;
  uint8_t rank = 0;
  uint8_t group = 1;
  uint8_t num_outputs = 0;
  uint8_t num_inputs = 0;
  // 1 << log_lanes lanes cover the outputs. The others repeat them, for other inputs.
  uint8_t log_lanes = 0;
};

inline constexpr int kPendingByte = 0xff;

template <typename T>
OCCATOR_HOST_DEVICE T Pending() {
  const int64_t ones = -1;
  T value;
  memcpy(&value, &ones, sizeof(T));
  return value;
}

template <typename T>
struct Arrays {
  const T* factor;
  const int* table;
  const int* sum_sources;
  T* work;
  DirectX<T> x;
};

// One launch.
template <typename T>
struct Rounds : Arrays<T> {
  const Task* tasks;
  int count;
  // 0 between launches.
  unsigned* ticket;
  // The first rows of y and of b. Those of x start at 0.
  int first_y;
  int first_b;
  // Rows from here on are the caller's data, which may hold the same NaN.
  int end_of_awaited;
};

// Once for each device, before its first launch.
template <typename T>
void Prepare(const HostQueue& /*queue*/) {}
template <typename T>
void Prepare(const CudaQueue& queue);

template <typename T>
void Run(const HostQueue& queue, const Rounds<T>& rounds);
template <typename T>
void Run(const CudaQueue& queue, const Rounds<T>& rounds);

}  // namespace occator::internal::dataflow

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_H_
