// Test matrices, and what Eigen makes of them.

#ifndef OCCATOR_TESTS_SPARSE_REFERENCE_H_
#define OCCATOR_TESTS_SPARSE_REFERENCE_H_

#include <cstdint>
#include <vector>

#include "internal/device/array.h"
#include "occator/device_sparse_matrix.h"
#include "occator/linear_operator.h"
#include "occator/triplets.h"
#include "occator/views.h"
#include "tests/support/backend.h"
#include "tests/support/generators.h"
#include "tests/support/status.h"

namespace occator::test {

using Vector = std::vector<double>;

struct Entries {
  void Add(int row, int column, double value);
  Entries Transposed() const;
  // Those on and below the diagonal.
  Entries Lower() const;
  SparseMatrixView<double> view() const {
    return SparseMatrixView<double>::Coo(num_rows, num_columns, rows, columns, values);
  }
  TripletView<double> triplets() const {
    return TripletView<double>::Arrays(rows, columns, values);
  }

  int num_rows = 0;
  int num_columns = 0;
  std::vector<int> rows = {};
  std::vector<int> columns = {};
  Vector values = {};
};

struct Compressed {
  std::vector<int> offsets;
  std::vector<int> columns;
  Vector values;
};

// Zeros are left out.
Entries FromRows(const std::vector<Vector>& rows);
// Full blocks in a shuffled order, with repeats. A third of the block rows are empty, one is
// full, and the others have up to `per_row` blocks.
Entries RandomBlocks(int block_rows, int block_columns, int block_size, int per_row, int seed);
// The same made symmetric, with a dominant diagonal.
Entries RandomPositiveDefinite(int block_rows, int block_size, int per_row, int seed);
// Held at its boundary.
Entries GridLaplacian(int width, int height);

Compressed EigenCsr(const Entries& matrix);
Vector EigenProduct(const Entries& matrix, const Vector& x);
Vector EigenSolve(const Entries& matrix, const Vector& b);
int EigenCgIterations(const Entries& matrix, const Vector& b, double tolerance);

double Norm(const Vector& x);
// a + factor * b.
Vector Combine(const Vector& a, double factor, const Vector& b);
// ‖a − b‖₂ / ‖b‖₂, or the numerator if b is zero.
double Distance(const Vector& a, const Vector& b);
// ‖b − Ax‖₂ / ‖b‖₂.
double RelativeResidual(const Entries& matrix, const Vector& b, const Vector& x);

class MatrixTest : public BackendTest {
 protected:
  Context context() const { return Context(device_id(), nullptr, 2); }
  DeviceSparseMatrix<double> OnDevice(const Entries& entries) const;
  DeviceSparseMatrix<float> OnDeviceInFloat(const Entries& entries) const;
  Vector Apply(const LinearOperator<double>& matrix, const Vector& x) const;
  Vector Apply(const LinearOperator<float>& matrix, const Vector& x) const;

  // Both Apply and MultiplyAdd agree with Eigen's product.
  template <typename Matrix>
  void ExpectProductsOf(const Matrix& matrix, const Entries& entries) const {
    const Vector x = RandomVector(entries.num_columns, 1);
    const Vector y = RandomVector(entries.num_rows, 2);
    const Vector product = EigenProduct(entries, x);
    EXPECT_LT(Distance(Apply(matrix, x), product), 1e-13);
    internal::Array<double> sum(queue(), y);
    EXPECT_OK(matrix.MultiplyAdd(internal::Array<double>(queue(), x), sum));
    EXPECT_LT(Distance(sum.Download(queue()), Combine(y, 1, product)), 1e-13);
  }

  template <typename T>
  std::vector<T> Download(const T* elements, int64_t size) const {
    std::vector<T> copy(size);
    queue().Copy(copy.data(), elements, size);
    queue().Synchronize();
    return copy;
  }
};

}  // namespace occator::test

#endif  // OCCATOR_TESTS_SPARSE_REFERENCE_H_
