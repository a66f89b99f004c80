#include <algorithm>

#include "internal/base/parallel.h"
#include "internal/cholesky/inverse/kernels.h"
#include "internal/cholesky/multifrontal/tables.h"
#include "internal/cholesky/multifrontal/tile_product.h"

namespace occator::internal::inverse {
namespace {

static_assert(kTileSize == multifrontal::kTile);

// A tile that sums products a bᵀ, whose factors have up to kTileSize columns each.
class HostTile {
 public:
  HostTile(int rows, int columns)
      : rows_(std::min(rows, kTileSize)), columns_(std::min(columns, kTileSize)) {
    for (int j = 0; j < columns_; ++j) std::fill_n(negated_[j], padded_rows(), 0.0);
  }

  int rows() const { return rows_; }
  int columns() const { return columns_; }
  double sum(int i, int j) const { return -negated_[j][i]; }
  double& a(int i, int k) { return a_[k][i]; }
  double& b(int j, int k) { return b_[k][j]; }

  void AddProduct(int depth) {
    for (int k = 0; k < depth; ++k) std::fill(a_[k] + rows_, a_[k] + padded_rows(), 0.0);
    multifrontal::TileProduct<double>{negated_[0], columns_, 0, rows_, depth, a_[0], b_[0], kPitch}
        .Subtract();
  }

 private:
  // Keeps the entries of a row of b in different sets of the cache.
  static constexpr int kPitch = kTileSize + 8;

  int padded_rows() const { return multifrontal::WholeVectors(rows_); }

  int rows_;
  int columns_;
  alignas(64) double negated_[kTileSize][kTileSize];
  alignas(64) double a_[kTileSize][kTileSize];
  alignas(64) double b_[kTileSize][kPitch];
};

// The tile's a becomes the block of Z22 that starts at (first_row, first_column).
void GatherBlock(const ShareOfZ& share, const GatherColumn* columns, int first_row,
                 int first_column, int depth, HostTile* tile) {
  for (int k = 0; k < depth && first_column <= first_row; ++k) {
    const GatherColumn column = columns[first_column + k];
    for (int i = first_column == first_row ? k : 0; i < tile->rows(); ++i) {
      tile->a(i, k) = share.z[column.start + share.positions[column.list + first_row + i]];
    }
  }
  for (int i = 0; i < tile->rows() && first_column >= first_row; ++i) {
    const GatherColumn column = columns[first_row + i];
    for (int k = first_column == first_row ? i + 1 : 0; k < depth; ++k) {
      tile->a(i, k) = share.z[column.start + share.positions[column.list + first_column + k]];
    }
  }
}

template <typename F>
void ComputeBelow(const TileLaunch<F>& launch, const TileTask& task) {
  const int num_below = task.height - task.width;
  const StoredColumns block = task.block();
  const int64_t corner = task.offset + block.offset(task.first_column()) + task.width;
  HostTile tile(num_below - task.first_row(), task.width - task.first_column());
  for (int first = 0; first < num_below; first += kTileSize) {
    const int depth = std::min(kTileSize, num_below - first);
    GatherBlock(launch.share, launch.share.columns + task.columns, task.first_row(), first, depth,
                &tile);
    for (int j = 0; j < tile.columns(); ++j) {
      const F* m = launch.factor + corner + block.offset(j) + first;
      for (int k = 0; k < depth; ++k) tile.b(j, k) = m[k];
    }
    tile.AddProduct(depth);
  }
  for (int j = 0; j < tile.columns(); ++j) {
    double* z = launch.share.z + corner + block.offset(j) + task.first_row();
    for (int i = 0; i < tile.rows(); ++i) z[i] = tile.sum(i, j);
  }
}

// Z11 = Mᵀ [M11; Z21].
template <typename F>
void ComputeDiagonal(const TileLaunch<F>& launch, const TileTask& task) {
  const StoredColumns block = task.block();
  const int64_t left = task.offset + block.offset(task.first_row());
  const int64_t right = task.offset + block.offset(task.first_column());
  HostTile tile(task.width - task.first_row(), task.width - task.first_column());
  for (int first = task.first_row(); first < task.height; first += kTileSize) {
    const int depth = std::min(kTileSize, task.height - first);
    const int pivots = std::clamp(task.width - first, 0, depth);
    for (int i = 0; i < tile.rows(); ++i) {
      const F* m = launch.factor + left + block.offset(i) + first;
      for (int k = 0; k < depth; ++k) tile.a(i, k) = k < block.first_row(i) ? 0 : m[k];
    }
    for (int j = 0; j < tile.columns(); ++j) {
      const int64_t start = right + block.offset(j) + first;
      for (int k = 0; k < pivots; ++k) {
        tile.b(j, k) = k < block.first_row(j) ? 0 : launch.factor[start + k];
      }
      for (int k = pivots; k < depth; ++k) tile.b(j, k) = launch.share.z[start + k];
    }
    tile.AddProduct(depth);
  }
  for (int j = 0; j < tile.columns(); ++j) {
    double* z = launch.share.z + right + block.offset(j) + task.first_row();
    for (int i = task.row_tile == task.column_tile ? j : 0; i < tile.rows(); ++i) {
      z[i] = tile.sum(i, j);
    }
  }
}

}  // namespace

template <typename F>
void ComputeTiles(const HostQueue& queue, const TileLaunch<F>& launch) {
  queue.Run([launch, threads = queue.num_threads()] {
    ParallelFor(threads, launch.num_tasks, launch.grain, [&](int64_t index) {
      const TileTask& task = launch.tasks[index];
      launch.is_below != 0 ? ComputeBelow(launch, task) : ComputeDiagonal(launch, task);
    });
  });
}

template void ComputeTiles(const HostQueue&, const TileLaunch<float>&);
template void ComputeTiles(const HostQueue&, const TileLaunch<double>&);

}  // namespace occator::internal::inverse
