// A solve in the caller's graph, while the solver's values change.

#include <vector>

#include "tests/cholesky/solver_test.h"

namespace occator::test {
namespace {

class CapturedSolve {
 public:
  CapturedSolve(internal::Device& device, SparseCholesky<double>& solver)
      : queue_(device, 1), vector_(queue_, std::vector<double>(solver.summary().num_rows, 1)) {
    const auto solve = [&] { EXPECT_OK(solver.Solve(vector_, vector_, queue_.stream())); };
    solve();
    graph_ = device.Capture(queue_.stream(), solve);
  }
  CapturedSolve(const CapturedSolve&) = delete;
  CapturedSolve& operator=(const CapturedSolve&) = delete;
  ~CapturedSolve() { queue_.device().DestroyGraph(graph_); }

  double ErrorFor(const Triplets& a) {
    const std::vector<double> b = Multiply(a, RandomVector(a.size, 1));
    queue_.Copy(vector_.data(), b.data(), a.size);
    queue_.device().Launch(queue_.stream(), graph_);
    return BackwardError(a, b, vector_.Download(queue_));
  }

 private:
  internal::OwnedQueue queue_;
  internal::Array<double> vector_;
  void* graph_ = nullptr;
};

class CapturedSolveTest : public SolverTest {
 protected:
  // With a graph of the present factor, gives the solver values that the graph cannot serve.
  void ExpectNeedOfNewCapture(SparseCholesky<double>& solver, const Triplets& now,
                              const Triplets& next) const {
    {
      CapturedSolve old(device(), solver);
      ASSERT_OK(solver.Refactorize(now.values));
      EXPECT_LT(old.ErrorFor(now), kTolerance<double>);
      EXPECT_TRUE(FailedWith(solver.Refactorize(next.values), StatusCode::kNotConverged, "graph"));
    }
    ASSERT_OK(solver.Refactorize(next.values));
    EXPECT_LT(CapturedSolve(device(), solver).ErrorFor(next), kTolerance<double>);
  }

  const Triplets easy_ = GaussianKernel(80, 0.02, 100);
  const Triplets hard_ = GaussianKernel(80, 0.02, 1e-11);
};

TEST_P(CapturedSolveTest, IsRefusedOnceByValuesThatNeedMoreRefinement) {
  SparseCholesky<double> solver(options());
  ASSERT_OK(solver.Factorize(easy_.view()));
  ASSERT_EQ(solver.summary().refinement_steps, 0);
  ExpectNeedOfNewCapture(solver, easy_, hard_);
  EXPECT_GT(solver.summary().refinement_steps, 0);
}

TEST_P(CapturedSolveTest, IsRefusedOnceByValuesThatNeedAnotherPrecision) {
  SparseCholeskyOptions in_float = options();
  in_float.factorize_in_float = true;
  SparseCholesky<double> solver(in_float);
  ASSERT_OK(solver.Factorize(easy_.view()));
  ExpectNeedOfNewCapture(solver, easy_, hard_);
  ExpectNeedOfNewCapture(solver, hard_, easy_);
}

TEST_P(CapturedSolveTest, ServesValuesThatNeedLessRefinement) {
  for (const Factorizer factorizer : {Factorizer::kCholmod, Factorizer::kMultifrontal}) {
    SparseCholesky<double> solver(On({device_id()}, factorizer));
    ASSERT_OK(solver.Factorize(hard_.view()));
    ASSERT_GT(solver.summary().refinement_steps, 0);
    CapturedSolve graph(device(), solver);
    for (const Triplets* a : {&easy_, &hard_}) {
      ASSERT_OK(solver.Refactorize(a->values));
      EXPECT_LT(graph.ErrorFor(*a), kTolerance<double>);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, CapturedSolveTest, ::testing::Values(Backend::kFake, Backend::kCuda),
                         BackendName);

}  // namespace
}  // namespace occator::test
