// Assembly of the triplets that trilinear elements on a cube emit, in a random order of elements.

#include <Eigen/SparseCore>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "benchmarks/linear/benchmarks.h"
#include "internal/base/buffer.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "occator/device_sparse_matrix.h"

namespace occator::benchmark {
namespace {

using internal::Array;
using internal::ThrowIfFailed;
using EigenMatrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;

constexpr int kCorners = 8;
constexpr int kPerElement = kCorners * kCorners;
constexpr double kAssemblyTolerance = 1e-14;

struct Triplet {
  // What setFromTriplets reads.
  // NOLINTBEGIN(readability-identifier-naming)
  int row() const { return i; }
  int col() const { return j; }
  double value() const { return entry; }
  // NOLINTEND(readability-identifier-naming)

  int i;
  int j;
  double entry;
};
using Triplets = internal::Buffer<Triplet>;

Triplets Elements(const Benchmark& benchmark, int side, int seed) {
  std::vector<int> order(int64_t{side} * side * side);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(seed));
  Triplets triplets(order.size() * kPerElement);
  internal::ParallelFor(benchmark.num_threads(), internal::SizeOf(order), 1024, [&](int64_t k) {
    const int element = order[k];
    const auto node = [&](int corner) {
      const int z = element / side / side + corner / 4;
      const int y = element / side % side + corner / 2 % 2;
      return (z * (side + 1) + y) * (side + 1) + element % side + corner % 2;
    };
    for (int place = 0; place < kPerElement; ++place) {
      triplets[k * kPerElement + place] = {node(place / kCorners), node(place % kCorners),
                                           1 + 1.0 / (1 + element % 97 + place)};
    }
  });
  return triplets;
}

TripletView<double> ViewOf(Span<const Triplet> triplets) {
  return TripletView<double>::Interleaved(triplets.data(), triplets.size(), &Triplet::i,
                                          &Triplet::j, &Triplet::entry);
}

template <typename T>
std::vector<T> Download(const internal::Queue& queue, const void* data, int64_t size) {
  std::vector<T> copy(size);
  queue.Copy(copy.data(), static_cast<const T*>(data), size);
  queue.Synchronize();
  return copy;
}

// NaN if the patterns differ.
double Difference(const internal::Queue& queue, const SparseMatrixView<double>& matrix,
                  const EigenMatrix& expected) {
  const auto equals = [&](const IndexSpan& indices, const int* others, int64_t size) {
    const std::vector<int> own = Download<int>(queue, indices.data(), indices.size());
    return std::equal(own.begin(), own.end(), others, others + size);
  };
  if (!equals(matrix.pattern.rows, expected.outerIndexPtr(), expected.rows() + 1) ||
      !equals(matrix.pattern.columns, expected.innerIndexPtr(), expected.nonZeros())) {
    return NAN;
  }
  return RelativeDifference(Download<double>(queue, matrix.values.data(), matrix.values.size()),
                            {expected.valuePtr(), expected.valuePtr() + expected.nonZeros()});
}

}  // namespace

void BenchmarkAssembly(Benchmark& benchmark, double num_triplets) {
  if (!benchmark.Wants({"eigen", "assemble"}) &&
      !benchmark.WantsAny("occator",
                          {"assemble", "assemble_from_host", "reassemble", "reassemble_moved"})) {
    return;
  }
  const internal::Queue& queue = benchmark.queue();
  const int side = static_cast<int>(std::ceil(std::cbrt(num_triplets / kPerElement)));
  const int n = (side + 1) * (side + 1) * (side + 1);
  const Triplets triplets = Elements(benchmark, side, 1);
  benchmark.Figure({"occator", "triplets"}, static_cast<double>(triplets.size()));

  EigenMatrix expected;
  const auto assemble_in_eigen = [&] {
    expected.setFromTriplets(triplets.begin(), triplets.end());
  };
  const auto error_of_total = [&] {
    const long double total =
        std::accumulate(triplets.begin(), triplets.end(), 0.0L,
                        [](long double sum, const Triplet& t) { return sum + t.entry; });
    const double* values = expected.valuePtr();
    return static_cast<double>(
        std::abs(std::accumulate(values, values + expected.nonZeros(), 0.0L) / total - 1));
  };
  benchmark.Record({"eigen", "assemble"},
                   benchmark.Measure({[&] { EigenMatrix(n, n).swap(expected); }, assemble_in_eigen,
                                      error_of_total, 1e-12}));

  const Context context(queue.device().id(), queue.stream(), queue.num_threads());
  DeviceSparseMatrix<double> matrix(context);
  const Array<Triplet> on_device(queue, triplets);
  const auto reset = [&] { matrix = DeviceSparseMatrix<double>(context); };
  const auto error = [&] { return Difference(queue, matrix.view(), expected); };
  const auto assemble = [&](Span<const Triplet> from) {
    ThrowIfFailed(matrix.Assemble(n, n, ViewOf(from)));
  };
  benchmark.Time({"occator", "assemble"},
                 {reset, [&] { assemble(on_device); }, error, kAssemblyTolerance});
  benchmark.Time({"occator", "assemble_from_host"},
                 {reset, [&] { assemble(triplets); }, error, kAssemblyTolerance});
  benchmark.results().AddRatio({"eigen", "assemble"}, {"occator", "assemble_from_host"});

  assemble(on_device);
  const auto clear = [&] { queue.Zero(matrix.values().data(), matrix.values().size()); };
  const auto reassemble = [&](Span<const Triplet> from) {
    ThrowIfFailed(matrix.Reassemble(ViewOf(from)));
  };
  benchmark.Time({"occator", "reassemble"},
                 {clear, [&] { reassemble(on_device); }, error, kAssemblyTolerance});
  if (!benchmark.Wants({"occator", "reassemble_moved"})) return;
  const Array<Triplet> moved(queue, Elements(benchmark, side, 2));
  const auto move_back = [&] {
    reassemble(on_device);
    clear();
  };
  benchmark.Time({"occator", "reassemble_moved"},
                 {move_back, [&] { reassemble(moved); }, error, kAssemblyTolerance});
}

}  // namespace occator::benchmark
