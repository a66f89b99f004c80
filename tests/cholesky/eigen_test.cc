// <occator/eigen.h> beside the solvers of Eigen that it replaces.

#include "occator/eigen.h"

#include <sys/wait.h>
#include <unistd.h>

#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCholesky>
#include <atomic>
#include <cstdlib>
#include <thread>

#include "tests/cholesky/solver_test.h"

namespace occator::test {
namespace {

using EigenSparse = Eigen::SparseMatrix<double>;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// The lower triangle, left uncompressed.
EigenSparse ToEigenSparse(const Triplets& a) {
  EigenSparse matrix(a.size, a.size);
  matrix.reserve(Eigen::VectorXi::Constant(a.size, 8));
  for (size_t k = 0; k < a.values.size(); ++k) {
    matrix.coeffRef(a.rows[k], a.columns[k]) += a.values[k];
  }
  return matrix;
}

MatrixXd RandomColumns(int rows, int columns) {
  return MatrixXd::Map(RandomVector(int64_t{rows} * columns, 1).data(), rows, columns);
}

double Distance(const MatrixXd& x, const MatrixXd& expected) {
  return (x - expected).norm() / expected.norm();
}

template <typename Dense>
constexpr int kNumViews = std::is_convertible_v<Dense, Span<const double>> +
                          std::is_convertible_v<Dense, DenseView<const double>>;

TEST(EigenViewsTest, ConvertOnlyFromConsecutiveElements) {
  MatrixXd m(2, 3);
  EXPECT_EQ(kNumViews<VectorXd&>, 2);
  EXPECT_EQ(kNumViews<Eigen::Ref<const VectorXd>>, 2);
  EXPECT_EQ(kNumViews<decltype(m.col(1).tail(1))>, 2);
  EXPECT_EQ(kNumViews<decltype(m.row(0))>, 0);
  EXPECT_EQ(kNumViews<decltype(m.diagonal())>, 0);
  EXPECT_EQ(kNumViews<decltype(m.topRows(1))>, 0);
  EXPECT_TRUE((std::is_convertible_v<Eigen::VectorXi, IndexSpan>));
  EXPECT_FALSE((std::is_convertible_v<Eigen::MatrixXi::RowXpr, IndexSpan>));
}

TEST(EigenForkTest, TheChildReadsAStatusThatAnotherThreadWasReading) {
  const EigenLLT<EigenSparse> solver;
  std::atomic<bool> started = false;
  std::atomic<bool> done = false;
  std::thread reader([&] {
    while (!done && solver.status().ok()) started = true;
  });
  while (!started) std::this_thread::yield();
  int status = 0;
  for (int round = 0; round < 30 && status == 0; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      std::_Exit(solver.info() == Eigen::Success ? 0 : 1);
    }
    if (child < 0 || waitpid(child, &status, 0) != child) status = -1;
  }
  done = true;
  reader.join();
  EXPECT_EQ(status, 0);
}

class EigenTest : public SolverTest {
 protected:
  const EigenSparse lower_ = ToEigenSparse(RandomMatrix(60, 4, 1));
  const MatrixXd b_ = RandomColumns(60, 6);
  Eigen::SimplicialLLT<EigenSparse> reference_{lower_};
  const MatrixXd x_ = reference_.solve(b_);
};

TEST_P(EigenTest, GivesLAndThePermutationAsSimplicialLltDoes) {
  EigenLLT<EigenSparse> solver;
  solver.setOptions(options()).compute(lower_);
  const auto l = solver.matrixL();
  const auto& p = solver.permutationP();
  static_assert(std::is_same_v<decltype(l), const decltype(reference_.matrixL())>);
  const auto solve = [&] {
    MatrixXd x = p * b_;
    l.solveInPlace(x);
    solver.matrixU().solveInPlace(x);
    return MatrixXd(solver.permutationPinv() * x);
  };
  EXPECT_LT(Distance(solve(), x_), 1e-14);
  solver.factorize(2 * lower_);
  EXPECT_LT(Distance(solve(), x_ / 2), 1e-14);
  solver.factorize(-lower_);
  EXPECT_TRUE(solve().hasNaN());
  EXPECT_EQ(solver.status().code(), StatusCode::kNotPositiveDefinite);
}

TEST_P(EigenTest, SolvesForDenseAndSparseExpressionsAsSimplicialLltDoes) {
  ASSERT_FALSE(lower_.isCompressed());
  EigenLLT<EigenSparse> solver;
  solver.setOptions(options()).analyzePattern(lower_);
  solver.factorize(lower_);
  ASSERT_EQ(solver.info(), Eigen::Success);
  EXPECT_EQ(solver.summary().shares.at(0).device, device_id());
  EXPECT_NEAR(solver.determinant() / reference_.determinant(), 1, 1e-12);
  EXPECT_NEAR(solver.logDeterminant(), std::log(reference_.determinant()), 1e-12);
  EXPECT_LT(Distance(solver.solve(b_), x_), 1e-14);
  EXPECT_LT(Distance(x_ + solver.solve(2 * b_), 3 * x_), 1e-14);

  MatrixXd rows = MatrixXd::Zero(3, 60);
  rows.row(1).transpose() = solver.solve(b_.col(2));
  EXPECT_LT(Distance(rows.colwise().sum().transpose(), x_.col(2)), 1e-14);
  MatrixXd overlapping = b_;
  overlapping.rightCols(5) = solver.solve(overlapping.leftCols(5));
  EXPECT_LT(Distance(overlapping.rightCols(5), x_.leftCols(5)), 1e-14);
  const EigenSparse sparse_b = b_.sparseView();
  const EigenSparse sparse_x = solver.solve(sparse_b);
  EXPECT_LT(Distance(sparse_x, x_), 1e-14);
  EXPECT_OK(solver.status());
}

TEST_P(EigenTest, ReadsOnlyItsTriangleInAnyStorage) {
  using Other = Eigen::SparseMatrix<float, Eigen::RowMajor, int64_t>;
  Other upper = lower_.transpose().cast<float>();
  upper.coeffRef(59, 0) = 1000;
  EigenLLT<Other, Eigen::Upper> solver;
  const Eigen::MatrixXf b = b_.cast<float>();
  const Eigen::MatrixXf x = solver.setOptions(options()).compute(upper).solve(b);
  EXPECT_LT(Distance(x.cast<double>(), x_), 1e-5);
}

TEST_P(EigenTest, ShiftsTheDiagonalAlsoWhereItHasNoEntry) {
  EigenSparse a = lower_;
  a.prune([](Eigen::Index row, Eigen::Index column, double) { return row != column || row > 4; });
  EigenLLT<EigenSparse> solver;
  solver.setOptions(options()).setShift(30, 2).compute(a);
  reference_.setShift(30, 2).compute(a);
  ASSERT_EQ(reference_.info(), Eigen::Success);
  EXPECT_LT(Distance(solver.solve(b_), reference_.solve(b_)), 1e-14);
}

TEST_P(EigenTest, ReportsFailuresAndRecovers) {
  EigenLLT<EigenSparse> solver;
  solver.setOptions(options()).compute(-lower_);
  EXPECT_TRUE(MatrixXd(solver.solve(b_)).array().isNaN().all());
  EXPECT_EQ(solver.info(), Eigen::NumericalIssue);
  EXPECT_TRUE(FailedWith(solver.status(), StatusCode::kNotPositiveDefinite));
  EXPECT_TRUE(std::isnan(solver.determinant()));
  EXPECT_EQ(solver.compute(EigenSparse(3, 4)).info(), Eigen::InvalidInput);
  EXPECT_EQ(solver.compute(EigenSparse()).determinant(), 1);
  solver.analyzePattern(lower_);
  EXPECT_TRUE(MatrixXd(solver.solve(b_)).array().isNaN().all());
  EXPECT_EQ(solver.info(), Eigen::InvalidInput);
  EXPECT_LT(Distance(solver.compute(lower_).solve(b_), x_), 1e-14);
  EXPECT_EQ(solver.info(), Eigen::Success);
}

TEST_P(EigenTest, ReportsASolutionThatOverflowsAFactorInFloat) {
  EigenPreconditioner<EigenSparse> solver;
  solver.setOptions(options()).compute(1e-50 * lower_);
  EXPECT_TRUE(MatrixXd(solver.solve(b_)).array().isNaN().all());
  EXPECT_TRUE(FailedWith(solver.status(), StatusCode::kNotConverged, "scale the matrix"));
}

TEST_P(EigenTest, PreconditionsWithAFactorInFloatOrOfAnEarlierMatrix) {
  Eigen::ConjugateGradient<EigenSparse, Eigen::Lower, EigenPreconditioner<EigenSparse>> cg;
  cg.setTolerance(1e-13).preconditioner().setOptions(options());
  cg.compute(lower_);
  for (const double scale : {1.0, 1e-60, 1e60}) {
    const VectorXd b = scale * b_.col(0);
    EXPECT_LT(Distance(cg.solve(b), scale * x_.col(0)), 1e-12);
    EXPECT_LE(cg.iterations(), 2);
  }

  // A change of rank one costs an iteration or two.
  EigenSparse nearby = lower_;
  nearby.coeffRef(7, 7) *= 2;
  const double log_determinant = cg.preconditioner().logDeterminant();
  cg.preconditioner().keepFactor();
  cg.analyzePattern(nearby).factorize(nearby);
  const VectorXd b = b_.col(0);
  EXPECT_LT(Distance(cg.solve(b), reference_.compute(nearby).solve(b)), 1e-12);
  EXPECT_LE(cg.iterations(), 4);
  EXPECT_EQ(cg.preconditioner().logDeterminant(), log_determinant);
  cg.preconditioner().keepFactor(false);
  EXPECT_GT(cg.compute(nearby).preconditioner().logDeterminant(), log_determinant);
}

OCCATOR_ON_EVERY_BACKEND(EigenTest);

}  // namespace
}  // namespace occator::test
