#include <algorithm>
#include <array>

#include "internal/base/parallel.h"
#include "internal/base/simd.h"
#include "internal/cholesky/sweeps/host_products.h"
#include "internal/cholesky/sweeps/sweep.h"
#include "occator/views.h"

namespace occator::internal {
namespace {

// Runs one task. kPitch is 1, or 0 for the level's own.
template <typename T, int kPitch>
class Strip {
 public:
  Strip(const SweepLevel<T>& level, const SweepTask& task) : level_(level), task_(task) {}

  void RunForward() {
    const int first = task_.first_output;
    const int end = task_.end_output(Direction::kForward, level_.shape.outputs);
    const int first_below = std::clamp(task_.width, first, end);
    std::fill_n(outputs_.data(), RoundUp(end - first, 2) * pitch(), T{0});
    AddUpdates(first_below, end, Output(first_below - first));

    const int end_input = task_.end_input(Direction::kForward, level_.shape.outputs);
    for (int j = 0; j < end_input; j += kInputs) {
      const int count = std::min(kInputs, end_input - j);
      Copy(WorkRow(task_.pivots + j), count, inputs_.data());
      AddUpdates(j, j + count, inputs_.data());
      Multiply<Direction::kForward>(first, end, j, j + count);
    }
    if (first < first_below)
      Copy(Output(0), first_below - first, WorkRow(level_.num_pivots + task_.pivots + first));
    if (first_below < end)
      Copy(Output(first_below - first), end - first_below,
           WorkRow(task_.update + first_below - task_.width));
  }

  void RunBackward() {
    const int first = task_.first_output;
    const int end = task_.end_output(Direction::kBackward, level_.shape.outputs);
    std::fill_n(outputs_.data(), (end - first) * pitch(), T{0});
    const int* rows_of_x = level_.table + task_.table;
    for (int i = first; i < task_.height; i += kInputs) {
      const int count = std::min(kInputs, task_.height - i);
      const int num_pivots = std::clamp(task_.width - i, 0, count);
      if (num_pivots > 0)
        Copy(WorkRow(level_.num_pivots + task_.pivots + i), num_pivots, inputs_.data());
      for (int k = num_pivots; k < count; ++k) {
        Copy(WorkRow(rows_of_x[i + k - task_.width]), 1, inputs_.data() + k * pitch());
      }
      inputs_[count * pitch()] = 0;
      Multiply<Direction::kBackward>(i, i + count, first, end);
    }
    const DirectX<T>& x = level_.x;
    if (!x.is_wanted() || task_.fan_in > 0)
      Copy(Output(0), end - first, WorkRow(task_.pivots + first));
    for (int j = first; x.is_wanted() && j < end; ++j)
      *x.Find(x.order[task_.pivots + j]) = outputs_[j - first];
  }

 private:
  // The inputs of one product. They stay in the L1 cache.
  static constexpr int kInputs = kPitch == 1 ? 512 : kHostTile.inputs;
  static constexpr size_t kColumns = kPitch == 0 ? kMaxPitch : kPitch;

  int64_t pitch() const { return kPitch == 0 ? level_.pitch : kPitch; }
  T* WorkRow(int row) const { return level_.work + row * pitch(); }
  T* Output(int row) { return outputs_.data() + row * pitch(); }

  void Copy(const T* from, int rows, T* to) const {
#pragma omp simd
    for (int64_t k = 0; k < rows * pitch(); ++k) to[k] = from[k];
  }

  // Adds the product of those rows and columns of M to the outputs.
  template <Direction kDirection>
  void Multiply(int row, int end_row, int column, int end_column) {
    constexpr bool kForward = kDirection == Direction::kForward;
    const auto with_vector = [](const auto& product) {
      kForward ? HostProducts<T>::MultiplyVector(product)
               : HostProducts<T>::MultiplyVectorTransposed(product);
    };
    const T* const block = level_.factor + task_.values;
    const int rows = end_row - row;
    const int columns = end_column - column;
    HostProduct<T> product = {block + task_.block().offset(column) + row,
                              task_.stride,
                              column - row,
                              kForward ? rows : columns,
                              kForward ? columns : rows,
                              inputs_.data(),
                              outputs_.data()};
    if (IsPacked(task_.height)) {
      const PackedProduct<T> packed = {
          block, task_.stride, row, end_row, column, end_column, inputs_.data(), outputs_.data()};
      if (kPitch == 1) return with_vector(packed);
      Unpack(packed);
      product.entries = unpacked_.data();
      product.stride = rows;
    }
    kPitch == 1 ? with_vector(product)
                : HostProducts<T>::MultiplyMatrix(product, kDirection, pitch());
  }

  void Unpack(const PackedProduct<T>& packed) {
    T* to = unpacked_.data();
    for (int j = packed.first_column; j < packed.end_column; ++j) {
      const int first = std::clamp(j, packed.first_row, packed.end_row);
      to = std::fill_n(to, first - packed.first_row, T{0});
      to = std::copy(packed.Column(j) + first, packed.Column(j) + packed.end_row, to);
    }
  }

  // Adds the children's updates of the rows [begin, end) of the front.
  void AddUpdates(int begin, int end, T* rows) const {
    // Gaps come at random, so they add zeros rather than branch.
    static constexpr std::array<T, kColumns> kZeros = {};
    const int* table = level_.table + task_.table;
    for (int list = 0; list < task_.fan_in; ++list, table += task_.height) {
      for (int i = begin; i < end; ++i) {
        const std::array<const T*, 2> choices = {kZeros.data(), WorkRow(std::max(table[i], 0))};
        const T* update = choices[table[i] != kNoRow ? 1 : 0];
        for (int c = 0; c < pitch(); ++c) rows[(i - begin) * pitch() + c] += update[c];
      }
    }
  }

  const SweepLevel<T>& level_;
  const SweepTask& task_;
  alignas(kSimdBytes) std::array<T, kInputs * kColumns + 1> inputs_;
  alignas(kSimdBytes) std::array<T, kHostTile.outputs * kColumns> outputs_;
  std::array<T, kPitch == 1 ? 0 : kMostPackedRows * kMostPackedRows> unpacked_;
};

// The warp of rank 0 does the work of its whole group.
template <typename T, int kPitch>
void RunBlock(const SweepLevel<T>& level, int64_t block) {
  const int warps = level.shape.warps_per_block;
  for (const SweepTask* round = level.tasks + block * warps;;
       round = level.tasks + round->next_round) {
    for (const SweepTask& task : Span<const SweepTask>(round, warps)) {
      if (task.group == 0 || task.rank != 0) continue;
      Strip<T, kPitch> strip(level, task);
      level.direction == Direction::kForward ? strip.RunForward() : strip.RunBackward();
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
    ParallelRanges(
        threads, level.num_blocks, grain, [&](int64_t begin, int64_t end, int /*thread*/) {
          RunWithWideVectors([&] {
            for (int64_t block = begin; block < end; ++block) {
              level.pitch == 1 ? RunBlock<T, 1>(level, block) : RunBlock<T, 0>(level, block);
            }
          });
        });
  });
}

template void Sweep(const HostQueue&, const SweepLevel<float>&);
template void Sweep(const HostQueue&, const SweepLevel<double>&);

}  // namespace occator::internal
