#include <algorithm>
#include <array>

#include "internal/base/parallel.h"
#include "internal/cholesky/sweeps/sweep.h"
#include "occator/views.h"

namespace occator::internal {
namespace {

// A piece of M, and the vectors on either side of it: outputs += M inputs, or Mᵀ inputs.
template <typename T>
struct Product {
  const T* entries;
  int64_t stride;
  int num_outputs;
  int num_inputs;
  const T* inputs;
  T* outputs;
};

// Four columns at a time, in both directions, keeps four streams from memory going.
template <typename T>
void MultiplyVector(const Product<T>& p) {
  int j = 0;
  for (; j + 4 <= p.num_inputs; j += 4) {
    const T* m = p.entries + j * p.stride;
    const std::array<T, 4> x = {p.inputs[j], p.inputs[j + 1], p.inputs[j + 2], p.inputs[j + 3]};
#pragma omp simd
    for (int i = 0; i < p.num_outputs; ++i) {
      p.outputs[i] += (m[i] * x[0] + m[p.stride + i] * x[1]) +
                      (m[2 * p.stride + i] * x[2] + m[3 * p.stride + i] * x[3]);
    }
  }
  for (; j < p.num_inputs; ++j) {
    const T* m = p.entries + j * p.stride;
#pragma omp simd
    for (int i = 0; i < p.num_outputs; ++i) p.outputs[i] += m[i] * p.inputs[j];
  }
}

template <typename T>
void MultiplyVectorTransposed(const Product<T>& p) {
  for (int j = 0; j < p.num_outputs; j += 4) {
    const int count = std::min(4, p.num_outputs - j);
    const auto column = [&](int k) { return p.entries + (j + std::min(k, count - 1)) * p.stride; };
    const std::array<const T*, 4> m = {column(0), column(1), column(2), column(3)};
    T sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0;
#pragma omp simd reduction(+ : sum0, sum1, sum2, sum3)
    for (int i = 0; i < p.num_inputs; ++i) {
      sum0 += m[0][i] * p.inputs[i];
      sum1 += m[1][i] * p.inputs[i];
      sum2 += m[2][i] * p.inputs[i];
      sum3 += m[3][i] * p.inputs[i];
    }
    const std::array<T, 4> sums = {sum0, sum1, sum2, sum3};
    for (int k = 0; k < count; ++k) p.outputs[j + k] += sums[k];
  }
}

// Four outputs by four right-hand sides stay in registers.
template <typename T>
void MultiplyMatrix(const Product<T>& p, Direction direction, int64_t pitch) {
  constexpr int kSide = 4;
  const int64_t output_step = direction == Direction::kForward ? 1 : p.stride;
  const int64_t input_step = direction == Direction::kForward ? p.stride : 1;
  for (int first = 0; first < p.num_outputs; first += kSide) {
    const int count = std::min(kSide, p.num_outputs - first);
    std::array<const T*, kSide> m;
    for (int i = 0; i < kSide; ++i) {
      m[i] = p.entries + (first + std::min(i, count - 1)) * output_step;
    }
    for (int column = 0; column < pitch; column += kSide) {
      std::array<std::array<T, kSide>, kSide> sums = {};
      for (int j = 0; j < p.num_inputs; ++j) {
        const T* input = p.inputs + j * pitch + column;
#pragma GCC unroll 4
        for (int i = 0; i < kSide; ++i) {
          const T entry = m[i][j * input_step];
#pragma omp simd
          for (int c = 0; c < kSide; ++c) sums[i][c] += entry * input[c];
        }
      }
      for (int i = 0; i < count; ++i) {
        for (int c = 0; c < kSide; ++c) p.outputs[(first + i) * pitch + column + c] += sums[i][c];
      }
    }
  }
}

// kPitch is 1, or 0 for the level's own.
template <typename T, int kPitch>
class Strip {
 public:
  Strip(const SweepLevel<T>& level, const SweepTask& task) : level_(level), task_(task) {}

  void Run() {
    const Direction direction = level_.direction;
    const bool forward = direction == Direction::kForward;
    const int first = task_.first_output;
    const int end = task_.end_output(direction, level_.shape.outputs);
    const int first_below = forward ? std::clamp(task_.width, first, end) : end;
    std::fill_n(outputs_.data(), (first_below - first) * pitch(), T{0});
    ReadFront(first_below, end, outputs_.data() + (first_below - first) * pitch());

    const int end_input = task_.end_input(direction, level_.shape.outputs);
    for (int j = task_.first_input(direction); j < end_input; j += kHostTile.inputs) {
      const int count = std::min(kHostTile.inputs, end_input - j);
      ReadFront(j, j + count, inputs_.data());
      const int64_t stride = task_.stride;
      const int64_t corner = forward ? j * stride + first : first * stride + j;
      const Product<T> product = {level_.factor + task_.values + corner,
                                  stride,
                                  end - first,
                                  count,
                                  inputs_.data(),
                                  outputs_.data()};
      if (kPitch != 1) {
        MultiplyMatrix(product, direction, pitch());
      } else if (forward) {
        MultiplyVector(product);
      } else {
        MultiplyVectorTransposed(product);
      }
    }
    for (int i = first; i < end; ++i) {
      std::copy_n(outputs_.data() + (i - first) * pitch(), pitch(),
                  WorkRow(task_.OutputRow(direction, i, level_.num_pivots)));
    }
  }

 private:
  int64_t pitch() const { return kPitch == 0 ? level_.pitch : kPitch; }
  T* WorkRow(int row) const { return level_.work + row * pitch(); }

  void ReadFront(int begin, int end, T* rows) const {
    const bool forward = level_.direction == Direction::kForward;
    const int* table = level_.table + task_.table;
    const int first_below = std::clamp(task_.width, begin, end);
    const auto to = [&](int i) { return rows + (i - begin) * pitch(); };
    if (first_below > begin) {
      const int first_row = task_.pivots + begin + (forward ? 0 : level_.num_pivots);
      std::copy_n(WorkRow(first_row), (first_below - begin) * pitch(), rows);
    }
    if (!forward) {
      for (int i = first_below; i < end; ++i) {
        std::copy_n(WorkRow(table[i - task_.width]), pitch(), to(i));
      }
      return;
    }
    std::fill(to(first_below), to(end), T{0});
    for (int list = 0; list < task_.fan_in; ++list, table += task_.height) {
      for (int i = begin; i < end; ++i) {
        if (table[i] == kNoRow) continue;
        for (int c = 0; c < pitch(); ++c) to(i)[c] += WorkRow(table[i])[c];
      }
    }
  }

  static constexpr size_t kColumns = kPitch == 0 ? kMaxPitch : kPitch;
  const SweepLevel<T>& level_;
  const SweepTask& task_;
  std::array<T, kHostTile.inputs * kColumns> inputs_;
  std::array<T, kHostTile.outputs * kColumns> outputs_;
};

// The warp of rank 0 does the work of its whole group.
template <typename T>
void RunBlock(const SweepLevel<T>& level, int64_t block) {
  const int warps = level.shape.warps_per_block;
  for (const SweepTask* round = level.tasks + block * warps;;
       round = level.tasks + round->next_round) {
    for (const SweepTask& task : Span<const SweepTask>(round, warps)) {
      if (task.group == 0 || task.rank != 0) continue;
      level.pitch == 1 ? Strip<T, 1>(level, task).Run() : Strip<T, 0>(level, task).Run();
    }
    if (round->next_round == 0) return;
  }
}

// Waking other threads takes as long as some thousands of entries each.
template <typename T>
bool IsWorthThreads(const SweepLevel<T>& level) {
  constexpr int64_t kEnoughEntries = 1 << 16;
  int64_t entries = 0;
  for (int64_t block = 0; block < level.num_blocks; ++block) {
    const SweepTask* task = level.tasks + block * level.shape.warps_per_block;
    for (;; task = level.tasks + task->next_round) {
      entries +=
          int64_t{task->end_output(level.direction, level.shape.outputs) - task->first_output} *
          (task->end_input(level.direction, level.shape.outputs) -
           task->first_input(level.direction));
      if (entries * level.pitch >= kEnoughEntries) return true;
      if (task->next_round == 0) break;
    }
  }
  return false;
}

}  // namespace

template <typename T>
void Sweep(const HostQueue& queue, const SweepLevel<T>& level) {
  queue.Run([level, most_threads = queue.num_threads()] {
    const int threads = IsWorthThreads(level) ? most_threads : 1;
    const int64_t grain = 1 + level.num_blocks / (64 * threads);
    ParallelFor(threads, level.num_blocks, grain, [&](int64_t block) { RunBlock(level, block); });
  });
}

template void Sweep(const HostQueue&, const SweepLevel<float>&);
template void Sweep(const HostQueue&, const SweepLevel<double>&);

}  // namespace occator::internal
