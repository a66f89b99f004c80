#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_PADDING_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_PADDING_H_

#include <vector>

#include "internal/base/communicator.h"
#include "internal/least_squares/problem/description.h"

namespace occator::internal {

// Rows of zeros that give every rank's Jacobian the same replicated columns: one for each block
// that other ranks read and this one does not. So no kernel meets an empty column or an empty
// share.
class Padding {
 public:
  // Appends the batches to the share, which then points into this object. If no replicated block
  // varies, it first appends an array with one that does. Collective.
  void AddTo(Communicator& ranks, ProblemDescription& share);

  // 1 if that array was needed.
  int num_unknowns() const { return static_cast<int>(values_.size()); }

 private:
  std::vector<double> values_;
  // For each array.
  std::vector<std::vector<int>> indices_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_PADDING_H_
