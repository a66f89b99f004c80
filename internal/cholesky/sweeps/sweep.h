// The kernels of the triangular solve, a level at a time. With M as in FactorLayout, a supernode's
// forward step is
//
//   [y; update] = M f1 + [0; f2],   where [f1; f2] = [b; 0] + the updates of its children,
//
// and its backward step is x = Mᵀ [y; the x of the rows below]. The vector [f1; f2] is its front.
// It has `width` pivots and `height` rows in all, like the front of the factorization.
//
// A product with M is cut into strips of consecutive outputs (rows of M forward, columns backward),
// and a strip into tiles of consecutive inputs.
//
// All vectors are rows of one work array, each with `pitch` right-hand sides. The array starts with
// the share's part of b, which x replaces, and then its part of y. The updates follow.

#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_SWEEP_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_SWEEP_H_

#include <cstdint>

#include "internal/analysis/stored_columns.h"
#include "internal/cholesky/sweeps/direct_x.h"
#include "internal/cholesky/sweeps/tile_shapes.h"
#include "internal/device/for_each.h"
#include "internal/device/kernel_flag.h"
#include "internal/device/queue.h"

namespace occator::internal {

inline constexpr int kNoRow = -1;
// The most updates from children that the sweep's kernel adds to one row of a front. For a row with
// more, SumRows adds them up first.
inline constexpr int kMaxFanIn = 8;
// The most right-hand sides in one pass over the factor.
inline constexpr int kMaxPitch = 32;

// One warp's part of a strip of outputs of one supernode. The `group` consecutive warps that share
// the strip take tiles in turn, and the one of rank 0 adds up and writes.
struct alignas(16) SweepTask {
  OCCATOR_HOST_DEVICE StoredColumns block() const { return {stride, height}; }
  // The inputs that can meet an entry on or below the diagonal.
  OCCATOR_HOST_DEVICE int first_input(Direction direction) const {
    return direction == Direction::kForward ? 0 : first_output;
  }
  OCCATOR_HOST_DEVICE int end_input(Direction direction, int outputs) const {
    if (direction == Direction::kBackward) return height;
    return first_output + outputs < width ? first_output + outputs : width;
  }
  OCCATOR_HOST_DEVICE int end_output(Direction direction, int outputs) const {
    const int all = direction == Direction::kForward ? height : width;
    return first_output + outputs < all ? first_output + outputs : all;
  }
  OCCATOR_HOST_DEVICE int OutputRow(Direction direction, int output, int num_pivots) const {
    if (direction == Direction::kBackward) return pivots + output;
    return output < width ? num_pivots + pivots + output : update + (output - width);
  }

  // The supernode's block of M.
  int64_t values = 0;
  int stride = 0;
  int width = 0;
  int height = 0;
  // The work rows of its b, and of its update.
  int pivots = 0;
  int update = 0;
  // Where its part of the table of work rows starts. Forward, that is `fan_in` lists of `height`
  // rows to add to the front, with kNoRow for gaps. Backward, it has the x of each row below.
  int table = 0;
  int first_output = 0;
  // In a fused subtree a thread block runs several rounds of tasks, with a barrier between them.
  // This is the first task of the next round, or 0.
  int next_round = 0;
  int16_t fan_in = 0;
  int16_t rank = 0;
  // 0 for an idle warp.
  int16_t group = 0;
};

template <typename T>
struct SweepLevel {
  Direction direction;
  TileShape shape;
  // Block i starts at tasks[i * warps_per_block].
  const SweepTask* tasks;
  int num_blocks;
  // Whether a block has several rounds. A GPU then needs its first shape.
  KernelFlag has_fused_subtrees;
  const T* factor;
  const int* table;
  T* work;
  // 1, or a power of two from 4 to kMaxPitch.
  int pitch;
  // The distance from a row of b to the same row of y.
  int num_pivots;
  // For a pitch of 1. The first is the fraction of M that a GPU keeps in its cache between sweeps.
  float kept_in_cache = 0;
  DirectX<T> x = {};
};

template <typename T>
void Sweep(const HostQueue& queue, const SweepLevel<T>& level);
template <typename T>
void Sweep(const CudaQueue& queue, const SweepLevel<T>& level);

// Work row first_target + i becomes the sum of the rows in sources[offsets[i], offsets[i + 1]).
template <typename T>
struct SumRows {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const int64_t i = index / pitch;
    T* column = work + index % pitch;
    T sum = 0;
    for (int k = offsets[i]; k < offsets[i + 1]; ++k) sum += column[int64_t{sources[k]} * pitch];
    column[(first_target + i) * pitch] = sum;
  }

  const int* offsets;
  const int* sources;
  int first_target;
  int pitch;
  T* work;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_SWEEP_H_
