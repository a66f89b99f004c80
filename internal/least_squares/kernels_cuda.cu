#include "internal/device/launch.cuh"
#include "internal/least_squares/block_kernels.h"
#include "internal/least_squares/product_kernels.h"
#include "internal/primitives/reduce.cuh"

namespace occator::internal {
namespace {

constexpr int kThreads = 128;

struct TileSums {
  double at[kProductTile][kProductTile] = {};
};

// Adds every `step`-th term. A tile that overhangs the block repeats its last row or column.
__device__ void AddTerms(const ProductOperands& operands, const ProductBlock& block,
                         const ProductTerm* term, const ProductTerm* end, int step, int row,
                         int column, TileSums& sums) {
  int rows[kProductTile];
  int columns[kProductTile];
#pragma unroll
  for (int i = 0; i < kProductTile; ++i) {
    rows[i] = min(row + i, block.height - 1);
    columns[i] = min(column + i, block.width - 1);
  }
  for (; term < end; term += step) {
    const ProductTerm operand = *term;
    const double* left = operands.left + operand.left;
    const double* right = operands.right + operand.right;
#pragma unroll 3
    for (int k = 0; k < operand.depth; ++k, left += block.height, right += block.width) {
#pragma unroll
      for (int r = 0; r < kProductTile; ++r) {
#pragma unroll
        for (int c = 0; c < kProductTile; ++c) sums.at[r][c] += left[rows[r]] * right[columns[c]];
      }
    }
  }
}

__device__ void StoreTile(const ProductOperands& operands, const ProductBlock& block, int row,
                          int column, const TileSums& sums) {
#pragma unroll
  for (int r = 0; r < kProductTile; ++r) {
    if (row + r >= block.height) break;
    const int64_t start = block.RowStart(row + r);
#pragma unroll
    for (int c = 0; c < kProductTile; ++c) {
      if (column + c >= block.FirstColumn(row + r) && column + c < block.width) {
        operands.Store(start + column + c, sums.at[r][c]);
      }
    }
  }
}

// A team takes one piece, a tile a thread. If it has threads to spare, it forms several crews that
// each cover the block, share out the terms, and add up their tiles by shuffles.
__global__ void __launch_bounds__(kThreads)
    SumPiecesKernel(ProductTable table, ProductOperands operands) {
  const int team_size = table.team_size;
  const int64_t index = int64_t{blockIdx.x} * (kThreads / team_size) + threadIdx.x / team_size;
  if (index >= table.num_pieces) return;
  const int member = threadIdx.x % team_size;
  const unsigned team = (kWholeWarp >> (kWarpSize - team_size))
                        << (threadIdx.x % kWarpSize - member);
  const ProductPiece piece = table.pieces[index];
  const ProductBlock& block = piece.block;
  if (block.storage == ProductBlock::kPartial) {
    operands = {operands.left, operands.right, table.partials};
  }
  const int tiles_across = DivideUp(block.width, kProductTile);
  const int num_tiles = DivideUp(block.height, kProductTile) * tiles_across;
  const int crew_size = min(num_tiles, team_size);
  const int num_crews = min(team_size / crew_size, piece.num_terms);
  const int crew = member / crew_size;
  const ProductTerm* terms = table.terms + piece.first_term;

  // With several crews the loop runs once in every thread, so all of them reach the shuffles.
  for (int tile = member % crew_size; tile < num_tiles; tile += crew_size) {
    const int row = tile / tiles_across * kProductTile;
    const int column = tile % tiles_across * kProductTile;
    TileSums sums;
    if (crew < num_crews) {
      AddTerms(operands, block, terms + crew, terms + piece.num_terms, num_crews, row, column,
               sums);
    }
    for (int distance = 1; distance < num_crews; distance *= 2) {
#pragma unroll
      for (auto& sum_row : sums.at) {
#pragma unroll
        for (double& sum : sum_row) {
          const double other = __shfl_down_sync(team, sum, distance * crew_size, team_size);
          if (crew + distance < num_crews) sum += other;
        }
      }
    }
    if (crew == 0) StoreTile(operands, block, row, column, sums);
  }
}

}  // namespace

void SumPieces(const CudaQueue& queue, const ProductTable& table, const ProductOperands& operands) {
  const auto blocks = static_cast<unsigned>(DivideUp(table.num_pieces, kThreads / table.team_size));
  Launch(queue, {blocks, kThreads}, SumPiecesKernel, table, operands);
}

OCCATOR_FOR_EACH_ON_CUDA(JoinSplitBlocks);
OCCATOR_FOR_EACH_ON_CUDA(MultiplyByF);
OCCATOR_FOR_EACH_ON_CUDA(AddProductWithE);
OCCATOR_FOR_EACH_ON_CUDA(NormalEquationsOfE);
OCCATOR_FOR_EACH_ON_CUDA(ComputeDiagonal);
OCCATOR_FOR_EACH_ON_CUDA(FactorizeE);
OCCATOR_FOR_EACH_ON_CUDA(ProjectOutE);
OCCATOR_FOR_EACH_ON_CUDA(BackSubstituteE);
OCCATOR_FOR_EACH_ON_CUDA(AddDiagonalBlocks);
OCCATOR_FOR_EACH_ON_CUDA(InvertDiagonalBlocks);
OCCATOR_FOR_EACH_ON_CUDA(ApplyInverseBlocks);
OCCATOR_FOR_EACH_ON_CUDA(Negate);
OCCATOR_FOR_EACH_ON_CUDA(MultiplyByDiagonal);
OCCATOR_REDUCE_ON_CUDA(ModelAlong);

}  // namespace occator::internal
