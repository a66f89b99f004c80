#include "internal/least_squares/evaluator.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {

Evaluator::Evaluator(const JacobianLayout& layout, Workspace& workspace, int num_threads)
    : layout_(layout),
      queue_(workspace.queue()),
      staging_(workspace.staging()),
      num_threads_(num_threads),
      rows_per_range_(std::clamp(layout.num_rows() / 512, 1, 64)),
      range_costs_(DivideUp(layout.num_rows(), rows_per_range_)) {
  if (queue_.device().is_host()) return;
  // The last wave's upload is not hidden, and the threads wait for each other after every wave.
  constexpr int64_t kShortestWave = 1 << 17;
  constexpr int64_t kLongestWave = 1 << 20;
  const int num_rows = layout.num_rows();
  const int64_t wave_size =
      std::clamp(DivideUp(layout_.Between(0, num_rows).total(), 3), kShortestWave, kLongestWave);
  int64_t largest = 0;
  waves_ = {0};
  for (int end = 0; end < num_rows;) {
    end = std::min(end + rows_per_range_, num_rows);
    const int64_t size = layout_.Between(waves_.back(), end).total();
    largest = std::max(largest, size);
    if (size >= wave_size || end == num_rows) waves_.push_back(end);
  }
  staging_.Resize(largest);
}

std::optional<double> Evaluator::Cost(Objective& objective) {
  if (!EvaluateRanges(objective, 0, layout_.num_rows(), nullptr)) return std::nullopt;
  return TotalCost();
}

std::optional<double> Evaluator::Linearize(Objective& objective, const JacobianValues& values) {
  if (queue_.device().is_host()) {
    if (!EvaluateRanges(objective, 0, layout_.num_rows(), &values)) return std::nullopt;
    return TotalCost();
  }
  for (int wave = 0; wave + 1 < SizeOf(waves_); ++wave) {
    const JacobianLayout::Extent size = layout_.Between(waves_[wave], waves_[wave + 1]);
    double* const buffer = staging_.Acquire();
    const JacobianValues staged = {buffer, buffer + size.residuals,
                                   buffer + size.residuals + size.f};
    if (!EvaluateRanges(objective, waves_[wave], waves_[wave + 1], &staged)) return std::nullopt;
    const JacobianValues target = Advance(values, 0, waves_[wave]);
    queue_.Copy(target.residuals, staged.residuals, size.residuals);
    queue_.Copy(target.f, staged.f, size.f);
    queue_.Copy(target.e, staged.e, size.e);
    staging_.Release();
  }
  return TotalCost();
}

JacobianValues Evaluator::Advance(const JacobianValues& values, int begin, int end) const {
  const JacobianLayout::Extent skipped = layout_.Between(begin, end);
  return {values.residuals + skipped.residuals, values.f + skipped.f, values.e + skipped.e};
}

bool Evaluator::EvaluateRanges(Objective& objective, int begin, int end,
                               const JacobianValues* values) {
  std::atomic<bool> failed = false;
  const auto evaluate = [&](int64_t from, int64_t to, int thread) {
    if (failed.load(std::memory_order_relaxed)) return;
    const int first = begin + static_cast<int>(from);
    const JacobianValues place = values ? Advance(*values, begin, first) : JacobianValues();
    const std::optional<double> cost = objective.EvaluateRows(first, begin + static_cast<int>(to),
                                                              thread, values ? &place : nullptr);
    if (cost) {
      range_costs_[first / rows_per_range_] = *cost;
    } else {
      failed = true;
    }
  };
  ParallelRanges(num_threads_, end - begin, rows_per_range_, evaluate);
  return !failed;
}

double Evaluator::TotalCost() const {
  return std::accumulate(range_costs_.begin(), range_costs_.end(), 0.0);
}

}  // namespace occator::internal
