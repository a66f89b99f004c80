#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_PRODUCT_SUMS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_PRODUCT_SUMS_H_

#include <cmath>
#include <cstdint>

#include "internal/least_squares/linear/product_kernels.h"
#include "internal/least_squares/problem/tables.h"

namespace occator::internal {

// Blocks with their terms, on the solver's device. Block b has those from starts[b] up to
// starts[b + 1], and at least one.
struct TermLists {
  const ProductBlock* blocks;
  const int* starts;
  const ProductTerm* terms;
  int num_blocks;
  int num_terms;
};

// A fixed list of blocks Σ AᵀB, cut into the pieces of product_kernels.h.
class ProductSums {
 public:
  ProductSums() = default;
  // Keeps the blocks and the terms, and puts its own tables in `arena`.
  ProductSums(const TermLists& lists, Arena& arena, TableBuilder& builder);

  // Operands is ProductOperands<T> or Coupling<T>.
  template <typename Operands, typename T>
  void Apply(const Queue& queue, const Operands& operands, const ProductResult<T>& result) const {
    if (table_.num_pieces == 0) return;
    Dispatch(queue, [&](const auto& q) { SumProducts(q, table_, operands, result); });
    // The block of a camera has 81 elements.
    const int lanes = queue.device().is_cuda() ? 96 : 1;
    Join(queue, lanes, JoinProducts<T>{table_, result, lanes});
  }
  template <typename T>
  void Apply(const Queue& queue, const TransposedProduct<T>& product) const {
    if (table_.num_pieces == 0) return;
    Dispatch(queue, [&](const auto& q) { SumTransposed(q, table_, product); });
    const int lanes = queue.device().is_cuda() ? 16 : 1;
    Join(queue, lanes, JoinTransposed<T>{table_, product, lanes});
  }

 private:
  template <typename Body>
  void Join(const Queue& queue, int lanes, const Body& body) const {
    if (table_.num_splits > 0) ForEachBlock(queue, int64_t{table_.num_splits} * lanes, body);
  }

  ProductTable table_;
};

// The terms in each piece of a block.
OCCATOR_HOST_DEVICE inline int PieceLength(const ProductBlock& block, int num_terms) {
  // Few enough that a piece's operands stay in the first cache while the host goes over its tiles.
  constexpr int kUsualLength = 48;
  // For a block with very many terms, pieces of √terms balance the work of summing one with that of
  // joining them. A wide block takes longer pieces, so that their partial sums stay smaller than
  // their operands.
  const auto root = static_cast<int>(sqrt(static_cast<double>(num_terms)));
  const int side = block.height < block.width ? block.height : block.width;
  const int longer = root > side ? root : side;
  return longer > kUsualLength ? longer : kUsualLength;
}

// For each block. `offsets` gets three lists of sizes: the pieces of each block, whether it is
// split, and its partial sums. The sum is the tiles of all the terms.
struct CountPieces : TallySums<1> {
  OCCATOR_HOST_DEVICE void operator()(int64_t b, double* sums) const {
    const ProductBlock block = lists.blocks[b];
    const int num_terms = lists.starts[b + 1] - lists.starts[b];
    const int pieces = DivideUp(num_terms, PieceLength(block, num_terms));
    SetSize(offsets, b, pieces);
    SetSize(offsets, lists.num_blocks + b, pieces > 1 ? 1 : 0);
    SetSize(offsets, 2 * int64_t{lists.num_blocks} + b,
            pieces > 1 ? pieces * block.height * block.width : 0);
    sums[0] += static_cast<double>(num_terms) * DivideUp(block.height, kProductTile) *
               DivideUp(block.width, kProductTile);
  }

  TermLists lists;
  int* offsets;
};

// For each block: writes its pieces, and its SplitBlock if it has several.
struct ListPieces {
  OCCATOR_HOST_DEVICE void operator()(int64_t b) const {
    const ProductBlock block = lists.blocks[b];
    const int first = lists.starts[b];
    const int num_terms = lists.starts[b + 1] - first;
    const int length = PieceLength(block, num_terms);
    const int count = offsets[b + 1] - offsets[b];
    const int* split_offsets = offsets + lists.num_blocks;
    const int* partial_offsets = split_offsets + lists.num_blocks;
    const int partial = partial_offsets[b] - partial_offsets[0];
    if (count > 1)
      splits[split_offsets[b] - split_offsets[0]] = {static_cast<int>(b), partial, count};
    for (int p = 0; p < count; ++p) {
      pieces[offsets[b] + p] = {
          static_cast<int>(b), first + p * length, p + 1 < count ? length : num_terms - p * length,
          count > 1 ? partial + p * block.height * block.width : ProductPiece::kWhole};
    }
  }

  TermLists lists;
  const int* offsets;
  ProductPiece* pieces;
  SplitBlock* splits;
};

// For each column of F: its block on the diagonal.
struct DescribeDiagonalBlocks {
  OCCATOR_HOST_DEVICE void operator()(int64_t column) const {
    const int width = column_offsets[column + 1] - column_offsets[column];
    blocks[column] = {diagonal_offsets[column], width, width, width, ProductBlock::kDense};
  }

  const int* column_offsets;
  const int* diagonal_offsets;
  ProductBlock* blocks;
};

// One sum for each column of F, over its cells. They give the diagonal blocks of FᵀF and of WᵀW,
// and Fᵀu.
ProductSums ColumnSums(const JacobianLayout& layout, Arena& arena);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_PRODUCT_SUMS_H_
