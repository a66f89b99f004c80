// Selected inversion, against dense inverses.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "internal/device/link.h"
#include "tests/cholesky/dense_reference.h"
#include "tests/cholesky/hard_matrices.h"
#include "tests/cholesky/solver_test.h"
#include "tests/support/fake_gpus.h"

namespace occator::test {
namespace {

// The largest error of the entries, each over √(Zᵢᵢ Zⱼⱼ). NaN if one is NaN.
template <typename T>
double InverseError(const DenseInverse& z, const std::vector<int>& rows,
                    const std::vector<int>& columns, const std::vector<T>& values) {
  double largest = 0;
  for (size_t k = 0; k < values.size(); ++k) {
    const int i = rows[k];
    const int j = columns[k];
    const auto error =
        static_cast<double>(std::abs(values[k] - z(i, j)) / std::sqrt(z(i, i) * z(j, j)));
    if (std::isnan(error)) return error;
    largest = std::max(largest, error);
  }
  return largest;
}

template <typename T>
double InverseErrorOnHost(SparseCholesky<T>& solver, const Triplets& a, const DenseInverse& z) {
  std::vector<T> values(a.values.size());
  EXPECT_OK(solver.SelectedInverse(values));
  return InverseError(z, a.rows, a.columns, values);
}

class InverseTest : public SolverTest {
 protected:
  // The pattern's entries on the device, and the diagonal on the host.
  template <typename T>
  void ExpectWithinBound(const Triplets& a, const DenseInverse& z) const {
    for (const auto& [name, options] : EveryFactor(device_id(), sizeof(T) == sizeof(double))) {
      SCOPED_TRACE(name);
      SparseCholesky<T> solver(options);
      ASSERT_OK(solver.Factorize(a.view()));
      internal::Array<T> values(device(), static_cast<int64_t>(a.values.size()));
      ASSERT_OK(solver.SelectedInverse(values));
      const double bound = kTolerance<T> * z.condition();
      EXPECT_LE(InverseError(z, a.rows, a.columns, values.Download(queue())), bound);
      std::vector<T> diagonal(a.size);
      ASSERT_OK(solver.InverseDiagonal(diagonal));
      std::vector<int> rows(a.size);
      for (int i = 0; i < a.size; ++i) rows[i] = i;
      EXPECT_LE(InverseError(z, rows, rows, diagonal), bound);
    }
  }
};

TEST_P(InverseTest, MatchesTheDenseInverseWithEveryFactor) {
  for (const Triplets& a :
       {Triplets{}, Grid(1), Grid(150), Grid(8, 8, 8), RandomMatrix(330, 6, 1), DenseMatrix(131),
        Arrow(200, 70), BlockDiagonal({Grid(5, 4), Grid(1), DenseMatrix(65), Grid(1)})}) {
    SCOPED_TRACE(a.size);
    const DenseInverse z(a);
    ExpectWithinBound<double>(a, z);
    ExpectWithinBound<float>(a, z);
  }
}

TEST_P(InverseTest, KeepsItsBoundOnIllConditionedMatrices) {
  auto matrices = SmallHardMatrices(8, 250);
  matrices.emplace_back("kernel", GaussianKernel(150, 0.02, 1e-12));
  for (const auto& [name, a] : matrices) {
    SCOPED_TRACE(name);
    const DenseInverse z(a);
    ExpectWithinBound<double>(a, z);
    if (z.condition() < 1e5) ExpectWithinBound<float>(a, z);
  }
}

// In its natural order, each supernode of this band extrapolates from the rows after it.
TEST_P(InverseTest, UsesMoreDigitsWhereTheRecurrenceIsUnstable) {
  const Triplets dense = GaussianKernel(260, 0.001, 1e-11);
  Triplets a = {dense.size};
  for (size_t k = 0; k < dense.values.size(); ++k) {
    if (dense.values[k] > 1e-18) a.Add(dense.rows[k], dense.columns[k], dense.values[k]);
  }
  const DenseInverse z(a);
  for (auto [name, options] : EveryFactor(device_id(), true)) {
    for (int row = 0; row < a.size; ++row) options.permutation.push_back(row);
    SparseCholesky<double> solver(options);
    ASSERT_OK(solver.Factorize(a.view()));
    EXPECT_LE(InverseErrorOnHost(solver, a, z), kTolerance<double> * z.condition()) << name;
    if (device_id() == kHost) {
      EXPECT_THAT(solver.summary().warnings,
                  ::testing::Contains(::testing::HasSubstr("twice the digits")));
    }
  }
}

TEST_P(InverseTest, StaysOnItsDeviceForAnIllConditionedPlate) {
  const Triplets a = Polyharmonic(18, 2, 1e-8);
  SparseCholesky<double> solver(options());
  ASSERT_OK(solver.Factorize(a.view()));
  const DenseInverse z(a);
  EXPECT_LE(InverseErrorOnHost(solver, a, z), kTolerance<double> * z.condition());
  EXPECT_THAT(solver.summary().warnings, ::testing::IsEmpty());
}

TEST_P(InverseTest, FollowsTheCallersEntries) {
  // [2 1; 1 3] has the inverse [3 -1; -1 2] / 5.
  const std::vector<int> rows = {1, 0, 1, 0, 1};
  const std::vector<int> columns = {1, 1, 0, 0, 1};
  const std::vector<double> values = {1, 1, 1, 2, 2};
  auto view = SparseMatrixView<double>::Coo(2, 2, rows, columns, values);
  for (const auto& [name, options] : EveryFactor(device_id(), true)) {
    for (const Triangle triangle : {Triangle::kAsGiven, Triangle::kLower, Triangle::kUpper}) {
      view.pattern.triangle = triangle;
      SparseCholesky<double> solver(options);
      ASSERT_OK(solver.Factorize(view));
      std::vector<double> inverse(5, 7);
      ASSERT_OK(solver.SelectedInverse(inverse));
      const std::vector<double> expected = {0.4, triangle == Triangle::kLower ? 0 : -0.2,
                                            triangle == Triangle::kUpper ? 0 : -0.2, 0.6, 0.4};
      for (int k = 0; k < 5; ++k) EXPECT_NEAR(inverse[k], expected[k], 1e-15) << name << k;
    }
  }
}

TEST_P(InverseTest, FollowsNewValuesAndNewPatterns) {
  for (const auto& [name, options] : EveryFactor(device_id(), true)) {
    SparseCholesky<double> solver(options);
    for (Triplets a : {Grid(9, 9), RandomMatrix(60, 4, 2)}) {
      for (int round = 0; round < 2; ++round) {
        ASSERT_OK(solver.Factorize(a.view()));
        EXPECT_LE(InverseErrorOnHost(solver, a, DenseInverse(a)), 1e-13) << name;
        EXPECT_LE(ErrorOf(solver, a), kTolerance<double>);
        for (double& value : a.values) value *= 3;
      }
    }
  }
}

TEST_P(InverseTest, RefusesWrongArraysAndAMissingFactor) {
  Triplets a = Grid(3);
  SparseCholesky<double> solver(options());
  std::vector<double> values(a.values.size());
  EXPECT_TRUE(FailedWith(solver.SelectedInverse(values), StatusCode::kInvalidInput, "no factor"));
  ASSERT_OK(solver.Factorize(a.view()));
  EXPECT_TRUE(FailedWith(solver.InverseDiagonal(values), StatusCode::kInvalidInput,
                         "has 5 elements, and the matrix has 3 rows"));
  EXPECT_TRUE(FailedWith(solver.SelectedInverse({nullptr, 5}), StatusCode::kInvalidInput, "null"));
  for (double& value : a.values) value = -value;
  EXPECT_FALSE(solver.Refactorize(a.values).ok());
  EXPECT_TRUE(FailedWith(solver.SelectedInverse(values), StatusCode::kInvalidInput, "no factor"));
}

OCCATOR_ON_EVERY_BACKEND(InverseTest);

// It has panels that several threads share, and ancestors of every width.
TEST(InverseOnCpuTest, MatchesSolvesWithTheSameBitsOnAnyNumberOfThreads) {
  const Triplets a = BlockDiagonal({Grid(16, 15, 14), RandomMatrix(900, 5, 1)});
  std::vector<double> first;
  for (const int num_threads : {1, 5}) {
    SparseCholeskyOptions options = On({kHost}, Factorizer::kSupernodal);
    options.num_threads = num_threads;
    SparseCholesky<double> solver(options);
    ASSERT_OK(solver.Factorize(a.view()));
    const int64_t peak = solver.summary().shares[0].peak_bytes;
    std::vector<double> values(a.values.size());
    ASSERT_OK(solver.SelectedInverse(values));
    EXPECT_LT(solver.summary().shares[0].peak_bytes, 2 * peak);
    if (first.empty()) first = values;
    EXPECT_TRUE(values == first);
    for (size_t k = num_threads; k < values.size(); k += values.size() / 20) {
      std::vector<double> x(a.size, 0);
      x[a.columns[k]] = 1;
      ASSERT_OK(solver.Solve(x, x));
      EXPECT_NEAR(values[k], x[a.rows[k]], 1e-13);
    }
  }
}

// I + c 1 1ᵀ has the inverse I − c / (1 + n c) 1 1ᵀ.
TEST(InverseOnCpuTest, AddsManyEqualTermsAccurately) {
  for (const double c : {1.03e-8, 3e-7, 1e-5}) {
    Triplets a = {700};
    for (int i = 0; i < a.size; ++i) {
      for (int j = 0; j <= i; ++j) a.Add(i, j, i == j ? 1 + c : c);
    }
    SparseCholesky<double> solver(On({kHost}, Factorizer::kSupernodal));
    ASSERT_OK(solver.Factorize(a.view()));
    std::vector<double> diagonal(a.size);
    ASSERT_OK(solver.InverseDiagonal(diagonal));
    EXPECT_THAT(diagonal, ::testing::Each(::testing::DoubleNear(1 - c / (1 + a.size * c), 3e-15)));
  }
}

TEST(InverseOnFakeGpusTest, ExchangesHalosBetweenGpus) {
  for (const Triplets& a : {Grid(24, 20), DenseMatrix(100), Arrow(300, 10)}) {
    const DenseInverse z(a);
    for (const PeerCopies copies : {PeerCopies::kWork, PeerCopies::kAreRefused}) {
      const FakeGpus machine(
          {.count = 4, .seed = static_cast<uint64_t>(a.size), .peer_copies = copies});
      SparseCholesky<double> solver(On({2, 0, 3, 1}));
      ASSERT_OK(solver.Factorize(a.view()));
      EXPECT_LE(InverseErrorOnHost(solver, a, z), 1e-13);
      const internal::Queue queue(internal::GetDevice(3), nullptr, 1);
      internal::Array<double> values(queue.device(), static_cast<int64_t>(a.values.size()));
      ASSERT_OK(solver.SelectedInverse(values));
      EXPECT_LE(InverseError(z, a.rows, a.columns, values.Download(queue)), 1e-13);
    }
  }
}

TEST(InverseOnFakeGpusTest, CountsItsMemoryAndLaterCallsAllocateNone) {
  FakeGpus machine;
  const Triplets a = Grid(30, 30);
  SparseCholesky<double> solver(On({0}));
  ASSERT_OK(solver.Factorize(a.view()));
  internal::Array<double> diagonal(internal::GetDevice(0), a.size);
  const int64_t peak = solver.summary().shares[0].peak_bytes;
  const int64_t live = machine.live_bytes(0);
  ASSERT_OK(solver.InverseDiagonal(diagonal));
  EXPECT_EQ(solver.summary().shares[0].peak_bytes - peak, machine.live_bytes(0) - live);
  ASSERT_OK(solver.Refactorize(a.values));
  machine.ResetCounts();
  ASSERT_OK(solver.InverseDiagonal(diagonal));
  EXPECT_EQ(machine.counts().allocations, 0);
}

TEST(InverseOnFakeGpusTest, WithoutRoomNamedDevicesRefuseAndAutomaticOnesUseTheCpu) {
  const FakeGpus machine;
  const Triplets a = Grid(12, 12);
  const internal::Array<double> values({internal::GetDevice(0), nullptr, 1}, a.values);
  SparseMatrixView<double> view = a.view();
  view.values = values;
  SparseCholeskyOptions options = On({0}, Factorizer::kMultifrontal);
  options.memory_limit = 1 << 30;
  SparseCholesky<double> roomy(options);
  ASSERT_OK(roomy.Factorize(view));
  options.memory_limit = roomy.summary().shares[0].peak_bytes + 100;

  SparseCholesky<double> named(options);
  ASSERT_OK(named.Factorize(view));
  std::vector<double> diagonal(a.size);
  EXPECT_TRUE(FailedWith(named.InverseDiagonal(diagonal), StatusCode::kOutOfMemory,
                         "the selected inverse needs"));
  EXPECT_LE(
      BackwardError(a, RandomVector(a.size, 1),
                    SolveOn({internal::GetDevice(0), nullptr, 1}, named, RandomVector(a.size, 1))),
      1e-14);

  options.devices = {};
  SparseCholesky<double> automatic(options);
  ASSERT_OK(automatic.Factorize(view));
  EXPECT_LE(InverseErrorOnHost(automatic, a, DenseInverse(a)), 1e-13);
  EXPECT_THAT(automatic.summary().warnings,
              ::testing::Contains(::testing::HasSubstr("on the CPU")));
}

}  // namespace
}  // namespace occator::test
