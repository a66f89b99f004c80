#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_PROBLEM_BUILDER_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_PROBLEM_BUILDER_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "internal/least_squares/problem/description.h"
#include "occator/least_squares.h"

namespace occator::internal {

// Fills in a description from the calls of occator::Problem, and fails at each mistake in them.
// `before_change` is called before anything changes that a driver may have built on.
class ProblemBuilder {
 public:
  ProblemBuilder(ProblemDescription& problem, std::function<void()> before_change)
      : problem_(problem), before_change_(std::move(before_change)) {}

  // A null manifold is a Euclidean space of that size.
  void AddParameters(Span<double> values, int size, std::unique_ptr<Manifold> manifold);
  // Sets the bits of `mask` for the blocks, or clears them all if it is 0. Null is every block.
  void Hold(ParameterArrayId array, HeldMask mask, const std::vector<int64_t>* blocks);
  HeldMask MaskOf(ParameterArrayId array, const std::vector<int>& coordinates);
  void SetBounds(ParameterArrayId array, const std::vector<double>& lower,
                 const std::vector<double>& upper);

  void AddBatch(std::unique_ptr<ResidualBatch> function, const std::vector<Argument>& arguments);
  // Null for none.
  void SetLoss(BatchId batch, std::unique_ptr<Loss> loss);
  void SetWeights(BatchId batch, Span<const double> weights);

  Batch& At(BatchId batch);
  ParameterArray& At(ParameterArrayId array);

 private:
  ProblemDescription& problem_;
  std::function<void()> before_change_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_PROBLEM_BUILDER_H_
