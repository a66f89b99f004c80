// Test matrices, and what a solution of them is checked with.

#ifndef OCCATOR_TESTS_CHOLESKY_SYSTEMS_H_
#define OCCATOR_TESTS_CHOLESKY_SYSTEMS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "internal/device/array.h"
#include "occator/sparse_cholesky.h"
#include "tests/support/generators.h"

namespace occator::test {

// A matrix as triplets. The functions below make, and expect, lower triangles.
struct Triplets {
  void Add(int row, int column, double value);
  SparseMatrixView<double> view() const {
    return SparseMatrixView<double>::Coo(size, size, rows, columns, values);
  }

  int size = 0;
  std::vector<int> rows = {};
  std::vector<int> columns = {};
  std::vector<double> values = {};
};

// All the entries that are not zero, in both triangles.
Triplets TripletsOf(const std::vector<std::vector<double>>& rows);
// The Dirichlet Laplacian.
Triplets Grid(int x, int y = 1, int z = 1);
// Diagonally dominant, with about `degree` entries in a row.
Triplets RandomMatrix(int size, int degree, uint64_t seed);
Triplets DenseMatrix(int size);
// The first `num_hubs` rows are dense.
Triplets Arrow(int size, int num_hubs = 1);
// exp(-(s - t)² / spread) + shift I, on evenly spaced points of [0, 1].
Triplets GaussianKernel(int size, double spread, double shift);
Triplets BlockDiagonal(const std::vector<Triplets>& blocks);
// From the public data.
Triplets ReadTriplets(const std::string& name);

// These take any number of columns, one after another.
std::vector<double> Multiply(const Triplets& a, const std::vector<double>& x);
double BackwardError(const Triplets& a, const std::vector<double>& b, const std::vector<double>& x);

// By Eigen's simplicial Cholesky.
std::vector<double> ReferenceSolution(const Triplets& a, const std::vector<double>& b);
double ReferenceLogDeterminant(const Triplets& a);

// With b and x on the queue's device. A failure fails the test.
template <typename T>
std::vector<double> SolveOn(const internal::Queue& queue, SparseCholesky<T>& solver,
                            const std::vector<double>& b);

}  // namespace occator::test

#endif  // OCCATOR_TESTS_CHOLESKY_SYSTEMS_H_
