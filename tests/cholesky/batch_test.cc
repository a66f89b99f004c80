#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "internal/analysis/symbolic_analysis.h"
#include "internal/cholesky/batch/group_plan.h"
#include "internal/sparse/input/symmetric_input.h"
#include "occator/batch_cholesky.h"
#include "tests/cholesky/hard_matrices.h"
#include "tests/cholesky/solver_test.h"
#include "tests/support/fake_gpus.h"

namespace occator::test {
namespace {

using internal::Array;

// Matrices of one pattern.
struct Members {
  // D A D for a different diagonal D in each, which keeps the conditioning that matters.
  Members(const Triplets& a, int count) : matrices(count, a) {
    for (int m = 1; m < count; ++m) {
      const std::vector<double> d = RandomVector(a.size, m);
      for (size_t k = 0; k < a.values.size(); ++k) {
        matrices[m].values[k] *=
            std::exp2(std::round(2 * d[a.rows[k]]) + std::round(2 * d[a.columns[k]]));
      }
    }
  }

  int count() const { return static_cast<int>(matrices.size()); }
  int size() const { return matrices[0].size; }
  SparsePatternView pattern() const { return matrices[0].view().pattern; }
  std::vector<double> Values() const {
    std::vector<double> values;
    for (const Triplets& a : matrices)
      values.insert(values.end(), a.values.begin(), a.values.end());
    return values;
  }
  // Column by column, each with the rows of all the members. Column 0 is for an x of ones.
  template <typename T>
  std::vector<T> RightHandSides(int num_columns) const {
    std::vector<T> b;
    for (int k = 0; k < num_columns * count(); ++k) {
      const std::vector<double> part =
          Multiply(matrices[k % count()],
                   k < count() ? std::vector<double>(size(), 1) : RandomVector(size(), k));
      b.insert(b.end(), part.begin(), part.end());
    }
    return b;
  }
  // Of one member, in the worst column. NaN if its x is not finite.
  template <typename T>
  double Error(int member, const std::vector<T>& b, const std::vector<T>& x) const {
    std::vector<double> its_b;
    std::vector<double> its_x;
    for (size_t at = int64_t{member} * size(); at < b.size(); at += int64_t{count()} * size()) {
      its_b.insert(its_b.end(), b.begin() + at, b.begin() + at + size());
      its_x.insert(its_x.end(), x.begin() + at, x.begin() + at + size());
    }
    const bool finite =
        std::all_of(its_x.begin(), its_x.end(), [](double v) { return std::isfinite(v); });
    return finite ? BackwardError(matrices[member], its_b, its_x) : NAN;
  }
  template <typename T>
  DenseView<T> View(T* data, int64_t length) const {
    const int64_t rows = int64_t{count()} * size();
    return DenseView<T>::ColumnMajor(data, rows, length / rows);
  }

  std::vector<Triplets> matrices;
};

// With b and x on the queue's device, in place.
template <typename T>
Status SolveMembers(const internal::Queue& queue, BatchCholesky<T>& batch, const Members& members,
                    const std::vector<T>& b, std::vector<T>* x) {
  Array<T> array(queue, b);
  const DenseView<T> view = members.View(array.data(), array.size());
  Status status = batch.Solve(view, view, queue.stream());
  *x = array.Download(queue);
  return status;
}

template <typename T>
void ExpectSolves(const internal::Queue& queue, BatchCholesky<T>& batch, const Members& members,
                  int num_columns = 2) {
  const Array<double> values(queue, members.Values());
  ASSERT_OK(batch.Factorize(members.pattern(), members.count(), values, queue.stream()));
  const std::vector<T> b = members.RightHandSides<T>(num_columns);
  std::vector<T> x;
  ASSERT_OK(SolveMembers(queue, batch, members, b, &x));
  for (int m = 0; m < members.count(); ++m) {
    ASSERT_LT(members.Error(m, b, x), kTolerance<T>) << "member " << m;
  }
}

class BatchTest : public SolverTest {
 protected:
  // Interleaved and separate, and both on several shares of a GPU.
  std::vector<SparseCholeskyOptions> BatchPaths() const {
    std::vector<SparseCholeskyOptions> paths(2, options());
    paths[1].factorizer = Factorizer::kMultifrontal;
    for (int k = 0; k < 2 && device_id() != kHost; ++k) {
      paths.push_back(paths[k]);
      paths.back().devices.assign(3 - k, device_id());
    }
    return paths;
  }
};

TEST_P(BatchTest, SolvesEachMemberAndGivesItsLogDeterminant) {
  const Members members(Grid(9, 7, 2), 7);
  for (const SparseCholeskyOptions& path : BatchPaths()) {
    BatchCholesky<double> batch(path);
    ExpectSolves(queue(), batch, members, 19);
    const BatchCholeskySummary summary = batch.summary();
    EXPECT_EQ(summary.interleaved, path.factorizer == Factorizer::kAuto);
    EXPECT_EQ(summary.shares.size(), path.devices.size());
    EXPECT_TRUE(summary.warnings.empty());
    ASSERT_EQ(summary.members.size(), 7);
    for (int m = 0; m < 7; ++m) {
      EXPECT_NEAR(summary.members[m].log_determinant, ReferenceLogDeterminant(members.matrices[m]),
                  1e-10);
    }
    BatchCholesky<float> in_float(path);
    ExpectSolves(queue(), in_float, members);
  }
}

TEST_P(BatchTest, SolvesEveryShapeOfMatrixAndBatch) {
  BatchCholesky<double> batch(options());
  const std::vector<Triplets> shapes = {
      Grid(1),         Grid(300),    BlockDiagonal(std::vector<Triplets>(20, Grid(1))),
      DenseMatrix(45), Arrow(900),   Arrow(200, 7),
      Grid(6, 6, 6),   Grid(32, 32), RandomMatrix(150, 5, 1)};
  int count = 1;
  for (const Triplets& a : shapes) {
    SCOPED_TRACE(a.size);
    ExpectSolves(queue(), batch, Members(a, count++));
    EXPECT_TRUE(batch.summary().interleaved);
  }
  // These take more lanes on a GPU, and then smaller blocks.
  ExpectSolves(queue(), batch, Members(Grid(12, 11), 301));
  ExpectSolves(queue(), batch, Members(Grid(3, 3), 5003));
}

TEST_P(BatchTest, KeepsThePromisedErrorOnHardMembers) {
  std::vector<Triplets> hard = {GaussianKernel(200, 0.02, 1e-12), Polyharmonic(14, 3, 1e-9),
                                HubLaplacian(20000, 1, /*has_rim=*/false, 1, [] { return 0.1; }),
                                HubLaplacian(6000, 2, /*has_rim=*/true, 1, [] { return 0.1; })};
  for (int seed = 0; seed < 8; ++seed) hard.push_back(RandomHardMatrix(seed).a);
  for (size_t k = 0; k < hard.size(); ++k) {
    SCOPED_TRACE(k);
    SparseCholeskyOptions path = options();
    // In this order a hub's sum runs along a chain.
    for (int row = 0; k == 3 && row < hard[k].size; ++row) path.permutation.push_back(row);
    BatchCholesky<double> batch(path);
    ExpectSolves(queue(), batch, Members(hard[k], 3));
    EXPECT_TRUE(k >= 4 || batch.summary().interleaved);
  }
  BatchCholesky<float> in_float(options());
  ExpectSolves(queue(), in_float, Members(hard[0], 3));
}

TEST_P(BatchTest, NamesTheMembersThatFailAndSolvesTheOthersAsIfAlone) {
  const Members good(Grid(8, 8), 9);
  Members bad = good;
  const auto entry = [&](int member, int row, int column) -> double& {
    Triplets& a = bad.matrices[member];
    size_t k = 0;
    while (a.rows[k] != row || a.columns[k] != column) ++k;
    return a.values[k];
  };
  entry(2, 37, 37) = -1;
  entry(5, 9, 8) = NAN;
  entry(8, 0, 0) = INFINITY;
  const std::vector<double> b = good.RightHandSides<double>(2);
  for (const SparseCholeskyOptions& path : BatchPaths()) {
    BatchCholesky<double> batch(path);
    const Status status = batch.Factorize(bad.pattern(), 9, bad.Values());
    EXPECT_TRUE(FailedWith(status, StatusCode::kNotPositiveDefinite, "member 2 of the batch"));
    EXPECT_TRUE(FailedWith(status, StatusCode::kNotPositiveDefinite, "members 5 and 8 failed"));
    const auto members = batch.summary().members;
    ASSERT_EQ(members.size(), 9);
    EXPECT_EQ(members[2].failed_column, 37);
    EXPECT_TRUE(FailedWith(members[5].status, StatusCode::kInvalidInput, "entry (9, 8)"));
    std::vector<double> x;
    EXPECT_EQ(SolveMembers(queue(), batch, good, b, &x).message(), status.message());

    ASSERT_OK(batch.Refactorize(good.Values()));
    std::vector<double> expected;
    ASSERT_OK(SolveMembers(queue(), batch, good, b, &expected));
    for (size_t k = 0; k < x.size(); ++k) {
      const size_t member = k / good.size() % 9;
      const bool fails = member % 3 == 2;
      ASSERT_EQ(members[member].status.ok(), !fails);
      ASSERT_EQ(std::isnan(members[member].log_determinant), fails);
      ASSERT_TRUE(fails ? std::isnan(x[k]) : x[k] == expected[k]) << k;
    }
    for (int m = 0; m < 9; ++m) EXPECT_LT(good.Error(m, b, expected), 1e-14);
  }
}

TEST_P(BatchTest, ASingularMemberIsNeverAPlainSuccess) {
  Members members(Polyharmonic(9, 1, 1e-6), 40);
  const Members singular(Polyharmonic(9, 1, 0), 40);
  for (int m = 1; m < 40; m += 2) {
    members.matrices[m] = singular.matrices[m];
    for (double& value : members.matrices[m].values) value *= 0.1 * m;
  }
  BatchCholesky<double> batch(options());
  static_cast<void>(batch.Factorize(members.pattern(), 40, members.Values()));
  const BatchCholeskySummary summary = batch.summary();
  ASSERT_EQ(summary.members.size(), 40);
  for (int m = 0; m < 40; ++m) {
    EXPECT_EQ(summary.members[m].nearly_singular || !summary.members[m].status.ok(), m % 2 == 1);
  }
  ASSERT_EQ(summary.warnings.size(), 1);
  EXPECT_NE(summary.warnings[0].find("nearly singular"), std::string::npos);
}

TEST_P(BatchTest, TakesBothTrianglesWithRepeatsInFloatAndHostArraysWithStrides) {
  // [4 -1; -1 2] and twice that, with the first entry in two parts.
  const std::vector<int> rows = {0, 1, 0, 1, 0};
  const std::vector<int> columns = {0, 0, 1, 1, 0};
  std::vector<float> values = {3, -1, -1, 2, 1, 6, -2, -2, 4, 2};
  const SparsePatternView pattern = {SparseFormat::kCoo, 2, 2, rows, columns};
  for (const SparseCholeskyOptions& path : BatchPaths()) {
    BatchCholesky<double> batch(path);
    values[7] = -2;
    ASSERT_OK(batch.Factorize(pattern, 2, values));
    const std::vector<double> b = {2, 9, 3, 9, 4, 9, 6, 9};
    std::vector<double> x(4);
    ASSERT_OK(batch.Solve({b.data(), 4, 1, 2, 1}, x));
    for (int k = 0; k < 4; ++k) EXPECT_NEAR(x[k], 1 + k % 2, 1e-15);
    values[7] = 1;
    EXPECT_TRUE(FailedWith(batch.Refactorize(values), StatusCode::kInvalidInput,
                           "member 1 of the batch: the matrix is not symmetric"));
  }
}

TEST_P(BatchTest, RefusesWhatDoesNotMatchAndTakesEmptyBatches) {
  const Members members(Grid(4), 3);
  std::vector<double> b(12);
  BatchCholesky<double> batch(options());
  const auto refused = [](const Status& status, const char* text) {
    return FailedWith(status, StatusCode::kInvalidInput, text);
  };
  EXPECT_TRUE(refused(batch.Refactorize(members.Values()), "no pattern"));
  EXPECT_TRUE(refused(batch.Analyze(members.pattern(), -1), "members"));
  ASSERT_OK(batch.Analyze(members.pattern(), 3));
  EXPECT_TRUE(refused(batch.Solve(b, b), "no factors"));
  EXPECT_TRUE(refused(batch.Factorize(members.pattern(), 2, members.Values()), "for 2 members"));
  ASSERT_OK(batch.Refactorize(members.Values()));
  b.resize(4);
  EXPECT_TRUE(refused(batch.Solve(b, b), "3 members of 4 rows"));
  b.clear();
  EXPECT_OK(batch.Factorize(members.pattern(), 0, b));
  EXPECT_OK(batch.Solve(b, b));
  EXPECT_OK(batch.Factorize(Triplets().view().pattern, 2, b));
  EXPECT_OK(batch.Solve(b, b));
  EXPECT_EQ(batch.summary().members.size(), 2);
}

TEST_P(BatchTest, FewLargeMembersGetASolverEach) {
  BatchCholesky<double> batch(options());
  ExpectSolves(queue(), batch, Members(Grid(15, 15, 15), 2), 1);
  EXPECT_FALSE(batch.summary().interleaved);
  std::vector<int> order(int64_t{15} * 15 * 15);
  ASSERT_OK(batch.Permutation(order));
  std::sort(order.begin(), order.end());
  EXPECT_EQ(std::unique(order.begin(), order.end()), order.end());
}

OCCATOR_ON_EVERY_BACKEND(BatchTest);

TEST(BatchDevicesTest, MembersAreDealtOutToTheGpusThatAreNamedOrNeeded) {
  const FakeGpus gpus({3});
  const Members members(Grid(10, 10), 50);
  const internal::Queue queue(internal::GetDevice(1), nullptr, 1);
  const internal::OwnedQueue on_stream(internal::GetDevice(1), 1);
  BatchCholesky<double> named(On({2, 1, 0}));
  ExpectSolves(on_stream, named, members, 20);
  EXPECT_EQ(named.summary().shares.size(), 3);

  BatchCholesky<double> with_host(On({1, kHost}));
  ExpectSolves(on_stream, with_host, members);
  EXPECT_EQ(with_host.summary().shares.at(1).device, kHost);

  BatchCholesky<double> one(On({}));
  ExpectSolves(queue, one, members);
  ASSERT_EQ(one.summary().shares.size(), 1);
  EXPECT_EQ(one.summary().shares[0].device, 1);

  SparseCholeskyOptions limited = On({});
  limited.memory_limit = one.summary().shares[0].peak_bytes * 3 / 4;
  BatchCholesky<double> two(limited);
  ExpectSolves(queue, two, members);
  EXPECT_EQ(two.summary().shares.size(), 2);

  limited.memory_limit = 1000;
  BatchCholesky<double> on_host(limited);
  ExpectSolves(queue, on_host, members);
  EXPECT_EQ(on_host.summary().shares.at(0).device, kHost);
  EXPECT_EQ(on_host.summary().warnings.size(), 1);

  limited.devices = {1};
  EXPECT_TRUE(FailedWith(BatchCholesky<double>(limited).Analyze(members.pattern(), 50),
                         StatusCode::kOutOfMemory, "memory limit"));
  const Array<double> values(queue, members.Values());
  EXPECT_TRUE(FailedWith(BatchCholesky<double>(On({0})).Factorize(members.pattern(), 50, values),
                         StatusCode::kInvalidInput, "is on GPU 1, and the batch is on GPU 0"));
}

// The host runs a step's tasks in turn, and so would not notice.
TEST(GroupPlanTest, NoTaskReadsWhatItsOwnStepOrALaterOneWrites) {
  for (const Triplets& a : {Grid(7, 7, 7), Arrow(700, 3), DenseMatrix(30)}) {
    const internal::SymmetricInput input(a.view().pattern, nullptr, 1);
    const internal::GroupPlan plan(input.pattern(),
                                   internal::AnalyzeSymbolically(input.pattern(), {}).tree, 64);
    for (const auto* schedule : {&plan.factorization, &plan.forward, &plan.backward}) {
      const bool of_tiles = schedule == &plan.factorization;
      std::vector<int> last_write(std::max(plan.factor_size, plan.vector_size), -1);
      const auto for_tasks = [&](const auto& visit) {
        for (int step = 0; step + 1 < schedule->first_task.size(); ++step) {
          for (int k = schedule->first_task[step]; k < schedule->first_task[step + 1]; ++k) {
            visit(step, schedule->tasks[k]);
          }
        }
      };
      for_tasks([&](int step, const internal::GroupTask& task) {
        ASSERT_LT(last_write[task.target], step);
        std::fill_n(&last_write[task.target], task.height * task.width, step);
      });
      for_tasks([&](int step, const internal::GroupTask& task) {
        if (of_tiles && task.end == static_cast<unsigned>(internal::TaskEnd::kTriangularSolve)) {
          ASSERT_LT(last_write[task.diagonal], step);
        }
        for (int k = 0; k < task.num_terms; ++k) {
          const internal::GroupTerm& term = schedule->terms[task.first_term + k];
          ASSERT_LT(last_write[term.right], step);
          ASSERT_TRUE(!of_tiles || last_write[term.left] < step);
        }
      });
    }
  }
}

}  // namespace
}  // namespace occator::test
