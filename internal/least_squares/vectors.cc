#include "internal/least_squares/vectors.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

constexpr int64_t kElementsPerRange = 8192;

}  // namespace

double Inner(const std::vector<double>& a, const std::vector<double>& b) {
  // Unlike inner_product, this may keep several sums going at once.
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

double Length(const std::vector<double>& a) { return std::sqrt(Inner(a, a)); }

std::vector<double> Combine(double alpha, std::vector<double> a, double beta,
                            const std::vector<double>& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] = alpha * a[i] + beta * b[i];
  return a;
}

void CopyVector(Span<const double> from, std::vector<double>& to, int num_threads) {
  to.resize(from.size());
  ParallelRanges(num_threads, from.size(), kElementsPerRange, [&](int64_t begin, int64_t end, int) {
    std::copy(from.data() + begin, from.data() + end, to.data() + begin);
  });
}

Separation Separate(const std::vector<double>& a, const std::vector<double>& b, int num_threads) {
  // Until the end, these hold the squares of the two Euclidean norms.
  const auto add = [](Separation& sum, const Separation& term) {
    sum = {sum.distance + term.distance, std::max(sum.largest, term.largest),
           sum.length + term.length};
  };
  std::vector<Separation> parts(DivideUp(SizeOf(a), kElementsPerRange));
  ParallelRanges(num_threads, SizeOf(a), kElementsPerRange, [&](int64_t begin, int64_t end, int) {
    Separation part;
    for (int64_t i = begin; i < end; ++i) {
      const double difference = a[i] - b[i];
      add(part, {difference * difference, std::abs(difference), a[i] * a[i]});
    }
    parts[begin / kElementsPerRange] = part;
  });
  Separation total;
  for (const Separation& part : parts) add(total, part);
  return {std::sqrt(total.distance), total.largest, std::sqrt(total.length)};
}

}  // namespace occator::internal
