// The kernels of selected inversion (Takahashi's recurrence, by supernodes). Z = (P A Pᵀ)⁻¹ is
// computed on the pattern of the factor, in the factor's layout and always in double. With M as in
// FactorLayout, a supernode's part is
//
//   Z21 = Z22 M21,   Z11 = M11ᵀ M11 + M21ᵀ Z21,
//
// where Z22 is Z on the rows below it. Z22 is not stored: it is read from the ancestors' parts.
//
// The recurrence is not backward stable. For A with a unit diagonal, column j of a supernode adds a
// relative error of about ε t to the rest of Z, with the amplification
//
//   t = Σ M21(k, j)² Z22(k, k).
//
// The factorization has already left an error of ε / λ, for the least eigenvalue λ. Mostly t λ is
// small, but where M21 extrapolates a smooth function it can reach 1 / λ.

#ifndef OCCATOR_INTERNAL_CHOLESKY_INVERSE_KERNELS_H_
#define OCCATOR_INTERNAL_CHOLESKY_INVERSE_KERNELS_H_

#include <cstdint>

#include "internal/analysis/stored_columns.h"
#include "internal/device/for_each.h"
#include "internal/device/kernel_flag.h"
#include "internal/device/queue.h"
#include "internal/primitives/integer_atomics.h"

namespace occator::internal::inverse {

inline constexpr int kTileSize = 64;
// So the columns of any tile are spaced like the first of its block.
static_assert(kMostPackedRows <= kTileSize);

// Where a column of a Z22 is: its row i, on or below the diagonal, is
// z[start + positions[list + i]]. The columns that one ancestor holds have the same list.
struct alignas(16) GatherColumn {
  int64_t start;
  int64_t list;
};

// One tile of a supernode's Z21, or of the lower triangle of its Z11.
struct alignas(16) TileTask {
  OCCATOR_HOST_DEVICE int first_row() const { return row_tile * kTileSize; }
  OCCATOR_HOST_DEVICE int first_column() const { return column_tile * kTileSize; }
  OCCATOR_HOST_DEVICE StoredColumns block() const { return {stride, height}; }

  // Of its blocks of M and of Z.
  int64_t offset;
  // Its first GatherColumn.
  int64_t columns;
  int stride;
  int width;
  int height;
  uint16_t row_tile;
  uint16_t column_tile;
};

// One share's Z, and its tables.
struct ShareOfZ {
  double* z;
  const GatherColumn* columns;
  const int* positions;
};

// Tasks that do not depend on each other. F is the type of the factor.
template <typename F>
struct TileLaunch {
  // Whether they are of Z21, and not of Z11.
  KernelFlag is_below;
  const TileTask* tasks;
  int64_t num_tasks;
  // How many of them are worth a CPU thread.
  int64_t grain;
  const F* factor;
  ShareOfZ share;
};

template <typename F>
void ComputeTiles(const HostQueue& queue, const TileLaunch<F>& launch);
template <typename F>
void ComputeTiles(const CudaQueue& queue, const TileLaunch<F>& launch);

// Entry (i, j) of a packed lower triangle is at PackedColumn(size, j) + i.
OCCATOR_HOST_DEVICE constexpr int64_t PackedColumn(int64_t size, int64_t j) {
  return j * size - j * (j + 1) / 2;
}

// Gathers a Z22 into a packed lower triangle, with size² indices.
struct PackHalo {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const int64_t j = index / size;
    const int64_t i = index - j * size;
    if (i < j) return;
    const GatherColumn column = share.columns[columns + j];
    packed[PackedColumn(size, j) + i] = share.z[column.start + share.positions[column.list + i]];
  }

  ShareOfZ share;
  int64_t columns;
  int64_t size;
  double* packed;
};

// Up to kTileSize columns of an M21, for FindAmplification.
struct ColumnTask {
  int64_t offset;
  // Its first GatherColumn.
  int64_t columns;
  // The place of its first column among the share's.
  int first_column;
  int num_columns;
  StoredColumns block;
  int num_below;
};

// Sets a flag if a column's amplification is above the limit. There are kTileSize indices a task.
template <typename F>
struct FindAmplification {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const ColumnTask task = tasks[index / kTileSize];
    const auto j = static_cast<int>(index % kTileSize);
    if (j >= task.num_columns) return;
    const F* m = factor + task.offset + task.block.offset(j);
    double sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
    for (int k = 0; k < task.num_below; ++k) {
      const GatherColumn column = share.columns[task.columns + k];
      sum += share.z[column.start + share.positions[column.list + k]] * m[k] * m[k];
    }
    if (!(fabs(sum) * diagonal[task.first_column + j] <= limit)) AtomicMax(is_exceeded, 1);
  }

  const ColumnTask* tasks;
  const F* factor;
  ShareOfZ share;
  // Of A, for the share's columns.
  const double* diagonal;
  double limit;
  AtomicWord* is_exceeded;
};

// In place of a position in Z: the result is 0.
inline constexpr int64_t kNoEntry = -1;

template <typename T>
struct SelectEntries {
  OCCATOR_HOST_DEVICE void operator()(int64_t i) const {
    selected[i] = sources[i] == kNoEntry ? T{0} : static_cast<T>(z[sources[i]]);
  }

  const double* z;
  const int64_t* sources;
  T* selected;
};

}  // namespace occator::internal::inverse

#endif  // OCCATOR_INTERNAL_CHOLESKY_INVERSE_KERNELS_H_
