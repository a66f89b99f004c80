// What a solver should find for a Model, by finite differences and Eigen's dense Cholesky. Losses
// and manifolds are written anew here, from their definitions.

#ifndef OCCATOR_TESTS_LEAST_SQUARES_REFERENCE_H_
#define OCCATOR_TESTS_LEAST_SQUARES_REFERENCE_H_

#include <vector>

#include "tests/least_squares/model.h"

namespace occator::test {

// With no weight or loss.
std::vector<double> ReferenceResiduals(const Model& model, int batch, const Values& x);
double ReferenceCost(const Model& model, const Values& x);
// The largest element of the gradient, cut at the bounds.
double ReferenceGradientNorm(const Model& model, const Values& x);

struct ReferenceStep {
  Values result;
  double predicted_decrease = 0;
  int num_unknowns = 0;
};
// The first step of Levenberg-Marquardt from the model's values. It ignores bounds.
ReferenceStep TakeReferenceStep(const Model& model, double radius);

// For each array, the diagonal blocks of the inverse of the Gauss-Newton matrix at the model's
// values, in the tangent space. Whatever is no unknown has zeros.
Values ReferenceCovariances(const Model& model);

}  // namespace occator::test

#endif  // OCCATOR_TESTS_LEAST_SQUARES_REFERENCE_H_
