#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_TOGETHER_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_TOGETHER_H_

#include "internal/base/communicator.h"
#include "internal/least_squares/problem/description.h"

namespace occator::internal {

// Communicator::Together, in which TooLarge is a lack of memory. Without ranks it just calls
// `work`.
template <typename Work>
void Together(Communicator* ranks, const Work& work) {
  if (ranks == nullptr) return work();
  ranks->Together([&] {
    try {
      work();
    } catch (const TooLarge& limit) {
      Fail(StatusCode::kOutOfMemory, limit.what(), " in one share");
    }
  });
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_TOGETHER_H_
