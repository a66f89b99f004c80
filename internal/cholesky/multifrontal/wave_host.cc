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

  void RunWholeFront(const Task& task, const Front& front) {
    const auto [width, height] = front.tiling;
    std::fill_n(tile_.begin(), height * kTile, Real{0});
    AddToTile(task);
    Eliminate(width, height);
    NotePivots(width, front.first_column);
    Store(WholeUpdate(data_, front));
    InvertPivotColumns(width, height);
    WithPacked(data_, front, 0, 0, height, width, [&](const auto& packed) { Store(packed); });
  }

  void Assemble(const Task& task) {
    Clear();
    AddToTile(task);
  }

  template <typename Matrix>
  void Load(const Matrix& from) {
    Clear();
    ForEachEntry(from, [&](int i, int j) { at(i, j) = from(i, j); });
  }
  template <typename Matrix>
  void Store(const Matrix& to) {
    ForEachEntry(to, [&](int i, int j) { to(i, j) = at(i, j); });
  }
  template <typename T>
  void StoreTransposed(const Rectangle<T>& to) {
    ForEachEntry(to, [&](int i, int j) { to(i, j) = at(j, i); });
  }
  void SetDiagonal(Real value) {
    Clear();
    for (int j = 0; j < kTile; ++j) at(j, j) = value;
  }

  void BeginProducts(Real sign) {
    for (Real& entry : tile_) entry *= sign;
  }
  void EndProducts() {}
  void SubtractProduct(const Rectangle<Real>& a, const Rectangle<Real>& b, Direction direction) {
    for (int step = 0; step < a.columns; ++step) {
      const int k = direction == Direction::kForward ? step : a.columns - 1 - step;
      for (int j = 0; j < b.rows; ++j) SubtractMultiple(&a(0, k), b(j, k), 0, a.rows, j);
    }
  }

  void Factorize(int size) { Eliminate(size, size); }

  void NotePivots(int width, int first_column) {
    double sum = 0;
    for (int j = 0; j < width; ++j) {
      const double logarithm = -std::log(static_cast<double>(at(j, j)));
      if (!std::isfinite(logarithm)) return data_.pivots->AddFailure(first_column + j);
      sum += logarithm;
    }
    data_.pivots->AddLogarithms(sum);
  }

  void Divide(const Rectangle<Real>& lower, Direction direction) {
    const int size = lower.columns;
    for (int step = 0; step < size; ++step) {
      const int j = direction == Direction::kForward ? step : size - 1 - step;
      if (direction == Direction::kForward) {
        for (int k = 0; k < j; ++k) SubtractMultiple(&at(0, k), lower(j, k), 0, kTile, j);
      } else {
        for (int k = size - 1; k > j; --k) SubtractMultiple(&at(0, k), lower(k, j), 0, kTile, j);
      }
      for (int i = 0; i < kTile; ++i) at(i, j) *= lower(j, j);
    }
  }

  void AwaitEarlierWaves() {}

  // Tasks are handed out in order, so what this waits for is running on another thread.
  int Await(const int* a, const int* b, int count) {
    for (;; std::this_thread::yield()) {
      const int least =
          std::min(__atomic_load_n(a, __ATOMIC_ACQUIRE), __atomic_load_n(b, __ATOMIC_ACQUIRE));
      if (least >= count) return least;
    }
  }
  // NOLINTNEXTLINE(readability-non-const-parameter): the built-in function writes through it.
  void Publish(int* counter, int count) { __atomic_store_n(counter, count, __ATOMIC_RELEASE); }

 private:
  void Clear() { tile_.fill(0); }
  Real& at(int row, int column) { return tile_[column * kTile + row]; }

  template <typename Matrix, typename Visit>
  static void ForEachEntry(const Matrix& matrix, const Visit& visit) {
    for (int j = 0; j < matrix.columns; ++j) {
      for (int i = 0; i < matrix.rows; ++i) {
        if (matrix.Has(i, j)) visit(i, j);
      }
    }
  }

  void SubtractMultiple(const Real* from, Real factor, int first_row, int end_row, int column) {
    Real* to = &at(0, column);
#pragma omp simd
    for (int i = first_row; i < end_row; ++i) to[i] -= from[i] * factor;
  }

  void AddToTile(const Task& task) {
    for (int index = task.runs.begin; index < task.runs.end; ++index) {
      const EntryRun& run = data_.runs[index];
      for (int i = 0; i < run.length; ++i) {
        tile_[run.position + i * run.step] = static_cast<Real>(data_.values[run.source + i]);
      }
    }
    for (int index = task.contributions.begin; index < task.contributions.end; ++index) {
      const Contribution& part = data_.contributions[index];
      const UpdateTile<Real> from = SourceOf(data_, part);
      const uint8_t* rows = data_.row_positions + (part.positions + part.first_row);
      const uint8_t* columns = data_.row_positions + (part.positions + part.first_column);
      ForEachEntry(from, [&](int i, int j) { at(rows[i], columns[j]) += from(i, j); });
    }
  }

  void Eliminate(int width, int height) {
    for (int j = 0; j < height; ++j) {
      for (int k = 0; k < std::min(j, width); ++k) {
        SubtractMultiple(&at(0, k), at(j, k), j, height, j);
      }
      if (j >= width) continue;
      const Real reciprocal = at(j, j) = 1 / std::sqrt(at(j, j));
      for (int i = j + 1; i < height; ++i) at(i, j) *= reciprocal;
    }
  }

  // From L to [L11⁻¹; −L21 L11⁻¹].
  void InvertPivotColumns(int width, int height) {
    std::array<Real, kTile> lower;
    for (int j = width - 1; j >= 0; --j) {
      std::copy_n(&at(0, j), width, lower.begin());
      for (int i = 0; i < height; ++i) at(i, j) = i < width ? Real(i == j) : -at(i, j);
      for (int k = j + 1; k < width; ++k) SubtractMultiple(&at(0, k), lower[k], k, height, j);
      for (int i = j; i < height; ++i) at(i, j) *= lower[j];
    }
  }

  const ShareData<Real>& data_;
  std::array<Real, size_t{kTile} * kTile> tile_;
};

}  // namespace

template <typename Real>
void RunWave(const HostQueue& queue, const ShareData<Real>& data, const WaveLaunch& launch) {
  queue.Run([data, wave = launch.wave, num_threads = queue.num_threads()] {
    ParallelFor(num_threads, wave.num_tiles + wave.num_tiny_fronts, 1, [&](int64_t index) {
      const Task& task = data.tasks[wave.first_task + index];
      const Front& front = data.fronts[task.front];
      HostWorker<Real> worker(data);
      if (task.kind == TaskKind::kWholeFront) return worker.RunWholeFront(task, front);
      TileTask(data, task, front, worker).Run();
    });
  });
}

template void RunWave(const HostQueue&, const ShareData<float>&, const WaveLaunch&);
template void RunWave(const HostQueue&, const ShareData<double>&, const WaveLaunch&);

}  // namespace occator::internal::multifrontal
