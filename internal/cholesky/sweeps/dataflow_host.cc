// The twin of the dataflow kernel, for the GPUs that tests pretend to have. It takes the tasks in
// their order and piece by piece, so a row that is read too early is still a NaN.

#include <algorithm>
#include <array>

#include "internal/cholesky/sweeps/dataflow.h"
#include "internal/cholesky/sweeps/sweep.h"

namespace occator::internal::dataflow {
namespace {

template <typename T>
class HostStrip {
 public:
  HostStrip(const Rounds<T>& rounds, const Task* group)
      : rounds_(rounds), work_(rounds.work), group_(group), strip_(*group) {}

  void Forward() {
    const int first = strip_.first_output;
    ForPieces([&](int begin, int end) {
      std::array<T, kMostPackedRows> piece = {};
      for (int j = begin; j < end; ++j) {
        const T input = work_[rounds_.first_b + strip_.pivots + j] + Updates(j);
        const T* column = Column(j);
        for (int i = std::max(first, j); i < strip_.end_output(); ++i) {
          piece[i - first] += column[i] * input;
        }
      }
      for (int k = 0; k < strip_.num_outputs; ++k) sums_[k] += piece[k];
    });
    for (int i = first; i < strip_.end_output(); ++i) {
      const bool is_pivot = i < strip_.width;
      work_[is_pivot ? rounds_.first_y + strip_.pivots + i : strip_.update + i - strip_.width] =
          sums_[i - first] + (is_pivot ? 0 : Updates(i));
    }
  }

  void Backward() {
    ForPieces([&](int begin, int end) {
      std::array<T, kBackwardRows> inputs;
      for (int i = begin; i < end; ++i) {
        inputs[i - begin] =
            work_[i < strip_.width ? rounds_.first_y + strip_.pivots + i
                                   : rounds_.table[strip_.table + i - strip_.width]];
      }
      for (int j = strip_.first_output; j < strip_.end_output(); ++j) {
        const T* column = Column(j);
        T sum = 0;
        for (int i = std::max(begin, j); i < end; ++i) sum += column[i] * inputs[i - begin];
        sums_[j - strip_.first_output] += sum;
      }
    });
    for (int j = strip_.first_output; j < strip_.end_output(); ++j) {
      const T sum = sums_[j - strip_.first_output];
      const DirectX<T>& x = rounds_.x;
      if (!x.is_wanted() || strip_.fan_in > 0) work_[strip_.pivots + j] = sum;
      if (x.is_wanted()) *x.Find(x.order[strip_.pivots + j]) = sum;
    }
  }

  void Sum() const {
    T sum = 0;
    for (int k = 0; k < strip_.height; ++k) sum += work_[rounds_.sum_sources[strip_.table + k]];
    work_[strip_.update] = sum;
  }

 private:
  template <typename Visit>
  void ForPieces(const Visit& visit) const {
    for (const Task* task = group_; task < group_ + strip_.group; ++task) {
      for (int first = task->first_input; first < task->end_input(); first += task->step()) {
        visit(first, std::min(first + task->num_inputs, task->end_input()));
      }
    }
  }

  const T* Column(int j) const {
    return rounds_.factor + (strip_.values + StoredColumns{strip_.stride, strip_.height}.offset(j));
  }

  T Updates(int i) const {
    T sum = 0;
    for (int list = 0; list < strip_.fan_in; ++list) {
      const int row = rounds_.table[strip_.table + list * strip_.height + i];
      if (row != kNoRow) sum += work_[row];
    }
    return sum;
  }

  const Rounds<T>& rounds_;
  T* work_;
  const Task* group_;
  const Task& strip_;
  std::array<T, kMostPackedRows> sums_ = {};
};

}  // namespace

template <typename T>
void Run(const HostQueue& queue, const Rounds<T>& rounds) {
  queue.Run([rounds] {
    const Task* const end = rounds.tasks + int64_t{rounds.count} * kRound;
    for (const Task* task = rounds.tasks; task < end; task += task->group) {
      HostStrip<T> strip(rounds, task);
      if (task->kind == TaskKind::kForward) strip.Forward();
      if (task->kind == TaskKind::kBackward) strip.Backward();
      if (task->kind == TaskKind::kSum) strip.Sum();
    }
  });
}

template void Run(const HostQueue&, const Rounds<float>&);
template void Run(const HostQueue&, const Rounds<double>&);

}  // namespace occator::internal::dataflow
