// The jobs of linear algebra: vectors, products, direct solves and conjugate gradients.

#include <algorithm>

#include "occator/batch_cholesky.h"
#include "occator/block_matrices.h"
#include "occator/conjugate_gradients.h"
#include "occator/device_sparse_matrix.h"
#include "occator/device_vector.h"
#include "occator/preconditioners.h"
#include "occator/schur_complement.h"
#include "occator/sparse_cholesky.h"
#include "tests/jobs/job.h"

namespace occator::test {
namespace {

// The grid's Laplacian plus the identity, and right-hand sides for the known solution. A last block
// of `kernel_rows` is so ill-conditioned that direct solves need refinement.
struct GridSystem {
  GridSystem(const JobSetup& setup, int num_columns, int kernel_rows)
      : size(setup.num_nodes() + kernel_rows),
        num_columns(num_columns),
        b(size_t{1} * size * num_columns) {
    for (int i = 0; i < size; ++i) Add(i, i, i < setup.num_nodes() ? 1 : 1e-8);
    for (int i = setup.num_nodes(); i < size; ++i) {
      for (int j = i; j < size; ++j) Add(j, i, std::exp(-0.01 * (i - j) * (i - j)));
    }
    for (const auto& [i, j] : setup.edges()) {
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
  ArrayJob(const JobSetup& setup, int device_of_arrays, int num_columns, int kernel_rows = 0)
      : system_(setup, num_columns, kernel_rows),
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

// x = Aᵀ b − A b + b, by three kinds of matrix.
class ProductsJob final : public ArrayJob<double> {
 public:
  explicit ProductsJob(const JobSetup& setup)
      : ArrayJob(setup, setup.devices.back(), 1),
        block_size_(setup.side),
        identities_(size_t{1} * system_.size * block_size_),
        rows_reversed_(system_.rows.rbegin(), system_.rows.rend()),
        columns_reversed_(system_.columns.rbegin(), system_.columns.rend()),
        values_reversed_(system_.values.rbegin(), system_.values.rend()) {
    for (int i = 0; i < system_.size; ++i) {
      host_b_[i] = KnownSolution(i);
      identities_[size_t{1} * i * block_size_ + i % block_size_] = 1;
    }
  }

 private:
  Status Solve() override {
    using Triplets = TripletView<double>;
    Status status = matrix_.Assemble(system_.size, system_.size,
                                     Triplets::Arrays(rows_, columns_, values_), Triangle::kLower);
    if (status.ok()) status = blocks_.Assign(matrix_, block_size_);
    if (status.ok()) status = identity_.Assign(block_size_, identities_);
    if (status.ok()) status = product_.Assign(&identity_, &identity_, &blocks_);
    if (status.ok()) status = product_.Apply(b_.data(), x_.data(), nullptr);
    if (status.ok()) status = x_.Scale(-1);
    if (status.ok()) {
      status =
          matrix_.Reassemble(Triplets::Arrays(rows_reversed_, columns_reversed_, values_reversed_));
    }
    if (status.ok()) status = matrix_.SetValues(values_reversed_);
    if (status.ok()) status = copy_.Assign(matrix_.view());
    if (status.ok()) status = copy_.TransposeMultiplyAdd(b_, x_);
    if (status.ok()) status = identity_.MultiplyAdd(b_, x_);
    return status;
  }

  int block_size_;
  std::vector<double> identities_;
  std::vector<int> rows_reversed_;
  std::vector<int> columns_reversed_;
  std::vector<double> values_reversed_;
  DeviceSparseMatrix<double> matrix_{context_};
  DeviceSparseMatrix<double> copy_{context_};
  BlockSparseMatrix<double> blocks_{context_};
  BlockDiagonalMatrix<double> identity_{context_};
  BlockTripleProduct<double> product_;
};

SparseCholeskyOptions CholeskyOptions(const JobSetup& setup, Factorizer factorizer,
                                      Workload workload = Workload::kManySolves) {
  SparseCholeskyOptions options;
  options.workload = workload;
  options.devices = setup.devices;
  options.num_threads = setup.num_threads;
  options.factorizer = factorizer;
  if (factorizer == Factorizer::kSupernodal && setup.devices != std::vector{kHost})
    options.factorizer = Factorizer::kAuto;
  if (factorizer == Factorizer::kMultifrontal) options.ordering = Ordering::kNestedDissection;
  return options;
}

// Each right-hand side of the system belongs to a member of its own.
class BatchJob final : public ArrayJob<double> {
 public:
  BatchJob(const JobSetup& setup, Factorizer factorizer, int num_members)
      : ArrayJob(setup, setup.arrays, num_members), batch_(CholeskyOptions(setup, factorizer)) {
    for (int member = 0; member < num_members; ++member) {
      host_values_.insert(host_values_.end(), system_.values.begin(), system_.values.end());
    }
  }

 private:
  Status Solve() override {
    Status status = all_values_.Assign(host_values_);
    if (status.ok()) status = batch_.Factorize(lower().pattern, system_.num_columns, all_values_);
    if (status.ok()) status = batch_.Solve(b_, x_);
    return status;
  }

  std::vector<double> host_values_;
  DeviceBuffer<double> all_values_{context_};
  BatchCholesky<double> batch_;
};

template <typename T>
class CholeskyJob final : public ArrayJob<T> {
 public:
  CholeskyJob(const JobSetup& setup, Factorizer factorizer, int num_columns,
              Workload workload = Workload::kManySolves, int kernel_rows = 0)
      : ArrayJob<T>(setup, setup.arrays, num_columns, kernel_rows),
        is_refined_(kernel_rows > 0),
        solver_(CholeskyOptions(setup, factorizer, workload)) {}

  std::vector<double> solution() const override {
    EXPECT_TRUE(!is_refined_ || solver_.summary().refinement_steps > 0);
    return ArrayJob<T>::solution();
  }
  double tolerance() const override { return is_refined_ ? 1e-5 : ArrayJob<T>::tolerance(); }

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

  bool is_refined_;
  SparseCholesky<T> solver_;
};

// Each of the other results of a factor, and then a solve in two halves.
class FactorResultsJob final : public ArrayJob<double> {
 public:
  explicit FactorResultsJob(const JobSetup& setup)
      : ArrayJob(setup, setup.arrays, 1),
        options_(CholeskyOptions(setup, Factorizer::kMultifrontal)),
        solver_(options_),
        order_(system_.size),
        inverse_(system_.values.size()),
        permuted_(system_.size),
        solved_(system_.size) {}

  std::vector<double> solution() const override {
    // The trace of A A⁻¹.
    long double trace = 0;
    for (size_t k = 0; k < inverse_.size(); ++k) {
      trace += (system_.rows[k] == system_.columns[k] ? 1 : 2) * system_.values[k] * inverse_[k];
    }
    EXPECT_NEAR(static_cast<double>(trace), system_.size, 1e-8);
    EXPECT_NEAR(reduced_b_ / complement_, KnownSolution(0), 1e-10);
    EXPECT_EQ(l_.num_rows, system_.size);
    return ArrayJob::solution();
  }

 private:
  Status Solve() override {
    const int kept = 0;
    Status status = SchurComplement(
        lower(), {&kept, 1}, DenseView<const double>::ColumnMajor(b_.data(), system_.size, 1),
        {&complement_, 1, 1, 1, 1}, {&reduced_b_, 1, 1, 1, 1}, options_);
    if (status.ok()) status = solver_.Factorize(lower());
    if (status.ok()) status = solver_.InverseDiagonal({x_.data(), system_.size});
    if (status.ok()) status = solver_.SelectedInverse(inverse_);
    if (status.ok()) status = solver_.ExportL(&l_);
    if (status.ok()) status = solver_.Permutation(order_);
    for (int k = 0; k < system_.size; ++k) permuted_[k] = host_b_[order_[k]];
    const auto x = DenseView<double>::ColumnMajor(x_.data(), system_.size, 1);
    if (status.ok()) status = solver_.SolveL(permuted_, x);
    if (status.ok()) status = solver_.SolveLt(x, permuted_);
    for (int k = 0; k < system_.size; ++k) solved_[order_[k]] = permuted_[k];
    if (status.ok()) status = x_.Assign(solved_);
    return status;
  }

  SparseCholeskyOptions options_;
  SparseCholesky<double> solver_;
  std::vector<int> order_;
  std::vector<double> inverse_;
  std::vector<double> permuted_;
  std::vector<double> solved_;
  CscMatrix<double> l_;
  double complement_ = 0;
  double reduced_b_ = 0;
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

std::vector<JobKind> LinearJobKinds() {
  return {
      KindOf<VectorJob>("Vector"),
      KindOf<ProductsJob>("Products"),
      KindOf<CholeskyJob<double>>("Multifrontal", Factorizer::kMultifrontal, 1),
      KindOf<CholeskyJob<double>>("Cholmod", Factorizer::kCholmod, 3),
      KindOf<CholeskyJob<double>>("FewSolves", Factorizer::kSupernodal, 1, Workload::kFewSolves),
      KindOf<CholeskyJob<double>>("Refined", Factorizer::kMultifrontal, 2, Workload::kManySolves,
                                  70),
      KindOf<CholeskyJob<float>>("FloatCholesky", Factorizer::kAuto, 20),
      KindOf<BatchJob>("Batch", Factorizer::kAuto, 5),
      KindOf<BatchJob>("SeparateBatch", Factorizer::kMultifrontal, 2),
      KindOf<FactorResultsJob>("FactorResults"),
      KindOf<IterativeJob>("JacobiCg", Preconditioner::kJacobi),
      KindOf<IterativeJob>("BlockJacobiCg", Preconditioner::kBlockJacobi),
      KindOf<IterativeJob>("IncompleteCg", Preconditioner::kIncomplete),
      KindOf<IterativeJob>("CholeskyCg", Preconditioner::kCholesky)};
}

}  // namespace occator::test
