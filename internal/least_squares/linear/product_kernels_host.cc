#include <algorithm>
#include <cstring>
#include <vector>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/base/simd.h"
#include "internal/least_squares/linear/product_kernels.h"

namespace occator::internal {
namespace {

constexpr int kVectorLanes = 4;
template <typename T>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): an alias cannot take the attribute.
  typedef T Type __attribute__((vector_size(kVectorLanes * sizeof(T))));
};

// A tile of 3 rows by 3 vectors, with its operands, fits the 16 vector registers of AVX2.
constexpr int kTileRows = 3;
constexpr int kTileVectors = 3;

// The terms of one piece, and where their sum goes.
template <typename T>
struct TermSum {
  const ProductTerm* terms;
  int num_terms;
  ProductOperands<T> operands;
  ProductBlock block;
  ProductResult<T> result;
};

// The last vector of a row of B runs on into whatever follows. Those lanes are never stored.
template <int kRows, int kVectors, typename T>
[[gnu::always_inline]] inline void SumTile(const TermSum<T>& sum, int row, int column) {
  using Vector = typename VectorOf<T>::Type;
  const ProductBlock& block = sum.block;
  Vector sums[kRows][kVectors] = {};
  for (const ProductTerm* term = sum.terms; term < sum.terms + sum.num_terms; ++term) {
    const T* left = sum.operands.values + (sum.operands.squares ? term->right : term->left) + row;
    const T* right = sum.operands.values + term->right + column;
    for (int k = 0; k < term->depth; ++k, left += block.height, right += block.width) {
      for (int64_t v = 0; v < kVectors; ++v) {
        Vector lanes;
        std::memcpy(&lanes, right + v * kVectorLanes, sizeof(lanes));
        for (int r = 0; r < kRows; ++r) sums[r][v] += left[r] * lanes;
      }
    }
  }
  const int count = std::min(block.width - column, kVectors * kVectorLanes);
  const T scale = sum.result.scale;
  const bool accumulate = sum.result.accumulate;
  for (int r = 0; r < kRows; ++r) {
    T* result = sum.result.values + block.RowStart(row + r) + column;
    const int first = block.FirstColumn(row + r) - column;
    for (int v = 0; v < kVectors; ++v) {
      Vector lanes = scale * sums[r][v];
      const int begin = v * kVectorLanes;
      if (begin >= first && begin + kVectorLanes <= count) {
        if (accumulate) {
          Vector earlier;
          std::memcpy(&earlier, result + begin, sizeof(earlier));
          lanes += earlier;
        }
        std::memcpy(result + begin, &lanes, sizeof(lanes));
        continue;
      }
      for (int lane = 0; lane < kVectorLanes; ++lane) {
        const int c = begin + lane;
        if (c >= first && c < count) result[c] = accumulate ? result[c] + lanes[lane] : lanes[lane];
      }
    }
  }
}

template <int kRows, typename T>
[[gnu::always_inline]] inline void SumRows(const TermSum<T>& sum, int row) {
  for (int column = 0; column < sum.block.width; column += kTileVectors * kVectorLanes) {
    const int remaining = sum.block.width - column;
    if (remaining <= kVectorLanes) {
      SumTile<kRows, 1>(sum, row, column);
    } else if (remaining <= 2 * kVectorLanes) {
      SumTile<kRows, 2>(sum, row, column);
    } else {
      SumTile<kRows, kTileVectors>(sum, row, column);
    }
  }
}

template <typename T>
void SumTerms(const TermSum<T>& given) {
  RunWithWideVectors([&] {
    const TermSum<T> sum = given;
    int row = 0;
    for (; row + kTileRows <= sum.block.height; row += kTileRows) SumRows<kTileRows>(sum, row);
    if (row + 2 == sum.block.height) SumRows<2>(sum, row);
    if (row + 1 == sum.block.height) SumRows<1>(sum, row);
  });
}

// The operands of consecutive terms lie far apart.
template <typename T>
void PrefetchCell(const T* cell, int64_t count) {
  constexpr int64_t kLine = 64 / sizeof(T);
  for (int64_t at = 0; at < std::min(count + kLine - 1, 4 * kLine); at += kLine) {
    __builtin_prefetch(cell + at);
  }
}

template <typename T>
void SumTransposedPiece(const ProductTable& table, const TransposedProduct<T>& product,
                        const ProductPiece& piece, double* scratch) {
  RunWithWideVectors([&] {
    constexpr int kLead = 8;
    const int first = product.column_offsets[piece.block];
    WithWidth<9, 6, 3>(product.column_offsets[piece.block + 1] - first, [&](auto width) {
      Local<decltype(width)> sums(scratch);
      for (int j = 0; j < width; ++j) sums.values[j] = 0;
      for (int t = piece.first_term; t < piece.first_term + piece.num_terms; ++t) {
        const ProductTerm& later = table.terms[std::min(t + kLead, table.num_terms - 1)];
        PrefetchCell(product.values + later.right, int64_t{later.depth} * width);
        __builtin_prefetch(product.u + later.left);
        const ProductTerm& term = table.terms[t];
        const T* cell = product.values + term.right;
        for (int i = 0; i < term.depth; ++i, cell += width) {
          const double element = product.u[term.left + i];
          for (int j = 0; j < width; ++j) sums.values[j] += cell[j] * element;
        }
      }
      for (int j = 0; j < width; ++j) {
        if (piece.partial == ProductPiece::kWhole) {
          product.Store(first + j, sums.values[j]);
        } else {
          static_cast<double*>(table.partials)[piece.partial + j] = sums.values[j];
        }
      }
    });
  });
}

// Stores the cells of W whose runs start in the piece, and lists them as terms.
template <typename T>
void ComputeCells(const Coupling<T>& coupling, const ProductPiece& piece, int width,
                  std::vector<T>& cells, std::vector<ProductTerm>& terms) {
  RunWithWideVectors([&] {
    terms.clear();
    const int end = piece.first_term + piece.num_terms;
    int size = 0;
    for (int entry = piece.first_term; entry < end; ++entry) {
      if (coupling.entry_groups[entry] < 0) continue;
      const JacobianLayout::Group* group = coupling.groups + coupling.entry_groups[entry];
      const int height = group[1].first_unknown - group->first_unknown;
      const ProductTerm& term = coupling.entries[entry];
      PrefetchCell(coupling.values + term.right, int64_t{term.depth} * width);
      PrefetchCell(
          coupling.values + group->first_value + (term.left - group->first_residual) * height,
          int64_t{term.depth} * height);
      __builtin_prefetch(coupling.inverses + group->diagonal_block);
      terms.push_back({entry, size, height});
      size += height * width;
    }
    if (SizeOf(cells) < size + kVectorLanes) cells.resize(size + kVectorLanes);
    for (const ProductTerm& term : terms) {
      coupling.StoreCell(term.left, width, Solo(), cells.data() + term.right);
    }
  });
}

// Calls sum(begin, end) for ranges of the pieces.
template <typename Sum>
void ForRangesOfPieces(const HostQueue& queue, const ProductTable& table, const Sum& sum) {
  constexpr int64_t kTermsPerRange = 1024;
  const int64_t grain = DivideUp(kTermsPerRange * table.num_pieces, table.num_terms);
  queue.Run([=, threads = queue.num_threads()] {
    ParallelRanges(threads, table.num_pieces, grain,
                   [&](int64_t begin, int64_t end, int) { sum(begin, end); });
  });
}

}  // namespace

template <typename T>
void SumProducts(const HostQueue& queue, const ProductTable& table,
                 const ProductOperands<T>& operands, const ProductResult<T>& result) {
  ForRangesOfPieces(queue, table, [=](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const ProductPiece& piece = table.pieces[index];
      ProductBlock block = table.blocks[piece.block];
      if (index + 1 < end) {
        const ProductPiece& next = table.pieces[index + 1];
        const ProductBlock& shape = table.blocks[next.block];
        for (int t = next.first_term; t < next.first_term + next.num_terms; ++t) {
          const ProductTerm& term = table.terms[t];
          PrefetchCell(operands.values + term.right, int64_t{term.depth} * shape.width);
        }
      }
      const ProductResult<T> target = result.For(table, piece, block);
      SumTerms<T>({table.terms + piece.first_term, piece.num_terms, operands, block, target});
    }
  });
}

template <typename T>
void SumProducts(const HostQueue& queue, const ProductTable& table, const Coupling<T>& coupling,
                 const ProductResult<T>& result) {
  ForRangesOfPieces(queue, table, [=](int64_t begin, int64_t end) {
    std::vector<T> cells;
    std::vector<ProductTerm> terms;
    for (int64_t index = begin; index < end; ++index) {
      const ProductPiece& piece = table.pieces[index];
      ProductBlock block = table.blocks[piece.block];
      ComputeCells(coupling, piece, block.width, cells, terms);
      const ProductResult<T> target = result.For(table, piece, block);
      SumTerms<T>({terms.data(), static_cast<int>(terms.size()), {cells.data(), 1}, block, target});
    }
  });
}

template <typename T>
void SumTransposed(const HostQueue& queue, const ProductTable& table,
                   const TransposedProduct<T>& product) {
  ForRangesOfPieces(queue, table, [=](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const ProductPiece& piece = table.pieces[index];
      double* target = piece.partial == ProductPiece::kWhole
                           ? product.y + product.column_offsets[piece.block]
                           : static_cast<double*>(table.partials) + piece.partial;
      SumTransposedPiece(table, product, piece, target);
    }
  });
}

#define OCCATOR_PRODUCTS_ON_HOST(T)                                                           \
  template void SumProducts(const HostQueue&, const ProductTable&, const ProductOperands<T>&, \
                            const ProductResult<T>&);                                         \
  template void SumProducts(const HostQueue&, const ProductTable&, const Coupling<T>&,        \
                            const ProductResult<T>&);                                         \
  template void SumTransposed(const HostQueue&, const ProductTable&, const TransposedProduct<T>&)

OCCATOR_PRODUCTS_ON_HOST(double);
OCCATOR_PRODUCTS_ON_HOST(float);

}  // namespace occator::internal
