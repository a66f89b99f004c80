#ifndef OCCATOR_BENCHMARKS_LINEAR_LINEAR_SYSTEM_H_
#define OCCATOR_BENCHMARKS_LINEAR_LINEAR_SYSTEM_H_

#include <cstdint>
#include <vector>

#include "internal/device/array.h"
#include "internal/primitives/row_index.h"
#include "occator/views.h"

namespace occator::benchmark {

// A square matrix by sorted rows, with no repeats, on the host or on a device.
struct CsrView {
  int num_rows = 0;
  int num_entries = 0;
  const int* offsets = nullptr;
  const int* columns = nullptr;
  const double* values = nullptr;

  SparseMatrixView<double> ForOccator() const {
    return SparseMatrixView<double>::Csr(num_rows, num_rows, {offsets, num_rows + int64_t{1}},
                                         {columns, num_entries}, {values, num_entries});
  }
  internal::BlockTable<double> table() const {
    return {{num_rows, num_rows, num_entries, offsets, columns}, 1, values};
  }
};

struct Csr {
  std::vector<int> offsets = {0};
  std::vector<int> columns;
  std::vector<double> values;

  CsrView view() const {
    return {static_cast<int>(offsets.size()) - 1, offsets.back(), offsets.data(), columns.data(),
            values.data()};
  }
};

// A copy on the queue's device.
class DeviceCsr {
 public:
  DeviceCsr(const internal::Queue& queue, const Csr& matrix)
      : offsets_(queue, matrix.offsets),
        columns_(queue, matrix.columns),
        values_(queue, matrix.values) {}

  CsrView view() const {
    return {static_cast<int>(offsets_.size()) - 1, static_cast<int>(values_.size()),
            offsets_.data(), columns_.data(), values_.data()};
  }

 private:
  internal::Array<int> offsets_;
  internal::Array<int> columns_;
  internal::Array<double> values_;
};

// A symmetric matrix, with the checks of a solution. They use nothing of the solvers under test.
// Several vectors lie one after another.
class LinearSystem {
 public:
  // From triplets, of which those above the diagonal are ignored.
  LinearSystem(const SparseMatrixView<double>& coo, int num_threads);

  int num_rows() const { return lower_.view().num_rows; }
  const Csr& lower() const { return lower_; }
  const Csr& full() const { return full_; }

  // Pseudo-random entries in [-1, 1], the same on every call.
  std::vector<double> KnownSolution(int num_columns) const;
  std::vector<double> Multiply(const std::vector<double>& x) const;
  std::vector<double> RightHandSide(int num_columns) const {
    return Multiply(KnownSolution(num_columns));
  }
  std::vector<double> Diagonal() const;

  // The largest ‖b − Ax‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞) of any column; NaN if x is not finite.
  double BackwardError(const std::vector<double>& b, const std::vector<double>& x) const;

 private:
  long double RowTimes(int row, const double* x) const;

  int num_threads_;
  Csr lower_;
  Csr full_;
  double norm_ = 0;
};

// ‖a − b‖∞ / ‖b‖∞; NaN if a is not finite.
double RelativeDifference(const std::vector<double>& a, const std::vector<double>& b);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LINEAR_LINEAR_SYSTEM_H_
