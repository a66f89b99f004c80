// A factor across ranks, which here are threads. tests/mpi runs the same code on MPI's processes.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "internal/base/thread_ranks.h"
#include "internal/cholesky/ranks/distributed_cholesky.h"
#include "tests/cholesky/systems.h"
#include "tests/support/backend.h"
#include "tests/support/fake_gpus.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

using internal::CatchAsStatus;
using internal::Communicator;
using internal::DistributedCholesky;
using internal::ThreadRanks;

// Each entry is the sum of two halves on different ranks. The last of three or more has none.
Triplets EntriesOfRank(const Triplets& a, const Communicator& ranks) {
  const int givers = ranks.size() < 3 ? ranks.size() : ranks.size() - 1;
  if (ranks.rank() >= givers) return {};
  Triplets part = {a.size};
  for (size_t k = 0; k < a.values.size(); ++k) {
    for (const size_t half : {k, k + 1}) {
      if (half % givers == ranks.rank()) part.Add(a.rows[k], a.columns[k], a.values[k] / 2);
    }
  }
  return part;
}

struct RankResult {
  std::vector<double> x;
  SparseCholeskySummary summary;
};

template <typename T = double>
RankResult SolveOnRanks(const Triplets& a, const std::vector<double>& b, int size,
                        const SparseCholeskyOptions& options) {
  std::vector<RankResult> results(size);
  ThreadRanks(size).Run([&](Communicator& ranks) {
    DistributedCholesky<T> solver(ranks, options);
    const Triplets part = EntriesOfRank(a, ranks);
    solver.Factorize(part.view());
    solver.Refactorize(Span<const double>(part.values));
    std::vector<T> x(b.begin(), b.end());
    const auto view = DenseView<T>::ColumnMajor(x.data(), a.size, x.size() / a.size);
    solver.Solve(ranks.rank() % 2 == 0 ? view : DenseView<T>(), view);
    results[ranks.rank()] = {{x.begin(), x.end()}, solver.summary()};
  });
  for (const RankResult& result : results) {
    EXPECT_EQ(result.x, results[0].x);
    EXPECT_EQ(result.summary.log_determinant, results[0].summary.log_determinant);
    EXPECT_EQ(result.summary.warnings, results[0].summary.warnings);
    EXPECT_EQ(result.summary.shares.size(), size);
  }
  return results[0];
}

class RanksTest : public BackendTest {
 protected:
  SparseCholeskyOptions Options() const {
    SparseCholeskyOptions options;
    options.devices = {device_id()};
    options.num_threads = 1;
    return options;
  }
};

TEST_P(RanksTest, AnyNumberOfRanksSolvesAnyShapeOfTree) {
  for (const Triplets& a : {Grid(14, 13, 13), DenseMatrix(300), Grid(500), Arrow(300, 2), Grid(1),
                            BlockDiagonal({Grid(9, 9), DenseMatrix(140), Grid(3)})}) {
    const std::vector<double> b = RandomVector(int64_t{3} * a.size, 1);
    const double log_determinant = ReferenceLogDeterminant(a);
    for (const int size : {1, 2, 3, 8}) {
      SCOPED_TRACE(::testing::Message() << a.size << " rows on " << size);
      const RankResult result = SolveOnRanks(a, b, size, Options());
      EXPECT_LT(BackwardError(a, b, result.x), 1e-14);
      EXPECT_NEAR(result.summary.log_determinant, log_determinant, 1e-9 * a.size);
    }
  }
}

TEST_P(RanksTest, TheSameCountGivesTheSameBitsInBalancedShares) {
  const Triplets a = Grid(18, 18, 18);
  const std::vector<double> b = RandomVector(a.size, 2);
  const RankResult result = SolveOnRanks(a, b, 8, Options());
  EXPECT_LT(BackwardError(a, b, result.x), 1e-14);
  EXPECT_EQ(SolveOnRanks(a, b, 8, Options()).x, result.x);
  int64_t total = 0;
  for (const auto& share : result.summary.shares) total += share.factor_bytes;
  for (const auto& share : result.summary.shares) EXPECT_LT(share.factor_bytes, total / 5);
}

TEST_P(RanksTest, FloatIsRefinedOrGivesWayToDouble) {
  SparseCholeskyOptions options = Options();
  const Triplets grid = Grid(13, 13, 13);
  const std::vector<double> b = RandomVector(int64_t{35} * grid.size, 3);
  EXPECT_LT(BackwardError(grid, b, SolveOnRanks<float>(grid, b, 3, options).x), 1e-6);
  options.factorize_in_float = true;
  const std::vector<double> column(b.begin(), b.begin() + grid.size);
  const RankResult refined = SolveOnRanks(grid, column, 3, options);
  EXPECT_GT(refined.summary.refinement_steps, 0);
  EXPECT_LT(BackwardError(grid, column, refined.x), 1e-14);

  const Triplets kernel = GaussianKernel(300, 0.02, 1e-12);
  const std::vector<double> sums = Multiply(kernel, std::vector<double>(kernel.size, 1));
  const RankResult in_double = SolveOnRanks(kernel, sums, 3, options);
  EXPECT_THAT(in_double.summary.warnings, ::testing::Contains(::testing::HasSubstr("in double")));
  EXPECT_LT(BackwardError(kernel, sums, in_double.x), 1e-14);
}

TEST_P(RanksTest, AFailureOnOneRankIsEveryRanksAndTheSolverWorksAgain) {
  const Triplets a = Grid(8, 8, 8);
  const std::vector<double> b = RandomVector(a.size, 4);
  ThreadRanks(3).Run([&](Communicator& ranks) {
    DistributedCholesky<double> solver(ranks, Options());
    const Triplets good = EntriesOfRank(a, ranks);
    const auto factorize = [&](const std::function<void(Triplets&)>& spoil) {
      Triplets part = good;
      if (ranks.rank() == 1) spoil(part);
      return CatchAsStatus([&] { solver.Factorize(part.view()); });
    };
    const auto invalid = [](const Status& status, const char* text) {
      EXPECT_TRUE(FailedWith(status, StatusCode::kInvalidInput, text));
    };
    invalid(factorize([](Triplets& part) { part.rows[0] = 512; }), "rank 1: entry 0 has row index");
    invalid(factorize([](Triplets& part) { part.size = 600; }), "600 on rank 1");
    invalid(factorize([](Triplets& part) { part.values.pop_back(); }), "rank 1: there are");
    invalid(factorize([](Triplets& part) { part.values[3] = NAN; }), "entry (");
    EXPECT_TRUE(FailedWith(factorize([](Triplets& part) { part.Add(77, 77, -100); }),
                           StatusCode::kNotPositiveDefinite, "column 77"));
    EXPECT_EQ(solver.summary().failed_column, 77);
    std::vector<double> x = b;
    invalid(CatchAsStatus([&] { solver.Solve(x, x); }), "no factor");

    EXPECT_OK(factorize([](Triplets&) {}));
    std::vector<double> other = b;
    if (ranks.rank() == 2) other[5] += 1;
    invalid(CatchAsStatus([&] { solver.Solve(other, x); }), "rank 2 has another b");
    if (ranks.rank() == 2) other.pop_back();
    invalid(CatchAsStatus([&] { solver.Solve(other, x); }), "rank 2: ");
    EXPECT_EQ(x, b);
    solver.Solve(x, x);
    EXPECT_LT(BackwardError(a, b, x), 1e-14);
    invalid(CatchAsStatus([&] { ranks.rank() == 1 ? solver.Analyze({}) : solver.Solve(x, x); }),
            "different calls");
  });
}

OCCATOR_ON_EVERY_BACKEND(RanksTest);

SparseCholeskyOptions OptionsOnGpuOfRank(const Communicator& ranks) {
  SparseCholeskyOptions options;
  options.devices = {ranks.rank()};
  options.num_threads = 1;
  return options;
}

TEST(GpuRanksTest, EachGpuHoldsNoMoreThanItsShareReports) {
  FakeGpus machine({.count = 4});
  const Triplets a = Grid(16, 16, 16);
  SparseCholeskySummary summary;
  ThreadRanks(4).Run([&](Communicator& ranks) {
    DistributedCholesky<double> solver(ranks, OptionsOnGpuOfRank(ranks));
    solver.Factorize(EntriesOfRank(a, ranks).view());
    if (ranks.rank() == 3) summary = solver.summary();
  });
  for (int rank = 0; rank < 4; ++rank) {
    EXPECT_EQ(summary.shares[rank].device, rank);
    EXPECT_LE(machine.counts().peak_bytes[rank], summary.shares[rank].peak_bytes);
  }
}

TEST(GpuRanksTest, ARankWithoutRoomIsNamedOnAll) {
  const FakeGpus machine({.count = 3, .bytes = {1 << 30, 1 << 10, 1 << 30}});
  const Triplets a = Grid(8, 8, 8);
  ThreadRanks(3).Run([&](Communicator& ranks) {
    DistributedCholesky<double> solver(ranks, OptionsOnGpuOfRank(ranks));
    EXPECT_TRUE(FailedWith(CatchAsStatus([&] { solver.Factorize(EntriesOfRank(a, ranks).view()); }),
                           StatusCode::kOutOfMemory, "rank 1: "));
  });
}

TEST(GpuRanksTest, AnyFailingCallOfAGpuGivesAllOneStatus) {
  const Triplets a = Grid(7, 7, 3);
  const std::vector<double> b = RandomVector(int64_t{2} * a.size, 5);
  int num_failures = 0;
  for (int64_t skipped = 0;; skipped += 7) {
    FakeGpus machine({.count = 3});
    machine.FailCall(skipped);
    std::vector<Status> statuses(3);
    ThreadRanks(3).Run([&](Communicator& ranks) {
      DistributedCholesky<double> solver(ranks, OptionsOnGpuOfRank(ranks));
      std::vector<double> x = b;
      const auto view = DenseView<double>::ColumnMajor(x.data(), a.size, 2);
      statuses[ranks.rank()] = CatchAsStatus([&] {
        solver.Factorize(EntriesOfRank(a, ranks).view());
        solver.Solve(view, view);
      });
      EXPECT_TRUE(statuses[ranks.rank()].ok() ? BackwardError(a, b, x) < 1e-14 : x == b);
    });
    for (const Status& status : statuses) {
      ASSERT_EQ(status.code(), statuses[0].code());
      ASSERT_EQ(status.message(), statuses[0].message());
    }
    if (!machine.fault_struck()) break;
    num_failures += statuses[0].ok() ? 0 : 1;
  }
  EXPECT_GT(num_failures, 20);
}

}  // namespace
}  // namespace occator::test
