#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_VECTORS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_VECTORS_H_

#include <cmath>
#include <numeric>
#include <vector>

namespace occator::internal {

inline double Inner(const std::vector<double>& a, const std::vector<double>& b) {
  // Unlike inner_product, this may keep several sums going at once.
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

inline double Length(const std::vector<double>& a) { return std::sqrt(Inner(a, a)); }

// αa + βb.
inline std::vector<double> Combine(double alpha, std::vector<double> a, double beta,
                                   const std::vector<double>& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] = alpha * a[i] + beta * b[i];
  return a;
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_VECTORS_H_
