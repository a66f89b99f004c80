#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_BLOCK_TRIANGLE_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_BLOCK_TRIANGLE_H_

#include <cstdint>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/least_squares/linear/assembly/block_columns.h"
#include "occator/views.h"

namespace occator::internal {

// The pattern of a lower triangle of dense blocks, on the host. It owns the tables of BlockColumns.
class BlockTriangle {
 public:
  static BlockKeys KeysFor(int64_t num_columns) { return {BitsFor(num_columns - 1)}; }

  BlockTriangle() = default;
  // The keys are sorted. A block column that has any block has the one on the diagonal.
  BlockTriangle(std::vector<int> column_offsets, std::vector<uint64_t> keys);

  BlockColumns blocks() const;
  // Its rows are kept in `rows`.
  SparsePatternView Pattern(Buffer<int>& rows, int num_threads) const;
  std::vector<int> BlockSizes() const;

  int num_unknowns() const { return column_offsets_.back(); }
  int num_entries() const { return column_starts_.back(); }
  const std::vector<uint64_t>& keys() const { return keys_; }
  const std::vector<int>& column_starts() const { return column_starts_; }

 private:
  int num_columns() const { return static_cast<int>(column_offsets_.size()) - 1; }

  std::vector<int> column_offsets_;
  std::vector<uint64_t> keys_;
  std::vector<int> column_blocks_;
  std::vector<int> column_starts_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_BLOCK_TRIANGLE_H_
