#include "internal/problems/loss_choice.h"

#include <charconv>
#include <cmath>

#include "internal/base/error.h"
#include "internal/io/text_reader.h"

namespace occator::internal {

LossChoice ParseLoss(std::string_view text) {
  if (text == "none") return {};
  const std::string_view name = text.substr(0, text.find(':'));
  double scale = 1;
  if (name != text) {
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data() + name.size() + 1, end, scale);
    Require(
        result.ec == std::errc() && result.ptr == end && scale > 0 && std::isnormal(scale * scale),
        "the scale of the loss ", Quote(text), " must be a positive number, as in huber:1.0");
  }
  if (name == "huber") return {LossChoice::Kind::kHuber, scale};
  if (name == "cauchy") return {LossChoice::Kind::kCauchy, scale};
  if (name == "soft_l1") return {LossChoice::Kind::kSoftL1, scale};
  Fail(StatusCode::kInvalidInput, "unknown loss ", Quote(text),
       "; use none, or huber, cauchy or soft_l1 with a scale, as in huber:1.0");
}

void ApplyLoss(const LossChoice& loss, BatchId batch, Problem* problem) {
  switch (loss.kind) {
    case LossChoice::Kind::kNone:
      return problem->RemoveLoss(batch);
    case LossChoice::Kind::kHuber:
      return problem->SetLoss(batch, HuberLoss(loss.scale));
    case LossChoice::Kind::kCauchy:
      return problem->SetLoss(batch, CauchyLoss(loss.scale));
    case LossChoice::Kind::kSoftL1:
      return problem->SetLoss(batch, SoftLOneLoss(loss.scale));
  }
}

}  // namespace occator::internal
