#include "tests/jobs/job.h"

#include <cstdlib>
#include <random>

#include "occator/block_matrices.h"
#include "occator/conjugate_gradients.h"
#include "occator/device_sparse_matrix.h"
#include "occator/device_vector.h"
#include "occator/preconditioners.h"
#include "occator/sparse_cholesky.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

// The grid's Laplacian plus the identity, and right-hand sides for the known solution.
struct GridSystem {
  GridSystem(int side, int num_columns)
      : size(side * side * side), num_columns(num_columns), b(size_t{1} * size * num_columns) {
    for (int i = 0; i < size; ++i) Add(i, i, 1);
    for (const auto& [i, j] : GridEdges(side)) {
      Add(i, i, 1);
      Add(j, j, 1);
      Add(i, j, -1);
    }
  }

  void Add(int row, int column, double value) {
    rows.push_back(row);
    columns.push_back(column);
    values.push_back(value);
    for (int first = 0; first < size * num_columns; first += size) {
      b[first + row] += value * KnownSolution(first + column);
      if (row != column) b[first + column] += value * KnownSolution(first + row);
    }
  }

  int size;
  int num_columns;
  std::vector<double> b;
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<double> values;
};

template <typename T>
bool HasElements(const DeviceBuffer<T>& buffer, const std::vector<T>& expected) {
  std::vector<T> elements(expected.size());
  return buffer.CopyTo(elements).ok() && elements == expected;
}

// Brings the system to the device of the arrays, and x back.
template <typename T>
class ArrayJob : public Job {
 public:
  ArrayJob(const JobSetup& setup, int device_of_arrays, int num_columns)
      : system_(setup.side, num_columns),
        context_(device_of_arrays, nullptr, setup.num_threads),
        host_b_(system_.b.begin(), system_.b.end()),
        host_x_(host_b_.size()) {}

  Status Run() override {
    std::fill(host_x_.begin(), host_x_.end(), 0);
    Status status = b_.Assign(host_b_);
    if (status.ok()) status = x_.Assign(host_x_);
    if (status.ok()) status = rows_.Assign(system_.rows);
    if (status.ok()) status = columns_.Assign(system_.columns);
    if (status.ok()) status = values_.Assign(system_.values);
    has_inputs_ = status.ok();
    if (status.ok()) status = Solve();
    if (status.ok()) status = x_.CopyTo(host_x_);
    return status;
  }
  std::vector<double> solution() const override { return {host_x_.begin(), host_x_.end()}; }
  double tolerance() const override { return sizeof(T) == sizeof(float) ? 1e-5 : 1e-10; }
  bool InputsAreIntact() const override {
    return !has_inputs_ ||
           (HasElements(b_, host_b_) && HasElements(rows_, system_.rows) &&
            HasElements(columns_, system_.columns) && HasElements(values_, system_.values));
  }

 protected:
  virtual Status Solve() = 0;

  SparseMatrixView<double> lower() const {
    return SparseMatrixView<double>::Coo(system_.size, system_.size, rows_, columns_, values_);
  }

  const GridSystem system_;
  const Context context_;
  std::vector<T> host_b_;
  DeviceVector<T> b_{context_};
  DeviceVector<T> x_{context_};
  DeviceBuffer<int> rows_{context_};
  DeviceBuffer<int> columns_{context_};
  DeviceBuffer<double> values_{context_};

 private:
  std::vector<T> host_x_;
  bool has_inputs_ = false;
};

// x = b / ‖b‖², and then x / (x · x), which is b again.
class VectorJob final : public ArrayJob<double> {
 public:
  explicit VectorJob(const JobSetup& setup) : ArrayJob(setup, setup.devices.back(), 1) {
    for (int i = 0; i < system_.size; ++i) host_b_[i] = KnownSolution(i);
  }

 private:
  Status Solve() override {
    double norm = 0;
    double dot = 0;
    Status status = b_.Norm(&norm);
    if (status.ok()) status = x_.Axpy(1 / (norm * norm), b_);
    if (status.ok()) status = x_.Dot(x_, &dot);
    if (status.ok()) status = x_.Scale(1 / dot);
    return status;
  }
};

SparseCholeskyOptions CholeskyOptions(const JobSetup& setup, Factorizer factorizer) {
  SparseCholeskyOptions options;
  options.devices = setup.devices;
  options.num_threads = setup.num_threads;
  options.factorizer = factorizer;
  // METIS uses the state of the whole process.
  if (factorizer == Factorizer::kMultifrontal) options.ordering = Ordering::kNestedDissection;
  return options;
}

template <typename T>
class CholeskyJob final : public ArrayJob<T> {
 public:
  CholeskyJob(const JobSetup& setup, Factorizer factorizer, int num_columns)
      : ArrayJob<T>(setup, setup.arrays, num_columns),
        solver_(CholeskyOptions(setup, factorizer)) {}

 private:
  Status Solve() override {
    const GridSystem& system = this->system_;
    const auto b = DenseView<T>::ColumnMajor(this->b_.data(), system.size, system.num_columns);
    const auto x = DenseView<T>::ColumnMajor(this->x_.data(), system.size, system.num_columns);
    Status status = solver_.Factorize(this->lower());
    // The second of each replays what the first has cached.
    if (status.ok()) status = solver_.Solve(b, x);
    if (status.ok()) status = solver_.Refactorize(this->values_);
    if (status.ok()) status = this->x_.SetZero();
    if (status.ok()) status = solver_.Solve(b, x);
    return status;
  }

  SparseCholesky<T> solver_;
};

enum class Preconditioner { kJacobi, kBlockJacobi, kIncomplete, kCholesky };

class IterativeJob final : public ArrayJob<double> {
 public:
  IterativeJob(const JobSetup& setup, Preconditioner preconditioner)
      : ArrayJob(setup, setup.arrays == kHost ? kHost : setup.devices.front(), 1),
        preconditioner_(preconditioner),
        block_size_(setup.side),
        matrix_(Context(setup.devices.front(), nullptr, setup.num_threads)),
        factor_(CholeskyOptions(setup, Factorizer::kAuto)) {
    solver_.options().relative_tolerance = 1e-13;
    solver_.options().num_threads = setup.num_threads;
  }

 private:
  Status Solve() override {
    Status status = matrix_.AssignSymmetric(lower());
    if (!status.ok()) return status;
    switch (preconditioner_) {
      case Preconditioner::kJacobi:
        status = jacobi_.Compute(matrix_);
        return status.ok() ? solver_.Solve(matrix_, jacobi_, b_, x_) : std::move(status);
      case Preconditioner::kBlockJacobi:
        status = blocks_.Assign(matrix_, block_size_);
        if (status.ok()) status = jacobi_.Compute(blocks_);
        return status.ok() ? solver_.Solve(blocks_, jacobi_, b_, x_) : std::move(status);
      case Preconditioner::kIncomplete:
        status = incomplete_.Compute(matrix_);
        return status.ok() ? solver_.Solve(matrix_, incomplete_, b_, x_) : std::move(status);
      default:
        status = factor_.Factorize(matrix_.view());
        if (status.ok()) status = cholesky_.Assign(&factor_);
        return status.ok() ? solver_.Solve(matrix_, cholesky_, b_, x_) : std::move(status);
    }
  }

  Preconditioner preconditioner_;
  int block_size_;
  DeviceSparseMatrix<double> matrix_;
  BlockSparseMatrix<double> blocks_{matrix_.context()};
  JacobiPreconditioner<double> jacobi_;
  IncompleteCholesky<double> incomplete_;
  SparseCholesky<float> factor_;
  CholeskyPreconditioner<double, float> cholesky_{matrix_.context()};
  ConjugateGradients<double> solver_;
};

}  // namespace

std::ostream& operator<<(std::ostream& stream, const JobKind& kind) { return stream << kind.name; }

std::vector<JobKind> AllJobKinds() {
  std::vector<JobKind> kinds = {
      KindOf<VectorJob>("Vector"),
      KindOf<CholeskyJob<double>>("Multifrontal", Factorizer::kMultifrontal, 1),
      KindOf<CholeskyJob<double>>("Cholmod", Factorizer::kCholmod, 3),
      KindOf<CholeskyJob<float>>("FloatCholesky", Factorizer::kAuto, 20),
      KindOf<IterativeJob>("JacobiCg", Preconditioner::kJacobi),
      KindOf<IterativeJob>("BlockJacobiCg", Preconditioner::kBlockJacobi),
      KindOf<IterativeJob>("IncompleteCg", Preconditioner::kIncomplete),
      KindOf<IterativeJob>("CholeskyCg", Preconditioner::kCholesky)};
  if constexpr (OCCATOR_WITH_CERES) {
    for (JobKind& kind : LeastSquaresJobKinds()) kinds.push_back(std::move(kind));
  }
  return kinds;
}

std::vector<std::pair<int, int>> GridEdges(int side) {
  std::vector<std::pair<int, int>> edges;
  for (int node = 0; node < side * side * side; ++node) {
    for (const int stride : {1, side, side * side}) {
      if (node / stride % side > 0) edges.emplace_back(node, node - stride);
    }
  }
  return edges;
}

::testing::AssertionResult HasTheKnownSolution(const Job& job) {
  const std::vector<double> x = job.solution();
  for (int i = 0; i < static_cast<int>(x.size()); ++i) {
    if (std::abs(x[i] - KnownSolution(i)) <= job.tolerance()) continue;
    return ::testing::AssertionFailure()
           << "entry " << i << " is " << x[i] << ", not " << KnownSolution(i);
  }
  return ::testing::AssertionResult(!x.empty());
}

::testing::AssertionResult RunsToTheKnownSolution(Job& job) {
  const Status status = job.Run();
  return status.ok() ? HasTheKnownSolution(job) : Succeeded(status);
}

::testing::AssertionResult Recovers(Job& job, const Status& status, StatusCode code) {
  ::testing::AssertionResult struck =
      status.ok() ? HasTheKnownSolution(job) : FailedWith(status, code);
  if (!struck) return struck << ", in the run that was struck";
  if (!status.ok() && !job.InputsAreIntact()) {
    return ::testing::AssertionFailure() << "the inputs changed";
  }
  return RunsToTheKnownSolution(job) << ", in the run after " << status.message();
}

std::vector<int64_t> EventsToStrike(int64_t count) {
  constexpr int64_t kSampleSize = 40;
  const int64_t stride =
      std::getenv("OCCATOR_EVERY_FAULT") != nullptr ? 1 : 1 + count / kSampleSize;
  // A fixed stride could fall in step with an iteration.
  std::mt19937_64 random(count);
  std::vector<int64_t> events;
  for (int64_t first = 0; first < count; first += stride) {
    events.push_back(first + static_cast<int64_t>(random() % std::min(stride, count - first)));
  }
  return events;
}

}  // namespace occator::test
