#include <algorithm>
#include <array>
#include <cmath>
#include <thread>

#include "internal/base/parallel.h"
#include "internal/base/simd.h"
#include "internal/cholesky/multifrontal/launch.h"
#include "internal/cholesky/multifrontal/tile_product.h"
#include "internal/cholesky/multifrontal/tile_tasks.h"
#include "internal/cholesky/storage/log_product.h"
#include "internal/primitives/two_sum.h"
#include "occator/views.h"

namespace occator::internal::multifrontal {
namespace {

template <typename Real>
using HostTile = std::array<Real, size_t{kTile} * kTile>;

// The Worker and the PairWorker of tile_worker.h.
template <typename Real>
class HostWorker {
 public:
  static constexpr int kMostPivots = kTile;

  HostWorker(const ShareData<Real>& data, const Task& task, const FrontShape& shape,
             std::array<HostTile<Real>, 2>& aside)
      : data_(data),
        aside_(aside),
        rows_(WholeVectors(shape.is_one_tile() ? shape.height : shape.num_rows(task.block_row))),
        columns_(shape.is_one_tile() ? shape.height : shape.num_rows(task.block_column)) {}

  void Start(IndexRange runs, int ones) {
    for (int j = 0; j < columns_; ++j) std::fill_n(&sum(0, j), rows_, Real{0});
    for (int i = 0; i < ones; ++i) sum(i, ones - 1 - i) = 1;
    for (int index = runs.begin; index < runs.end; ++index) {
      const EntryRun& run = data_.runs[index];
      for (int i = 0; i < run.length; ++i) {
        sums_[run.position + i * run.step] = static_cast<Real>(data_.values[run.source + i]);
      }
    }
  }

  void Add(const ScatteredBlock<Real>& from, Real sign) {
    RunWithWideVectors(
        [&] { ForEachEntry(from, [&](int i, int j, Real entry) { sum(i, j) += sign * entry; }); });
  }
  void StoreSums(const ScatteredBlock<Real>& to) {
    RunWithWideVectors(
        [&] { ForEachEntry(to, [&](int i, int j, Real& entry) { entry = sum(i, j); }); });
  }

  void Carry(bool is_first) {
    for (int j = 0; j < columns_; ++j) {
      if (is_first) std::fill_n(&result(0, j), rows_, Real{0});
#pragma omp simd
      for (int i = 0; i < rows_; ++i) sum(i, j) = TwoSum(&result(i, j), sum(i, j));
    }
  }
  void AddCarried() {
    for (int j = 0; j < columns_; ++j) {
      for (int i = 0; i < rows_; ++i) sum(i, j) += result(i, j);
    }
  }

  void SetAside() {
    aside_[0] = sums_;
    Start({0, 0}, 0);
  }
  void AddAside(int place) {
    for (int j = 0; j < columns_; ++j) {
      for (int i = 0; i < rows_; ++i) sum(i, j) += aside_[place][j * kTile + i];
    }
  }

  // The pair is held negated, in the sums and the result.
  void StartPair() {
    sums_.fill(0);
    result_.fill(0);
  }
  void AddProductOfPair(const Rectangle<Real>& a, const Rectangle<Real>& b) {
    SubtractProduct(a, b);
  }
  void SetPairAside(bool is_first) {
    if (is_first) aside_ = {};
    for (size_t k = 0; k < sums_.size(); ++k) {
      aside_[0][k] += sums_[k];
      aside_[1][k] += result_[k];
    }
  }

  void SubtractProduct(const Rectangle<Real>& a, const Rectangle<Real>& b) {
    // Contiguous copies stay in the cache whatever the strides, and are padded to whole vectors.
    alignas(64) Tile left;
    // This one is read along its rows, which would otherwise fall in few sets of the cache.
    constexpr int kRightStride = kTile + kLine;
    alignas(64) std::array<Real, size_t{kTile} * kRightStride> right;
    for (int first = 0; first < a.columns; first += kTile) {
      const int depth = std::min(kTile, a.columns - first);
      CopyColumns(a, first, depth, left.data(), kTile);
      for (int row = 0; row < b.rows; row += kTile) {
        const Rectangle<Real> part = {b.data + row, b.stride, Least(b.rows - row, kTile),
                                      b.columns};
        CopyColumns(part, first, depth, right.data(), kRightStride);
        Tile& target = row == 0 ? sums_ : result_;
        TileProduct<Real>{target.data(), part.rows,    0,           a.rows, depth,
                          left.data(),   right.data(), kRightStride}
            .Subtract();
      }
    }
  }

  void SolveTriangular(const TriangularSolve<Real>& solve) {
    if (solve.prepared != nullptr) Await(solve.prepared, 1);
    if (solve.progress != nullptr) {
      Await(solve.progress, solve.first_strip + DivideUp(solve.lower.columns, kStrip));
    }
    SolveTriangular(solve.lower, solve.to.rows);
    Store(solve.to);
    StoreTransposed(solve.transposed);
  }
  void SolveTriangular(const Rectangle<Real>& lower, int rows) {
    for (int j = 0; j < lower.columns; ++j) {
      SubtractEarlierColumns(lower, j, {0, rows});
      ScaleIntoResult(j, {0, rows}, lower(j, j));
    }
  }

  void StartDiagonal(const Rectangle<Real>& prepared) {
    for (int j = 0; j < prepared.columns; ++j)
      std::copy_n(&prepared(0, j), prepared.rows, &sum(0, j));
    const Rectangle<Real> left = {result_.data(), kTile, prepared.rows, kTile};
    SubtractProduct(left, left);
  }

  void Factorize(int width, int height, const Rectangle<Real>& to, int* progress) {
    Factorize(width, height);
    if (progress == nullptr) return;
    Store(to);
    for (int first = 0; first < width; first += kStrip) Advance(progress);
  }
  void Factorize(int width, int height) {
    const Rectangle<Real> lower = {result_.data(), kTile, height, width};
    for (int j = 0; j < width; ++j) {
      SubtractEarlierColumns(lower, j, {j, height});
      std::fill_n(&result(0, j), j, Real{0});
      result(j, j) = 1 / std::sqrt(sum(j, j));
      ScaleIntoResult(j, {j + 1, height}, result(j, j));
    }
    for (int j = width; j < height; j += kColumnsAtOnce) {
      SubtractColumns(lower, {0, width}, {j, std::min(j + kColumnsAtOnce, height)}, {j, height});
    }
  }

  void StoreComplement(int /*width*/, const ScatteredBlock<Real>& to) { StoreSums(to); }

  void RecordPivots(int width, int first_column) {
    LogProduct reciprocals;
    for (int j = 0; j < width; ++j) {
      const double reciprocal = result(j, j);
      if (!(reciprocal > 0 && IsFinite(reciprocal)))
        return data_.pivots->AddFailure(first_column + j);
      reciprocals.Multiply(reciprocal);
    }
    data_.pivots->AddLogarithms(-reciprocals.logarithm());
  }

  void Invert(int width, int height) {
    Tile transposed;
    const Rectangle<Real> upper = {transposed.data(), kTile, width, width};
    StoreTransposed(upper);
    for (int j = 0; j < width; ++j) {
      for (int i = 0; i < height; ++i)
        sum(i, width - 1 - j) = i < width ? Real(i == j) : -result(i, j);
    }
    SolveTriangular(upper.Reversed(), height);
  }

  template <typename T>
  void Store(const Rectangle<T>& to) {
    for (int j = 0; j < to.columns; ++j) std::copy_n(&result(0, j), to.rows, &to(0, j));
  }
  template <typename T>
  void StorePacked(int width, int height, T* to) {
    const int stride = RoundUp(height, 2);
    for (int j = 0; j < width; ++j) {
      const int first = j & ~1;
      std::copy_n(&result(first, width - 1 - j), height - first,
                  to + PackedColumnOffset(stride, j) + first);
    }
  }
  void StoreTransposed(const Rectangle<Real>& to) {
    for (int j = 0; j < to.columns; ++j) {
      for (int i = 0; i < to.rows; ++i) to(i, j) = result(j, to.rows - 1 - i);
    }
  }

  Rectangle<Real> result_tile() { return {result_.data(), kTile, kTile, kTile}; }
  Real* norms() { return norms_.data(); }

  void StoreDiagonal(int count, Real* to) {
    for (int k = 0; k < count; ++k) to[k] = sum(k, k);
  }

  void AwaitResult() {}
  template <typename OfLine>
  void ForLines(int count, const OfLine& of_line) {
    for (int k = 0; k < count; ++k) of_line(k);
  }
  template <typename Factor>
  float Product(int count, const Factor& factor) const {
    float product = 1;
    for (int k = 0; k < count; ++k) product *= factor(k);
    return product;
  }
  template <typename OfRow, typename OfGroup>
  void ForPivots(int rows, const OfRow& of_row, const OfGroup& of_group) {
    ForPivotGroups<Real>(0, rows, of_row, of_group);
  }
  Real ColumnSquares(int j, int first, int end) {
    const Real* column = &result(0, j);
    Real total = 0;
#pragma omp simd reduction(+ : total)
    for (int i = first; i < end; ++i) total += column[i] * column[i];
    return total;
  }

  void AwaitEarlierLaunches() {}
  Contribution AwaitContribution(IndexRange list, int index) {
    const Contribution& part = data_.contribution(list.begin + index);
    if (part.count > 0) Await(data_.counters + part.counter, part.count);
    return part;
  }
  void Await(const int* counter, int count) { AwaitAll(counter, counter, counter, count - 1); }
  void AwaitLong(const int* counter, int count) { Await(counter, count); }

  // Tasks are handed out in order, so what this waits for is running on another thread.
  int AwaitAll(const int* a, const int* b, const int* c, int done) {
    for (;; std::this_thread::yield()) {
      const int least =
          std::min({__atomic_load_n(a, __ATOMIC_ACQUIRE), __atomic_load_n(b, __ATOMIC_ACQUIRE),
                    __atomic_load_n(c, __ATOMIC_ACQUIRE)});
      if (least > done) return least;
    }
  }
  // NOLINTNEXTLINE(readability-non-const-parameter): the built-in function writes through it.
  void Advance(int* counter, int count = 1) {
    __atomic_fetch_add(counter, count, __ATOMIC_RELEASE);
  }

 private:
  using Tile = HostTile<Real>;
  static constexpr int kColumnsAtOnce = 4;
  static constexpr int kLine = 64 / sizeof(Real);
  // The columns of a tile are too short and too far apart for the CPU to fetch them ahead itself.
  static constexpr int kColumnsAhead = 4;

  static void Prefetch(const Real* entries, int count) {
    for (int i = 0; i < count; i += kLine) __builtin_prefetch(entries + i, 0, 2);
  }

  static void CopyColumns(const Rectangle<Real>& from, int first, int count, Real* to, int stride) {
    RunWithWideVectors([&] {
      const int rows = from.rows;
      for (int k = first; k < first + count; ++k, to += stride) {
        if (k + kColumnsAhead < from.columns) Prefetch(&from(0, k + kColumnsAhead), rows);
        const Real* column = &from(0, k);
        if (rows < kTile) {
          std::fill_n(std::copy_n(column, rows, to), WholeVectors(rows) - rows, Real{0});
          continue;
        }
        using Lanes = Simd<Real, kSimdBytes / sizeof(Real)>;
#pragma GCC unroll 16
        for (int i = 0; i < kTile; i += kSimdBytes / sizeof(Real))
          Lanes::At(to + i) = Lanes::At(column + i);
      }
    });
  }

  Real& sum(int row, int column) { return sums_[column * kTile + row]; }
  Real& result(int row, int column) { return result_[column * kTile + row]; }

  // Calls visit(row in the tile, column in the tile, entry).
  template <typename Visit>
  static void ForEachEntry(const ScatteredBlock<Real>& matrix, const Visit& visit) {
    std::array<int, kTile> rows;
    int num_rows = 0;
    for (uint64_t left = matrix.rows; left != 0; left &= left - 1)
      rows[num_rows++] = __builtin_ctzll(left);
    if (num_rows == 0) return;
    const int first_row = rows[0];
    const bool has_gaps = rows[num_rows - 1] - first_row >= num_rows;
    const int num_columns = __builtin_popcountll(matrix.columns);
    int column = 0;
    int first = 0;
    for (uint64_t columns = matrix.columns; columns != 0; columns &= columns - 1) {
      const int j = __builtin_ctzll(columns);
      if (column + kColumnsAhead < num_columns)
        Prefetch(matrix.data + matrix.ColumnOffset(column + kColumnsAhead), num_rows);
      Real* entries = matrix.data + matrix.ColumnOffset(column++);
      while (matrix.is_diagonal && first < num_rows && rows[first] < j) ++first;
      if (has_gaps) {
        for (int k = first; k < num_rows; ++k) visit(rows[k], j, entries[k]);
      } else {
#pragma omp simd
        for (int k = first; k < num_rows; ++k) visit(first_row + k, j, entries[k]);
      }
    }
  }

  // sums(rows, targets) −= result(rows, sources) lower(targets, sources)ᵀ.
  void SubtractColumns(const Rectangle<Real>& lower, IndexRange sources, IndexRange targets,
                       IndexRange rows) {
    if (sources.begin == sources.end) return;
    TileProduct<Real>{&sum(0, targets.begin),
                      targets.end - targets.begin,
                      rows.begin,
                      rows.end,
                      sources.end - sources.begin,
                      &result(0, sources.begin),
                      &lower(targets.begin, sources.begin),
                      lower.stride}
        .Subtract();
  }

  // Subtracts the solved columns before j from column j, for each j in turn. Columns go in groups:
  // the first of a group subtracts all earlier groups from the whole group at once.
  void SubtractEarlierColumns(const Rectangle<Real>& lower, int j, IndexRange rows) {
    if (j % kColumnsAtOnce == 0)
      SubtractColumns(lower, {0, j}, {j, std::min(j + kColumnsAtOnce, lower.columns)}, rows);
    SubtractColumns(lower, {j - j % kColumnsAtOnce, j}, {j, j + 1}, rows);
  }

  void ScaleIntoResult(int j, IndexRange rows, Real factor) {
    for (int i = rows.begin; i < WholeVectors(rows.end); ++i) result(i, j) = sum(i, j) * factor;
  }

  const ShareData<Real>& data_;
  std::array<Tile, 2>& aside_;
  // The part of a tile that the task assembles.
  int rows_;
  int columns_;
  std::array<Real, size_t{3} * kTile> norms_;
  alignas(64) Tile sums_;
  alignas(64) Tile result_;
};

template <typename Real>
void RunOnHost(const ShareData<Real>& data, Task task) {
  const Front& front = data.fronts[task.front];
  std::array<HostTile<Real>, 2> aside;
  for (;; task = task.SecondOfPair()) {
    HostWorker<Real> worker(data, task, front.shape, aside);
    if (task.kind == TaskKind::kFirstOfPair) SumProductsOfPair(data, task, front, worker);
    RunTileTask(data, task, front, worker);
    if (task.kind != TaskKind::kFirstOfPair) return;
  }
}

}  // namespace

template <typename Real>
void LaunchTileTasks(const HostQueue& queue, const ShareData<Real>& data,
                     const TileLaunch& launch) {
  queue.Run([data, tasks = launch.tasks, num_threads = queue.num_threads()] {
    ParallelFor(num_threads, tasks.count, 1, [&](int64_t index) {
      const Task& drawn = data.tasks[tasks.first + index];
      const auto members =
          drawn.kind == TaskKind::kSmallFronts
              ? Span<const Task>(data.tasks + drawn.runs.begin, drawn.runs.end - drawn.runs.begin)
              : Span<const Task>(&drawn, 1);
      for (const Task& task : members) RunOnHost(data, task);
    });
  });
}

template void LaunchTileTasks(const HostQueue&, const ShareData<float>&, const TileLaunch&);
template void LaunchTileTasks(const HostQueue&, const ShareData<double>&, const TileLaunch&);

}  // namespace occator::internal::multifrontal
