#ifndef OCCATOR_INTERNAL_CHOLESKY_STORAGE_TRIANGULAR_FACTOR_H_
#define OCCATOR_INTERNAL_CHOLESKY_STORAGE_TRIANGULAR_FACTOR_H_

#include "internal/cholesky/storage/numeric_factorizer.h"
#include "occator/views.h"

namespace occator::internal {

// L itself, in double and on the host, with its factorization and its solve by substitution. It
// stands in for a partitioned inverse where inverting would not pay.
class TriangularFactor {
 public:
  virtual ~TriangularFactor() = default;

  // `lower` has the values of the pattern.
  virtual FactorizationResult Factorize(const double* lower) = 0;
  // In the caller's numbering. x may be b.
  virtual void Solve(DenseView<const double> b, DenseView<double> x) = 0;
  // The entries of a column of L, where P A Pᵀ = L Lᵀ. `rows` are all those that are not zero by
  // structure, ascending from the diagonal. Several threads may call it at once.
  virtual void ReadColumn(Span<const int> rows, double* values) const = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_STORAGE_TRIANGULAR_FACTOR_H_
