#include "tests/cholesky/dense_reference.h"

#include <Eigen/SparseCholesky>
#include <cmath>
#include <cstdlib>

#include "internal/cholesky/cholmod/cholmod_backend.h"
#include "tests/cholesky/hard_matrices.h"

namespace occator::test {
namespace {

// By the power method. `multiply` adds the matrix times its first argument to its second.
template <typename Multiply>
double LargestEigenvalue(int size, const Multiply& multiply) {
  std::vector<double> x = RandomVector(size, 1);
  double norm = 0;
  for (int step = 0; step < 12; ++step) {
    std::vector<double> y(size, 0);
    multiply(x, y);
    norm = 0;
    for (const double entry : y) norm += entry * entry;
    norm = std::sqrt(norm);
    for (int i = 0; i < size; ++i) x[i] = y[i] / norm;
  }
  return norm;
}

}  // namespace

DenseInverse::DenseInverse(const Triplets& a) : size_(a.size), entries_(int64_t{a.size} * a.size) {
  if (size_ == 0) return;
  using Vector = Eigen::Matrix<long double, Eigen::Dynamic, 1>;
  std::vector<Eigen::Triplet<long double>> triplets;
  std::vector<double> scales(size_, 0);
  for (size_t k = 0; k < a.values.size(); ++k) {
    triplets.emplace_back(a.rows[k], a.columns[k], a.values[k]);
    if (a.rows[k] == a.columns[k]) scales[a.rows[k]] += a.values[k];
  }
  Eigen::SparseMatrix<long double> matrix(size_, size_);
  matrix.setFromTriplets(triplets.begin(), triplets.end());
  const Eigen::SimplicialLLT<Eigen::SparseMatrix<long double>> factor(matrix);
  Vector unit = Vector::Zero(size_);
  for (int j = 0; j < size_; ++j) {
    unit[j] = 1;
    const Vector column = factor.solve(unit);
    unit[j] = 0;
    std::copy_n(column.data(), size_, &entries_[int64_t{j} * size_]);
  }

  for (double& scale : scales) scale = std::sqrt(scale);
  condition_ = LargestEigenvalue(size_, [&](std::vector<double> x, std::vector<double>& y) {
    for (int i = 0; i < size_; ++i) x[i] /= scales[i];
    y = Multiply(a, x);
    for (int i = 0; i < size_; ++i) y[i] /= scales[i];
  });
  condition_ *= LargestEigenvalue(size_, [&](const std::vector<double>& x, std::vector<double>& y) {
    for (int i = 0; i < size_; ++i) {
      for (int j = 0; j < size_; ++j)
        y[i] += static_cast<double>((*this)(i, j)) * scales[i] * scales[j] * x[j];
    }
  });
}

std::vector<std::pair<std::string, SparseCholeskyOptions>> EveryFactor(int device, bool in_double) {
  std::vector<std::pair<std::string, SparseCholeskyOptions>> factors;
  const auto add = [&](const char* name, Factorizer factorizer) -> SparseCholeskyOptions& {
    SparseCholeskyOptions& options = factors.emplace_back(name, SparseCholeskyOptions()).second;
    options.devices = {device};
    options.num_threads = 2;
    options.factorizer = factorizer;
    return options;
  };
  add("multifrontal", Factorizer::kMultifrontal);
  if (internal::HasCholmod()) add("CHOLMOD", Factorizer::kCholmod);
  if (in_double) add("in float", Factorizer::kAuto).factorize_in_float = true;
  if (device != kHost) {
    add("three shares", Factorizer::kMultifrontal).devices = {device, device, device};
  } else if (in_double) {
    add("simplicial", Factorizer::kSimplicial);
    add("supernodal", Factorizer::kSupernodal);
  }
  return factors;
}

std::vector<std::pair<std::string, Triplets>> SmallHardMatrices(int count, int max_size) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  if (const char* text = std::getenv("OCCATOR_ACCURACY_SEEDS")) count = std::stoi(text);
  std::vector<std::pair<std::string, Triplets>> matrices;
  for (uint64_t seed = 0; static_cast<int>(matrices.size()) < count; ++seed) {
    HardMatrix matrix = RandomHardMatrix(seed);
    if (matrix.a.size > max_size) continue;
    matrices.emplace_back(matrix.kind + " " + std::to_string(seed), std::move(matrix.a));
  }
  return matrices;
}

}  // namespace occator::test
