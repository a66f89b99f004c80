#include <cublas_v2.h>

#include <cmath>
#include <vector>

#include "benchmarks/harness/peer_cuda.h"
#include "benchmarks/linear/benchmarks.h"
#include "internal/device/array.h"

namespace occator::benchmark {

void MeasureGpuRates(Benchmark& benchmark) {
  // Each matrix takes 512 MiB, far more than a cache holds.
  constexpr int kSide = 8192;
  constexpr int64_t kSize = int64_t{kSide} * kSide;
  const internal::Queue& queue = benchmark.queue();
  internal::Array<double> a(queue.device(), kSize);
  internal::Array<double> c(queue.device(), kSize);
  const auto last_of = [&](const internal::Array<double>& matrix) {
    double last = 0;
    queue.Copy(&last, matrix.data() + kSize - 1, 1);
    queue.Synchronize();
    return last;
  };
  // Bytes of 0x3f make an ordinary number.
  queue.FillBytes(a.data(), 0x3f, kSize);
  queue.Zero(c.data(), kSize);
  const double entry = last_of(a);

  const Timing copy = benchmark.Measure({nullptr, [&] { queue.Copy(c.data(), a.data(), kSize); },
                                         [&] { return std::abs(last_of(c) - entry); }});
  benchmark.Figure({"machine", "copy_gb_per_s"},
                   2e-6 * static_cast<double>(a.bytes()) / copy.median_ms);

  cublasHandle_t handle = nullptr;
  OCCATOR_CHECK_PEER(cublasCreate(&handle));
  const Owned<cublasHandle_t> owned_handle(handle, cublasDestroy);
  OCCATOR_CHECK_PEER(cublasSetStream(handle, queue.stream()));
  const double one = 1;
  const double zero = 0;
  const auto multiply = [&] {
    OCCATOR_CHECK_PEER(cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, kSide, kSide, kSide, &one,
                                   a.data(), kSide, a.data(), kSide, &zero, c.data(), kSide));
  };
  const auto error = [&] { return std::abs(last_of(c) / (kSide * entry * entry) - 1); };
  const Timing product = benchmark.Measure({nullptr, multiply, error, 1e-11});
  benchmark.Figure({"machine", "dgemm_tflop_per_s"}, 2e-9 * kSide * kSize / product.median_ms);
}

}  // namespace occator::benchmark
