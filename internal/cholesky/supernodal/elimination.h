#ifndef OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_ELIMINATION_H_
#define OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_ELIMINATION_H_

#include <array>
#include <cstdint>

#include "internal/cholesky/supernodal/supernodal_plan.h"

namespace occator::internal::supernodal {

// A chunk by columns, while one thread sums it. It has a spare row and a spare column, which take
// the terms of a product that belong to other chunks.
struct alignas(64) ChunkSums {
  static constexpr int kSpareRow = kChunkRows + kBlockRows;
  static constexpr int kSpareColumn = kMaxWidth;
  static constexpr size_t kStride = kSpareRow + kBlockRows;

  std::array<double, kStride*(kMaxWidth + 1)> recent;
  // What has been moved out of `recent`, so that no sum there gets long.
  std::array<double, kStride * kMaxWidth> carried;
};

struct Elimination {
  const SupernodalPlan& plan;
  const Progress& progress;
  // The values of A's pattern, and of L.
  const double* lower;
  double* values;
  // The thread's own. The second has room for each row of L.
  ChunkSums& sums;
  uint8_t* row_in_chunk;
};

// Computes one chunk of L: sums A's entries and the products of earlier panels, and divides by the
// panel's diagonal block. A pivot that is not positive leaves NaN on the diagonal.
void EliminateChunk(const Elimination& elimination, int panel, int chunk);

}  // namespace occator::internal::supernodal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_ELIMINATION_H_
