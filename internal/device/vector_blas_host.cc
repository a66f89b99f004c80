#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <vector>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/device/vector_blas.h"

namespace occator::internal::vector_blas {
namespace {

constexpr int64_t kGrain = 1 << 14;

// What body(begin, end) returns for each range. The ranges do not depend on the threads.
template <typename Body>
std::vector<double> OverRanges(const HostQueue& queue, int64_t size, const Body& body) {
  const auto results = std::make_shared<std::vector<double>>(DivideUp(size, kGrain));
  queue.Run([=, threads = queue.num_threads()] {
    ParallelRanges(threads, size, kGrain, [&](int64_t begin, int64_t end, int /*thread*/) {
      (*results)[begin / kGrain] = body(begin, end);
    });
  });
  queue.Synchronize();
  return std::move(*results);
}

template <typename T>
double ScaledNorm(const T* x, int64_t size) {
  double largest = 0;
  for (int64_t i = 0; i < size; ++i) largest = std::max<double>(largest, std::abs(x[i]));
  // Dividing by a power of two rounds nothing.
  const double scale =
      std::isfinite(largest) && largest > 0 ? std::ldexp(1, std::ilogb(largest)) : 1;
  double sum = 0;
  for (int64_t i = 0; i < size; ++i) sum += (x[i] / scale) * (x[i] / scale);
  return scale * std::sqrt(sum);
}

}  // namespace

template <typename T>
void Axpy(const HostQueue& queue, int64_t size, T alpha, const T* x, T* y) {
  queue.Run([=, threads = queue.num_threads()] {
    ParallelFor(threads, size, kGrain, [=](int64_t i) { y[i] += alpha * x[i]; });
  });
}

template <typename T>
void Scale(const HostQueue& queue, int64_t size, T alpha, T* x) {
  queue.Run([=, threads = queue.num_threads()] {
    ParallelFor(threads, size, kGrain, [=](int64_t i) { x[i] *= alpha; });
  });
}

template <typename T>
T Dot(const HostQueue& queue, int64_t size, const T* x, const T* y) {
  const std::vector<double> sums = OverRanges(queue, size, [=](int64_t begin, int64_t end) {
    double sum = 0;
    for (int64_t i = begin; i < end; ++i) sum += double{x[i]} * y[i];
    return sum;
  });
  return static_cast<T>(std::accumulate(sums.begin(), sums.end(), 0.0));
}

template <typename T>
T Norm(const HostQueue& queue, int64_t size, const T* x) {
  const std::vector<double> norms = OverRanges(
      queue, size, [=](int64_t begin, int64_t end) { return ScaledNorm(x + begin, end - begin); });
  return static_cast<T>(ScaledNorm(norms.data(), SizeOf(norms)));
}

OCCATOR_INSTANTIATE_VECTOR_BLAS(HostQueue, float);
OCCATOR_INSTANTIATE_VECTOR_BLAS(HostQueue, double);

}  // namespace occator::internal::vector_blas
