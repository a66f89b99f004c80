// What cost functions, manifolds and callbacks can observe of a run. Each program is solved by
// Occator and by Ceres, and must observe the same.

#include <gmock/gmock.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <functional>
#include <thread>
#include <utility>
#include <vector>

#include "ceres/evaluation_callback.h"
#include "ceres/manifold.h"
#include "internal/ceres_bridge/evaluation_callback.h"
#include "occator/ceres.h"
#include "tests/ceres_bridge/random_problem.h"
#include "tests/ceres_bridge/scalar_cost.h"
#include "tests/support/backend.h"

namespace occator::test {
namespace {

using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using Observations = std::vector<double>;
using SolveFunction = std::function<void(ceres::Problem&)>;

// weight · (x − target), where the target is read at each evaluation.
ceres::CostFunction* NewPull(const double& target, double weight = 1) {
  return new ScalarCost([&target, weight](double x, double& residual, double* slope) {
    residual = weight * (x - target);
    if (slope != nullptr) *slope = weight;
    return true;
  });
}

// Notes its arguments, and what the user's array holds, at each call.
struct WatchingCallback final : ceres::EvaluationCallback {
  explicit WatchingCallback(const double* array) : watched(array) {}
  void PrepareForEvaluation(bool jacobians, bool new_point) override {
    seen.insert(seen.end(), {jacobians ? 1.0 : 0.0, new_point ? 1.0 : 0.0, *watched});
  }
  const double* watched;
  Observations seen;
};

ceres::Problem ProblemWith(ceres::EvaluationCallback* callback) {
  ceres::Problem::Options options;
  options.evaluation_callback = callback;
  return ceres::Problem(options);
}

class UserCodeTest : public BackendTest {
 protected:
  UserCodeTest() { options_.logging_type = ceres::SILENT; }

  void SolveWithOccator(ceres::Problem& problem) {
    LeastSquaresOptions own;
    own.devices = {device_id()};
    EXPECT_TRUE(occator::Solve(options_, own, &problem, &summary_).ran_own_loop);
  }

  // Returns what the program observed of Occator.
  Observations ObserveLikeCeres(const std::function<Observations(const SolveFunction&)>& program) {
    ceres::Solver::Summary expected_summary;
    const Observations expected = program(
        [&](ceres::Problem& problem) { ceres::Solve(options_, &problem, &expected_summary); });
    Observations actual = program([&](ceres::Problem& problem) { SolveWithOccator(problem); });
    EXPECT_THAT(actual, ::testing::Pointwise(DoubleNear(1e-8), expected));
    EXPECT_EQ(summary_.termination_type, expected_summary.termination_type);
    return actual;
  }

  ceres::Solver::Options options_;
  ceres::Solver::Summary summary_;
};

TEST(EvaluationCallbackTest, IsReadFromAProblemEvenAfterAMove) {
  ASSERT_TRUE(internal::CanReadEvaluationCallbacks());
  EXPECT_EQ(internal::EvaluationCallbackOf(ceres::Problem()), nullptr);
  WatchingCallback callback(nullptr);
  ceres::Problem problem;
  problem = ProblemWith(&callback);
  EXPECT_EQ(internal::EvaluationCallbackOf(problem), &callback);
}

TEST_P(UserCodeTest, APriorThatRefersToItsOwnBlockHoldsItNearTheStart) {
  const Observations end = ObserveLikeCeres([](const SolveFunction& solve) {
    const double goal = 10;
    double x = 0;
    ceres::Problem problem;
    problem.AddResidualBlock(NewPull(x, 3), nullptr, &x);
    problem.AddResidualBlock(NewPull(goal), nullptr, &x);
    solve(problem);
    return Observations{x};
  });
  EXPECT_THAT(end, ElementsAre(DoubleNear(1, 1e-3)));
}

TEST_P(UserCodeTest, AnotherBlockReadThroughAPointerKeepsItsStartUnlessAskedOtherwise) {
  const auto program = [](bool has_callback, const SolveFunction& solve) {
    const double goal = 5;
    double a = 1;
    double b = 0;
    WatchingCallback callback(&a);
    ceres::Problem problem = ProblemWith(has_callback ? &callback : nullptr);
    problem.AddResidualBlock(NewPull(goal), nullptr, &a);
    problem.AddResidualBlock(NewPull(a, 0.5), nullptr, &b);
    solve(problem);
    return Observations{a, b};
  };
  EXPECT_THAT(ObserveLikeCeres([&](const SolveFunction& solve) { return program(false, solve); }),
              ElementsAre(DoubleNear(5, 1e-3), DoubleNear(1, 1e-3)));
  EXPECT_THAT(ObserveLikeCeres([&](const SolveFunction& solve) { return program(true, solve); }),
              Each(DoubleNear(5, 1e-3)));
  options_.update_state_every_iteration = true;
  ObserveLikeCeres([&](const SolveFunction& solve) { return program(false, solve); });
}

TEST_P(UserCodeTest, EveryKindOfCallbackFindsInTheArraysWhatItDoesInCeres) {
  options_.max_num_iterations = 9;
  for (const int flags : {0, 1, 2, 3}) {
    const bool has_callback = (flags & 1) != 0;
    options_.update_state_every_iteration = (flags & 2) != 0;
    ObserveLikeCeres([&](const SolveFunction& solve) {
      double x = 10;
      double held = 2;
      WatchingCallback evaluation(&x);
      Observations& seen = evaluation.seen;
      Callback iteration([&](const ceres::IterationSummary&) {
        seen.push_back(x);
        return ceres::SOLVER_CONTINUE;
      });
      options_.callbacks = {&iteration};
      const auto logarithm = [&](double value, double& residual, double* slope) {
        seen.insert(seen.end(), {x, value});
        residual = std::log(value);
        if (slope != nullptr) *slope = 1 / value;
        return value > 0;
      };
      ceres::Problem problem = ProblemWith(has_callback ? &evaluation : nullptr);
      problem.AddResidualBlock(new ScalarCost(logarithm), nullptr, &x);
      problem.AddResidualBlock(new ScalarCost(logarithm), nullptr, &held);
      problem.SetParameterBlockConstant(&held);
      solve(problem);
      seen.push_back(x);
      return seen;
    });
    EXPECT_GT(summary_.num_unsuccessful_steps, 0);
    EXPECT_GT(summary_.num_successful_steps, 1);
  }
}

TEST_P(UserCodeTest, EveryResidualBlockIsCalledAsOftenAsInCeres) {
  options_.max_num_iterations = 3;
  for (const bool has_callback : {false, true}) {
    const Observations calls = ObserveLikeCeres([&](const SolveFunction& solve) {
      std::array<double, 4> x = {1, 2, 3, 4};
      Observations counts(x.size());
      WatchingCallback callback(x.data());
      ceres::Problem problem = ProblemWith(has_callback ? &callback : nullptr);
      for (size_t i = 0; i < x.size(); ++i) {
        const auto counting = [&count = counts[i]](double value, double& residual, double* slope) {
          ++count;
          residual = value * value;
          if (slope != nullptr) *slope = 2 * value;
          return true;
        };
        problem.AddResidualBlock(new ScalarCost(counting), nullptr, &x[i]);
      }
      problem.SetParameterBlockConstant(&x[2]);
      solve(problem);
      return counts;
    });
    EXPECT_THAT(calls, ElementsAre(7, 7, 1, 7));
  }
}

// How many of 100 iterations a loop runs. Inside a parallel region it would run only its thread's.
double IterationsOfAnOrphanedLoop() {
  int count = 0;
#pragma omp for nowait
  for (int i = 0; i < 100; ++i) ++count;
  return count;
}

TEST_P(UserCodeTest, UserCodeIsInNoOpenMpRegion) {
  struct LoopingCallback final : ceres::EvaluationCallback {
    void PrepareForEvaluation(bool /*jacobians*/, bool /*new_point*/) override {
      counts.push_back(IterationsOfAnOrphanedLoop());
    }
    Observations counts;
  };
  options_.num_threads = 2;
  options_.max_num_iterations = 1;
  const Observations seen = ObserveLikeCeres([&](const SolveFunction& solve) {
    LoopingCallback evaluation;
    Callback iteration([&](const ceres::IterationSummary&) {
      evaluation.counts.push_back(IterationsOfAnOrphanedLoop());
      return ceres::SOLVER_CONTINUE;
    });
    options_.callbacks = {&iteration};
    std::atomic<int> short_loops = 0;
    const auto looping = [&](double x, double& residual, double* slope) {
      short_loops += IterationsOfAnOrphanedLoop() < 100 ? 1 : 0;
      residual = x - 1;
      if (slope != nullptr) *slope = 1;
      return true;
    };
    std::vector<double> x(3000);
    ceres::Problem problem = ProblemWith(&evaluation);
    for (double& block : x) problem.AddResidualBlock(new ScalarCost(looping), nullptr, &block);
    solve(problem);
    EXPECT_EQ(short_loops, 0);
    return evaluation.counts;
  });
  EXPECT_THAT(seen, ElementsAre(100, 100, 100, 100, 100));
}

// The real line. It notes which of its methods a thread other than its maker has called.
class WatchingManifold final : public ceres::Manifold {
 public:
  int AmbientSize() const override { return 1; }
  int TangentSize() const override { return 1; }
  bool Plus(const double* x, const double* delta, double* result) const override {
    *result = *x + *delta;
    return Note(plus_elsewhere);
  }
  bool PlusJacobian(const double* /*x*/, double* jacobian) const override {
    *jacobian = 1;
    return Note(jacobian_elsewhere);
  }
  bool Minus(const double* /*y*/, const double* /*x*/, double* /*result*/) const override {
    return false;
  }
  bool MinusJacobian(const double* /*x*/, double* /*jacobian*/) const override { return false; }

  mutable std::atomic<bool> plus_elsewhere = false;
  mutable std::atomic<bool> jacobian_elsewhere = false;

 private:
  bool Note(std::atomic<bool>& elsewhere) const {
    if (std::this_thread::get_id() != maker_) {
      elsewhere = true;
    } else if (++calls_ % 256 == 0) {
      // Other threads get time to take their part, even on a busy machine.
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return true;
  }

  std::thread::id maker_ = std::this_thread::get_id();
  mutable int calls_ = 0;
};

TEST_P(UserCodeTest, AManifoldIsCalledFromOtherThreadsOnlyWhereCeresDoesSo) {
  options_.num_threads = 2;
  options_.max_num_iterations = 2;
  // Returns whether Plus and PlusJacobian were.
  const auto program = [](const SolveFunction& solve) {
    const double goal = 5;
    std::vector<double> x(5000);
    ceres::Problem problem;
    auto* manifold = new WatchingManifold;
    for (double& block : x) {
      problem.AddResidualBlock(NewPull(goal), nullptr, &block);
      problem.SetManifold(&block, manifold);
    }
    solve(problem);
    EXPECT_THAT(x, Each(DoubleNear(goal, 1e-3)));
    return std::pair<bool, bool>(manifold->plus_elsewhere, manifold->jacobian_elsewhere);
  };
  const auto in_ceres =
      program([&](ceres::Problem& problem) { ceres::Solve(options_, &problem, &summary_); });
  const auto in_occator = program([&](ceres::Problem& problem) { SolveWithOccator(problem); });
  EXPECT_LE(in_occator.first, in_ceres.first);
  EXPECT_LE(in_occator.second, in_ceres.second);
}

OCCATOR_ON_EVERY_BACKEND(UserCodeTest);

}  // namespace
}  // namespace occator::test
