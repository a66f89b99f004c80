// Ceres's cost functions, losses and manifolds behind the interfaces of occator::Problem. All of
// them run on the host. Problem::EvaluateResidualBlock cannot serve, since it is not thread-safe.

#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_USER_FUNCTIONS_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_USER_FUNCTIONS_H_

#include <vector>

#include "internal/base/buffer.h"
#include "internal/ceres_bridge/problem_blocks.h"
#include "occator/residuals/interfaces.h"

namespace occator::internal {

// Residual blocks with the same number of residuals, whose variable blocks have the same sizes.
// Those blocks are the batch's arguments. A constant block is read from the user's array.
class CostFunctionBatch final : public ResidualBatch {
 public:
  // `residuals` are indices into blocks.residuals.
  CostFunctionBatch(const ProblemBlocks& blocks, Span<const int> residuals, std::vector<int> sizes);

  Shape shape() const override;
  void EvaluateOnHost(const ResidualRange& range) const override;

 private:
  const ProblemBlocks& blocks_;
  Span<const int> residuals_;
  std::vector<int> sizes_;
  int height_;
  // Counting the constant ones.
  int num_arguments_;
};

// The loss of each of those residual blocks. A null one is ρ(s) = s.
class LossFunctions final : public Loss {
 public:
  LossFunctions(const ProblemBlocks& blocks, Span<const int> residuals)
      : blocks_(blocks), residuals_(residuals) {}

  FunctionTraits traits() const override { return {}; }
  void EvaluateOnHost(const LossRange& range) const override;

 private:
  const ProblemBlocks& blocks_;
  Span<const int> residuals_;
};

// The manifold of each of some parameter blocks, which have the same sizes.
class BlockManifolds final : public Manifold {
 public:
  // `parameters` are indices into blocks.parameters.
  BlockManifolds(const ProblemBlocks& blocks, Span<const int> parameters)
      : blocks_(blocks), parameters_(parameters) {}

  Shape shape() const override;
  void EvaluateOnHost(const ManifoldRange& range) const override;

 private:
  const ProblemBlocks& blocks_;
  Span<const int> parameters_;
};

// The cost of one of blocks.fixed_residuals. Not finite if it fails.
double CostOfFixedBlock(const ProblemBlocks& blocks, int64_t index);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_USER_FUNCTIONS_H_
