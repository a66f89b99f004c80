// What occator::Solve does with callbacks, failing cost functions, limits and bad input.

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "ceres/evaluation_callback.h"
#include "ceres/ordered_groups.h"
#include "internal/ceres_bridge/ceres_version.h"
#include "occator/ceres.h"
#include "tests/ceres_bridge/random_problem.h"
#include "tests/ceres_bridge/scalar_cost.h"
#include "tests/support/backend.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

bool Logarithm(double x, double& residual, double* slope) {
  residual = std::log(x);
  if (slope != nullptr) *slope = 1 / x;
  return true;
}

bool Contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

class SolveTest : public BackendTest {
 protected:
  SolveTest() {
    options_.logging_type = ceres::SILENT;
    options_.max_num_iterations = 10;
  }

  LeastSquaresReport Solve(ceres::Problem* problem) {
    LeastSquaresOptions own;
    own.devices = {device_id()};
    return occator::Solve(options_, own, problem, &summary_);
  }

  // Returns the solution, after checking the run against Ceres's.
  double SolveLikeCeres(const ScalarCost::Function& function, double start,
                        double lower_bound = -HUGE_VAL) {
    std::array<double, 2> x = {start, start};
    std::array<ceres::Problem, 2> problems;
    for (int i = 0; i < 2; ++i) {
      problems[i].AddResidualBlock(new ScalarCost(function), nullptr, &x[i]);
      problems[i].SetParameterLowerBound(&x[i], 0, lower_bound);
    }
    ceres::Solver::Summary expected;
    ceres::Solve(options_, &problems[1], &expected);
    EXPECT_TRUE(Solve(problems.data()).ran_own_loop);
    EXPECT_TRUE(SameRun(summary_, expected));
    EXPECT_NEAR(x[0], x[1], 1e-9);
    return x[0];
  }

  void ExpectRefused(ceres::Problem* problem, const std::string& cause) {
    EXPECT_TRUE(FailedWith(Solve(problem).status, StatusCode::kInvalidInput, cause));
    EXPECT_EQ(summary_.termination_type, ceres::FAILURE);
    EXPECT_TRUE(Contains(summary_.message, cause));
  }

  ceres::Solver::Options options_;
  ceres::Solver::Summary summary_;
};

TEST_P(SolveTest, RejectsStepsToWhereTheCostIsFalseNanOrUnset) {
  const std::vector<ScalarCost::Function> functions = {
      Logarithm, [](double x, double& r, double* slope) { return x > 0 && Logarithm(x, r, slope); },
      [](double x, double& r, double* slope) { return x <= 0 || Logarithm(x, r, slope); }};
  options_.max_num_iterations = 8;
  for (const ScalarCost::Function& function : functions) {
    EXPECT_LT(SolveLikeCeres(function, 10), 10);
    EXPECT_GT(summary_.num_unsuccessful_steps, 0);
  }
}

TEST_P(SolveTest, FailsIfTheStartCannotBeEvaluated) {
  EXPECT_EQ(SolveLikeCeres(Logarithm, -1), -1);
  EXPECT_EQ(summary_.termination_type, ceres::FAILURE);
}

TEST_P(SolveTest, RestoresTheStartIfALaterJacobianFails) {
  const auto unset_slope = [](double x, double& r, double* slope) {
    return Logarithm(x, r, x > 1.5 ? slope : nullptr);
  };
  EXPECT_EQ(SolveLikeCeres(unset_slope, 2), 2);
  EXPECT_FALSE(summary_.IsSolutionUsable());
}

TEST_P(SolveTest, BacksOffFromABoundAtWhichTheJacobianIsInfinite) {
  const auto root = [](double x, double& r, double* slope) {
    r = std::sqrt(x) - 0.1;
    if (slope != nullptr) *slope = 0.5 / std::sqrt(x);
    return true;
  };
  options_.max_num_iterations = 4;
  EXPECT_LT(SolveLikeCeres(root, 4, 0), 1);
  EXPECT_GT(summary_.num_line_search_steps, 0);
}

TEST_P(SolveTest, GivesUpAfterTooManyInvalidSteps) {
  // The gradient is not zero, but the model's decrease underflows.
  const auto flat = [](double, double& r, double* slope) {
    r = 1e-100;
    if (slope != nullptr) *slope = 1e-100;
    return true;
  };
  options_.gradient_tolerance = 0;
  options_.max_num_consecutive_invalid_steps = 3;
  for (const auto strategy : {ceres::LEVENBERG_MARQUARDT, ceres::DOGLEG}) {
    options_.trust_region_strategy_type = strategy;
    EXPECT_EQ(SolveLikeCeres(flat, 0), 0);
    EXPECT_EQ(summary_.termination_type, ceres::FAILURE);
    EXPECT_EQ(summary_.num_unsuccessful_steps, 2);
  }
}

TEST_P(SolveTest, EliminatesEveryBlockIfNoneShareAResidual) {
  options_.max_num_iterations = 2;
  for (const auto solver : {ceres::DENSE_SCHUR, ceres::SPARSE_SCHUR, ceres::ITERATIVE_SCHUR}) {
    options_.linear_solver_type = solver;
    EXPECT_NEAR(SolveLikeCeres(Logarithm, 1.2), 1, 1e-3);
  }
}

TEST_P(SolveTest, StopsAtTheLimitsOnTimeIterationsAndRadius) {
  options_.max_solver_time_in_seconds = 0;
  EXPECT_EQ(SolveLikeCeres(Logarithm, 2), 2);
  EXPECT_TRUE(Contains(summary_.message, "time"));
  options_.max_solver_time_in_seconds = 1e9;
  options_.min_trust_region_radius = 2e3;
  EXPECT_EQ(SolveLikeCeres(Logarithm, 10), 10);
  EXPECT_TRUE(Contains(summary_.message, "radius"));
  options_.max_num_iterations = 0;
  EXPECT_EQ(SolveLikeCeres(Logarithm, 2), 2);
  EXPECT_TRUE(summary_.IsSolutionUsable());
}

TEST_P(SolveTest, ACallbackSeesTheBestPointOnlyIfAsked) {
  options_.initial_trust_region_radius = 1;
  for (const bool update : {false, true}) {
    RandomProblem problem(1);
    double expected = problem.Cost();
    int calls = 0;
    Callback callback([&](const ceres::IterationSummary& iteration) {
      EXPECT_EQ(iteration.iteration, calls++);
      if (update && iteration.step_is_successful) expected = iteration.cost;
      EXPECT_NEAR(problem.Cost(), expected, 1e-12 * expected);
      return ceres::SOLVER_CONTINUE;
    });
    options_.callbacks = {&callback};
    options_.update_state_every_iteration = update;
    Solve(problem.problem());
    EXPECT_EQ(calls, summary_.iterations.size());
    EXPECT_LT(summary_.final_cost, summary_.initial_cost);
  }
}

TEST_P(SolveTest, ACallbackCanEndTheRunEitherWay) {
  options_.update_state_every_iteration = true;
  for (const auto answer : {ceres::SOLVER_TERMINATE_SUCCESSFULLY, ceres::SOLVER_ABORT}) {
    Callback callback([&](const ceres::IterationSummary& iteration) {
      return iteration.iteration == 2 ? answer : ceres::SOLVER_CONTINUE;
    });
    options_.callbacks = {&callback};
    EXPECT_EQ(SolveLikeCeres(Logarithm, 2) == 2, answer == ceres::SOLVER_ABORT);
    EXPECT_EQ(summary_.iterations.size(), 3);
  }
}

TEST_P(SolveTest, TheUsersExceptionPassesThroughAndLeavesTheStart) {
  RandomProblem problem(1, {5, 600, false});
  const std::vector<double> start = problem.values();
  const double first = *problem.point(300);
  const auto throwing = [&](double x, double& r, double* slope) {
    if (x != first) throw std::domain_error("mine");
    return Logarithm(1, r, slope);
  };
  problem.problem()->AddResidualBlock(new ScalarCost(throwing, 3), nullptr, problem.point(300));
  options_.num_threads = 2;
  EXPECT_THROW(Solve(problem.problem()), std::domain_error);
  EXPECT_EQ(problem.values(), start);
}

// Computes the residuals that the cost functions then only copy.
struct CachedLogarithms final : ceres::EvaluationCallback {
  struct Term {
    double x = 10;
    double residual = kNan;
    double slope = kNan;
  };

  void PrepareForEvaluation(bool jacobians, bool new_point) override {
    calls.emplace_back(jacobians, new_point);
    for (Term& term : terms) {
      if (new_point) term.residual = std::log(term.x);
      term.slope = jacobians ? 1 / term.x : kNan;
    }
  }

  // Enough for several threads.
  std::vector<Term> terms = std::vector<Term>(3000);
  std::vector<std::pair<bool, bool>> calls;
};

TEST_P(SolveTest, CallsAnEvaluationCallbackAsCeresDoes) {
  std::array<CachedLogarithms, 2> caches;
  std::array<ceres::Problem, 2> problems;
  for (int i = 0; i < 2; ++i) {
    ceres::Problem::Options options;
    options.evaluation_callback = &caches[i];
    problems[i] = ceres::Problem(options);
    for (CachedLogarithms::Term& term : caches[i].terms) {
      const auto cached = [&term](double, double& r, double* slope) {
        r = term.residual;
        if (slope != nullptr) *slope = term.slope;
        return std::isfinite(r);
      };
      problems[i].AddResidualBlock(new ScalarCost(cached), nullptr, &term.x);
    }
    problems[i].SetParameterBlockConstant(&caches[i].terms[7].x);
  }
  options_.max_num_iterations = 8;
  options_.num_threads = 2;
  ceres::Solver::Summary expected;
  ceres::Solve(options_, &problems[1], &expected);
  EXPECT_TRUE(Solve(problems.data()).ran_own_loop);
  EXPECT_TRUE(SameRun(summary_, expected));
  EXPECT_EQ(caches[0].calls, caches[1].calls);
}

TEST_P(SolveTest, WithOneThreadUserCodeRunsOnTheCallersAlone) {
  RandomProblem problem(1, {5, 600, false});
  std::atomic<int> elsewhere = 0;
  const auto watching = [&, caller = std::this_thread::get_id()](double, double& r, double* slope) {
    elsewhere += std::this_thread::get_id() != caller ? 1 : 0;
    return Logarithm(1, r, slope);
  };
  for (int point = 0; point < 600; ++point) {
    problem.problem()->AddResidualBlock(new ScalarCost(watching, 3), nullptr, problem.point(point));
  }
  EXPECT_TRUE(Solve(problem.problem()).ran_own_loop);
  EXPECT_EQ(elsewhere, 0);
}

TEST_P(SolveTest, AProblemWithNothingToVaryHasConverged) {
  ceres::Problem problem;
  EXPECT_TRUE(Solve(&problem).ran_own_loop);
  EXPECT_EQ(summary_.termination_type, ceres::CONVERGENCE);
  double x = std::exp(2);
  problem.AddResidualBlock(new ScalarCost(Logarithm), nullptr, &x);
  problem.SetParameterBlockConstant(&x);
  options_.linear_solver_type = ceres::SPARSE_SCHUR;
  EXPECT_OK(Solve(&problem).status);
  EXPECT_EQ(summary_.termination_type, ceres::CONVERGENCE);
  EXPECT_DOUBLE_EQ(summary_.final_cost, 2);
  x = -1;
  ExpectRefused(&problem, "residual block 0");
}

TEST_P(SolveTest, DoesWithoutEliminationIfTheFirstGroupIsConstant) {
  RandomProblem problem(1, {3, 4, false});
  for (int point = 0; point < 4; ++point)
    problem.problem()->SetParameterBlockConstant(problem.point(point));
  options_.linear_solver_ordering = problem.NewOrdering();
  options_.linear_solver_type = ceres::ITERATIVE_SCHUR;
  options_.preconditioner_type = ceres::SCHUR_JACOBI;
  EXPECT_TRUE(Solve(problem.problem()).ran_own_loop);
  EXPECT_EQ(summary_.linear_solver_type_used, ceres::CGNR);
  EXPECT_EQ(summary_.preconditioner_type_used, ceres::JACOBI);
  EXPECT_LT(summary_.final_cost, summary_.initial_cost);
  EXPECT_EQ(options_.linear_solver_ordering->NumElements(), 7);
}

TEST_P(SolveTest, NamesWhatIsWrongWithTheInput) {
  RandomProblem problem(1, {3, 4, false});
  ExpectRefused(nullptr, "null");
  options_.linear_solver_type = ceres::SPARSE_SCHUR;
  options_.linear_solver_ordering = problem.NewOrdering();
  std::vector<double*> blocks;
  problem.problem()->GetParameterBlocks(&blocks);
  for (double* block : blocks)
    options_.linear_solver_ordering->AddElementToGroup(block, block == problem.point(0) ? 1 : 0);
  ExpectRefused(problem.problem(), "not an independent set");
  options_.linear_solver_ordering->Remove(problem.point(0));
  ExpectRefused(problem.problem(), "lacks the parameter block");
  double stranger = 0;
  options_.linear_solver_ordering->AddElementToGroup(&stranger, 0);
  ExpectRefused(problem.problem(), "not in the problem");
  options_.linear_solver_ordering.reset();

  problem.problem()->SetParameterLowerBound(problem.point(1), 2, 5);
  problem.problem()->SetParameterUpperBound(problem.point(1), 2, 5);
  ExpectRefused(problem.problem(), "not below its upper bound");
  problem.problem()->SetParameterBlockConstant(problem.point(1));
  ExpectRefused(problem.problem(), "outside its bounds");
  problem.point(1)[0] = kNan;
  ExpectRefused(problem.problem(), "is nan");
  options_.eta = -1;
  ExpectRefused(problem.problem(), "eta");
}

TEST_P(SolveTest, ServesTheCudaLibraryTypeItself) {
  RandomProblem problem(1);
  options_.dense_linear_algebra_library_type = ceres::CUDA;
#if !OCCATOR_CERES_IS_2_1
  options_.sparse_linear_algebra_library_type = ceres::CUDA_SPARSE;
#endif
  for (const auto solver : {ceres::DENSE_SCHUR, ceres::SPARSE_SCHUR, ceres::CGNR}) {
    options_.linear_solver_type = solver;
    EXPECT_TRUE(Solve(problem.problem()).ran_own_loop);
    EXPECT_TRUE(summary_.IsSolutionUsable());
  }
}

TEST_P(SolveTest, HandsWhatItLacksToCeresAndSaysSo) {
  using Options = ceres::Solver::Options;
  const std::vector<std::pair<std::string, void (*)(Options&)>> cases = {
      {"LINE_SEARCH", [](Options& o) { o.minimizer_type = ceres::LINE_SEARCH; }},
      {"DENSE_QR", [](Options& o) { o.linear_solver_type = ceres::DENSE_QR; }},
      {"use_inner_iterations", [](Options& o) { o.use_inner_iterations = true; }},
      {"dynamic_sparsity", [](Options& o) { o.dynamic_sparsity = true; }},
      {"check_gradients",
       [](Options& o) {
         o.check_gradients = true;
         o.gradient_check_relative_precision = 1;
       }},
      {"CLUSTER_JACOBI", [](Options& o) {
         o.linear_solver_type = ceres::ITERATIVE_SCHUR;
         o.preconditioner_type = ceres::CLUSTER_JACOBI;
       }}};
  const Options plain = options_;
  for (const auto& [name, change] : cases) {
    options_ = plain;
    change(options_);
    RandomProblem problem(1, {3, 6, false});
    const LeastSquaresReport report = Solve(problem.problem());
    EXPECT_FALSE(report.ran_own_loop);
    EXPECT_TRUE(Contains(report.handover_reason, name));
    EXPECT_TRUE(Contains(summary_.FullReport(), report.handover_reason));
    EXPECT_LT(summary_.final_cost, summary_.initial_cost) << summary_.message;
  }
}

TEST_P(SolveTest, PrintsALineAnIterationOnlyIfAsked) {
  options_.max_num_iterations = 2;
  options_.logging_type = ceres::PER_MINIMIZER_ITERATION;
  for (const bool progress : {false, true}) {
    options_.minimizer_progress_to_stdout = progress;
    RandomProblem problem(1);
    ::testing::internal::CaptureStdout();
    Solve(problem.problem());
    const std::string output = ::testing::internal::GetCapturedStdout();
    EXPECT_EQ(std::count(output.begin(), output.end(), '\n'), progress ? 4 : 0);
  }
  EXPECT_TRUE(Contains(summary_.BriefReport(), "Iterations: 3"));
  EXPECT_TRUE(Contains(summary_.FullReport(), device_id() == kHost ? "on the CPU" : "on GPU"));
  EXPECT_FALSE(Contains(summary_.FullReport(), "-1.0"));
}

OCCATOR_ON_EVERY_BACKEND(SolveTest);

}  // namespace
}  // namespace occator::test
