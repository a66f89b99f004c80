#include <algorithm>
#include <array>
#include <cmath>
#include <thread>

#include "internal/base/parallel.h"
#include "internal/cholesky/multifrontal/tile_tasks.h"
#include "internal/cholesky/multifrontal/wave.h"

namespace occator::internal::multifrontal {
namespace {

// See tile_tasks.h.
template <typename Real>
class HostWorker {
 public:
  explicit HostWorker(const ShareData<Real>& data) : data_(data) {}

  void Start(IndexRange runs, int ones) {
    sums_.fill(0);
    for (int i = 0; i < ones; ++i) sum(i, ones - 1 - i) = 1;
    for (int index = runs.begin; index < runs.end; ++index) {
      const EntryRun& run = data_.runs[index];
      for (int i = 0; i < run.length; ++i) {
        sums_[run.position + i * run.step] = static_cast<Real>(data_.values[run.source + i]);
      }
    }
  }

  void Add(const Scattered<Real>& from, Real sign) {
    ForEachEntry(from, [&](int i, int j, Real entry) { sum(i, j) += sign * entry; });
  }
  void StoreSums(const Scattered<Real>& to) {
    ForEachEntry(to, [&](int i, int j, Real& entry) { entry = sum(i, j); });
  }

  void SubtractProduct(const Rectangle<Real>& a, const Rectangle<Real>& b) {
    for (int k = 0; k < a.columns; ++k) {
      for (int j = 0; j < b.rows; ++j) SubtractMultiple(&a(0, k), b(j, k), 0, a.rows, j);
    }
  }

  void Divide(const Rectangle<Real>& lower, int rows) {
    for (int j = 0; j < lower.columns; ++j) {
      for (int k = 0; k < j; ++k) SubtractMultiple(&result(0, k), lower(j, k), 0, rows, j);
      for (int i = 0; i < rows; ++i) result(i, j) = sum(i, j) * lower(j, j);
    }
  }

  void StartDiagonal(const Rectangle<Real>& prepared) {
    for (int j = 0; j < prepared.columns; ++j)
      std::copy_n(&prepared(0, j), prepared.rows, &sum(0, j));
    const Rectangle<Real> left = {result_.data(), kTile, prepared.rows, kTile};
    SubtractProduct(left, left);
  }

  void Factorize(int width, int height) {
    for (int j = 0; j < height; ++j) {
      for (int k = 0; k < std::min(j, width); ++k) {
        SubtractMultiple(&result(0, k), result(j, k), j, height, j);
      }
      if (j >= width) continue;
      std::fill_n(&result(0, j), j, Real{0});
      const Real reciprocal = result(j, j) = 1 / std::sqrt(sum(j, j));
      for (int i = j + 1; i < height; ++i) result(i, j) = sum(i, j) * reciprocal;
    }
  }

  void StoreComplement(int /*width*/, const Scattered<Real>& to) { StoreSums(to); }

  void NotePivots(int width, int first_column) {
    double total = 0;
    for (int j = 0; j < width; ++j) {
      const double logarithm = -std::log(static_cast<double>(result(j, j)));
      if (!std::isfinite(logarithm)) return data_.pivots->AddFailure(first_column + j);
      total += logarithm;
    }
    data_.pivots->AddLogarithms(total);
  }

  void Invert(int width, int height) {
    Tile mirrored;
    const Rectangle<Real> upper = {mirrored.data(), kTile, width, width};
    StoreMirrored(upper);
    for (int j = 0; j < width; ++j) {
      for (int i = 0; i < height; ++i)
        sum(i, width - 1 - j) = i < width ? Real(i == j) : -result(i, j);
    }
    Divide(upper.Reversed(), height);
  }

  template <typename T>
  void Store(const Rectangle<T>& to) {
    for (int j = 0; j < to.columns; ++j) std::copy_n(&result(0, j), to.rows, &to(0, j));
  }
  void StoreMirrored(const Rectangle<Real>& to) {
    for (int j = 0; j < to.columns; ++j) {
      for (int i = 0; i < to.rows; ++i) to(i, j) = result(j, to.rows - 1 - i);
    }
  }

  void AwaitEarlierWaves() {}
  void Await(const int* counter, int count) { AwaitBoth(counter, counter, count - 1); }

  // Tasks are handed out in order, so what this waits for is running on another thread.
  int AwaitBoth(const int* a, const int* b, int done) {
    for (;; std::this_thread::yield()) {
      const int least =
          std::min(__atomic_load_n(a, __ATOMIC_ACQUIRE), __atomic_load_n(b, __ATOMIC_ACQUIRE));
      if (least > done) return least;
    }
  }
  // NOLINTNEXTLINE(readability-non-const-parameter): the built-in function writes through it.
  void Advance(int* counter) { __atomic_fetch_add(counter, 1, __ATOMIC_RELEASE); }

 private:
  using Tile = std::array<Real, size_t{kTile} * kTile>;

  Real& sum(int row, int column) { return sums_[column * kTile + row]; }
  Real& result(int row, int column) { return result_[column * kTile + row]; }

  // Calls visit(row in the tile, column in the tile, entry).
  template <typename Visit>
  static void ForEachEntry(const Scattered<Real>& matrix, const Visit& visit) {
    int column = 0;
    for (uint64_t columns = matrix.columns; columns != 0; columns &= columns - 1) {
      const int j = __builtin_ctzll(columns);
      Real* entry = matrix.data + matrix.ColumnOffset(column++);
      for (uint64_t rows = matrix.rows; rows != 0; rows &= rows - 1, ++entry) {
        const int i = __builtin_ctzll(rows);
        if (i >= j || !matrix.is_diagonal) visit(i, j, *entry);
      }
    }
  }

  void SubtractMultiple(const Real* from, Real factor, int first_row, int end_row, int column) {
    Real* to = &sum(0, column);
#pragma omp simd
    for (int i = first_row; i < end_row; ++i) to[i] -= from[i] * factor;
  }

  const ShareData<Real>& data_;
  Tile sums_;
  Tile result_;
};

}  // namespace

template <typename Real>
void RunWave(const HostQueue& queue, const ShareData<Real>& data, const WaveLaunch& launch) {
  queue.Run([data, wave = launch.wave, num_threads = queue.num_threads()] {
    ParallelFor(num_threads, wave.num_tasks, 1, [&](int64_t index) {
      const Task& task = data.tasks[wave.first_task + index];
      HostWorker<Real> worker(data);
      TileTask(data, task, data.fronts[task.front], worker).Run();
    });
  });
}

template void RunWave(const HostQueue&, const ShareData<float>&, const WaveLaunch&);
template void RunWave(const HostQueue&, const ShareData<double>&, const WaveLaunch&);

}  // namespace occator::internal::multifrontal
