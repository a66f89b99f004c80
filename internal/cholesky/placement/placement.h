#ifndef OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_PLACEMENT_H_
#define OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_PLACEMENT_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "internal/cholesky/storage/numeric_factorizer.h"
#include "internal/cholesky/storage/partitioned_inverse.h"
#include "internal/sparse/input/symmetric_input.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

// What an analysis decides: the devices, the shape of the factor on them, and who computes it.
template <typename T>
struct Placement {
  FactorPlan plan;
  // Null if there is no packed factor, and CHOLMOD solves with its own.
  std::unique_ptr<NumericFactorizer<T>> factorizer;
  // Whether the caller named the devices.
  bool is_explicit = false;
  // For each share, what the memory limit leaves above its peak.
  std::vector<int64_t> spare_bytes;
  // The part that is known after the analysis.
  SparseCholeskySummary summary;
};

// Takes no device memory. Fails with kOutOfMemory if the factor would not fit. The options have
// their number of threads resolved, and the input must outlive the result.
template <typename T>
std::unique_ptr<Placement<T>> PlaceFactor(const SymmetricInput& input,
                                          const SparseCholeskyOptions& options,
                                          int device_of_arrays);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_PLACEMENT_H_
