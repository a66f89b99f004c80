#include "internal/cholesky/explicit/block_inversion.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/cholesky/multifrontal/tables.h"
#include "internal/cholesky/multifrontal/tile_product.h"
#include "internal/device/array.h"

namespace occator::internal {
namespace {

using multifrontal::kTile;

// Solves Y B1 = [I; −B2] for up to kTile rows of Y, from its last column to its first.
template <typename F>
void InvertRows(const FactorLayout& layout, int s, int first_row, const F* from, double* to,
                Buffer<double>* work) {
  constexpr int kStep = 16;
  const int width = layout.tree.width(s);
  const int rows = std::min(kTile, layout.tree.height(s) - first_row);
  const int padded_rows = multifrontal::WholeVectors(rows);
  const int columns = std::min(width, first_row + rows);
  const StoredColumns block = layout.columns(s);
  from += layout.offset[s];
  to += layout.offset[s];
  work->resize(std::max<int64_t>(SizeOf(*work), int64_t{columns} * (kTile + kStep)));
  const auto y = [&](int j) { return work->data() + int64_t{j} * kTile; };
  double* const packed = y(columns);

  for (int j = 0; j < columns; ++j) {
    std::fill_n(y(j), padded_rows, 0.0);
    if (j >= first_row) y(j)[j - first_row] = 1;
    for (int i = std::max(width - first_row, 0); i < rows; ++i) {
      y(j)[i] = -from[block.offset(j) + first_row + i];
    }
  }
  for (int end = columns; end > 0; end -= kStep) {
    const int first = std::max(end - kStep, 0);
    for (int j = first; j < end; ++j) {
      for (int k = end; k < columns; ++k)
        packed[(k - end) * kStep + j - first] = from[block.offset(j) + k];
    }
    if (end < columns) {
      multifrontal::TileProduct<double>{y(first),      end - first, 0,      rows,
                                        columns - end, y(end),      packed, kStep}
          .Subtract();
    }
    for (int j = end - 1; j >= first; --j) {
      double* const column = y(j);
      for (int k = j + 1; k < end; ++k) {
        const double entry = from[block.offset(j) + k];
#pragma omp simd
        for (int i = 0; i < rows; ++i) column[i] -= y(k)[i] * entry;
      }
      const double pivot = from[block.offset(j) + j];
#pragma omp simd
      for (int i = 0; i < rows; ++i) column[i] /= pivot;
    }
  }
  for (int j = 0; j < width; ++j) {
    for (int i = std::max(block.first_row(j) - first_row, 0); i < rows; ++i) {
      to[block.offset(j) + first_row + i] = j < columns ? y(j)[i] : 0;
    }
  }
}

}  // namespace

template <typename F>
void InvertBlocks(const FactorLayout& layout, int share, const FactorShare<const F>& from,
                  double* to) {
  const Queue& queue = from.queue;
  const int num_threads = queue.num_threads();
  Array<F> copy(GetDevice(kHost), queue.device().is_host() ? 0 : layout.share_size[share]);
  queue.Copy(copy.data(), from.values, copy.size());
  queue.Synchronize();
  const F* const blocks = queue.device().is_host() ? from.values : copy.data();

  // The supernode and the first row of each task. The largest come first.
  std::vector<std::pair<int, int>> tasks;
  for (int s = layout.tree.size() - 1; s >= 0; --s) {
    for (int row = 0; layout.owner[s] == share && row < layout.tree.height(s); row += kTile) {
      tasks.emplace_back(s, row);
    }
  }
  std::vector<Buffer<double>> work(num_threads);
  ParallelRanges(num_threads, SizeOf(tasks), 4, [&](int64_t begin, int64_t end, int thread) {
    for (int64_t index = begin; index < end; ++index) {
      InvertRows(layout, tasks[index].first, tasks[index].second, blocks, to, &work[thread]);
    }
  });
}

template void InvertBlocks(const FactorLayout&, int, const FactorShare<const float>&, double*);
template void InvertBlocks(const FactorLayout&, int, const FactorShare<const double>&, double*);

}  // namespace occator::internal
