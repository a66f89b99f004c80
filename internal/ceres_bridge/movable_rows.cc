#include "internal/ceres_bridge/movable_rows.h"

#include <algorithm>

#include "ceres/loss_function.h"
#include "internal/base/integers.h"

namespace occator::internal {

void RowKindReader::InspectLoss(const ceres::LossFunction& loss) {
  loss_ = &loss;
  if (loss_class_ != &typeid(loss)) {
    loss_class_ = &typeid(loss);
    loss_type_ = LossTypeOf(*loss_class_);
  }
  scale_ = ScaleOf(loss, loss_type_);
}

RowKind RowKindReader::Inspect(int64_t row) {
  constexpr int kLead = 8;
  const int residual = blocks_.row_residuals[row];
  __builtin_prefetch(
      blocks_.residuals[std::min<int64_t>(residual + kLead, SizeOf(blocks_.residuals) - 1)].cost);
  const auto& [cost, loss] = blocks_.residuals[residual];
  if (cost_type_ != &typeid(*cost)) {
    cost_type_ = &typeid(*cost);
    is_ours_ = dynamic_cast<const FunctorCostFunction*>(cost) != nullptr;
  }
  if (!is_ours_) return {};
  RowKind kind = {static_cast<const FunctorCostFunction*>(cost)->gpu_kind()};
  const Span<const int> arguments = blocks_.ArgumentsOf(residual);
  if (kind.functor == nullptr || arguments.size() > RowKind::kMostArguments) return {};
  if (loss != nullptr) {
    if (loss != loss_) InspectLoss(*loss);
    if (loss_type_ == LossType::kOther) return {};
    kind.loss = loss_type_;
    kind.scale = scale_;
  }
  if (blocks_.pattern.ColumnsOf(row).size() == arguments.size()) return kind;
  for (int k = 0; k < arguments.size(); ++k) {
    const bool constant = blocks_.parameters[arguments[k]].column == ProblemBlocks::kNotAColumn;
    kind.constants |= uint64_t{constant} << k;
  }
  return kind;
}

int RowKinds::NumberOf(const RowKind& kind, const ceres::LossFunction* loss) {
  constexpr int kMostKinds = 48;
  const auto number =
      static_cast<int>(std::find(kinds_.begin(), kinds_.end(), kind) - kinds_.begin());
  if (number < SizeOf(kinds_)) return number;
  if (number == kMostKinds) return kStays;
  if (kind.loss != LossType::kNone && !MakeTwinLoss(*loss, kind.loss, kind.scale)) return kStays;
  kinds_.push_back(kind);
  return number;
}

}  // namespace occator::internal
