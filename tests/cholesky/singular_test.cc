// A singular matrix gives a warning or an error, and never a plain success.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "internal/cholesky/accuracy/probe_kernels.h"
#include "tests/cholesky/hard_matrices.h"
#include "tests/cholesky/solver_test.h"

namespace occator::test {
namespace {

class SingularTest : public SolverTest {
 protected:
  std::vector<SparseCholeskyOptions> EveryPathAndTheDefault() const {
    std::vector<SparseCholeskyOptions> paths = EveryPath();
    paths.push_back(options());
    return paths;
  }

  template <typename T, typename V>
  void ExpectNoPlainSuccess(const SparseCholeskyOptions& chosen, const Triplets& a) const {
    const std::vector<V> values(a.values.begin(), a.values.end());
    SparseCholesky<T> solver(chosen);
    const Status status = solver.Factorize(SparseMatrixView<V>{a.view().pattern, values});
    EXPECT_TRUE(status.ok() ? solver.summary().nearly_singular
                            : status.code() == StatusCode::kNotPositiveDefinite)
        << a.size << " rows, " << a.values.size() << " entries " << status.message();
  }
};

TEST_P(SingularTest, NeverPlainlySucceedsOnTheLaplacianOfAGraphWithHubs) {
  SparseCholeskyOptions in_float = options();
  in_float.factorize_in_float = true;
  std::mt19937 random(1);
  const EdgeWeight at_random = [&] { return 0.1 + static_cast<double>(random() % 1000) / 777; };
  for (const auto& [size, hubs] : {std::pair(300, 3), {301, 1}, {1500, 2}, {200, 100}, {40, 1}}) {
    for (const EdgeWeight& weight :
         {EdgeWeight([] { return 1.0; }), {[] { return 0.1; }}, at_random}) {
      for (const bool has_rim : {false, true}) {
        const Triplets a = HubLaplacian(size, hubs, has_rim, 0, weight);
        for (const SparseCholeskyOptions& path : EveryPath())
          ExpectNoPlainSuccess<double, double>(path, a);
        ExpectNoPlainSuccess<float, double>(options(), a);
        ExpectNoPlainSuccess<double, double>(in_float, a);
        const Triplets rounded = HubLaplacian<float>(size, hubs, has_rim, 0, weight);
        ExpectNoPlainSuccess<float, float>(options(), rounded);
        ExpectNoPlainSuccess<double, float>(options(), rounded);
      }
    }
  }
}

TEST_P(SingularTest, NeverPlainlySucceedsOnTheLaplacianOfAMeshInFloat) {
  for (int side = 3; side < 40; side += 3) {
    const std::vector<double> weights = RandomVector(int64_t{2} * side * side, side);
    Triplets a = {side * side};
    std::vector<float> diagonal(a.size, 0);
    for (const auto& [i, j] : GridEdges(side, side, 1)) {
      const auto weight = static_cast<float>(1.1 + weights[a.values.size()]);
      a.Add(i, j, -weight);
      diagonal[i] += weight;
      diagonal[j] += weight;
    }
    for (int i = 0; i < a.size; ++i) a.Add(i, i, diagonal[i]);
    ExpectNoPlainSuccess<float, float>(options(), a);
    ExpectNoPlainSuccess<double, float>(options(), a);
  }
}

// After harmless values only the forward sweep probes, and the null vector has random signs.
TEST_P(SingularTest, FindsASingularMatrixAfterWellConditionedOnes) {
  constexpr int kSide = 9;
  const auto laplacian = [](uint64_t seed, double shift) {
    Triplets a = {kSide * kSide};
    const std::vector<double> null = RandomVector(a.size, seed);
    for (const auto& [i, j] : GridEdges(kSide, kSide, 1)) {
      a.Add(i, j, -null[i] * null[j]);
      a.Add(i, i, null[j] * null[j] + shift);
      a.Add(j, j, null[i] * null[i] + shift);
    }
    return a;
  };
  for (const SparseCholeskyOptions& path : EveryPathAndTheDefault()) {
    SparseCholesky<double> solver(path);
    int warnings = 0;
    for (int seed = 0; seed < 16; ++seed) {
      for (int again = 0; again < 2; ++again) {
        ASSERT_OK(solver.Factorize(laplacian(seed, 0.1).view()));
        EXPECT_FALSE(solver.summary().nearly_singular);
      }
      const Status status = solver.Refactorize(laplacian(seed, 0).values);
      if (status.code() == StatusCode::kNotPositiveDefinite) continue;
      ASSERT_OK(status);
      EXPECT_TRUE(solver.summary().nearly_singular) << seed;
      ++warnings;
    }
    EXPECT_GT(warnings, 0);
  }
}

// Two unknowns that appear only as their sum, where the probe's vector is nearly orthogonal to the
// null vector.
TEST_P(SingularTest, FindsASingularMatrixThatTheProbeMisses) {
  constexpr int kSize = 1000;
  std::vector<int> rows(kSize);
  std::iota(rows.begin(), rows.end(), 0);
  std::sort(rows.begin(), rows.end(),
            [](int i, int j) { return internal::Noise(i) < internal::Noise(j); });
  const auto pair = std::adjacent_find(rows.begin(), rows.end(), [](int i, int j) {
    return internal::Noise(j) - internal::Noise(i) < 2e-5;
  });
  ASSERT_NE(pair, rows.end());
  const auto matrix = [&](double weight, double shift) {
    Triplets a = {kSize};
    for (int i = 0; i < kSize; ++i) a.Add(i, i, i == pair[0] || i == pair[1] ? weight + shift : 1);
    a.Add(std::max(pair[0], pair[1]), std::min(pair[0], pair[1]), weight);
    return a;
  };
  for (const SparseCholeskyOptions& path : EveryPathAndTheDefault()) {
    SparseCholesky<double> solver(path);
    int warnings = 0;
    for (const double random : RandomVector(40, 1)) {
      const double weight = 1 + std::abs(random);
      ASSERT_OK(solver.Factorize(matrix(weight, 1).view()));
      EXPECT_FALSE(solver.summary().nearly_singular);
      const Status status = solver.Refactorize(matrix(weight, 4e-16).values);
      if (status.code() == StatusCode::kNotPositiveDefinite) continue;
      ASSERT_OK(status);
      EXPECT_TRUE(solver.summary().nearly_singular) << weight;
      if (++warnings == 2) break;
    }
    EXPECT_GT(warnings, 0);
  }
}

OCCATOR_ON_EVERY_BACKEND(SingularTest);

}  // namespace
}  // namespace occator::test
