#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_TRANSLATED_PROBLEM_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_TRANSLATED_PROBLEM_H_

#include <cstdint>
#include <vector>

#include "ceres/problem.h"
#include "internal/base/buffer.h"
#include "internal/ceres_bridge/moved_batches.h"
#include "internal/ceres_bridge/problem_blocks.h"
#include "internal/least_squares/problem/description.h"

namespace occator::internal {

// A ceres::Problem as arrays and batches. Its variable blocks of the same sizes are copied into one
// array, and its rows of the same shape become one batch.
class TranslatedProblem {
 public:
  // `eliminable` is empty, or has a flag for each column. If `may_move`, the batches that can
  // get code for a GPU.
  TranslatedProblem(const ceres::Problem& problem, const ProblemBlocks& blocks,
                    const std::vector<char>& eliminable, bool may_move, int num_threads);

  ProblemDescription& description() { return description_; }
  // The point that the description's arrays hold: the start, and then the result.
  Span<const double> point() const { return point_; }
  const MovedBatches& moved() const { return moved_; }
  // Writes a point into the user's arrays.
  void Publish(const double* x) const;
  // The values that a parameter block has at a point.
  const double* ValuesAt(const double* x, int parameter) const;
  // A column's block, numbered through the description's arrays, and the way back to its parameter.
  int64_t BlockOf(int column) const {
    return arrays_[places_[column].array].first_block + places_[column].index;
  }
  int ParameterOf(int array, int64_t block) const { return arrays_[array].parameters[block]; }

 private:
  struct Place {
    int array;
    int index;
  };
  struct ArrayBlocks {
    int64_t first_value = 0;
    int64_t first_block = 0;
    int size = 0;
    // Indices into ProblemBlocks::parameters.
    std::vector<int> parameters;
  };
  struct BatchRows {
    // One of its rows.
    int sample = 0;
    int count = 0;
    bool has_loss = false;
    // Indices into ProblemBlocks::residuals.
    Buffer<int> residuals;
    // For each argument.
    std::vector<Buffer<int>> indices;
    int kind = RowKinds::kStays;
  };
  // The rows of one shape within a range of rows.
  struct RangePart {
    int sample = 0;
    RowKind kind;
    int count = 0;
    bool has_loss = false;
    int batch = 0;
    int next_entry = 0;
  };

  int64_t OffsetOf(int64_t column) const {
    const ArrayBlocks& array = arrays_[places_[column].array];
    return array.first_value + int64_t{places_[column].index} * array.size;
  }
  void GroupColumns();
  void MakeArrays(const ceres::Problem& problem, const std::vector<char>& eliminable);
  // Rows are in the same batch if they have the same shape. That starts with the number of their
  // kind.
  void FindShape(int64_t row, const RowKind& kind, RowKinds& kinds, std::vector<int>& shape) const;
  // Also sets each row's number among the parts.
  std::vector<RangePart> SplitRange(int64_t begin, int64_t end, Buffer<int>& row_parts) const;
  void GroupRows();
  void MakeBatches();

  const ProblemBlocks& blocks_;
  bool may_move_;
  int num_threads_;
  // For each column.
  Buffer<Place> places_;
  std::vector<ArrayBlocks> arrays_;
  Buffer<double> point_;
  std::vector<BatchRows> batches_;
  RowKinds kinds_;
  MovedBatches moved_;
  ProblemDescription description_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_TRANSLATED_PROBLEM_H_
