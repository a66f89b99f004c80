#include "occator/conjugate_gradients.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <stdexcept>

#include "internal/device/array.h"
#include "internal/iterative/cg_solver.h"
#include "occator/preconditioners.h"
#include "tests/sparse/reference.h"
#include "tests/support/fake_gpus.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

using internal::Array;
using Solver = ConjugateGradients<double>;
constexpr StatusCode kInvalid = StatusCode::kInvalidInput;

// A user's operator, which calls `before` and then another operator.
class Wrapped final : public LinearOperator<double> {
 public:
  Wrapped(const LinearOperator<double>& inner, std::function<Status(Stream)> before)
      : inner_(inner), before_(std::move(before)) {}
  int64_t num_rows() const override { return inner_.num_rows(); }
  int64_t num_columns() const override { return inner_.num_columns(); }
  int device() const override { return inner_.device(); }
  Status Apply(const double* x, double* y, Stream stream) const override {
    const Status status = before_(stream);
    return status.ok() ? inner_.Apply(x, y, stream) : status;
  }

 private:
  const LinearOperator<double>& inner_;
  std::function<Status(Stream)> before_;
};

class ConjugateGradientsTest : public MatrixTest {
 protected:
  const Entries grid_ = GridLaplacian(30, 21);
  const Vector b_ = RandomVector(grid_.num_rows, 1);
  Vector x_ = Vector(grid_.num_rows, NAN);
  Solver solver_;
};
OCCATOR_ON_EVERY_BACKEND(ConjugateGradientsTest);

TEST_P(ConjugateGradientsTest, TakesAsManyIterationsAsEigenAndReportsTheTrueResidual) {
  for (const Entries& entries : {grid_, GridLaplacian(2, 140000), GridLaplacian(1, 1)}) {
    const Vector b = RandomVector(entries.num_rows, 1);
    Vector x(b.size(), NAN);
    ASSERT_OK(solver_.Solve(OnDevice(entries), b, x));
    const ConjugateGradientsSummary& summary = solver_.summary();
    EXPECT_EQ(summary.iterations, EigenCgIterations(entries, b, 1e-8));
    EXPECT_LE(summary.relative_residual, 1e-8);
    EXPECT_NEAR(summary.relative_residual, RelativeResidual(entries, b, x), 1e-14);
    EXPECT_EQ(summary.device, device_id());
  }
  EXPECT_OK(solver_.Solve(OnDevice({}), {}, {}));
}

TEST_P(ConjugateGradientsTest, GivesTheSameBitsOnHostArraysDeviceArraysAndInPlace) {
  const auto a = OnDevice(grid_);
  ASSERT_OK(solver_.Solve(a, b_, x_));
  Array<double> b(queue(), b_);
  Array<double> x(device(), b.size());
  ASSERT_OK(solver_.Solve(a, b, x));
  EXPECT_TRUE(x.Download(queue()) == x_);
  ASSERT_OK(solver_.Solve(a, b, b));
  EXPECT_TRUE(b.Download(queue()) == x_);
}

TEST_P(ConjugateGradientsTest, AZeroRightHandSideGivesZeroWhateverTheGuess) {
  const Vector zero(b_.size());
  for (const bool guess : {false, true}) {
    solver_.options().use_initial_guess = guess;
    x_ = b_;
    ASSERT_OK(solver_.Solve(OnDevice(grid_), zero, x_));
    EXPECT_TRUE(x_ == zero);
    EXPECT_EQ(solver_.summary().iterations, 0);
    EXPECT_EQ(solver_.summary().relative_residual, 0);
  }
}

TEST_P(ConjugateGradientsTest, TheSolutionScalesWithTheRightHandSide) {
  const Vector zero(b_.size());
  const Vector solution = EigenSolve(grid_, b_);
  for (const double scale : {1e-300, 1e-20, 1e20, 1e300}) {
    ASSERT_OK(solver_.Solve(OnDevice(grid_), Combine(zero, scale, b_), x_));
    EXPECT_LT(Distance(x_, Combine(zero, scale, solution)), 1e-7) << scale;
  }
  for (const double scale : {1e-20, 1.0, 1e20}) {
    const Vector scaled = Combine(zero, scale, b_);
    std::vector<float> x(scaled.begin(), scaled.end());
    ASSERT_OK(ConjugateGradients<float>().Solve(OnDeviceInFloat(grid_), x, x));
    EXPECT_LT(RelativeResidual(grid_, scaled, {x.begin(), x.end()}), 1.1e-5) << scale;
  }
}

TEST_P(ConjugateGradientsTest, StopsAtAnAbsoluteToleranceWhenAsked) {
  solver_.options().absolute_tolerance = 1e-2;
  solver_.options().record_residuals = true;
  ASSERT_OK(solver_.Solve(OnDevice(grid_), b_, x_));
  EXPECT_LE(RelativeResidual(grid_, b_, x_) * Norm(b_), 1e-2);
  EXPECT_GT(solver_.summary().residual_history.end()[-2], 1e-2);
}

TEST_P(ConjugateGradientsTest, StartsFromTheGuess) {
  solver_.options().use_initial_guess = true;
  solver_.options().record_residuals = true;
  x_ = RandomVector(grid_.num_rows, 2);
  const double first = RelativeResidual(grid_, b_, x_) * Norm(b_);
  ASSERT_OK(solver_.Solve(OnDevice(grid_), b_, x_));
  EXPECT_NEAR(solver_.summary().residual_history[0], first, 1e-12);
  EXPECT_LE(RelativeResidual(grid_, b_, x_), 1e-8);

  const Vector exact = x_ = EigenSolve(grid_, b_);
  ASSERT_OK(solver_.Solve(OnDevice(grid_), b_, x_));
  EXPECT_EQ(solver_.summary().iterations, 0);
  EXPECT_TRUE(x_ == exact);
}

TEST_P(ConjugateGradientsTest, GoesOnWhenOnlyTheRecurrenceHasConverged) {
  // Cancelling so large a guess leaves errors in x that the recurrence does not see.
  solver_.options().use_initial_guess = true;
  x_.assign(b_.size(), 1e7 / 3);
  solver_.options().record_residuals = true;
  solver_.options().relative_tolerance = 1e-9;
  ASSERT_OK(solver_.Solve(OnDevice(grid_), b_, x_));
  EXPECT_LE(RelativeResidual(grid_, b_, x_), 1e-9);
  const Vector& history = solver_.summary().residual_history;
  EXPECT_LE(*std::min_element(history.begin(), history.end() - 1), 1e-9 * Norm(b_));
}

TEST_P(ConjugateGradientsTest, ReportsTheTrueResidualWhenTheToleranceIsOutOfReach) {
  const auto a = OnDeviceInFloat(grid_);
  for (const double tolerance : {1e-9, 0.0}) {
    ConjugateGradients<float> solver;
    solver.options().relative_tolerance = tolerance;
    std::vector<float> x(b_.begin(), b_.end());
    EXPECT_TRUE(FailedWith(solver.Solve(a, x, x), StatusCode::kNotConverged, "rounding"));
    const double residual = RelativeResidual(grid_, b_, {x.begin(), x.end()});
    EXPECT_LT(residual, 1e-5);
    EXPECT_NEAR(solver.summary().relative_residual, residual, residual / 2);
  }
}

TEST_P(ConjugateGradientsTest, TheLimitAndTheCallbackStopAtTheSameIterate) {
  const auto a = OnDevice(grid_);
  solver_.options().max_iterations = 43;
  solver_.options().record_residuals = true;
  EXPECT_TRUE(FailedWith(solver_.Solve(a, b_, x_), StatusCode::kNotConverged, "after 43"));
  EXPECT_NEAR(solver_.summary().relative_residual, RelativeResidual(grid_, b_, x_), 1e-14);

  Vector seen = {solver_.summary().residual_history[0]};
  Solver watched;
  watched.options().callback = [&](int64_t iteration, double norm) {
    seen.push_back(norm);
    return iteration < 43;
  };
  Vector x(b_.size());
  EXPECT_TRUE(FailedWith(watched.Solve(a, b_, x), StatusCode::kNotConverged, "callback"));
  EXPECT_TRUE(x == x_);
  EXPECT_EQ(seen, solver_.summary().residual_history);
}

TEST_P(ConjugateGradientsTest, TheDefaultLimitIsTheSizeOrAThousand) {
  for (const int size : {300, 1200}) {
    // Rounding makes so wide a spectrum take many times the iterations that the size allows.
    Entries diagonal = {size, size};
    for (int i = 0; i < size; ++i) diagonal.Add(i, i, std::pow(1e14, 1.0 * i / size));
    Vector x(size, 1);
    EXPECT_TRUE(FailedWith(solver_.Solve(OnDevice(diagonal), x, x), StatusCode::kNotConverged,
                           "iteration limit"));
    EXPECT_EQ(solver_.summary().iterations, std::max(size, 1000));
  }
}

TEST_P(ConjugateGradientsTest, ReportsWhatIsNotPositiveDefinite) {
  constexpr StatusCode kIndefinite = StatusCode::kNotPositiveDefinite;
  const Vector b = {1, -1};
  Vector x(2);
  const auto indefinite = OnDevice(FromRows({{1, 2}, {2, 1}}));
  EXPECT_TRUE(FailedWith(solver_.Solve(indefinite, b, x), kIndefinite, "matrix"));
  EXPECT_TRUE(FailedWith(solver_.Solve(OnDevice(FromRows({{1, 1}, {1, 1}})), b, x), kIndefinite));
  EXPECT_TRUE(FailedWith(solver_.Solve(OnDevice(GridLaplacian(2, 1)), indefinite, b, x),
                         kIndefinite, "preconditioner"));
}

TEST_P(ConjugateGradientsTest, RefusesBadInputAndLeavesXAlone) {
  const auto a = OnDevice(GridLaplacian(2, 1));
  const Vector b = {1, 1};
  Vector x = {7, 8};
  EXPECT_TRUE(FailedWith(solver_.Solve(a, Vector{1, NAN}, x), kInvalid, "b has a value"));
  EXPECT_TRUE(FailedWith(solver_.Solve(a, Vector{INFINITY, 1}, x), kInvalid, "b has a value"));
  EXPECT_TRUE(FailedWith(solver_.Solve(a, b_, x), kInvalid, "b has 630"));
  EXPECT_TRUE(FailedWith(solver_.Solve(OnDevice(FromRows({{1, 2}})), b, x), kInvalid, "square"));
  EXPECT_TRUE(FailedWith(solver_.Solve(a, OnDevice(grid_), b, x), kInvalid, "preconditioner"));
  EXPECT_TRUE(FailedWith(Solver({NAN}).Solve(a, b, x), kInvalid, "tolerance"));
  EXPECT_TRUE(FailedWith(Solver({1e-8, 0, -1}).Solve(a, b, x), kInvalid, "limit"));
  EXPECT_EQ(x, (Vector{7, 8}));
  solver_.options().use_initial_guess = true;
  x[0] = NAN;
  EXPECT_TRUE(FailedWith(solver_.Solve(a, b, x), kInvalid, "initial guess"));
}

TEST_P(ConjugateGradientsTest, HandsAUsersOperatorTheStreamAndPassesOnItsFailure) {
  const auto a = OnDevice(grid_);
  const internal::OwnedQueue own(device(), 1);
  int calls_left = 1000;
  const Wrapped wrapped(a, [&](Stream stream) {
    EXPECT_EQ(stream, own.stream());
    return --calls_left > 0 ? Status() : Status(StatusCode::kDeviceFailure, "the user's kernel");
  });
  ASSERT_OK(solver_.Solve(wrapped, b_, x_, own.stream()));
  EXPECT_LE(RelativeResidual(grid_, b_, x_), 1e-8);
  calls_left = 20;
  EXPECT_TRUE(FailedWith(solver_.Solve(wrapped, b_, x_, own.stream()), StatusCode::kDeviceFailure,
                         "the user's kernel"));
}

TEST_P(ConjugateGradientsTest, AnExceptionOfTheUsersEndsTheSolveAndAllItsWork) {
  const auto a = OnDevice(grid_);
  JacobiPreconditioner<double> jacobi;
  ASSERT_OK(jacobi.Compute(a));
  int calls_left = 0;
  bool is_standard = true;
  const auto call = [&](Stream) {
    if (--calls_left != 0) return Status();
    if (is_standard) throw std::domain_error("mine");
    throw 7;
  };
  const Wrapped wrapped(a, call);
  const Wrapped preconditioner(jacobi, call);
  const Array<double> b(queue(), b_);
  Array<double> x(device(), b.size());
  ASSERT_OK(solver_.Solve(wrapped, preconditioner, b, x));
  const Vector undisturbed = x.Download(queue());
  for (const int calls : {1, 2, 41, 42}) {
    calls_left = calls;
    is_standard = true;
    EXPECT_TRUE(FailedWith(solver_.Solve(wrapped, preconditioner, b, x), kInvalid, "mine"));
    // The caller may now free x, or solve on another stream.
    EXPECT_TRUE(fake_gpus() == nullptr || fake_gpus()->pending_work() == 0);
    calls_left = calls;
    is_standard = false;
    EXPECT_THROW(static_cast<void>(solver_.Solve(wrapped, preconditioner, b, x)), int);
    ASSERT_OK(solver_.Solve(wrapped, preconditioner, b, x));
    EXPECT_TRUE(x.Download(queue()) == undisturbed);
  }
  solver_.options().callback = [](int64_t, double) -> bool { throw std::bad_alloc(); };
  EXPECT_TRUE(FailedWith(solver_.Solve(a, b, x), StatusCode::kOutOfMemory));
  EXPECT_TRUE(b.Download(queue()) == b_);
}

TEST_P(ConjugateGradientsTest, TheModelRuleStopsWhereItsDefinitionSays) {
  const auto a = OnDevice(grid_);
  const Array<double> b(queue(), b_);
  Array<double> x(device(), b.size());
  internal::CgSolver<double> solver(queue(), b.size());
  const auto solve = [&](double eta, int64_t min_iterations, int64_t max_iterations) {
    internal::CgRules rules;
    rules.model_tolerance = eta;
    rules.min_iterations = min_iterations;
    rules.max_iterations = max_iterations;
    const auto apply = [&](const internal::Queue& on, const double* from, double* to) {
      EXPECT_OK(a.Apply(from, to, on.stream()));
    };
    return solver.Solve(queue(), apply, {}, rules, b.data(), x.data()).iterations;
  };
  int expected = 0;
  for (double before = 0, ratio = 1; ratio >= 0.01;) {
    ++expected;
    ASSERT_EQ(solve(0, 0, expected), expected);
    const Vector iterate = x.Download(queue());
    const Vector slope = Combine(EigenProduct(grid_, iterate), -2, b_);
    const double model = std::inner_product(iterate.begin(), iterate.end(), slope.begin(), 0.0);
    ratio = expected * (model - before) / model;
    before = model;
  }
  EXPECT_EQ(solve(0.01, 0, 1000), expected);
  EXPECT_EQ(solve(10, 9, 1000), 9);
}

TEST(ConjugateGradientsOnFakeGpus, NeitherAllocatesNorOftenWaitsInsideTheIteration) {
  FakeGpus machine;
  const Entries grid = GridLaplacian(150, 150);
  DeviceSparseMatrix<double> a(Context(0));
  ASSERT_OK(a.Assign(grid.view()));
  IncompleteCholesky<double> preconditioner;
  ASSERT_OK(preconditioner.Compute(a));
  const internal::Queue queue(internal::GetDevice(0), nullptr, 1);
  const Array<double> b(queue, RandomVector(grid.num_rows, 1));
  Array<double> x(queue.device(), b.size());
  Solver solver({1.0});
  ASSERT_OK(solver.Solve(a, preconditioner, b, x));

  solver.options().relative_tolerance = 1e-10;
  machine.ResetCounts();
  ASSERT_OK(solver.Solve(a, preconditioner, b, x));
  const FakeCounts counts = machine.counts();
  EXPECT_EQ(counts.allocations, 0);
  EXPECT_LT(counts.host_synchronizations, solver.summary().iterations / 3);
  EXPECT_LT(counts.BytesCopied(0, kHost) + counts.BytesCopied(kHost, 0), b.bytes() / 10);
}

TEST(ConjugateGradientsOnFakeGpus, AFailureOfAnyAllocationOrCallIsAStatusAndLeaksNothing) {
  FakeGpus machine;
  const Entries entries = RandomPositiveDefinite(6, 2, 2, 1);
  const Vector b = RandomVector(entries.num_rows, 1);
  const auto run = [&] {
    DeviceSparseMatrix<double> a(Context(0));
    BlockSparseMatrix<double> blocks(Context(0));
    IncompleteCholesky<double> preconditioner;
    Vector x(b.size());
    Status status = a.AssignSymmetric(entries.view());
    if (status.ok()) status = a.Assign(a.view());
    if (status.ok()) status = a.Reassemble(entries.triplets());
    if (status.ok()) status = blocks.Assign(a);
    if (status.ok()) status = preconditioner.Compute(a);
    return status.ok() ? Solver().Solve(blocks, preconditioner, b, x) : status;
  };
  for (const auto& [fail, code] : {std::pair(&FakeGpus::FailAllocation, StatusCode::kOutOfMemory),
                                   {&FakeGpus::FailCall, StatusCode::kDeviceFailure}}) {
    for (int skipped = 0;; ++skipped) {
      (machine.*fail)(skipped);
      const Status status = run();
      ASSERT_EQ(machine.live_objects(), 0);
      if (!machine.fault_struck()) {
        EXPECT_OK(status);
        break;
      }
      ASSERT_TRUE(FailedWith(status, code)) << skipped;
    }
    (machine.*fail)(-1);
  }
}

}  // namespace
}  // namespace occator::test
