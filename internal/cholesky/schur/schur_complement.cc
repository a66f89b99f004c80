// The Schur complement comes from solves with A11, a block of columns of A12 at a time. So it has
// their accuracy, with every factorizer and on any devices. On the host, many kept rows are quicker
// as the last front of one more factorization.

#include "occator/schur_complement.h"

#include <algorithm>
#include <cmath>
#include <new>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/cholesky/schur/kernels.h"
#include "internal/cholesky/schur/last_front.h"
#include "internal/cholesky/schur/partitioned_matrix.h"
#include "internal/cholesky/storage/dense.h"
#include "internal/cholesky/storage/device_table.h"
#include "internal/cholesky/sweeps/sweep.h"
#include "internal/sparse/input/value_gatherer.h"
#include "internal/sparse/operands.h"

namespace occator {
namespace internal {
namespace {

// Queues for the caller's arrays. The stream belongs to the GPU that has them.
class CallerQueues {
 public:
  CallerQueues(Stream stream, int num_threads) : stream_(stream), num_threads_(num_threads) {}

  Queue For(const void* array) {
    const int device = DeviceOf(array);
    Require(device == kHost || gpu_ == kHost || device == gpu_, "some arrays are on ",
            DeviceName(gpu_), ", and some on ", DeviceName(device));
    if (device != kHost) gpu_ = device;
    Queue queue = On(device);
    Require(!queue.IsCapturing(), "a Schur complement cannot be captured in a CUDA graph");
    return queue;
  }
  Queue On(int device) const {
    return {GetDevice(device), device == gpu_ && device != kHost ? stream_ : nullptr, num_threads_};
  }

  template <typename U>
  std::vector<U> Download(const U* array, int64_t size) {
    std::vector<U> copy(size);
    const Queue queue = For(array);
    queue.Copy(copy.data(), array, size);
    queue.Synchronize();
    return copy;
  }

 private:
  Stream stream_;
  int num_threads_;
  int gpu_ = kHost;
};

template <typename Index>
std::vector<int> ReadKeptRows(IndexSpan keep, int num_rows, CallerQueues* queues) {
  const std::vector<Index> rows =
      queues->Download(static_cast<const Index*>(keep.data()), keep.size());
  for (const Index row : rows) {
    Require(row >= 0 && row < num_rows, "the rows to keep include ", row, ", out of range for ",
            num_rows, " rows that count from 0");
  }
  return {rows.begin(), rows.end()};
}

template <typename T>
PartitionedMatrix ReadPartitioned(const SparseMatrixView<T>& a, IndexSpan keep, int num_threads,
                                  Stream stream, CallerQueues* queues) {
  const SymmetricInput input(a.pattern, stream, num_threads);
  RequireValues(a.values, input.num_values());
  const int n = input.pattern().num_rows();
  const std::vector<int> rows = keep.index_bytes() == sizeof(int)
                                    ? ReadKeptRows<int>(keep, n, queues)
                                    : ReadKeptRows<int64_t>(keep, n, queues);
  const std::vector<T> values = queues->Download(a.values.data(), a.values.size());
  Buffer<double> lower(input.pattern().num_entries());
  ValueGatherer gatherer(input);
  gatherer.Gather<T>(queues->On(kHost), values, /*must_fit_float=*/sizeof(T) == sizeof(float),
                     lower.data());
  gatherer.CheckGathered();
  return {input.pattern(), lower.data(), rows};
}

template <typename T>
void CheckOutput(const char* name, DenseView<T> view, int64_t num_rows, int64_t num_columns) {
  Require(view.num_rows == num_rows && view.num_columns == num_columns, name, " is ", view.num_rows,
          " x ", view.num_columns, ", and must be ", num_rows, " x ", num_columns);
  if (num_rows == 0 || num_columns == 0) return;
  Require(view.data != nullptr, name, " is null");
  RequireDistinctPlaces(name, view);
}

// The values go to the solver in the caller's type and on the caller's device. The first decides
// what counts as nearly singular, and the second where the factor goes by default.
template <typename T>
void FactorizeEliminated(const PartitionedMatrix& matrix, const Queue& callers,
                         SparseCholesky<double>* solver, SparseCholeskySummary* summary) {
  const std::vector<T> narrowed(matrix.a11_values.begin(), matrix.a11_values.end());
  const DeviceTable<T> values(callers, narrowed);
  const int n = matrix.num_eliminated();
  const Status status =
      solver->Factorize(SparseMatrixView<T>::Csc(n, n, matrix.a11.offsets, matrix.a11.rows, values),
                        callers.stream());
  *summary = solver->summary();
  if (status.code() != StatusCode::kNotPositiveDefinite) ThrowIfFailed(status);
  // A summary for which there was no memory has no shares, and says nothing of the factor.
  if (summary->shares.empty()) throw std::bad_alloc();
  if (summary->failed_column >= 0) {
    summary->failed_column = matrix.eliminated[summary->failed_column];
    Fail(status.code(), "the block of the rows to eliminate is not positive definite: column ",
         summary->failed_column, ", counting from 0, has no positive pivot");
  }
  ThrowIfFailed(status);
  for (const double scale : matrix.scales) summary->log_determinant -= 2 * std::log(scale);
  if (summary->nearly_singular) {
    Fail(StatusCode::kNotPositiveDefinite,
         "the block of the rows to eliminate is nearly singular; keep more rows, or add a shift");
  }
}

// Multiplies by A21 A11⁻¹, on one device.
class Eliminator {
 public:
  Eliminator(const Queue& queue, const PartitionedMatrix& matrix, int64_t max_width,
             SparseCholesky<double>& solver)
      : queue_(queue),
        matrix_(matrix),
        solver_(solver),
        offsets_(queue, matrix.a21_offsets),
        columns_(queue, matrix.a21_columns),
        values_(queue, matrix.a21_values),
        x_(queue.device(), matrix.num_eliminated() * max_width),
        product_(queue.device(), SizeOf(matrix.coupled) * max_width) {}

  // Both return the product by rows, with a row for each coupled one. This one multiplies `width`
  // columns of A12, and returns only the rows from `first` on.
  std::vector<double> ApplyToCoupling(int64_t first, int64_t width) {
    queue_.Zero(x_.data(), matrix_.num_eliminated() * width);
    ForEach(queue_, matrix_.a21_offsets[first + width] - matrix_.a21_offsets[first],
            TransposeCoupling{RowsFrom(first), width, x_.data()});
    return SolveAndMultiply(first, width);
  }
  std::vector<double> Apply(const std::vector<double>& rows, int64_t width) {
    queue_.Copy(x_.data(), rows.data(), SizeOf(rows));
    return SolveAndMultiply(0, width);
  }

 private:
  // An entry of the product is a long sum, so a few of them are worth a CPU thread.
  static constexpr int64_t kProductGrain = 512;

  CouplingRows RowsFrom(int64_t first) const {
    return {offsets_.data() + first, columns_.data(), values_.data()};
  }

  std::vector<double> SolveAndMultiply(int64_t first, int64_t width) {
    const auto x = DenseView<double>::RowMajor(x_.data(), matrix_.num_eliminated(), width);
    ThrowIfFailed(solver_.Solve(x, x, queue_.stream()));
    std::vector<double> product((SizeOf(matrix_.coupled) - first) * width);
    const MultiplyCoupling multiply = {RowsFrom(first), width, x_.data(), product_.data()};
    if (queue_.device().is_host()) {
      ParallelFor(queue_.num_threads(), SizeOf(product), kProductGrain, multiply);
    } else {
      ForEach(queue_, SizeOf(product), multiply);
    }
    queue_.Copy(product.data(), product_.data(), SizeOf(product));
    queue_.Synchronize();
    return product;
  }

  Queue queue_;
  const PartitionedMatrix& matrix_;
  SparseCholesky<double>& solver_;
  DeviceTable<int> offsets_;
  DeviceTable<int> columns_;
  DeviceTable<double> values_;
  Array<double> x_;
  Array<double> product_;
};

// Both are by rows, with a row for each kept one.
struct Reduction {
  std::vector<double> s;
  std::vector<double> b;
};

// A22 and b2. `b` is by rows.
template <typename T>
Reduction KeptPart(const PartitionedMatrix& matrix, const std::vector<T>& b, int64_t num_columns) {
  const int64_t k = SizeOf(matrix.position) - matrix.num_eliminated();
  Reduction kept = {std::vector<double>(k * k), std::vector<double>(k * num_columns)};
  for (const auto& [i, j, value] : matrix.a22) kept.s[i * k + j] = kept.s[j * k + i] = value;
  for (int64_t row = 0; row < SizeOf(matrix.position); ++row) {
    if (matrix.position[row] >= 0) continue;
    std::copy_n(b.data() + row * num_columns, num_columns,
                kept.b.data() + ~matrix.position[row] * num_columns);
  }
  return kept;
}

void SubtractFromS(const PartitionedMatrix& matrix, Eliminator* eliminator, Reduction* reduction) {
  const std::vector<int>& coupled = matrix.coupled;
  const int64_t k = SizeOf(matrix.position) - matrix.num_eliminated();
  for (int64_t first = 0; first < SizeOf(coupled); first += kMaxPitch) {
    const int64_t width = std::min<int64_t>(kMaxPitch, SizeOf(coupled) - first);
    const std::vector<double> product = eliminator->ApplyToCoupling(first, width);
    for (int64_t i = first; i < SizeOf(coupled); ++i) {
      for (int64_t j = first; j <= std::min(i, first + width - 1); ++j) {
        double& entry = reduction->s[coupled[i] * k + coupled[j]];
        entry -= product[(i - first) * width + j - first];
        reduction->s[coupled[j] * k + coupled[i]] = entry;
      }
    }
  }
}

template <typename T>
void SubtractFromB(const PartitionedMatrix& matrix, const std::vector<T>& b, int64_t num_columns,
                   Eliminator* eliminator, Reduction* reduction) {
  const std::vector<int>& coupled = matrix.coupled;
  for (int64_t first = 0; first < num_columns; first += kMaxPitch) {
    const int64_t width = std::min<int64_t>(kMaxPitch, num_columns - first);
    std::vector<double> b1(matrix.num_eliminated() * width);
    for (int64_t index = 0; index < SizeOf(b1); ++index) {
      const int64_t i = index / width;
      b1[index] = matrix.scales[i] * b[matrix.eliminated[i] * num_columns + first + index % width];
    }
    const std::vector<double> product = eliminator->Apply(b1, width);
    for (int64_t index = 0; index < SizeOf(product); ++index) {
      reduction->b[coupled[index / width] * num_columns + first + index % width] -= product[index];
    }
  }
}

template <typename T>
std::vector<T> Narrow(std::vector<double> values) {
  if constexpr (std::is_same_v<T, double>) {
    return values;
  } else {
    return {values.begin(), values.end()};
  }
}

template <typename T>
void Reduce(const SparseMatrixView<T>& a, IndexSpan keep, DenseView<const T> b, DenseView<T> s,
            DenseView<T> reduced_b, const SparseCholeskyOptions& options, Stream stream,
            SparseCholeskySummary* summary) {
  *summary = {};
  const int num_threads = ResolveNumThreads(options.num_threads);
  CallerQueues queues(stream, num_threads);
  Require(keep.size() == 0 || (keep.size() > 0 && keep.data() != nullptr),
          "the array of the rows to keep has a length of ", keep.size(), " and no data");
  Require(b.num_rows == a.pattern.num_rows, "b has ", b.num_rows, " rows, and the matrix has ",
          a.pattern.num_rows);
  Require(b.num_columns >= 0, "b has ", b.num_columns, " columns");
  Require(b.data != nullptr || b.num_rows <= 0 || b.num_columns == 0, "b is null");
  CheckOutput("s", s, keep.size(), keep.size());
  CheckOutput("the reduced b", reduced_b, keep.size(), b.num_columns);
  Require(!MayOverlap<T>(s, reduced_b), "s and the reduced b overlap");
  const Queue s_queue = queues.For(s.data);
  const Queue reduced_queue = queues.For(reduced_b.data);
  const Queue values_queue = queues.For(a.values.data());

  const PartitionedMatrix matrix = ReadPartitioned(a, keep, num_threads, stream, &queues);
  const std::vector<T> b_rows = DownloadRows(queues.For(b.data), b);
  SparseCholesky<double> solver(matrix.Restrict(options));
  FactorizeEliminated<T>(matrix, values_queue, &solver, summary);
  Reduction reduction = KeptPart(matrix, b_rows, b.num_columns);
  if (!matrix.coupled.empty()) {
    std::vector<int> order(matrix.num_eliminated());
    ThrowIfFailed(solver.Permutation(order));
    const bool has_last_front =
        summary->shares[0].device == kHost && PrefersLastFront(matrix, order, num_threads);
    const int64_t width = std::min<int64_t>(
        kMaxPitch, std::max(has_last_front ? 0 : SizeOf(matrix.coupled), b.num_columns));
    std::optional<Eliminator> eliminator;
    const auto start_on = [&](int device) {
      eliminator.emplace(queues.On(device), matrix, width, solver);
    };
    // A memory limit is all the solver's.
    if (options.memory_limit > 0 || !HasRoomFor([&] { start_on(summary->shares[0].device); })) {
      start_on(kHost);
    }
    SubtractFromB(matrix, b_rows, b.num_columns, &*eliminator, &reduction);
    if (has_last_front) {
      // Their memory makes room for the second factor.
      eliminator.reset();
      solver = SparseCholesky<double>();
      SubtractLastFront(matrix, std::move(order), num_threads,
                        DenseView<double>::RowMajor(reduction.s.data(), keep.size(), keep.size()));
    } else {
      SubtractFromS(matrix, &*eliminator, &reduction);
    }
  }

  const std::vector<T> s_rows = Narrow<T>(std::move(reduction.s));
  const std::vector<T> reduced_rows = Narrow<T>(std::move(reduction.b));
  Require(std::all_of(s_rows.begin(), s_rows.end(), [](T entry) { return std::isfinite(entry); }),
          "the Schur complement overflows; scale the matrix");
  UploadRows(s_queue, s_rows, s);
  UploadRows(reduced_queue, reduced_rows, reduced_b);
}

template <typename T>
Status ReduceToStatus(const SparseMatrixView<T>& a, IndexSpan keep, DenseView<const T> b,
                      DenseView<T> s, DenseView<T> reduced_b, const SparseCholeskyOptions& options,
                      Stream stream, SparseCholeskySummary* summary) {
  return CatchAsStatus([&] {
    SparseCholeskySummary unread;
    Reduce(a, keep, b, s, reduced_b, options, stream, summary != nullptr ? summary : &unread);
  });
}

}  // namespace
}  // namespace internal

Status SchurComplement(const SparseMatrixView<double>& a, IndexSpan keep, DenseView<double> s,
                       const SparseCholeskyOptions& options, Stream stream,
                       SparseCholeskySummary* summary) {
  return SchurComplement(a, keep, {nullptr, a.pattern.num_rows, 0, 0, 0}, s,
                         {nullptr, keep.size(), 0, 0, 0}, options, stream, summary);
}

Status SchurComplement(const SparseMatrixView<double>& a, IndexSpan keep, DenseView<const double> b,
                       DenseView<double> s, DenseView<double> reduced_b,
                       const SparseCholeskyOptions& options, Stream stream,
                       SparseCholeskySummary* summary) {
  return internal::ReduceToStatus(a, keep, b, s, reduced_b, options, stream, summary);
}

Status SchurComplement(const SparseMatrixView<float>& a, IndexSpan keep, DenseView<float> s,
                       const SparseCholeskyOptions& options, Stream stream,
                       SparseCholeskySummary* summary) {
  return SchurComplement(a, keep, {nullptr, a.pattern.num_rows, 0, 0, 0}, s,
                         {nullptr, keep.size(), 0, 0, 0}, options, stream, summary);
}

Status SchurComplement(const SparseMatrixView<float>& a, IndexSpan keep, DenseView<const float> b,
                       DenseView<float> s, DenseView<float> reduced_b,
                       const SparseCholeskyOptions& options, Stream stream,
                       SparseCholeskySummary* summary) {
  return internal::ReduceToStatus(a, keep, b, s, reduced_b, options, stream, summary);
}

}  // namespace occator
