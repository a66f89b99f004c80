#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_DIVISION_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_DIVISION_H_

#include <optional>
#include <vector>

#include "internal/least_squares/problem/device_problem.h"
#include "internal/least_squares/problem/elimination.h"

namespace occator::internal {

// Which share has each block and each row of a whole problem.
//
// The blocks that would be eliminated are local, in consecutive ranges with equal numbers of rows,
// and take their rows with them. All others are replicated, and the rows that read only those are
// cut into equal ranges. A batch that is not divisible stays whole in the first share.
struct Division {
  struct Share {
    // For each array, the blocks that it has: the replicated ones, and then its local ones.
    std::vector<std::vector<int>> blocks;
    // For each batch, the entries that it has.
    std::vector<std::vector<int>> entries;
  };

  std::vector<Share> shares;
  // For each array.
  std::vector<int> num_replicated;
  // For each block of the problem, its index in the array of a share that has it.
  std::vector<int> places;
};

// Whether several devices can each evaluate some of the entries.
bool IsDivisible(const Batch& batch);

// The problem is on the host, with its indices loaded. Nothing if a batch that is not divisible
// reads an array with local blocks, since it may rely on their numbers.
std::optional<Division> DivideProblem(const DeviceProblem& problem, EliminationRule rule,
                                      int num_shares);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_RANKS_DIVISION_H_
