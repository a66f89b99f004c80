// A warp's tile of M for 16 right-hand sides in double, multiplied on the tensor cores. The
// right-hand sides are the rows of the instruction's product, so a lane takes its inputs just as it
// reads them from the work array, with no staging.

#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_TENSOR_TILE_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_TENSOR_TILE_CUH_

#include "internal/cholesky/sweeps/front_rows.cuh"
#include "internal/cholesky/sweeps/tiles.cuh"
#include "internal/device/tensor_cores.cuh"

namespace occator::internal {

template <Direction kDirection, int kOutputs, int kInputs>
class TensorTile {
  static constexpr bool kForward = kDirection == Direction::kForward;

 public:
  // A pair of entries of M serves two products forward, and two steps of one product backward.
  using Inputs = FrontRows<double, kDirection, kForward, kInputs, kTensorColumns, kForward ? 1 : 2>;
  using Outputs = FrontRows<double, kDirection, false, kOutputs, kTensorColumns, kForward ? 4 : 2>;
  using Item = typename Inputs::Item;
  static constexpr int kStaged = kOutputs * Item::kPerRow;

  __device__ explicit TensorTile(int lane) : lane_(lane) {}

  __device__ void Load(const SweepTask& task, const double* factor, int first_input,
                       uint64_t /*policy*/) {
    const int row = kForward ? task.first_output + lane_ / 4 * 2 : first_input + lane_ % 4 * 2;
    const int column = kForward ? first_input + lane_ % 4 : task.first_output + lane_ / 4;
    const EntriesFrom<double> from(task, factor, row, column);
#pragma unroll
    for (int j = 0; j < kAcross; ++j) {
#pragma unroll
      for (int i = 0; i < kDown; ++i) {
        const bool wanted = row + i * kRows < task.height && column + j * kColumns < task.width &&
                            row + i * kRows + 1 >= column + j * kColumns;
        entries_[i][j] = LoadPair(wanted, from.At(i * kRows, j * kColumns));
      }
    }
  }

  __device__ void Multiply(const Item (&inputs)[Inputs::kItems], Item*) {
#pragma unroll
    for (int k = 0; k < kInputs / 4; ++k) {
#pragma unroll
      for (int n = 0; n < kOutputs / 8; ++n) {
        const double2 pair = kForward ? entries_[n / 2][k] : entries_[k / 2][n];
        const double entry = (kForward ? n : k) % 2 == 0 ? pair.x : pair.y;
        MultiplyFragments(sums_[n], inputs[k].values[0], inputs[k].values[1], entry);
      }
    }
  }

  // Writes the products so far, and starts again.
  __device__ void Finish(Item* staged) {
#pragma unroll
    for (int n = 0; n < kOutputs / 8; ++n) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int item = kForward ? n / 2 * 4 + 2 * half + n % 2 : 2 * n + half;
        staged[item * kWarpSize + lane_] = {{sums_[n][half], sums_[n][half + 2]}};
        sums_[n][half] = sums_[n][half + 2] = 0;
      }
    }
  }

 private:
  // The part of M that one load of the warp covers.
  static constexpr int kRows = kForward ? 16 : 8;
  static constexpr int kColumns = kForward ? 4 : 8;
  static constexpr int kDown = (kForward ? kOutputs : kInputs) / kRows;
  static constexpr int kAcross = (kForward ? kInputs : kOutputs) / kColumns;

  int lane_;
  double2 entries_[kDown][kAcross];
  double sums_[kOutputs / 8][4] = {};
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_TENSOR_TILE_CUH_
