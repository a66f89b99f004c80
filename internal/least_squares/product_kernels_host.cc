#include <algorithm>
#include <cstring>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/least_squares/product_kernels.h"

// The thread sanitizer cannot run the resolver of a clone, which comes before it starts.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define OCCATOR_ALSO_FOR_AVX2 __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define OCCATOR_ALSO_FOR_AVX2
#endif

namespace occator::internal {
namespace {

constexpr int kLanes = 4;
using Lanes = double __attribute__((vector_size(kLanes * sizeof(double))));

// A tile of 3 rows by 3 vectors, with its operands, fits the 16 vector registers of AVX2.
constexpr int kTileRows = 3;
constexpr int kTileVectors = 3;

struct Tile {
  const ProductPiece& piece;
  const ProductTerm* terms;
  const ProductOperands& operands;
  int row;
  int column;
};

// The last vector of a row of B runs on into whatever follows. Those lanes are never stored.
template <int kRows, int kVectors>
[[gnu::always_inline]] inline void SumTile(const Tile& tile) {
  const ProductBlock& block = tile.piece.block;
  Lanes sums[kRows][kVectors] = {};
  for (const ProductTerm* term = tile.terms; term < tile.terms + tile.piece.num_terms; ++term) {
    const double* left = tile.operands.left + term->left + tile.row;
    const double* right = tile.operands.right + term->right + tile.column;
    for (int k = 0; k < term->depth; ++k, left += block.height, right += block.width) {
      for (int64_t v = 0; v < kVectors; ++v) {
        Lanes lanes;
        std::memcpy(&lanes, right + v * kLanes, sizeof(lanes));
        for (int r = 0; r < kRows; ++r) sums[r][v] += left[r] * lanes;
      }
    }
  }
  const int count = std::min(block.width - tile.column, kVectors * kLanes);
  const double scale = tile.operands.scale;
  const bool accumulate = tile.operands.accumulate;
  for (int r = 0; r < kRows; ++r) {
    double* result = tile.operands.result + block.RowStart(tile.row + r) + tile.column;
    const int first = block.FirstColumn(tile.row + r) - tile.column;
    for (int v = 0; v < kVectors; ++v) {
      Lanes lanes = scale * sums[r][v];
      const int begin = v * kLanes;
      if (begin >= first && begin + kLanes <= count) {
        if (accumulate) {
          Lanes earlier;
          std::memcpy(&earlier, result + begin, sizeof(earlier));
          lanes += earlier;
        }
        std::memcpy(result + begin, &lanes, sizeof(lanes));
        continue;
      }
      for (int lane = 0; lane < kLanes; ++lane) {
        const int c = begin + lane;
        if (c >= first && c < count) result[c] = accumulate ? result[c] + lanes[lane] : lanes[lane];
      }
    }
  }
}

template <int kRows>
[[gnu::always_inline]] inline void SumRows(Tile tile) {
  for (; tile.column < tile.piece.block.width; tile.column += kTileVectors * kLanes) {
    const int remaining = tile.piece.block.width - tile.column;
    if (remaining <= kLanes) {
      SumTile<kRows, 1>(tile);
    } else if (remaining <= 2 * kLanes) {
      SumTile<kRows, 2>(tile);
    } else {
      SumTile<kRows, kTileVectors>(tile);
    }
  }
}

OCCATOR_ALSO_FOR_AVX2 void SumRange(const ProductTable& table, const ProductOperands& operands,
                                    int64_t begin, int64_t end) {
  const ProductOperands to_partials = {operands.left, operands.right, table.partials};
  for (int64_t index = begin; index < end; ++index) {
    const ProductPiece piece = table.pieces[index];
    const bool partial = piece.block.storage == ProductBlock::kPartial;
    Tile tile = {piece, table.terms + piece.first_term, partial ? to_partials : operands, 0, 0};
    for (; tile.row + kTileRows <= piece.block.height; tile.row += kTileRows) {
      SumRows<kTileRows>(tile);
    }
    if (tile.row + 2 == piece.block.height) SumRows<2>(tile);
    if (tile.row + 1 == piece.block.height) SumRows<1>(tile);
  }
}

}  // namespace

void SumPieces(const HostQueue& queue, const ProductTable& table, const ProductOperands& operands) {
  constexpr int64_t kTermsPerRange = 1024;
  const int64_t grain = DivideUp(kTermsPerRange * table.num_pieces, table.num_terms);
  queue.Run([=, threads = queue.num_threads()] {
    ParallelRanges(threads, table.num_pieces, grain,
                   [&](int64_t begin, int64_t end, int) { SumRange(table, operands, begin, end); });
  });
}

}  // namespace occator::internal
