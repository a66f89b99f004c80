// Dense linear algebra in long double, to check results against.

#ifndef OCCATOR_TESTS_CHOLESKY_DENSE_REFERENCE_H_
#define OCCATOR_TESTS_CHOLESKY_DENSE_REFERENCE_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "occator/sparse_cholesky.h"
#include "tests/cholesky/systems.h"

namespace occator::test {

// A⁻¹ of a lower triangle, by Eigen.
class DenseInverse {
 public:
  explicit DenseInverse(const Triplets& a);

  long double operator()(int i, int j) const { return entries_[int64_t{i} * size_ + j]; }
  // Of A scaled to a unit diagonal, in the 2-norm.
  double condition() const { return condition_; }

 private:
  int size_;
  std::vector<long double> entries_;
  double condition_ = 1;
};

// Each way to hold a factor on that device, with a name for it: every factorizer, and on a GPU also
// three shares. With `in_double`, also those that only a SparseCholesky<double> has.
std::vector<std::pair<std::string, SparseCholeskyOptions>> EveryFactor(int device, bool in_double);

// The first `count` ill-conditioned matrices of at most `max_size` rows, with a name for each.
// OCCATOR_ACCURACY_SEEDS in the environment replaces the count.
std::vector<std::pair<std::string, Triplets>> SmallHardMatrices(int count, int max_size);

}  // namespace occator::test

#endif  // OCCATOR_TESTS_CHOLESKY_DENSE_REFERENCE_H_
