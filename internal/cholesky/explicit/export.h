// L in compressed columns, without the zeros of amalgamation.

#ifndef OCCATOR_INTERNAL_CHOLESKY_EXPLICIT_EXPORT_H_
#define OCCATOR_INTERNAL_CHOLESKY_EXPLICIT_EXPORT_H_

#include <cstdint>
#include <functional>

#include "internal/analysis/factor_layout.h"
#include "internal/sparse/input/lower_pattern.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

// Writes the blocks of L that one share has, in its layout, over an array of zeros on the host.
using BlockWriter = std::function<void(int share, double* blocks)>;

// `nonzeros` is the summary's count. Fails at once if the host has no room for that many.
template <typename T>
CscMatrix<T> ExportFactor(const LowerPattern& matrix, const FactorLayout& layout, int64_t nonzeros,
                          const BlockWriter& write_blocks, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_EXPLICIT_EXPORT_H_
