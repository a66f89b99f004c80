#include "tests/cholesky/factorizer_cases.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "internal/analysis/amalgamation.h"
#include "internal/analysis/panels.h"
#include "internal/analysis/symbolic_analysis.h"
#include "internal/base/integers.h"
#include "tests/cholesky/far_offsets.h"

namespace occator::test {

using internal::Array;
using internal::GetDevice;
using internal::SizeOf;

LowerMatrix DominantMatrix(int size, const std::function<std::vector<int>(int)>& rows_below) {
  std::mt19937 random(size);
  std::uniform_real_distribution<double> uniform(-1, 1);
  LowerMatrix matrix;
  std::vector<double> sums(size, 0.1);
  for (int j = 0; j < size; ++j) {
    matrix.pattern.rows.push_back(j);
    matrix.values.push_back(0);
    for (const int i : rows_below(j)) {
      matrix.pattern.rows.push_back(i);
      const double magnitude = std::abs(matrix.values.emplace_back(uniform(random)));
      sums[i] += magnitude;
      sums[j] += magnitude;
    }
    matrix.pattern.offsets.push_back(static_cast<int>(matrix.values.size()));
    matrix.diagonal(j) = sums[j];
  }
  return matrix;
}

LowerMatrix GridMatrix(int x, int y, int z) {
  return DominantMatrix(x * y * z, [=](int j) {
    std::vector<int> rows;
    if (j % x + 1 < x) rows.push_back(j + 1);
    if (j / x % y + 1 < y) rows.push_back(j + x);
    if (j / (x * y) + 1 < z) rows.push_back(j + x * y);
    return rows;
  });
}

LowerMatrix BandMatrix(int size, int half_width) {
  return DominantMatrix(size, [=](int j) {
    std::vector<int> rows(std::min(half_width, size - 1 - j));
    std::iota(rows.begin(), rows.end(), j + 1);
    return rows;
  });
}

LowerMatrix ArrowMatrix(int spokes, int hub) {
  std::mt19937 random(spokes);
  return DominantMatrix(spokes + hub, [&](int j) {
    std::vector<int> rows;
    for (int i = std::max(j + 1, spokes); i < spokes + hub; ++i) {
      if (j >= spokes || random() % hub < 6) rows.push_back(i);
    }
    return rows;
  });
}

internal::FactorLayout MakeLayout(const LowerMatrix& matrix, const LayoutOptions& options) {
  std::vector<int> identity(matrix.pattern.num_rows());
  std::iota(identity.begin(), identity.end(), 0);
  internal::SymbolicOptions symbolic;
  symbolic.on_gpu = true;
  symbolic.ordering = options.keep_order ? Ordering::kGiven : Ordering::kNestedDissection;
  if (options.keep_order) symbolic.permutation = identity;
  internal::AmalgamationCosts costs;
  costs.supernode = options.amalgamation;
  internal::SupernodalTree tree = internal::LimitWidth(
      AmalgamateSupernodes(AnalyzeSymbolically(matrix.pattern, symbolic).tree, costs, 1),
      options.max_width);
  std::mt19937 random(tree.size());
  std::vector<int> owners(tree.size());
  for (int s = 0; s < tree.size(); ++s) {
    const bool keeps = s > 0 && random() % 8 < (tree.height(s) < 64 ? 7 : 2);
    owners[s] = keeps ? owners[s - 1] : static_cast<int>(random() % options.num_shares);
  }
  return LayOutFactor(std::move(tree), std::move(owners), options.num_shares);
}

template <typename T>
FactorizerRig<T>::FactorizerRig(std::unique_ptr<internal::FactorizerPlan<T>> plan,
                                const internal::FactorLayout& layout,
                                const std::vector<int>& devices, bool takes_host_values,
                                bool is_far)
    : values_queue_(GetDevice(kHost), nullptr, 1), plan_(std::move(plan)) {
  std::vector<internal::FactorShare<T>> shares;
  for (int share = 0; share < layout.num_shares(); ++share) {
    const internal::Queue& queue = queues_.emplace_back(GetDevice(devices[share]), 2);
    Array<T>& values = shares_.emplace_back(queue.device(), layout.share_size[share]);
    queue.Zero(values.data(), values.size());
    shares.push_back({queue, is_far ? StartOfFarArray(values.data()) : values.data()});
  }
  if (!takes_host_values) values_queue_ = queues_[0];
  factorizer_ = plan_->NewFactorizer(std::move(shares));
}

template <typename T>
void FactorizerRig<T>::Upload(const std::vector<double>& values) {
  values_ = Array<double>(values_queue_, values);
}

template <typename T>
internal::FactorizationResult FactorizerRig<T>::Factorize() {
  factorizer_->Start(values_.data(), {/*growth=*/true, /*hubs=*/true, /*equal_terms=*/true});
  queues_[0].Synchronize();
  return factorizer_->Finish();
}

template <typename T>
Shares<T> FactorizerRig<T>::Download() const {
  Shares<T> shares;
  for (size_t share = 0; share < shares_.size(); ++share) {
    shares.push_back(shares_[share].Download(internal::OwnedQueue(queues_[share].device(), 1)));
  }
  return shares;
}

template <typename T>
double RelativeDifference(const Shares<T>& actual, const Shares<double>& expected) {
  double difference = 0;
  double largest = 0;
  for (size_t share = 0; share < expected.size(); ++share) {
    for (int64_t i = 0; i < SizeOf(expected[share]); ++i) {
      if (std::isnan(actual[share][i])) return actual[share][i];
      difference = std::max(difference, std::abs(actual[share][i] - expected[share][i]));
      largest = std::max(largest, std::abs(expected[share][i]));
    }
  }
  return difference == 0 ? 0 : difference / largest;
}

template class FactorizerRig<float>;
template class FactorizerRig<double>;
template double RelativeDifference(const Shares<float>&, const Shares<double>&);
template double RelativeDifference(const Shares<double>&, const Shares<double>&);

}  // namespace occator::test
