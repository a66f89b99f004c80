#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_VECTORS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_VECTORS_H_

#include <vector>

#include "occator/views.h"

namespace occator::internal {

double Inner(const std::vector<double>& a, const std::vector<double>& b);
double Length(const std::vector<double>& a);
// αa + βb.
std::vector<double> Combine(double alpha, std::vector<double> a, double beta,
                            const std::vector<double>& b);

void CopyVector(Span<const double> from, std::vector<double>& to, int num_threads);

struct Separation {
  // ‖a − b‖₂, ‖a − b‖∞ and ‖a‖₂.
  double distance = 0;
  double largest = 0;
  double length = 0;
};

// The result does not depend on the number of threads.
Separation Separate(const std::vector<double>& a, const std::vector<double>& b, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_VECTORS_H_
