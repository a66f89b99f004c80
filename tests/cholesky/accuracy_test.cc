// The promised backward error, where the factor's inverted blocks or long sums put it at risk.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <random>
#include <vector>

#include "internal/io/matrix_market.h"
#include "tests/cholesky/hard_matrices.h"
#include "tests/cholesky/solver_test.h"
#include "tests/support/data.h"

namespace occator::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::vector<int> NaturalOrder(int size) {
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

// Right-hand sides whose solutions are small, which suffer most: random, constant, smooth,
// alternating in runs of several lengths, and single rows. The last is itself random.
std::vector<double> HardRightHandSides(const Triplets& a, uint64_t seed) {
  std::vector<double> x = RandomVector(int64_t{2} * a.size, seed);
  for (const double constant : {1.0, x[0], x[1]}) x.insert(x.end(), a.size, constant);
  for (int wave = 1; wave < 6; ++wave) {
    for (int i = 0; i < a.size; ++i) x.push_back(std::cos(3.0 * wave * i / a.size));
  }
  for (int i = 0; i < a.size; ++i) x.push_back(x[i] < 0 ? -1 : 1);
  for (const int run : {1, 2, 16, (a.size + 2) / 3}) {
    for (int i = 0; i < a.size; ++i) x.push_back(i / run % 2 == 0 ? x[0] : -x[0]);
  }
  for (const int row : {0, a.size / 2, a.size - 1}) {
    for (int i = 0; i < a.size; ++i) x.push_back(i == row ? 1 : 0);
  }
  std::vector<double> b = Multiply(a, x);
  b.insert(b.end(), x.begin(), x.begin() + a.size);
  return b;
}

class AccuracyTest : public SolverTest {
 protected:
  template <typename T>
  double ErrorFor(SparseCholesky<T>& solver, const Triplets& a,
                  const std::vector<double>& b) const {
    return BackwardError(a, b, SolveOn(queue(), solver, b));
  }

  template <typename T>
  double WorstError(SparseCholesky<T>& solver, const Triplets& a, uint64_t seed = 1) const {
    const std::vector<double> b = HardRightHandSides(a, seed);
    double worst = ErrorFor(solver, a, b);
    // The kernels for one column add in another order.
    for (const int64_t column : {0, 2, 3, 5, 6, 11, 12, 14}) {
      const auto first = b.begin() + column * a.size;
      worst = std::max(worst, ErrorFor(solver, a, {first, first + a.size}));
    }
    return worst;
  }

  // Climbs towards the x of ±c that suffers most. The errors of the factor make the residual a
  // symmetric linear map of x, so this is a power iteration on its signs.
  template <typename T>
  double ClimbToWorstError(SparseCholesky<T>& solver, const Triplets& a, uint64_t seed) const {
    std::vector<double> x = RandomVector(a.size, seed);
    double worst = 0;
    for (const double size : RandomVector(4, seed)) {
      for (double& entry : x) entry = std::copysign(1.5 + size, entry);
      const std::vector<double> b = Multiply(a, x);
      const std::vector<double> solution = SolveOn(queue(), solver, b);
      worst = std::max(worst, BackwardError(a, b, solution));
      for (int i = 0; i < a.size; ++i) x[i] -= solution[i];
      x = Multiply(a, x);
    }
    return worst;
  }

  template <typename T>
  void ExpectPromiseKept(const SparseCholeskyOptions& chosen, const Triplets& a,
                         uint64_t seed) const {
    SparseCholesky<T> solver(chosen);
    ASSERT_OK(solver.Factorize(a.view()));
    const double worst = std::max(WorstError(solver, a, seed), ClimbToWorstError(solver, a, seed));
    EXPECT_LT(worst, kTolerance<T>)
        << sizeof(T) << " bytes, in float: " << chosen.factorize_in_float;
    EXPECT_THAT(solver.summary().warnings, ::testing::Not(Contains(HasSubstr("backward error"))));
  }

  SparseCholeskyOptions InFloat() const {
    SparseCholeskyOptions chosen = options();
    chosen.factorize_in_float = true;
    return chosen;
  }
};

// OCCATOR_ACCURACY_SEEDS makes the search longer.
TEST_P(AccuracyTest, HoldsInASeededSearch) {
  const char* given = std::getenv("OCCATOR_ACCURACY_SEEDS");
  const int64_t count = given != nullptr ? std::strtoll(given, nullptr, 10)
                                         : (GetParam() == Backend::kFake ? 11 : 33);
  for (int64_t seed = 0; seed < count; ++seed) {
    const auto [kind, a] = RandomHardMatrix(seed);
    std::mt19937 random(seed);
    SparseCholeskyOptions chosen = On({device_id()});
    if (device_id() != kHost && random() % 3 == 0) chosen.devices.assign(3, device_id());
    if (random() % 3 == 0) chosen.workload = Workload::kFewSolves;
    if (random() % 3 == 0) chosen.permutation = NaturalOrder(a.size);
    if (random() % 2 == 0)
      chosen.factorizer = random() % 2 == 0 ? Factorizer::kCholmod : Factorizer::kMultifrontal;
    SCOPED_TRACE(testing::Message()
                 << "seed " << seed << ": " << kind << ", " << a.size << " rows");
    ExpectPromiseKept<double>(chosen, a, seed);
    ExpectPromiseKept<float>(chosen, a, seed);
    chosen.factorizer = Factorizer::kAuto;
    chosen.factorize_in_float = true;
    ExpectPromiseKept<double>(chosen, a, seed);
  }
}

TEST_P(AccuracyTest, HoldsOnAVeryLongRow) {
  for (const bool has_rim : {false, true}) {
    const Triplets a = HubLaplacian(10'000, 1, has_rim, 1, [] { return 0.1; });
    for (SparseCholeskyOptions path : EveryPath()) {
      path.num_threads = 1;
      if (has_rim) path.permutation = NaturalOrder(a.size);
      SparseCholesky<double> solver(path);
      ASSERT_OK(solver.Factorize(a.view()));
      EXPECT_LT(ErrorFor(solver, a, std::vector<double>(a.size, 1)), 1e-14);
      EXPECT_THAT(solver.summary().warnings, IsEmpty());
      if (has_rim || path.factorizer != Factorizer::kMultifrontal) continue;
      EXPECT_EQ(solver.summary().refinement_steps, 0);
    }
  }
}

TEST_P(AccuracyTest, HoldsOnAStarOfAMillionNodes) {
  if (GetParam() == Backend::kFake) GTEST_SKIP() << "too slow on a fake GPU";
  const Triplets a = HubLaplacian(1'000'000, 1, false, 1, [] { return 0.1; });
  SparseCholesky<double> solver(options());
  ASSERT_OK(solver.Factorize(a.view()));
  EXPECT_LT(ErrorFor(solver, a, std::vector<double>(a.size, 1)), 1e-14);
}

// The last pivots have a modest growth, in rows of L11⁻¹ whose entries all have one sign.
TEST_P(AccuracyTest, HoldsOnNearlySingularBipartiteGraphs) {
  SparseCholeskyOptions chosen = On({device_id()}, Factorizer::kMultifrontal);
  for (const auto& [size, hubs] : {std::pair(58, 27), {64, 30}, {90, 40}, {185, 72}, {282, 74}}) {
    for (const double weight : {0.1, 0.7, 1.3}) {
      SCOPED_TRACE(testing::Message() << size << " rows, weight " << weight);
      ExpectPromiseKept<double>(
          chosen, HubLaplacian(size, hubs, false, 1e-4, [=] { return weight; }), size);
    }
  }
}

// An x of alternating signs is the worst, and noise does not show it.
TEST_P(AccuracyTest, HoldsOnAPlate) {
  const Triplets a = Polyharmonic(GetParam() == Backend::kFake ? 40 : 80, 2, 1e-5);
  SparseCholesky<double> solver(On({device_id()}, Factorizer::kMultifrontal));
  ASSERT_OK(solver.Factorize(a.view()));
  EXPECT_LE(solver.summary().refinement_steps, 1);
  EXPECT_LT(WorstError(solver, a), 1e-14);
}

// Only a few pivots grow, but their rows of L11⁻¹ are long and of one sign.
TEST_P(AccuracyTest, RefinesABarelyShiftedLaplacianInWideSupernodes) {
  const Triplets a = Polyharmonic(40, 1, 1e-8);
  SparseCholeskyOptions chosen = On({device_id()}, Factorizer::kMultifrontal);
  chosen.permutation = NaturalOrder(a.size);
  // Explicit zeros make the last rows one supernode.
  Triplets wide = a;
  for (int i = a.size - 400; i < a.size; ++i) wide.Add(i, a.size - 401, 0);
  SparseCholesky<double> solver(chosen);
  ASSERT_OK(solver.Factorize(wide.view()));
  EXPECT_EQ(solver.summary().refinement_steps, 1);
  EXPECT_LT(WorstError(solver, a), 1e-15);
}

// Rounding this b to float leaves its solution small.
TEST_P(AccuracyTest, HoldsInFloatOnAKernelWithADecayingRightHandSide) {
  const internal::CoordinateMatrix read =
      internal::ReadSquareMatrix("tests/cholesky/data/kernel-64.mtx.xz");
  const Triplets a = {64,
                      {read.rows.begin(), read.rows.end()},
                      {read.columns.begin(), read.columns.end()},
                      {read.values.begin(), read.values.end()}};
  const auto b = internal::ReadRightHandSides("tests/cholesky/data/kernel-64-rhs.mtx", 64).values;
  SparseCholesky<float> solver(options());
  ASSERT_OK(solver.Factorize(a.view()));
  EXPECT_LT(ErrorFor(solver, a, {b.begin(), b.end()}), 1e-5);
}

// The promise is for the norm of A, in which this block does not show.
TEST_P(AccuracyTest, RefinesAHarmfulBlockOfTinyEntries) {
  const Triplets kernel = GaussianKernel(80, 0.02, 1e-11);
  Triplets tiny = kernel;
  for (double& value : tiny.values) value *= 0x1p-80;
  const Triplets a = BlockDiagonal({tiny, Grid(10, 10)});
  SparseCholesky<double> solver(On({device_id()}, Factorizer::kMultifrontal));
  ASSERT_OK(solver.Factorize(a.view()));
  std::vector<double> b = Multiply(a, std::vector<double>(a.size, 1));
  std::vector<double> x = SolveOn(queue(), solver, b);
  b.resize(tiny.size);
  x.resize(tiny.size);
  EXPECT_LT(BackwardError(tiny, b, x), 1e-14);
}

TEST_P(AccuracyTest, DoesNotRefineAnIllConditionedMatrixWhoseBlocksAreHarmless) {
  for (const Triplets& a : {Polyharmonic(20, 1, 1e-11), Polyharmonic(60, 1, 1e-4), Grid(3000)}) {
    SparseCholesky<double> solver(options());
    ASSERT_OK(solver.Factorize(a.view()));
    EXPECT_EQ(solver.summary().refinement_steps, 0);
    EXPECT_LT(WorstError(solver, a), 1e-14);
  }
}

// Test solves need the matrix by rows, so they would show in the peak.
TEST_P(AccuracyTest, TakesNoTestSolveOnIllConditionedData) {
  OCCATOR_SKIP_WITHOUT_DATA();
  for (const char* name :
       {"mtx/nos7.mtx.xz", "mtx/1138_bus.mtx.xz", "mtx/bcsstk17.mtx.xz", "mtx/ex15.mtx.xz"}) {
    const Triplets a = ReadTriplets(name);
    SparseCholesky<double> solver(On({device_id()}, Factorizer::kMultifrontal));
    ASSERT_OK(solver.Analyze(a.view().pattern));
    const int64_t peak = solver.summary().shares[0].peak_bytes;
    ASSERT_OK(solver.Refactorize(a.values));
    EXPECT_EQ(solver.summary().shares[0].peak_bytes, peak) << name;
    EXPECT_EQ(solver.summary().refinement_steps, 0) << name;
    EXPECT_LT(ErrorOf(solver, a), 1e-14);
  }
}

TEST_P(AccuracyTest, RefinesAFactorInFloatToTheAccuracyOfDouble) {
  const Triplets a = Grid(30, 29);
  SparseCholesky<double> plain(On({device_id()}, Factorizer::kMultifrontal));
  SparseCholeskyOptions unchecked = InFloat();
  unchecked.check_factor = false;
  SparseCholesky<double> solver(unchecked);
  ASSERT_OK(plain.Factorize(a.view()));
  ASSERT_OK(solver.Factorize(a.view()));
  EXPECT_EQ(2 * solver.summary().shares[0].factor_bytes, plain.summary().shares[0].factor_bytes);
  EXPECT_GT(solver.summary().refinement_steps, 0);
  EXPECT_THAT(solver.summary().warnings, IsEmpty());
  EXPECT_LT(WorstError(solver, a), 1e-14);

  // Each column has its own scale, far outside the range of float.
  std::vector<double> b;
  for (const double scale : {1e-200, 0.0, 1e200}) {
    for (const double entry : RandomVector(a.size, 1)) b.push_back(scale * entry);
  }
  EXPECT_LT(ErrorFor(solver, a, b), 1e-14);
}

TEST_P(AccuracyTest, UsesDoubleOnlyWhileFloatDoesNotSuffice) {
  const Triplets easy = GaussianKernel(80, 0.02, 1);
  Triplets huge = easy;
  for (double& value : huge.values) value *= 1e100;
  SparseCholesky<double> solver(InFloat());
  ASSERT_OK(solver.Factorize(easy.view()));
  const std::vector<double> b = RandomVector(easy.size, 1);
  const std::vector<double> x = SolveOn(queue(), solver, b);
  for (const Triplets& a : {GaussianKernel(80, 0.02, 1e-11), huge}) {
    ASSERT_OK(solver.Refactorize(a.values));
    EXPECT_THAT(solver.summary().warnings, ElementsAre(HasSubstr("one in double")));
    EXPECT_LT(WorstError(solver, a), 1e-14);
    ASSERT_OK(solver.Refactorize(easy.values));
    EXPECT_THAT(solver.summary().warnings, IsEmpty());
    EXPECT_EQ(SolveOn(queue(), solver, b), x);
  }
  EXPECT_TRUE(FailedWith(solver.Refactorize(GaussianKernel(80, 0.02, -1e-3).values),
                         StatusCode::kNotPositiveDefinite));
}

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

TEST_P(AccuracyTest, HoldsOnKernelsCutIntoPanels) {
  const SparseCholeskyOptions chosen =
      On(std::vector<int>(device_id() == kHost ? 1 : 3, device_id()));
  for (int seed = 0; seed < 24; ++seed) {
    const std::vector<double> u = RandomVector(2, seed);
    const Triplets a = GaussianKernel(100, std::pow(10, u[0] - 1.5), std::pow(10, 2 * u[1] - 10));
    SCOPED_TRACE(seed);
    ExpectPromiseKept<double>(chosen, a, seed);
    ExpectPromiseKept<float>(chosen, a, seed);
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
    natural.permutation = NaturalOrder(size);
    SparseCholesky<double> solver(natural);
    ASSERT_OK(solver.Analyze(a.view().pattern));
    const int64_t peak = solver.summary().shares[0].peak_bytes;
    ASSERT_OK(solver.Refactorize(a.values));
    EXPECT_TRUE(size < 8000 || solver.summary().shares[0].peak_bytes > peak);
    const std::vector<double> b = Multiply(a, std::vector<double>(size, 1));
    EXPECT_LT(BackwardError(a, b, SolveOn(queue, solver, b)), kTolerance<double>);
  }
}

}  // namespace
}  // namespace occator::test
