// Sums of products of small dense blocks: the one kernel behind JᵀJ, Jᵀr, EᵀF and the Schur
// complement. Each block of the result is Σ AᵀB over a list of terms, added in a fixed order.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PRODUCT_KERNELS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PRODUCT_KERNELS_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/device/queue.h"

namespace occator::internal {

// Where A and B start. They are stored by rows, and have `depth` rows each.
struct ProductTerm {
  int left;
  int right;
  int depth;
};

// A block of the result. A has `height` columns and B has `width`.
struct ProductBlock {
  enum Storage : int {
    kDense,
    // Each row of the block is part of a column of a lower triangular CSC matrix, and so the
    // distance between rows shrinks by one each time.
    kTrapezoid,
    // The same for a block on that matrix's diagonal, of which only one triangle is stored.
    kTriangle,
    // Dense, and among the partial sums rather than in the result.
    kPartial,
  };

  OCCATOR_HOST_DEVICE int64_t RowStart(int row) const {
    const int64_t start = offset + int64_t{row} * stride;
    return storage == kTrapezoid || storage == kTriangle ? start - int64_t{row} * (row + 1) / 2
                                                         : start;
  }
  OCCATOR_HOST_DEVICE int FirstColumn(int row) const { return storage == kTriangle ? row : 0; }

  int64_t offset;
  int stride;
  int height;
  int width;
  Storage storage;
};

// Consecutive terms of one block: the work of one thread on the host, or of part of a warp.
struct ProductPiece {
  ProductBlock block;
  int first_term;
  int num_terms;
};

// A block with too many terms for one piece. Its pieces' partial sums follow each other.
struct SplitBlock {
  ProductBlock block;
  int64_t first_partial;
  int num_pieces;
};

struct ProductOperands {
  OCCATOR_HOST_DEVICE void Store(int64_t position, double sum) const {
    result[position] = accumulate ? result[position] + scale * sum : scale * sum;
  }

  const double* left;
  const double* right;
  double* result;
  double scale = 1;
  bool accumulate = false;
};

// A GPU thread holds a square tile of this side in registers.
inline constexpr int kProductTile = 3;

struct ProductTable {
  const ProductPiece* pieces = nullptr;
  const ProductTerm* terms = nullptr;
  double* partials = nullptr;
  int64_t num_pieces = 0;
  int64_t num_terms = 0;
  // The GPU threads that share a piece: a power of two up to 32.
  int team_size = 1;
};

void SumPieces(const HostQueue& queue, const ProductTable& table, const ProductOperands& operands);
void SumPieces(const CudaQueue& queue, const ProductTable& table, const ProductOperands& operands);

struct JoinSplitBlocks {
  static constexpr int kThreadsPerBlock = 96;

  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const SplitBlock split = splits[index / kThreadsPerBlock];
    const ProductBlock& block = split.block;
    const int size = block.height * block.width;
    for (auto entry = static_cast<int>(index % kThreadsPerBlock); entry < size;
         entry += kThreadsPerBlock) {
      const int row = entry / block.width;
      const int column = entry % block.width;
      if (column < block.FirstColumn(row)) continue;
      const double* partial = partials + split.first_partial + entry;
      double sum = 0;
      for (int64_t piece = 0; piece < split.num_pieces; ++piece) sum += partial[piece * size];
      operands.Store(block.RowStart(row) + column, sum);
    }
  }

  const SplitBlock* splits;
  const double* partials;
  ProductOperands operands;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PRODUCT_KERNELS_H_
