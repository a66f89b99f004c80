// Brings the entries that each rank gives to rank 0. These are collective.

#ifndef OCCATOR_INTERNAL_CHOLESKY_RANKS_GATHERED_MATRIX_H_
#define OCCATOR_INTERNAL_CHOLESKY_RANKS_GATHERED_MATRIX_H_

#include <cstdint>

#include "internal/base/buffer.h"
#include "internal/base/communicator.h"
#include "occator/device.h"
#include "occator/views.h"

namespace occator::internal {

// The entries of one rank after another. Only rank 0 has the arrays.
struct GatheredPattern {
  SparsePatternView view() const {
    return {SparseFormat::kCoo, num_rows, num_rows, rows, columns, triangle};
  }

  int64_t num_rows = 0;
  Triangle triangle = Triangle::kAsGiven;
  Buffer<int> rows;
  Buffer<int> columns;
  // How many of them this rank gave.
  int64_t num_own = 0;
};

// Fails if a rank's view is invalid, or the ranks disagree on the size or the triangle. A view of 0
// rows agrees with any.
GatheredPattern GatherPattern(Communicator& ranks, const SparsePatternView& own, Stream stream,
                              int num_threads);

// V is float or double. Fails unless this rank has `num_own` values.
template <typename V>
Buffer<V> GatherValuesOfRanks(Communicator& ranks, Span<const V> own, int64_t num_own,
                              Stream stream);

// Runs a check of this rank's input, and names the rank in its failure.
template <typename Check>
void CheckOnRank(const Communicator& ranks, const Check& check) {
  try {
    check();
  } catch (const Error& error) {
    if (ranks.size() == 1) throw;
    Fail(error.status().code(), "rank ", ranks.rank(), ": ", error.what());
  }
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_RANKS_GATHERED_MATRIX_H_
