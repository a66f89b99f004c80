#include "internal/device/launch.cuh"
#include "internal/least_squares/linear/product_kernels.h"

namespace occator::internal {
namespace {

constexpr int kProductThreads = 128;

// One thread's part of a block. A tile that overhangs the block repeats its last row or column.
template <typename T>
struct Tile {
  __device__ Tile(const ProductBlock& block, int row, int column) {
#pragma unroll
    for (int i = 0; i < kProductTile; ++i) {
      indices[i] = min(row + i, block.height - 1);
      indices[kProductTile + i] = min(column + i, block.width - 1);
    }
  }

  // Its rows, and then its columns.
  int indices[2 * kProductTile];
  T sums[kProductTile][kProductTile] = {};
};

template <typename T>
__device__ void AddTerm(const ProductTable& table, const ProductOperands<T>& operands,
                        const ProductBlock& block, int index, Tile<T>& tile) {
  const ProductTerm term = table.terms[index];
  const T* __restrict__ left = operands.values + (operands.squares ? term.right : term.left);
  const T* __restrict__ right = operands.values + term.right;
  WithWidth<2, 3>(term.depth, [&](auto depth) {
    for (int k = 0; k < depth; ++k, left += block.height, right += block.width) {
#pragma unroll
      for (int r = 0; r < kProductTile; ++r) {
#pragma unroll
        for (int c = 0; c < kProductTile; ++c) {
          tile.sums[r][c] += left[tile.indices[r]] * right[tile.indices[kProductTile + c]];
        }
      }
    }
  });
}

// A run of entries is one cell of W. Its first entry adds the product, and the others nothing.
template <typename T>
__device__ void AddTerm(const ProductTable& /*table*/, const Coupling<T>& coupling,
                        const ProductBlock& block, int entry, Tile<T>& tile) {
  const int index = coupling.entry_groups[entry];
  if (index < 0) return;
  const JacobianLayout::Group group = coupling.groups[index];
  const int height = coupling.groups[index + 1].first_unknown - group.first_unknown;
  for (int row = 0; row < height; row += kProductTile) {
    T w[kProductTile][2 * kProductTile] = {};
    coupling.template AddTile<2 * kProductTile>(entry, group, height, block.width, row,
                                                tile.indices, w);
#pragma unroll
    for (int k = 0; k < kProductTile; ++k) {
#pragma unroll
      for (int r = 0; r < kProductTile; ++r) {
#pragma unroll
        for (int c = 0; c < kProductTile; ++c) tile.sums[r][c] += w[k][r] * w[k][kProductTile + c];
      }
    }
  }
}

template <typename T>
__device__ void StoreTile(const ProductResult<T>& result, const ProductBlock& block, int row,
                          int column, const Tile<T>& tile) {
#pragma unroll
  for (int r = 0; r < kProductTile; ++r) {
    if (row + r >= block.height) break;
    const int64_t start = block.RowStart(row + r);
#pragma unroll
    for (int c = 0; c < kProductTile; ++c) {
      if (column + c >= block.FirstColumn(row + r) && column + c < block.width) {
        result.Store(start + column + c, tile.sums[r][c]);
      }
    }
  }
}

// A team of threads sums one piece, each thread one tile of the block. A team with more threads
// than tiles is divided into crews of one thread for each tile. The crews take the terms in turn,
// and add up their tiles by shuffles.
template <typename T, typename Operands>
__global__ void __launch_bounds__(kProductThreads)
    SumProductsKernel(ProductTable table, Operands operands, ProductResult<T> result) {
  LetNextKernelStart();
  WaitForPreviousKernel();
  const int team_size = table.team_size;
  const int64_t index =
      int64_t{blockIdx.x} * (kProductThreads / team_size) + threadIdx.x / team_size;
  if (index >= table.num_pieces) return;
  const int member = threadIdx.x % team_size;
  const unsigned team = (kWholeWarp >> (kWarpSize - team_size))
                        << (threadIdx.x % kWarpSize - member);
  const ProductPiece piece = table.pieces[index];
  ProductBlock block = table.blocks[piece.block];
  result = result.For(table, piece, block);
  const int tiles_across = DivideUp(block.width, kProductTile);
  const int num_tiles = DivideUp(block.height, kProductTile) * tiles_across;
  const int crew_size = min(num_tiles, team_size);
  const int num_crews = min(team_size / crew_size, piece.num_terms);
  const int crew = member / crew_size;

  // With several crews the loop runs once in every thread, so all of them reach the shuffles.
  for (int number = member % crew_size; number < num_tiles; number += crew_size) {
    const int row = number / tiles_across * kProductTile;
    const int column = number % tiles_across * kProductTile;
    Tile<T> tile(block, row, column);
    for (int t = crew; crew < num_crews && t < piece.num_terms; t += num_crews) {
      AddTerm(table, operands, block, piece.first_term + t, tile);
    }
    for (int distance = 1; distance < num_crews; distance *= 2) {
#pragma unroll
      for (auto& sum_row : tile.sums) {
#pragma unroll
        for (T& sum : sum_row) {
          const T other = __shfl_down_sync(team, sum, distance * crew_size, team_size);
          if (crew + distance < num_crews) sum += other;
        }
      }
    }
    if (crew == 0) StoreTile(result, block, row, column, tile);
  }
}

// A warp takes one piece. Its crews have a thread for each column of a cell, and share the terms.
// kDepth is that of every term, or 0.
template <typename T, int kDepth>
__global__ void __launch_bounds__(kProductThreads)
    SumTransposedKernel(ProductTable table, TransposedProduct<T> product) {
  LetNextKernelStart();
  WaitForPreviousKernel();
  const int64_t index = (int64_t{blockIdx.x} * kProductThreads + threadIdx.x) / kWarpSize;
  if (index >= table.num_pieces) return;
  const ProductPiece piece = table.pieces[index];
  const int first = product.column_offsets[piece.block];
  const int width = product.column_offsets[piece.block + 1] - first;
  const int lane = threadIdx.x % kWarpSize;
  const int crew_size = min(width, kWarpSize);
  const int num_crews = kWarpSize / crew_size;
  const int crew = lane / crew_size;
  const ProductTerm* __restrict__ terms = table.terms + piece.first_term;
  const T* __restrict__ values = product.values;
  const double* __restrict__ u = product.u;
  for (int j = lane % crew_size; j < width; j += crew_size) {
    double sum = 0;
#pragma unroll 4
    for (int t = crew < num_crews ? crew : piece.num_terms; t < piece.num_terms; t += num_crews) {
      const int row = terms[t].left;
      const T* cell = values + terms[t].right + j;
      const int depth = kDepth > 0 ? kDepth : terms[t].depth;
      for (int i = 0; i < depth; ++i) sum += cell[i * width] * u[row + i];
    }
    for (int distance = 1; distance < num_crews; distance *= 2) {
      const double other = __shfl_down_sync(kWholeWarp, sum, distance * crew_size);
      if (crew + distance < num_crews) sum += other;
    }
    if (crew != 0) continue;
    if (piece.partial == ProductPiece::kWhole) {
      product.Store(first + j, sum);
    } else {
      static_cast<double*>(table.partials)[piece.partial + j] = sum;
    }
  }
}

LaunchShape ShapeForPieces(const ProductTable& table, int team_size) {
  return {static_cast<unsigned>(DivideUp(table.num_pieces, kProductThreads / team_size)),
          kProductThreads, 0, /*overlap=*/true};
}

}  // namespace

template <typename T>
void SumProducts(const CudaQueue& queue, const ProductTable& table,
                 const ProductOperands<T>& operands, const ProductResult<T>& result) {
  Launch(queue, ShapeForPieces(table, table.team_size), SumProductsKernel<T, ProductOperands<T>>,
         table, operands, result);
}

template <typename T>
void SumProducts(const CudaQueue& queue, const ProductTable& table, const Coupling<T>& coupling,
                 const ProductResult<T>& result) {
  Launch(queue, ShapeForPieces(table, table.team_size), SumProductsKernel<T, Coupling<T>>, table,
         coupling, result);
}

template <typename T>
void SumTransposed(const CudaQueue& queue, const ProductTable& table,
                   const TransposedProduct<T>& product) {
  Launch(queue, ShapeForPieces(table, kWarpSize),
         product.depth == 2 ? SumTransposedKernel<T, 2> : SumTransposedKernel<T, 0>, table,
         product);
}

#define OCCATOR_PRODUCTS_ON_CUDA(T)                                                                \
  template void SumProducts(const CudaQueue&, const ProductTable&, const ProductOperands<T>&,      \
                            const ProductResult<T>&);                                              \
  template void SumProducts(const CudaQueue&, const ProductTable&, const Coupling<T>&,             \
                            const ProductResult<T>&);                                              \
  template void SumTransposed(const CudaQueue&, const ProductTable&, const TransposedProduct<T>&); \
  OCCATOR_FOR_EACH_ON_CUDA(JoinProducts<T>);                                                       \
  OCCATOR_FOR_EACH_ON_CUDA(JoinTransposed<T>)

OCCATOR_PRODUCTS_ON_CUDA(double);
OCCATOR_PRODUCTS_ON_CUDA(float);

}  // namespace occator::internal
