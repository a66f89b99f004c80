#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PRODUCT_SUMS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PRODUCT_SUMS_H_

#include <cstdint>
#include <functional>

#include "internal/least_squares/jacobian_layout.h"
#include "internal/least_squares/product_kernels.h"
#include "internal/least_squares/workspace.h"

namespace occator::internal {

// One block's number of terms, and then where the next of them goes.
struct TermCursor {
  int count = 0;
  ProductTerm* next = nullptr;
};

// Takes down the blocks of a ProductSums, in two passes: the first only counts.
class ProductListing {
 public:
  // Whether this is the second pass, in which the caller writes the terms.
  bool filling() const { return terms_ != nullptr; }
  // Adds a block of cursor.count terms, unless that is 0. Clears the count and sets cursor.next.
  void Add(const ProductBlock& block, TermCursor& cursor);

 private:
  friend class ProductSums;
  struct Counts {
    int64_t pieces = 0;
    int64_t terms = 0;
    int64_t splits = 0;
    int64_t partials = 0;
    int64_t tile_terms = 0;
  };

  Counts next_;
  ProductPiece* pieces_ = nullptr;
  ProductTerm* terms_ = nullptr;
  SplitBlock* splits_ = nullptr;
};

// A fixed list of blocks Σ AᵀB, on the workspace's device.
class ProductSums {
 public:
  using ListBlocks = std::function<void(int source, int thread, ProductListing& listing)>;

  ProductSums() = default;
  // `list` is called twice for each source, from several threads, and must add the same blocks.
  // `num_cells` is the size of the matrix that they come from, which tells if threads will pay.
  ProductSums(Workspace& workspace, int num_sources, int64_t num_cells, const ListBlocks& list);

  // Sets each listed block of the result to scale · Σ AᵀB, or adds that to it.
  void Apply(const Queue& queue, const ProductOperands& operands) const;

 private:
  ProductTable table_;
  const SplitBlock* splits_ = nullptr;
  int64_t num_splits_ = 0;
};

// The length of the ranges in which threads share out `count` parts of a matrix of that size.
int64_t GrainForCells(int64_t count, int64_t num_cells);

// The blocks on the diagonal of MᵀM, at the layout's diagonal_offsets.
ProductSums DiagonalBlockSums(Workspace& workspace, const JacobianLayout& layout,
                              const CellMatrix& matrix);

// Fᵀu, with u on the left.
ProductSums TransposeSums(Workspace& workspace, const JacobianLayout& layout);

// The cells of `coupling`, which is EᵀF, with E on the left.
ProductSums CouplingSums(Workspace& workspace, const JacobianLayout& layout,
                         const CellMatrix& coupling);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PRODUCT_SUMS_H_
