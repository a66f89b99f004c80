// Sums of products of small dense blocks: the kernels behind JᵀJ, Jᵀr and the Schur complement.
//
// Each block of a result is Σ AᵀB over a list of terms. One host thread, or part of a warp, adds up
// a piece of that list, in a fixed order. A block with several pieces is split: each piece gives a
// partial sum, and a second kernel joins those. So no sum needs an atomic operation.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_PRODUCT_KERNELS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_PRODUCT_KERNELS_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/device/kernel_flag.h"
#include "internal/device/queue.h"
#include "internal/least_squares/linear/coupling.h"
#include "internal/least_squares/problem/jacobian_layout.h"

namespace occator::internal {

// Where a block of the result is. A has `height` columns and B has `width`.
struct ProductBlock {
  enum Storage : int {
    kDense,
    // Each row of the block is part of a column of a lower triangular CSC matrix, and so the
    // distance between rows shrinks by one each time.
    kTrapezoid,
    // The same for a block on that matrix's diagonal, of which only one triangle is stored.
    kTriangle,
  };

  OCCATOR_HOST_DEVICE int64_t RowStart(int row) const {
    const int64_t start = offset + int64_t{row} * stride;
    return storage == kDense ? start : start - int64_t{row} * (row + 1) / 2;
  }
  OCCATOR_HOST_DEVICE int FirstColumn(int row) const { return storage == kTriangle ? row : 0; }

  int offset;
  int stride;
  int height;
  int width;
  Storage storage;
};

struct ProductPiece {
  static constexpr int kWhole = -1;

  int block;
  int first_term;
  int num_terms;
  // Where its partial sum starts, or kWhole if it is its block's only piece.
  int partial;
};

// The partial sums of a split block follow each other, each with room for the whole block.
struct SplitBlock {
  int block;
  int first_partial;
  int num_pieces;
};

struct ProductTable {
  const ProductBlock* blocks = nullptr;
  const ProductTerm* terms = nullptr;
  const ProductPiece* pieces = nullptr;
  const SplitBlock* splits = nullptr;
  // Of the result's type.
  void* partials = nullptr;
  int num_terms = 0;
  int num_pieces = 0;
  int num_splits = 0;
  // The GPU threads that share a piece: a power of two up to 32.
  int team_size = 1;
};

// Sets each block to scale · its sum, or adds that to it.
template <typename T>
struct ProductResult {
  OCCATOR_HOST_DEVICE void Store(int64_t position, T sum) const {
    values[position] = accumulate ? values[position] + scale * sum : scale * sum;
  }
  // Where a piece of that block goes, with the block changed to match.
  OCCATOR_HOST_DEVICE ProductResult For(const ProductTable& table, const ProductPiece& piece,
                                        ProductBlock& block) const {
    if (piece.partial == ProductPiece::kWhole) return *this;
    block = {piece.partial, block.width, block.height, block.width, ProductBlock::kDense};
    return {static_cast<T*>(table.partials), 1, 0};
  }

  T* values;
  T scale;
  int accumulate;
};

// A and B are both in `values`. With `squares`, A is B, whatever the terms say.
template <typename T>
struct ProductOperands {
  const T* values;
  KernelFlag squares;
};

// y = scale · Fᵀu + λD x, where the table's terms are the layout's entries and its blocks the
// columns of F. A null x is 0.
template <typename T>
struct TransposedProduct {
  OCCATOR_HOST_DEVICE void Store(int unknown, double sum) const {
    y[unknown] = scale * sum + (x != nullptr ? damping[unknown] * x[unknown] : 0);
  }

  const T* values;
  const double* u;
  const int* column_offsets;
  double scale;
  Damping damping;
  const double* x;
  double* y;
  // The depth of every term, or 0 if they differ.
  int64_t depth;
};

// Each sums all the pieces of the table. The kernels below then join those of the split blocks.
template <typename T>
void SumProducts(const HostQueue& queue, const ProductTable& table,
                 const ProductOperands<T>& operands, const ProductResult<T>& result);
template <typename T>
void SumProducts(const CudaQueue& queue, const ProductTable& table,
                 const ProductOperands<T>& operands, const ProductResult<T>& result);
// The diagonal blocks of WᵀW, for the table of the layout's entries. W is not stored.
template <typename T>
void SumProducts(const HostQueue& queue, const ProductTable& table, const Coupling<T>& coupling,
                 const ProductResult<T>& result);
template <typename T>
void SumProducts(const CudaQueue& queue, const ProductTable& table, const Coupling<T>& coupling,
                 const ProductResult<T>& result);
template <typename T>
void SumTransposed(const HostQueue& queue, const ProductTable& table,
                   const TransposedProduct<T>& product);
template <typename T>
void SumTransposed(const CudaQueue& queue, const ProductTable& table,
                   const TransposedProduct<T>& product);

// The sum of `count` values that are `stride` apart.
template <typename T>
OCCATOR_HOST_DEVICE T SumOfPartials(const T* __restrict__ partials, int count, int64_t stride) {
  T sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
  for (int piece = 0; piece < count; ++piece) sum += partials[piece * stride];
  return sum;
}

// For each split block, `lanes` times: those threads share its elements.
template <typename T>
struct JoinProducts {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const SplitBlock split = table.splits[index / lanes];
    const ProductBlock block = table.blocks[split.block];
    const int size = block.height * block.width;
    const T* partials = static_cast<const T*>(table.partials) + split.first_partial;
    for (auto element = static_cast<int>(index % lanes); element < size; element += lanes) {
      const int row = element / block.width;
      const int column = element % block.width;
      if (column < block.FirstColumn(row)) continue;
      result.Store(block.RowStart(row) + column,
                   SumOfPartials(partials + element, split.num_pieces, size));
    }
  }

  ProductTable table;
  ProductResult<T> result;
  int64_t lanes;
};

template <typename T>
struct JoinTransposed {
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const SplitBlock split = table.splits[index / lanes];
    const int first = product.column_offsets[split.block];
    const int width = product.column_offsets[split.block + 1] - first;
    const double* partials = static_cast<const double*>(table.partials) + split.first_partial;
    for (auto j = static_cast<int>(index % lanes); j < width; j += lanes) {
      product.Store(first + j, SumOfPartials(partials + j, split.num_pieces, width * width));
    }
  }

  ProductTable table;
  TransposedProduct<T> product;
  int64_t lanes;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_PRODUCT_KERNELS_H_
