// The accuracy guard's rules: from what is known of a new factor to what its solves must do.

#ifndef OCCATOR_INTERNAL_CHOLESKY_ACCURACY_POLICY_H_
#define OCCATOR_INTERNAL_CHOLESKY_ACCURACY_POLICY_H_

#include <functional>

#include "internal/cholesky/accuracy/probe_kernels.h"
#include "internal/cholesky/accuracy/sum_lengths.h"
#include "internal/cholesky/storage/numeric_factorizer.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

// The machine epsilons of a solver.
struct Precisions {
  // Of the caller's values of A.
  double input;
  // Of the factorization's arithmetic, and of the stored factor.
  double arithmetic;
  double factor;
  // Of b and x, and the backward error that is promised for them.
  double solution;
  double promise;
};

Measurements WhatToMeasure(const SumLengths& lengths);

// Whether vᵀ Â⁻¹ v, plus FactorizationResult::inverse_norm, is large enough to need the next test.
bool MayBeNearlySingular(double quadratic_form, const SumLengths& lengths,
                         const Precisions& precisions);
// Whether the least eigenvalue is no more than rounding could have made of zero.
bool IsNearlySingular(const Conditioning& conditioning, const Precisions& precisions);

enum class Remedy {
  kNone,
  // One step of refinement is needed and is enough.
  kOneStep,
  // One test solve shows whether long sums lose too much. If so, as the next.
  kTestSums,
  // Test solves find the number of steps, which is at least 1.
  kTestAndRefine,
  // A factor in float will not do, and tests could not show it.
  kFactorInDouble,
};

// Calls `estimate` only if it needs the eigenvalue.
Remedy ChooseRemedy(const FactorizationResult& result,
                    const std::function<Conditioning()>& estimate, const SumLengths& lengths,
                    Factorizer factorizer, const Precisions& precisions);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_ACCURACY_POLICY_H_
