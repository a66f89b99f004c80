#ifndef OCCATOR_INTERNAL_PROBLEMS_LOSS_CHOICE_H_
#define OCCATOR_INTERNAL_PROBLEMS_LOSS_CHOICE_H_

#include <string_view>

#include "occator/least_squares.h"

namespace occator::internal {

// A robust loss as a user names it.
struct LossChoice {
  enum class Kind { kNone, kHuber, kCauchy, kSoftL1 };
  Kind kind = Kind::kNone;
  double scale = 1;
};

// "none", or a name with an optional scale, such as "huber:1.0". Fails, naming the choices, on
// anything else.
LossChoice ParseLoss(std::string_view text);

void ApplyLoss(const LossChoice& loss, BatchId batch, Problem* problem);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_LOSS_CHOICE_H_
