// Products with the matrix of a 7-point stencil whose entries are dense blocks.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "benchmarks/linear/benchmarks.h"
#include "internal/base/buffer.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "occator/block_matrices.h"

namespace occator::benchmark {
namespace {

using internal::Array;
using internal::Buffer;
using internal::Concat;
using internal::ParallelFor;
using internal::ThrowIfFailed;

constexpr int kFusedSize = 3;
constexpr int kProductGrain = 1024;
constexpr double kProductTolerance = 1e-13;

// In [-1, 1).
double PseudoRandom(int64_t k) {
  const uint64_t mixed = static_cast<uint64_t>(k) * 0x9e3779b97f4a7c15U;
  return static_cast<double>(static_cast<int64_t>(mixed * (mixed >> 29 | 1))) * 0x1p-63;
}

template <typename Container>
Container PseudoRandomArray(const Benchmark& benchmark, int64_t size) {
  Container array(size);
  ParallelFor(benchmark.num_threads(), size, 1 << 16,
              [&](int64_t k) { array[k] = PseudoRandom(k + 1); });
  return array;
}

// Block CSR arrays on the host.
struct Blocks {
  int num_rows() const { return static_cast<int>(offsets.size()) - 1; }

  int size = 1;
  Buffer<int> offsets = {0};
  Buffer<int> columns = {};
  Buffer<double> values = {};
};

Blocks Stencil(const Benchmark& benchmark, int size, double bytes) {
  const int side = static_cast<int>(std::ceil(std::cbrt(bytes / (7 * 8 * size * size)))) + 1;
  Blocks a = {size};
  for (int i = 0; i < side * side * side; ++i) {
    for (const int stride : {side * side, side, 1}) {
      if (i / stride % side > 0) a.columns.push_back(i - stride);
    }
    a.columns.push_back(i);
    for (const int stride : {1, side, side * side}) {
      if (i / stride % side < side - 1) a.columns.push_back(i + stride);
    }
    a.offsets.push_back(static_cast<int>(a.columns.size()));
  }
  a.values =
      PseudoRandomArray<Buffer<double>>(benchmark, internal::SizeOf(a.columns) * size * size);
  return a;
}

// The same matrix in blocks of size 1.
Blocks Scalars(const Benchmark& benchmark, const Blocks& a) {
  const int size = a.size;
  Blocks csr = {1, Buffer<int>(a.num_rows() * size + 1), Buffer<int>(a.values.size()),
                Buffer<double>(a.values.size())};
  csr.offsets.back() = static_cast<int>(a.values.size());
  ParallelFor(benchmark.num_threads(), a.num_rows(), kProductGrain, [&](int64_t row) {
    int place = a.offsets[row] * size * size;
    for (int r = 0; r < size; ++r) {
      csr.offsets[row * size + r] = place;
      for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
        for (int c = 0; c < size; ++c, ++place) {
          csr.columns[place] = a.columns[k] * size + c;
          csr.values[place] = a.values[(k * size + r) * size + c];
        }
      }
    }
  });
  return csr;
}

std::vector<double> PlainProduct(const Benchmark& benchmark, const Blocks& a,
                                 const std::vector<double>& x) {
  std::vector<double> y(x.size());
  ParallelFor(benchmark.num_threads(), internal::SizeOf(y), kProductGrain, [&](int64_t i) {
    for (int k = a.offsets[i / a.size]; k < a.offsets[i / a.size + 1]; ++k) {
      for (int c = 0; c < a.size; ++c) {
        y[i] += a.values[(int64_t{k} * a.size + i % a.size) * a.size + c] *
                x[a.columns[k] * a.size + c];
      }
    }
  });
  return y;
}

class ProductBenchmark {
 public:
  ProductBenchmark(Benchmark& benchmark, int size, double bytes)
      : benchmark_(benchmark),
        queue_(benchmark.queue()),
        context_(queue_.device().id(), queue_.stream(), queue_.num_threads()),
        host_(Stencil(benchmark, size, bytes)),
        matrix_(context_) {
    const auto x =
        PseudoRandomArray<std::vector<double>>(benchmark, int64_t{host_.num_rows()} * size);
    x_ = Array<double>(queue_, x);
    y_ = Array<double>(queue_.device(), x_.size());
    expected_ = PlainProduct(benchmark, host_, x);
    ThrowIfFailed(matrix_.Assign(host_.num_rows(), host_.num_rows(), size, host_.offsets,
                                 host_.columns, host_.values));
  }

  void InBlocks(const std::string& name) {
    if (benchmark_.Wants({"occator", name})) {
      const Timing timing = Measure([&] { Apply(matrix_, x_, y_); }, expected_);
      benchmark_.Record({"occator", name}, timing);
      const int64_t bytes = 8 * matrix_.values().size() + x_.bytes() + y_.bytes() +
                            4 * (matrix_.row_offsets().size() + matrix_.columns().size());
      benchmark_.Figure({"occator", name + "_gb_per_s"},
                        1e-6 * static_cast<double>(bytes) / timing.median_ms);
      benchmark_.Figure({"occator", name + "_share_of_copy"},
                        1e-6 * static_cast<double>(bytes) / timing.median_ms / CopyRate());
    }
    const int n = host_.num_rows();
    TimeCusparse(
        name, {{n, n, host_.offsets.back(), matrix_.row_offsets().data(), matrix_.columns().data()},
               host_.size,
               matrix_.values().data()});
  }

  void InScalars(const std::string& name) {
    if (!benchmark_.Wants({"occator", name}) && !benchmark_.Wants({"cusparse", name})) return;
    const Blocks host = Scalars(benchmark_, host_);
    const Array<int> offsets(queue_, host.offsets);
    const Array<int> columns(queue_, host.columns);
    Array<double> values(queue_, host.values);
    const int n = host.num_rows();
    if (benchmark_.Wants({"occator", name})) {
      DeviceSparseMatrix<double> csr(context_);
      ThrowIfFailed(csr.Borrow(n, n, offsets, columns, values));
      benchmark_.Record({"occator", name}, Measure([&] { Apply(csr, x_, y_); }, expected_));
    }
    TimeCusparse(name,
                 {{n, n, host.offsets.back(), offsets.data(), columns.data()}, 1, values.data()});
  }

  void WithDiagonal() {
    Blocks host = {host_.size};
    for (int i = 0; i < host_.num_rows(); ++i) {
      host.columns.push_back(i);
      host.offsets.push_back(i + 1);
    }
    host.values = PseudoRandomArray<Buffer<double>>(benchmark_, x_.size() * host.size);
    const std::vector<double> expected = PlainProduct(benchmark_, host, expected_);
    BlockDiagonalMatrix<double> diagonal(context_);
    ThrowIfFailed(diagonal.Assign(host.size, host.values));
    BlockTripleProduct<double> fused;
    ThrowIfFailed(fused.Assign(nullptr, &diagonal, &matrix_));
    Array<double> between(queue_.device(), y_.size());
    const auto apart = [&] {
      Apply(matrix_, x_, between);
      Apply(diagonal, between, y_);
    };
    benchmark_.Record({"occator", "fused_product"},
                      Measure([&] { Apply(fused, x_, y_); }, expected));
    benchmark_.Record({"occator", "unfused_product"}, Measure(apart, expected));
    benchmark_.results().AddRatio({"occator", "unfused_product"}, {"occator", "fused_product"});
  }

 private:
  void Apply(const LinearOperator<double>& a, const Array<double>& x, Array<double>& y) const {
    ThrowIfFailed(a.Apply(x.data(), y.data(), queue_.stream()));
  }

  Timing Measure(const std::function<void()>& multiply, const std::vector<double>& expected) {
    queue_.FillBytes(y_.data(), 0xff, y_.size());
    const auto error = [&] { return RelativeDifference(y_.Download(queue_), expected); };
    return benchmark_.Measure({nullptr, multiply, error, kProductTolerance});
  }

  // In GB/s, read and written, for a copy of the matrix's values.
  double CopyRate() {
    Array<double> copy(queue_.device(), matrix_.values().size());
    const auto run = [&] { queue_.Copy(copy.data(), matrix_.values().data(), copy.size()); };
    const auto error = [&] {
      double last = 0;
      queue_.Copy(&last, copy.data() + copy.size() - 1, 1);
      queue_.Synchronize();
      return std::abs(last - host_.values.back());
    };
    return 2e-6 * static_cast<double>(copy.bytes()) /
           benchmark_.Measure({nullptr, run, error}).median_ms;
  }

  void TimeCusparse(const std::string& name, const internal::BlockTable<double>& a) {
    if constexpr (internal::kBuiltWithCuda) {
      if (!benchmark_.on_gpu() || !benchmark_.Wants({"cusparse", name})) return;
      Timing best = {INFINITY};
      for (const auto& multiply : CusparseProducts(queue_, a, x_.data(), y_.data())) {
        const Timing timing = Measure(multiply, expected_);
        if (std::isnan(timing.median_ms) || timing.median_ms < best.median_ms) best = timing;
      }
      benchmark_.Record({"cusparse", name}, best);
    }
  }

  Benchmark& benchmark_;
  internal::Queue queue_;
  Context context_;
  Blocks host_;
  BlockSparseMatrix<double> matrix_;
  Array<double> x_;
  Array<double> y_;
  std::vector<double> expected_;
};

}  // namespace

void BenchmarkProducts(Benchmark& benchmark, double matrix_bytes) {
  for (const int size : {2, 3, 4, 6, 9, 16}) {
    const std::string blocks = Concat("block_product", size);
    const std::string scalars = Concat("csr_product", size);
    const bool fuses =
        size == kFusedSize && benchmark.WantsAny("occator", {"fused_product", "unfused_product"});
    if (!fuses && !benchmark.WantsAny("occator", {blocks, scalars}) &&
        !benchmark.WantsAny("cusparse", {blocks, scalars})) {
      continue;
    }
    ProductBenchmark products(benchmark, size, matrix_bytes);
    products.InBlocks(blocks);
    products.InScalars(scalars);
    benchmark.results().AddRatio({"cusparse", scalars}, {"occator", blocks});
    if (fuses) products.WithDiagonal();
  }
}

}  // namespace occator::benchmark
