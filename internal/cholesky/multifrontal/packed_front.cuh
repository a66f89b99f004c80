// A small front in shared memory, and the products of its blocks, for one warp.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_PACKED_FRONT_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_PACKED_FRONT_CUH_

#include "internal/cholesky/multifrontal/tile_sums.cuh"

namespace occator::internal::multifrontal {

// A lower triangle by groups of eight columns, each from its diagonal block down.
template <typename Real>
struct PackedFront {
  static constexpr int kGroup = 8;
  static constexpr int kSize = kSmallFront * (kSmallFront + kGroup) / 2;

  // Where there is room, columns lie 4 rows more than a multiple of 8 apart. The operands of a
  // product are then in different banks.
  __device__ __forceinline__ PackedFront(Real* memory, int height)
      : data(memory), rows(min(RoundUp(height + 4, kGroup) - 4, kSmallFront)) {}

  // Between the columns of the group that starts at `first`.
  __device__ __forceinline__ int pitch(int first) const { return rows - first; }
  // Of row 0 of that column, were it stored.
  __device__ __forceinline__ int offset(int column) const {
    const int first = column & -kGroup;
    return column * (rows - first) + first * (first / 2 + kGroup / 2 - 1);
  }
  __device__ __forceinline__ int size() const {
    const int end = RoundUp(rows, kGroup);
    return offset(end) + end;
  }
  __device__ __forceinline__ Real& operator()(int row, int column) const {
    return data[offset(column) + row];
  }

  Real* data;
  int rows;
};

// A block of 16 x 8, which the lanes share as the tensor cores want it. Its rows past the end of
// the front hold junk.
template <typename Real>
class BlockSums {
 public:
  // Adds a(i, k) b(k, j) for k < min(depth, 8). Entry (i, k) is a[k * pitch + i], and entry (k, j)
  // is b[k * b_down + j * b_across]. Without `has_top`, the first 8 rows of a are zero.
  __device__ __forceinline__ void Add(const Real* a, int pitch, const Real* b, int b_down,
                                      int b_across, int depth, bool has_top = true) {
    a += row_;
    if constexpr (kOnTensorCores<Real>) {
      double left[4];
      double right[2];
#pragma unroll
      for (int n = 0; n < 2; ++n) {
        const int k = column_ / 2 + 4 * n;
        left[2 * n] = k < depth && has_top ? a[k * pitch] : 0;
        left[2 * n + 1] = k < depth ? a[k * pitch + 8] : 0;
        right[n] = k < depth ? b[k * b_down + row_ * b_across] : 0;
      }
      MultiplyAndAdd(sums_, left, right);
    } else {
      b += column_ * b_across;
#pragma unroll 4
      for (int k = 0; k < min(depth, 8); ++k, a += pitch, b += b_down) {
        const Real left[2] = {has_top ? a[0] : 0, a[8]};
#pragma unroll
        for (int n = 0; n < 4; ++n) sums_[n] += left[n / 2] * b[n % 2 * b_across];
      }
    }
  }

  // Calls visit(sum, row, column) for this lane's sums, in a block that starts there.
  template <typename Visit>
  __device__ __forceinline__ void ForEach(int row, int column, const Visit& visit) {
#pragma unroll
    for (int n = 0; n < 4; ++n) visit(sums_[n], row + row_ + n / 2 * 8, column + column_ + n % 2);
  }

 private:
  const int row_ = Lane() / 4;
  const int column_ = LaneColumn(0);
  Real sums_[4];
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_PACKED_FRONT_CUH_
