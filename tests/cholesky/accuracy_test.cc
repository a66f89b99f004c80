// The promised backward error, where the factor's inverted blocks put it at risk.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "internal/cholesky/accuracy/guarded_factor.h"
#include "tests/cholesky/solver_test.h"

namespace occator::test {
namespace {

class AccuracyTest : public SolverTest {
 protected:
  // Solves for smooth solutions, which suffer most, and for a random one.
  template <typename T>
  double WorstError(SparseCholesky<T>& solver, const Triplets& a) const {
    std::vector<double> x = RandomVector(a.size, 1);
    for (int wave = 0; wave < 7; ++wave) {
      for (int i = 0; i < a.size; ++i) x.push_back(std::cos(3.0 * wave * i / a.size));
    }
    const std::vector<double> b = Multiply(a, x);
    double worst = BackwardError(a, b, SolveOn(queue(), solver, b));
    // The kernels for one column add in another order.
    for (const int wave : {0, 1, 4}) {
      const auto first = b.begin() + int64_t{wave + 1} * a.size;
      const std::vector<double> column(first, first + a.size);
      worst = std::max(worst, BackwardError(a, column, SolveOn(queue(), solver, column)));
    }
    return worst;
  }
};

// These are only mildly ill-conditioned, but all of it lies in one block.
TEST_P(AccuracyTest, HoldsOnNarrowKernels) {
  SparseCholesky<double> solver(On({device_id()}));
  for (const int size : {86, 163}) {
    for (const double width : {2.5, 3.0, 3.5, 3.8, 4.0, 4.2, 4.3, 4.4, 5.0}) {
      const Triplets a = GaussianKernel(size, width / size / size, 1e-7);
      ASSERT_OK(solver.Factorize(a.view()));
      EXPECT_LT(WorstError(solver, a), kTolerance<double>) << size << " " << width;
      EXPECT_THAT(solver.summary().warnings, ::testing::IsEmpty());
    }
  }
}

// In float, refinement does not converge on most of these, and a test solve is good only by luck.
TEST_P(AccuracyTest, HoldsOrWarnsOnKernelsCutIntoPanels) {
  const std::vector<int> devices(device_id() == kHost ? 1 : 3, device_id());
  SparseCholesky<double> in_double(On(devices));
  SparseCholesky<float> in_float(On(devices));
  for (int seed = 0; seed < 24; ++seed) {
    const std::vector<double> u = RandomVector(2, seed);
    const Triplets a = GaussianKernel(100, std::pow(10, u[0] - 1.5), std::pow(10, 2 * u[1] - 10));
    ASSERT_OK(in_double.Factorize(a.view()));
    EXPECT_LT(WorstError(in_double, a), kTolerance<double>) << seed;
    EXPECT_THAT(in_double.summary().warnings, ::testing::IsEmpty()) << seed;
    ASSERT_OK(in_float.Factorize(a.view()));
    if (WorstError(in_float, a) < kTolerance<float>) continue;
    EXPECT_THAT(in_float.summary().warnings,
                ::testing::Contains(::testing::HasSubstr("backward error")))
        << seed;
  }
}

// Test solves need the matrix by rows, so they show in the peak.
TEST_P(AccuracyTest, TestsAWellConditionedFactorOnlyIfAFrontIsHuge) {
  const Triplets a = DenseMatrix(100);
  const SparseCholeskyOptions chosen = On({device_id()});
  for (const int huge_front_rows : {100, 101}) {
    internal::SymmetricInput input(a.view().pattern, nullptr, 1);
    const auto placement = internal::PlaceFactor<double>(input, chosen, kHost);
    internal::GuardedFactor<double> factor(input, *placement, chosen, huge_front_rows);
    const int64_t peak = factor.summary().shares[0].peak_bytes;
    factor.Factorize<double>(a.values, nullptr);
    EXPECT_EQ(factor.summary().shares[0].peak_bytes > peak, huge_front_rows == 100);
  }
}

OCCATOR_ON_EVERY_BACKEND(AccuracyTest);

// Too much work for a CPU.
TEST(AccuracyOnCudaTest, HoldsOnFrontsOfEightThousandRows) {
  OCCATOR_SKIP_WITHOUT_GPU();
  const internal::Queue queue(internal::GetDevice(0), nullptr, 1);
  for (const int size : {7999, 8000}) {
    // With its dense row first, an arrow fills in.
    const Triplets a = Arrow(size);
    SparseCholeskyOptions natural = On({0});
    natural.permutation.resize(size);
    std::iota(natural.permutation.begin(), natural.permutation.end(), 0);
    SparseCholesky<double> solver(natural);
    ASSERT_OK(solver.Analyze(a.view().pattern));
    const int64_t peak = solver.summary().shares[0].peak_bytes;
    ASSERT_OK(solver.Refactorize(a.values));
    EXPECT_EQ(solver.summary().shares[0].peak_bytes > peak, size == 8000);
    const std::vector<double> b = Multiply(a, std::vector<double>(size, 1));
    EXPECT_LT(BackwardError(a, b, SolveOn(queue, solver, b)), kTolerance<double>);
  }
}

}  // namespace
}  // namespace occator::test
