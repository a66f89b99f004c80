// Moves tiles between global and shared memory. A team is one warp or the whole block.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TRAFFIC_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TRAFFIC_CUH_

#include <cuda_pipeline.h>

#include "internal/cholesky/multifrontal/tile_algebra.cuh"
#include "internal/cholesky/multifrontal/tile_tasks.h"

namespace occator::internal::multifrontal {

template <int kTeam>
__device__ __forceinline__ void SynchronizeTeam() {
  kTeam == kWarpSize ? __syncwarp() : __syncthreads();
}

// A thread's part of a matrix: one row, and every `step`th column.
struct ThreadPart {
  int row;
  int first_column;
  int step;
};

template <int kTeam>
__device__ __forceinline__ ThreadPart PartOfThread(int rows) {
  const int shift = rows > 32 ? 6 : rows > 16 ? 5 : 4;
  const int member = threadIdx.x % kTeam;
  return {member & ((1 << shift) - 1), member >> shift, kTeam >> shift};
}

template <int kTeam, typename Matrix, typename Visit>
__device__ __forceinline__ void ForEachEntry(const Matrix& matrix, const Visit& visit) {
  const ThreadPart part = PartOfThread<kTeam>(matrix.rows);
#pragma unroll 4
  for (int j = part.first_column; j < matrix.columns; j += part.step) {
    if (matrix.Has(part.row, j)) visit(part.row, j);
  }
}

// Starts to copy the strip of `from` that begins at column `first`.
template <typename Real>
__device__ __forceinline__ void FetchStrip(const Rectangle<Real>& from, int first,
                                           SharedTile<Real> to) {
  // Strides are even, so the second of a pair is never past the end of a column.
  const bool in_pairs = reinterpret_cast<uintptr_t>(from.data) % (2 * sizeof(Real)) == 0;
  const int row = in_pairs ? 2 * Lane() : Lane();
  if (row >= from.rows) return;
  const Real* source = &from(row, first + Warp());
#pragma unroll
  for (int n = 0; n < kStrip; n += kWarps, source += int64_t{kWarps} * from.stride) {
    if (first + n + Warp() >= from.columns) break;
    Real* target = &to.From(n)(row, Warp());
    if (in_pairs) {
      __pipeline_memcpy_async(target, source, 2 * sizeof(Real));
      continue;
    }
    __pipeline_memcpy_async(target, source, sizeof(Real));
    if (row + kWarpSize < from.rows) {
      __pipeline_memcpy_async(target + kWarpSize, source + kWarpSize, sizeof(Real));
    }
  }
}

template <typename Real>
__device__ __forceinline__ void SetEntries(EntryRun run, const double* values,
                                           SharedTile<Real> tile) {
  double loaded[EntryRun::kLongest];
#pragma unroll
  for (int i = 0; i < EntryRun::kLongest; ++i)
    loaded[i] = i < run.length ? values[run.source + i] : 0;
#pragma unroll
  for (int i = 0; i < EntryRun::kLongest; ++i) {
    const unsigned position = run.position + i * run.step;
    if (i < run.length) tile(position % kTile, position / kTile) = static_cast<Real>(loaded[i]);
  }
}

template <int kTeam, typename Real>
__device__ __forceinline__ void AddContribution(const ShareData<Real>& data,
                                                const Contribution& part, SharedTile<Real> tile) {
  constexpr int kLoadsInFlight = kTeam == kWarpSize ? 8 : 16;
  const UpdateTile<Real> from = SourceOf(data, part);
  const auto [i, first_column, step] = PartOfThread<kTeam>(from.rows);
  if (i >= from.rows) return;
  const int row = data.row_positions[part.positions + part.first_row + i];
  const uint8_t* column_of = data.row_positions + (part.positions + part.first_column);
  const int end = min(from.columns, part.first_row + i - part.first_column + 1);
  for (int first = first_column; first < end; first += kLoadsInFlight * step) {
    Real values[kLoadsInFlight];
    int columns[kLoadsInFlight];
#pragma unroll
    for (int n = 0; n < kLoadsInFlight; ++n) {
      const int j = first + n * step;
      values[n] = j < end ? from(i, j) : 0;
      columns[n] = j < end ? column_of[j] : -1;
    }
#pragma unroll
    for (int n = 0; n < kLoadsInFlight; ++n) {
      if (columns[n] >= 0) values[n] += tile(row, columns[n]);
    }
#pragma unroll
    for (int n = 0; n < kLoadsInFlight; ++n) {
      if (columns[n] >= 0) tile(row, columns[n]) = values[n];
    }
  }
}

// Adds a task's entries and contributions to a tile that the team has just cleared.
template <int kTeam, typename Real>
__device__ __forceinline__ void AssembleTile(const ShareData<Real>& data, const Task& task,
                                             SharedTile<Real> tile) {
  const auto [begin, end] = task.contributions;
  Contribution next = {};
  if (begin < end) next = data.contributions[begin];
  SynchronizeTeam<kTeam>();
  // A's values are older than the first wave, so their loads can overlap the previous one.
  for (unsigned index = task.runs.begin + threadIdx.x % kTeam; index < task.runs.end;
       index += kTeam) {
    SetEntries(data.runs[index], data.values, tile);
  }
  WaitForPreviousKernel();
  SynchronizeTeam<kTeam>();
  for (int index = begin; index < end; ++index) {
    const Contribution part = next;
    if (index + 1 < end) next = data.contributions[index + 1];
    AddContribution<kTeam>(data, part, tile);
    SynchronizeTeam<kTeam>();
  }
}

// Called by one warp, for a tile with the reciprocals of L's diagonal.
template <typename Real>
__device__ __noinline__ void RecordPivots(SharedTile<Real> tile, int width, int first_column,
                                          PivotRecord* pivots) {
  double sum = 0;
  for (int j = Lane(); j < width; j += kWarpSize) {
    const double logarithm = -log(static_cast<double>(tile(j, j)));
    if (isfinite(logarithm)) {
      sum += logarithm;
    } else {
      pivots->AddFailure(first_column + j);
    }
  }
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(kWholeWarp, sum, distance);
  }
  if (Lane() == 0) pivots->AddLogarithms(sum);
}

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TRAFFIC_CUH_
