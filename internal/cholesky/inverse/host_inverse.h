#ifndef OCCATOR_INTERNAL_CHOLESKY_INVERSE_HOST_INVERSE_H_
#define OCCATOR_INTERNAL_CHOLESKY_INVERSE_HOST_INVERSE_H_

#include <cstdint>
#include <optional>

#include "internal/cholesky/inverse/inverse_plan.h"
#include "internal/cholesky/storage/triangular_factor.h"
#include "internal/device/array.h"

namespace occator::internal::inverse {

// Selected inversion with a TriangularFactor, for results in T on the host. It keeps its memory
// from one call to the next.
template <typename T>
class HostInverse {
 public:
  // The input must outlive it.
  HostInverse(const SymmetricInput& input, int num_threads)
      : input_(input), num_threads_(num_threads) {}

  // `lower` has the values of A's pattern. False, and no results, if an amplification (kernels.h)
  // is above the limit.
  bool Invert(const TriangularFactor& l, const double* lower, std::optional<double> limit,
              Selection selection, T* results);
  // For that case. The layout is of L's tree.
  void InvertWithMoreDigits(const TriangularFactor& l, const FactorLayout& layout,
                            Selection selection, T* results);

  int64_t peak_bytes() const { return memory_.bytes(); }

 private:
  double* Reserve(int64_t size);

  const SymmetricInput& input_;
  int num_threads_;
  Array<double> memory_;
};

}  // namespace occator::internal::inverse

#endif  // OCCATOR_INTERNAL_CHOLESKY_INVERSE_HOST_INVERSE_H_
