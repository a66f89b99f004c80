#include "internal/cholesky/cholmod/cholmod_factor.h"

#include <gtest/gtest.h>
#include <omp.h>

#include <cmath>
#include <filesystem>
#include <limits>
#include <thread>
#include <vector>

#include "internal/cholesky/cholmod/cholmod_backend.h"
#include "tests/cholesky/factorizer_cases.h"
#include "tests/support/backend.h"

extern "C" int openblas_get_num_threads();  // NOLINT(readability-identifier-naming)

namespace occator::test {
namespace {

using internal::CholmodFactor;
using internal::FactorLayout;
using internal::PlanCholmod;
using Rows = std::vector<std::vector<double>>;

// L of P A Pᵀ, by the textbook.
Rows DenseCholesky(const LowerMatrix& matrix, const std::vector<int>& order) {
  const int n = matrix.pattern.num_rows();
  Rows full(n, std::vector<double>(n));
  for (int j = 0; j < n; ++j) {
    for (int entry = matrix.pattern.offsets[j]; entry < matrix.pattern.offsets[j + 1]; ++entry) {
      const int i = matrix.pattern.rows[entry];
      full[i][j] = full[j][i] = matrix.values[entry];
    }
  }
  Rows lower(n, std::vector<double>(n));
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j <= i; ++j) {
      double sum = full[order[i]][order[j]];
      for (int k = 0; k < j; ++k) sum -= lower[i][k] * lower[j][k];
      lower[i][j] = i == j ? std::sqrt(sum) : sum / lower[j][j];
    }
  }
  return lower;
}

Shares<double> Invert(const Rows& lower, const FactorLayout& layout) {
  Shares<double> shares;
  for (const int64_t size : layout.share_size) shares.emplace_back(size);
  for (int s = 0; s < layout.tree.size(); ++s) {
    const int first = layout.tree.first_column[s];
    const int width = layout.tree.width(s);
    for (int i = 0; i < layout.tree.height(s); ++i) {
      double* row = &shares[layout.owner[s]][i];
      const int end = std::min(width, i + 1);
      for (int j = end - 1; j >= 0; --j) {
        double sum = i < width ? i == j : -lower[layout.tree.below(s)[i - width]][first + j];
        for (int k = j + 1; k < end; ++k)
          sum -= row[layout.column(s, k)] * lower[first + k][first + j];
        row[layout.column(s, j)] = sum / lower[first + j][first + j];
      }
    }
  }
  return shares;
}

class CholmodFactorizerTest : public BackendTest {};

TEST_P(CholmodFactorizerTest, MatchesTheTextbookOnAmalgamatedAndCutSupernodes) {
  for (const LowerMatrix& matrix : {GridMatrix(8, 7, 6), BandMatrix(230, 230), BandMatrix(1, 0)}) {
    for (const LayoutOptions& options : {LayoutOptions{}, LayoutOptions{false, 0, 13, 3}}) {
      const FactorLayout layout = MakeLayout(matrix, options);
      const Rows lower = DenseCholesky(matrix, layout.tree.order);
      double log_determinant = 0;
      for (size_t i = 0; i < lower.size(); ++i) log_determinant += 2 * std::log(lower[i][i]);
      const std::vector<int> devices(options.num_shares, device_id());

      FactorizerRig rig(PlanCholmod<double>(matrix.pattern, layout, 2), layout, devices,
                        /*takes_host_values=*/true);
      EXPECT_NEAR(rig.Factorize(matrix.values).log_determinant, log_determinant, 1e-10);
      EXPECT_LT(RelativeDifference(rig.Download(), Invert(lower, layout)), 1e-14);

      FactorizerRig rounded(PlanCholmod<float>(matrix.pattern, layout, 2), layout, devices,
                            /*takes_host_values=*/true);
      EXPECT_EQ(rounded.Factorize(matrix.values).failed_column, -1);
      EXPECT_LT(RelativeDifference(rounded.Download(), Invert(lower, layout)), 6e-8);
    }
  }
}

OCCATOR_ON_EVERY_BACKEND(CholmodFactorizerTest);

TEST(CholmodFactorTest, NamesTheFirstBadPivotAndRecovers) {
  const LowerMatrix matrix = GridMatrix(9, 8, 3);
  const FactorLayout layout = MakeLayout(matrix);
  CholmodFactor factor(matrix.pattern, layout.tree, 2);
  const double log_determinant = factor.Factorize(matrix.values.data()).log_determinant;
  for (const double bad : {0.0, -1.0, std::numeric_limits<double>::quiet_NaN()}) {
    for (const int column : {0, 100, 215}) {
      LowerMatrix broken = matrix;
      broken.diagonal(layout.tree.order[column]) = bad;
      EXPECT_EQ(factor.Factorize(broken.values.data()).failed_column, column) << bad;
      EXPECT_EQ(factor.Factorize(matrix.values.data()).log_determinant, log_determinant);
    }
  }
}

TEST(CholmodFactorTest, GivesTheSameBitsBesideSolversWithOtherThreadCounts) {
  constexpr int kSize = 700;
  const LowerMatrix matrix = BandMatrix(kSize, kSize);
  const FactorLayout layout = MakeLayout(matrix, {/*keep_order=*/true});
  const auto factorize = [&](int num_threads) {
    CholmodFactor factor(matrix.pattern, layout.tree, num_threads);
    factor.Factorize(matrix.values.data());
    return std::vector<double>(factor.block(0), factor.block(0) + int64_t{kSize} * kSize);
  };
  const int programs_threads = openblas_get_num_threads();
  const int programs_levels = omp_get_max_active_levels();
  const Rows alone = {factorize(1), factorize(2)};
  std::vector<std::thread> threads;
  for (const int index : {0, 1, 1}) {
    threads.emplace_back([&, index] {
      for (int round = 0; round < 3; ++round) EXPECT_TRUE(factorize(index + 1) == alone[index]);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(openblas_get_num_threads(), programs_threads);
  EXPECT_EQ(omp_get_max_active_levels(), programs_levels);
}

TEST(CholmodFactorTest, StartsNoThreadWhenLimitedToOne) {
  const LowerMatrix matrix = GridMatrix(12, 12, 12);
  const FactorLayout layout = MakeLayout(matrix);
  const auto count_threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  // A new thread has no OpenMP team yet, so a parallel loop would show.
  std::thread([&] {
    const auto before = count_threads();
    CholmodFactor(matrix.pattern, layout.tree, 1).Factorize(matrix.values.data());
    EXPECT_LE(count_threads(), before);
  }).join();
}

}  // namespace
}  // namespace occator::test
