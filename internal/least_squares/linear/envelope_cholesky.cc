#include "internal/least_squares/linear/envelope_cholesky.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "internal/analysis/block_graph.h"
#include "internal/analysis/minimum_degree.h"
#include "internal/analysis/ordering_cost.h"
#include "internal/base/parallel.h"
#include "internal/base/simd.h"
#include "internal/cholesky/multifrontal/tables.h"
#include "internal/cholesky/multifrontal/tile_product.h"
#include "internal/least_squares/linear/small_matrices.h"

namespace occator::internal {
namespace {

constexpr int kSide = multifrontal::kTile;

// y −= A x, for columns of a row of tiles.
template <typename T>
void SubtractColumns(const T* a, int height, int count, const T* x, T* y) {
  RunWithWideVectors([&] {
    for (int j = 0; j < count; ++j, a += kSide) {
      const T factor = x[j];
#pragma omp simd
      for (int i = 0; i < height; ++i) y[i] -= a[i] * factor;
    }
  });
}

// y −= Aᵀx.
template <typename T>
void SubtractTransposed(const T* a, int height, int count, const T* x, T* y) {
  RunWithWideVectors([&] {
    for (int j = 0; j < count; ++j, a += kSide) {
      T sum = 0;
#pragma omp simd reduction(+ : sum)
      for (int i = 0; i < height; ++i) sum += a[i] * x[i];
      y[j] -= sum;
    }
  });
}

}  // namespace

TileEnvelope::TileEnvelope(const BlockColumns& matrix)
    : matrix_(matrix), first_tiles_(DivideUp(matrix.num_unknowns(), kSide)) {
  std::iota(first_tiles_.begin(), first_tiles_.end(), 0);
  const int* offsets = matrix.column_offsets;
  for (int column = 0; column < matrix.num_columns; ++column) {
    for (int block = matrix.column_blocks[column]; block < matrix.column_blocks[column + 1];
         ++block) {
      const int row = matrix.RowOf(block);
      for (int tile = offsets[row] / kSide; tile <= (offsets[row + 1] - 1) / kSide; ++tile) {
        first_tiles_[tile] = std::min(first_tiles_[tile], offsets[column] / kSide);
      }
    }
  }
  // How many more tiles each column has than the one before it.
  std::vector<int> changes(num_rows() + 1);
  for (int row = 0; row < num_rows(); ++row) {
    const int64_t first = int64_t{first_tiles_[row]} * kSide;
    origins_.push_back(num_values_ - first * kSide);
    num_values_ += (std::min((row + 1) * kSide, matrix.num_unknowns()) - first) * kSide;
    ++changes[first_tiles_[row]];
    --changes[row + 1];
  }
  for (int column = 0, tiles = 0; column < num_rows(); ++column) {
    tiles += changes[column];
    flops_ += FactorizationFlops(kSide, (tiles - 1) * kSide);
  }
}

double TileEnvelope::FlopsInMinimumDegreeOrder() const {
  const int count = matrix_.num_columns;
  LowerPattern blocks;
  blocks.offsets.assign(matrix_.column_blocks, matrix_.column_blocks + count + 1);
  for (int block = 0; block < blocks.num_entries(); ++block) {
    blocks.rows.push_back(matrix_.RowOf(block));
  }
  const std::vector<int> ones(count, 1);
  Graph graph = MakeBlockGraph(blocks, ones, /*num_threads=*/1).graph;
  for (int column = 0; column < count; ++column) {
    graph.vertices[column].weight = matrix_.width(column);
  }
  graph.total_weight = matrix_.num_unknowns();
  return MeasureFactor(MakeEliminationTree(graph, OrderByMinimumDegree(graph), 1)).flops;
}

bool TileEnvelope::IsBest() const {
  // What a sparse factorization spends on its tables, at all and for each entry, and how much more
  // slowly it runs, in flops of this one.
  constexpr double kFixedFlops = 3e6;
  constexpr double kFlopsPerEntry = 100;
  constexpr double kSlowness = 1.5;
  // Past this, the envelope is mostly zeros that an order would avoid.
  constexpr double kMostFill = 8;
  const double entries = matrix_.num_entries();
  const double allowed = (flops_ - kFixedFlops - kFlopsPerEntry * entries) / kSlowness;
  // No order does better than columns of equal length.
  if (allowed <= entries * entries / matrix_.num_unknowns()) return true;
  return static_cast<double>(num_values_) <= kMostFill * entries &&
         allowed <= FlopsInMinimumDegreeOrder();
}

template <typename T>
EnvelopeCholesky<T>::EnvelopeCholesky(const TileEnvelope& envelope, Arena& arena, int num_threads)
    : envelope_(envelope),
      num_threads_(num_threads),
      factor_(arena.Allocate<T>(envelope.num_values())) {
  constexpr double kFlopsWorthThreads = 1e7;
  if (envelope.flops() < kFlopsWorthThreads) num_threads_ = 1;
}

template <typename T>
T* EnvelopeCholesky<T>::Tile(int row, int column) const {
  return factor_ + (envelope_.origin(row) + int64_t{column} * kSide * kSide);
}

template <typename T>
int EnvelopeCholesky<T>::SizeOfTile(int index) const {
  return std::min(kSide, envelope_.matrix().num_unknowns() - index * kSide);
}

template <typename T>
void EnvelopeCholesky<T>::Scatter(const T* values) {
  constexpr int64_t kValuesPerRange = 1 << 15;
  ParallelRanges(
      num_threads_, envelope_.num_values(), kValuesPerRange,
      [&](int64_t begin, int64_t end, int) { std::fill(factor_ + begin, factor_ + end, T{0}); });
  const BlockColumns& matrix = envelope_.matrix();
  const int64_t grain = DivideUp(kValuesPerRange * matrix.num_columns, matrix.num_entries());
  ParallelFor(num_threads_, matrix.num_columns, grain, [&](int64_t column) {
    for (int j = matrix.column_offsets[column]; j < matrix.column_offsets[column + 1]; ++j) {
      const T* from = values + matrix.column_starts[j];
      for (int block = matrix.column_blocks[column]; block < matrix.column_blocks[column + 1];
           ++block) {
        const int* rows = matrix.column_offsets + matrix.RowOf(block);
        for (int i = std::max(rows[0], j); i < rows[1]; ++i) {
          factor_[envelope_.origin(i / kSide) + int64_t{j} * kSide + i % kSide] = *from++;
        }
      }
    }
  });
}

template <typename T>
void EnvelopeCholesky<T>::Update(int row, int column, int begin, int end) const {
  constexpr int kDiagonalStrip = 16;
  const int width = SizeOfTile(column);
  const int strip = row == column ? kDiagonalStrip : width;
  for (int k = std::max({begin, envelope_.first_tile(row), envelope_.first_tile(column)}); k < end;
       ++k) {
    for (int j = 0; j < width; j += strip) {
      multifrontal::TileProduct<T>{Tile(row, column) + j * kSide,
                                   std::min(strip, width - j),
                                   j,
                                   SizeOfTile(row),
                                   kSide,
                                   Tile(row, k),
                                   Tile(column, k) + j,
                                   kSide}
          .Subtract();
    }
  }
}

template <typename T>
bool EnvelopeCholesky<T>::Finish(int row, int column) const {
  constexpr int kColumnsAtOnce = 4;
  T* const tile = Tile(row, column);
  const T* const lower = Tile(column, column);
  const int width = SizeOfTile(column);
  const int height = SizeOfTile(row);
  for (int j = 0; j < width; ++j) {
    T* const target = tile + j * kSide;
    const int top = row == column ? j : 0;
    const auto subtract = [&](int first, int count) {
      if (first == j) return;
      multifrontal::TileProduct<T>{
          target, count, top, height, j - first, tile + first * kSide, lower + first * kSide + j,
          kSide}
          .Subtract();
    };
    // The first column of a group subtracts all earlier groups from the whole group.
    const int group = j - j % kColumnsAtOnce;
    j == group ? subtract(0, std::min(kColumnsAtOnce, width - j)) : subtract(group, 1);
    if (row == column) {
      if (!(target[j] > 0) || !std::isfinite(target[j])) return false;
      std::fill_n(target, j, T{0});
      target[j] = 1 / std::sqrt(target[j]);
    }
    const T scale = lower[j * kSide + j];
    for (int i = row == column ? j + 1 : 0; i < height; ++i) target[i] *= scale;
  }
  return true;
}

template <typename T>
bool EnvelopeCholesky<T>::Factorize(const T* values) {
  // Left-looking within a panel, and right-looking between panels.
  constexpr int kPanel = 4;
  Scatter(values);
  std::vector<int> rows;
  for (int begin = 0; begin < envelope_.num_rows(); begin += kPanel) {
    const int end = std::min(begin + kPanel, envelope_.num_rows());
    rows.clear();
    for (int row = envelope_.num_rows() - 1; row >= begin; --row) {
      if (envelope_.first_tile(row) < end) rows.push_back(row);
    }
    for (int column = begin; column < end; ++column) {
      rows.pop_back();
      if (!Finish(column, column)) return false;
      ParallelFor(num_threads_, SizeOf(rows), 1, [&](int64_t index) {
        const int row = rows[index];
        if (envelope_.first_tile(row) > column) return;
        Update(row, column, begin, column);
        Finish(row, column);
        if (row < end) Update(row, row, column, column + 1);
      });
    }
    ParallelFor(num_threads_, SizeOf(rows) * SizeOf(rows), 1, [&](int64_t index) {
      const int row = rows[index / SizeOf(rows)];
      const int column = rows[index % SizeOf(rows)];
      if (column <= row) Update(row, column, begin, end);
    });
  }
  return true;
}

template <typename T>
void EnvelopeCholesky<T>::Solve(const T* b, T* x) const {
  if (x != b) std::copy_n(b, envelope_.matrix().num_unknowns(), x);
  for (int row = 0; row < envelope_.num_rows(); ++row) {
    const int first = envelope_.first_tile(row);
    const int height = SizeOfTile(row);
    const T* lower = Tile(row, row);
    T* const part = x + int64_t{row} * kSide;
    SubtractColumns(Tile(row, first), height, (row - first) * kSide, x + first * kSide, part);
    for (int j = 0; j < height; ++j, lower += kSide) {
      part[j] *= lower[j];
      for (int i = j + 1; i < height; ++i) part[i] -= lower[i] * part[j];
    }
  }
  for (int row = envelope_.num_rows() - 1; row >= 0; --row) {
    const int first = envelope_.first_tile(row);
    const int height = SizeOfTile(row);
    T* const part = x + int64_t{row} * kSide;
    for (int j = height - 1; j >= 0; --j) {
      const T* lower = Tile(row, row) + j * kSide;
      T sum = part[j];
      for (int i = j + 1; i < height; ++i) sum -= lower[i] * part[i];
      part[j] = sum * lower[j];
    }
    SubtractTransposed(Tile(row, first), height, (row - first) * kSide, part, x + first * kSide);
  }
}

template class EnvelopeCholesky<double>;
template class EnvelopeCholesky<float>;

}  // namespace occator::internal
