#include "internal/cholesky/inverse/double_double.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "internal/analysis/front_positions.h"
#include "internal/analysis/grouping.h"
#include "internal/base/parallel.h"
#include "internal/base/simd.h"
#include "internal/cholesky/inverse/inverse_plan.h"
#include "internal/device/array.h"
#include "internal/primitives/two_sum.h"

namespace occator::internal::inverse {
namespace {

// The number high + low.
struct DoubleDouble {
  double high = 0;
  double low = 0;
};

// Σ (high[k] + low[k]) · factors[k], by Ogita, Rump and Oishi's Dot2.
DoubleDouble CompensatedDot(const double* high, const double* low, const double* factors, int count,
                            double first_term) {
  constexpr int kLanes = 8;
  std::array<double, kLanes> sums = {first_term};
  std::array<double, kLanes> lost = {};
  const auto add = [&](int lane, int k) {
    const double product = high[k] * factors[k];
    const double small = std::fma(high[k], factors[k], -product) + low[k] * factors[k];
    lost[lane] += TwoSum(&sums[lane], product) + small;
  };
  int k = 0;
  for (; k + kLanes <= count; k += kLanes) {
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) add(lane, k + lane);
  }
  for (; k < count; ++k) add(0, k);
  for (int lane = 1; lane < kLanes && count >= kLanes; ++lane) {
    lost[0] += TwoSum(sums.data(), sums[lane]) + lost[lane];
  }
  const double rest = TwoSum(sums.data(), lost[0]);
  return {sums[0], rest};
}

// Z on the rows of a front, with both triangles.
class WholeFront {
 public:
  explicit WholeFront(int size)
      : size_(size),
        high_(GetDevice(kHost), size_ * size_),
        low_(GetDevice(kHost), size_ * size_) {}

  DoubleDouble Get(int i, int j) const {
    return {high_.data()[j * size_ + i], low_.data()[j * size_ + i]};
  }
  void Set(int i, int j, DoubleDouble entry) {
    high_.data()[j * size_ + i] = high_.data()[i * size_ + j] = entry.high;
    low_.data()[j * size_ + i] = low_.data()[i * size_ + j] = entry.low;
  }
  // first_term + Σ Z(k, column) · factors[k], over the rows k from `first` on.
  DoubleDouble Dot(int column, int first, const double* factors, double first_term = 0) const {
    const int64_t start = column * size_ + first;
    return CompensatedDot(high_.data() + start, low_.data() + start, factors + first,
                          static_cast<int>(size_ - first), first_term);
  }

 private:
  int64_t size_;
  Array<double> high_;
  Array<double> low_;
};

class DoubleDoubleInverter {
 public:
  DoubleDoubleInverter(const FactorLayout& layout, const double* l, double* z, int num_threads)
      : layout_(layout),
        tree_(layout.tree),
        l_(l),
        high_(z),
        low_(GetDevice(kHost), layout.share_size[0]),
        num_threads_(num_threads) {}

  // After the supernode's ancestors.
  void Invert(int s) {
    const int height = tree_.height(s);
    WholeFront front(height);
    GatherBelow(s, &front);
    // Rounding these changes L by no more than its own rounding did.
    std::vector<double> multipliers(height);
    for (int j = tree_.width(s) - 1; j >= 0; --j) {
      const int64_t column = layout_.column(s, j);
      const double pivot = l_[column + j];
      for (int i = j + 1; i < height; ++i) multipliers[i] = -l_[column + i] / pivot;
      constexpr int kEntriesWorthAThread = 1 << 14;
      ParallelRanges(num_threads_, height - j - 1, 1 + kEntriesWorthAThread / (height - j),
                     [&](int64_t begin, int64_t end, int /*thread*/) {
                       RunWithWideVectors([&] {
                         for (auto i = static_cast<int>(j + 1 + begin); i < j + 1 + end; ++i) {
                           front.Set(i, j, front.Dot(i, j + 1, multipliers.data()));
                         }
                       });
                     });
      front.Set(j, j, front.Dot(j, j + 1, multipliers.data(), 1 / pivot / pivot));
      for (int i = j; i < height; ++i) {
        high_[column + i] = front.Get(i, j).high;
        low_.data()[column + i] = front.Get(i, j).low;
      }
    }
  }

 private:
  void GatherBelow(int s, WholeFront* front) const {
    const Span<const int> below = tree_.below(s);
    const int width = tree_.width(s);
    std::vector<int> positions(below.size());
    for (int j = 0, end_column = 0, ancestor = s; j < below.size(); ++j) {
      if (below[j] >= end_column) {
        const auto after =
            std::upper_bound(tree_.first_column.begin(), tree_.first_column.end(), below[j]);
        ancestor = static_cast<int>(after - tree_.first_column.begin()) - 1;
        end_column = *after;
        LocateInFront(tree_, ancestor, {below.data() + j, below.size() - j},
                      [&](int64_t i, int position) { positions[j + i] = position; });
      }
      const int64_t column = layout_.column(ancestor, positions[j]);
      for (int i = j; i < below.size(); ++i) {
        front->Set(width + i, width + j,
                   {high_[column + positions[i]], low_.data()[column + positions[i]]});
      }
    }
  }

  const FactorLayout& layout_;
  const SupernodalTree& tree_;
  const double* l_;
  double* high_;
  Array<double> low_;
  int num_threads_;
};

}  // namespace

void InvertInDoubleDouble(const FactorLayout& layout, const double* l, double* z, int num_threads) {
  const std::vector<int> depths = DepthsOf(layout.tree);
  const int num_levels = depths.empty() ? 0 : *std::max_element(depths.begin(), depths.end()) + 1;
  const Grouping levels(depths, num_levels);
  DoubleDoubleInverter inverter(layout, l, z, num_threads);
  for (int level = 0; level < num_levels; ++level) {
    ParallelFor(num_threads, levels[level].size(), 1,
                [&](int64_t index) { inverter.Invert(levels[level][index]); });
  }
}

}  // namespace occator::internal::inverse
