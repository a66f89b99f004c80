#ifndef OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_CHOLMOD_FACTOR_H_
#define OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_CHOLMOD_FACTOR_H_

#include <memory>

#include "internal/analysis/supernodal_tree.h"
#include "internal/cholesky/storage/numeric_factorizer.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::internal {

// L as CHOLMOD computes and stores it, with the supernodes of a given tree. All on the host.
// The pattern and the tree must outlive it.
class CholmodFactor {
 public:
  CholmodFactor(const LowerPattern& pattern, const SupernodalTree& tree, int num_threads);
  ~CholmodFactor();

  FactorizationResult Factorize(const double* lower);

  // The block of a supernode: height x width, by columns.
  const double* block(int supernode) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_CHOLMOD_FACTOR_H_
