// Sorts the rows that a GPU can evaluate into kinds. Such a row has an
// occator::AutoDiffCostFunction that nvcc compiled, and a loss that has a built-in twin, or none.

#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_MOVABLE_ROWS_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_MOVABLE_ROWS_H_

#include <cstdint>
#include <tuple>
#include <typeinfo>
#include <vector>

#include "internal/ceres_bridge/built_in_twins.h"
#include "internal/ceres_bridge/problem_blocks.h"
#include "occator/residuals/functor_cost_function.h"

namespace occator::internal {

// What the rows of one kind share. It is all zeros for a row that cannot move.
struct RowKind {
  static constexpr int kMostArguments = 64;

  bool IsConstant(int argument) const { return (constants >> argument & 1) != 0; }
  bool operator==(const RowKind& other) const {
    return std::tie(functor, constants, loss, scale) ==
           std::tie(other.functor, other.constants, other.loss, other.scale);
  }

  const FunctorKind* functor = nullptr;
  // A bit for each argument.
  uint64_t constants = 0;
  LossType loss = LossType::kNone;
  double scale = 0;
};

// For one thread. It is quick where a row has the types of the one before.
class RowKindReader {
 public:
  // Unless `may_move`, no row can.
  RowKindReader(const ProblemBlocks& blocks, bool may_move)
      : blocks_(blocks), may_move_(may_move) {}

  RowKind Read(int64_t row) { return may_move_ ? Inspect(row) : RowKind(); }

 private:
  RowKind Inspect(int64_t row);
  void InspectLoss(const ceres::LossFunction& loss);

  const ProblemBlocks& blocks_;
  bool may_move_;
  // The last of each that was seen.
  const std::type_info* cost_type_ = nullptr;
  bool is_ours_ = false;
  const ceres::LossFunction* loss_ = nullptr;
  const std::type_info* loss_class_ = nullptr;
  LossType loss_type_ = LossType::kOther;
  double scale_ = 0;
};

// Numbers the kinds. Each takes launches of its own, so only the first few move.
class RowKinds {
 public:
  static constexpr int kStays = -1;

  // For a kind that can move. `loss` is that of one of its rows.
  int NumberOf(const RowKind& kind, const ceres::LossFunction* loss);
  const RowKind& operator[](int number) const { return kinds_[number]; }

 private:
  std::vector<RowKind> kinds_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_MOVABLE_ROWS_H_
