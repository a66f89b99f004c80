// The PairWorker of tile_worker.h that is a thread block. Two tiles side by side share their left
// operand, and so load a quarter less from the L2 cache than they would apart.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_PAIR_WORKER_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_PAIR_WORKER_CUH_

#include "internal/cholesky/multifrontal/block_waiter.cuh"
#include "internal/cholesky/multifrontal/tile_traffic.cuh"

namespace occator::internal::multifrontal {

// A warp has a quarter of each tile, which takes the fewest loads from shared memory.
template <typename Real>
class PairWorker : public BlockWaiter {
 public:
  __device__ explicit PairWorker(AsideSums<Real>& aside) : aside_(aside) {}

  __device__ __forceinline__ void StartPair() {
    ForBlocks([](Real(&sums)[4], int, int) { sums[0] = sums[1] = sums[2] = sums[3] = 0; });
  }

  __device__ __forceinline__ void AddProductOfPair(const Rectangle<Real>& a,
                                                   const Rectangle<Real>& b) {
    OperandFetcher<Real, kTile, kDepth> left(a, SharedMemory<Real>());
    OperandFetcher<Real, 2 * kTile, kDepth> right(b, SharedMemory<Real>() + kLeftSize);
    const int depth_of_lane = kOnTensorCores<Real> ? Lane() % 4 : 0;
    const int column_of_lane = kOnTensorCores<Real> ? Lane() / 4 : LaneColumn(0);
    const Real* rows = Kept(SharedMemory<Real>() + left.shift() + depth_of_lane * kPitch +
                            FirstRow() + Lane() / 4);
    const Real* columns = Kept(SharedMemory<Real>() + kLeftSize + right.shift() +
                               depth_of_lane * kRightPitch + FirstColumn() + column_of_lane);
    const auto fetch = [&](int stage, int depth) {
      if (depth > 0) {
        left.Fetch(stage * kStageSize, depth);
        right.Fetch(stage * kStageSize, depth);
      }
      __pipeline_commit();
    };
#pragma unroll 1
    for (int stage = 0; stage + 1 < kStages; ++stage) fetch(stage, a.columns - stage * kDepth);
    const bool has_rows = FirstRow() < a.rows;
#pragma unroll 1
    for (int depth = a.columns, stage = 0; depth > 0; depth -= kDepth) {
      __pipeline_wait_prior(kStages - 2);
      __syncthreads();
      fetch((stage + kStages - 1) & (kStages - 1), depth - (kStages - 1) * kDepth);
      if (has_rows) AddStage(rows + stage * kStageSize, columns + stage * kStageSize);
      stage = (stage + 1) & (kStages - 1);
    }
    __syncthreads();
  }

  // Each tile goes through shared memory, to the lanes that have its entries in a BlockWorker.
  __device__ __forceinline__ void SetPairAside(bool is_first) {
    Real* const tile = SharedMemory<Real>();
    Real* const corner = tile + (FirstColumn() + LaneColumn(0)) * kPitch + FirstRow() + Lane() / 4;
#pragma unroll
    for (int place = 0; place < 2; ++place) {
      ForBlocks([&](Real(&sums)[4], int i, int j) {
        if (j / kTile != place) return;
#pragma unroll
        for (int n = 0; n < 4; ++n) corner[(j % kTile + n % 2) * kPitch + i + n / 2 * 8] = sums[n];
      });
      __syncthreads();
#pragma unroll 1
      for (int s = 0; s < kWarps; ++s) {
        StripSums<Real> product;
        product.Read(tile + s * kStripSize);
        StripSums<Real> total = {};
        if (!is_first) total = aside_(place, s);
        total.Add(product, -1);
        aside_(place, s) = total;
      }
      __syncthreads();
    }
  }

 private:
  // Shared memory holds kStages parts of each operand, of kDepth columns.
  static constexpr int kStages = 4;
  static constexpr int kDepth = 8;
  static constexpr int kRightPitch = kPitch + kTile;
  static constexpr int kLeftSize = kDepth * kPitch;
  static constexpr int kStageSize = kLeftSize + kDepth * kRightPitch;
  static constexpr int kHalf = kTile / 2;

  __device__ __forceinline__ static int FirstRow() { return Warp() / 2 * kHalf; }
  __device__ __forceinline__ static int FirstColumn() { return Warp() % 2 * kHalf; }
  __device__ __forceinline__ static int ColumnOf(int n) { return n / 4 * kTile + n % 4 * 8; }

  // Keeps the compiler from working out the address again for each stage.
  __device__ __forceinline__ static const Real* Kept(const Real* shared) {
    unsigned address = SharedAddress(shared);
    asm("" : "+r"(address));
    return static_cast<const Real*>(__cvta_shared_to_generic(address));
  }

  // Calls visit(sums, row, column) for the warp's blocks of 16 x 8, counted from its first.
  template <typename Visit>
  __device__ __forceinline__ void ForBlocks(const Visit& visit) {
#pragma unroll
    for (int n = 0; n < 8; ++n) {
      visit(sums_[n][0], 0, ColumnOf(n));
      visit(sums_[n][1], kStrip, ColumnOf(n));
    }
  }

  __device__ __forceinline__ void AddStage(const Real* a, const Real* b) {
    if constexpr (kOnTensorCores<Real>) {
#pragma unroll
      for (int k = 0; k < kDepth; k += 4) {
        ForBlocks([&](Real(&sums)[4], int i, int j) {
          MultiplyAndAdd(sums, {a[k * kPitch + i], a[k * kPitch + i + 8]},
                         {b[k * kRightPitch + j]});
        });
      }
    } else {
#pragma unroll 2
      for (int k = 0; k < kDepth; ++k) {
        ForBlocks([&](Real(&sums)[4], int i, int j) {
#pragma unroll
          for (int n = 0; n < 4; ++n) {
            sums[n] += a[k * kPitch + i + n / 2 * 8] * b[k * kRightPitch + j + n % 2];
          }
        });
      }
    }
  }

  AsideSums<Real>& aside_;
  Real sums_[8][2][4];
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_PAIR_WORKER_CUH_
