// The promised backward error, where the factor's inverted blocks put it at risk.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <vector>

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

OCCATOR_ON_EVERY_BACKEND(AccuracyTest);

}  // namespace
}  // namespace occator::test
