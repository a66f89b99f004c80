// Gives batches of cost functions code for a GPU. That reads copies of their functors, and of their
// constant blocks, which become arrays of the problem. The host still calls the cost functions.

#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_MOVED_BATCHES_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_MOVED_BATCHES_H_

#include <deque>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/ceres_bridge/movable_rows.h"
#include "internal/device/array.h"
#include "internal/least_squares/problem/description.h"

namespace occator::internal {

class MovedBatches {
 public:
  MovedBatches(const ProblemBlocks& blocks, int num_threads)
      : blocks_(blocks), num_threads_(num_threads) {}

  bool empty() const { return functors_.empty(); }
  // `batch` is of these residual blocks, and has their variable blocks as its arguments.
  void Move(const RowKind& kind, Span<const int> residuals, const ProblemDescription& description,
            Batch& batch);
  // After the last Move.
  void AddConstantArrays(ProblemDescription& description);
  // Whether the user's functors or constant blocks no longer equal the copies.
  bool AreStale() const;

 private:
  struct Functors {
    Span<const int> residuals;
    int64_t size;
    Array<char> copies;
  };
  // The constant blocks of one size.
  struct Constants {
    int size;
    // Indices into ProblemBlocks::parameters.
    std::vector<int> parameters;
    std::vector<double> values;
  };

  // Calls visit(the user's functor, the place of its copy) for each, on several threads.
  template <typename Visit>
  void ForEachFunctor(const Functors& functors, const Visit& visit) const;
  // Its array is counted among those of constants.
  Batch::Argument ConstantArgument(Span<const int> residuals, int argument);

  const ProblemBlocks& blocks_;
  int num_threads_;
  std::vector<Functors> functors_;
  std::vector<Constants> constants_;
  // For each parameter block, its index in its array of constants, or -1.
  std::vector<int> constant_indices_;
  std::deque<Buffer<int>> argument_indices_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_MOVED_BATCHES_H_
