#ifndef OCCATOR_TESTS_CERES_BRIDGE_RANDOM_PROBLEM_H_
#define OCCATOR_TESTS_CERES_BRIDGE_RANDOM_PROBLEM_H_

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include "ceres/problem.h"
#include "ceres/solver.h"

namespace occator::test {

struct ProblemShape {
  int num_cameras = 5;
  int num_points = 20;
  // Of sizes, manifolds, losses and constant blocks. Otherwise the sizes are those of a BAL scene.
  bool variety = true;
  bool bounds = false;
};

// A smooth, well-posed and far from linear problem, in which no two "points" share a residual.
// The same seed and shape give the same problem.
class RandomProblem {
 public:
  explicit RandomProblem(int seed, const ProblemShape& shape = {},
                         const ceres::Problem::Options& options = {});

  ceres::Problem* problem() { return &problem_; }
  // Every parameter block's elements, one block after another.
  std::vector<double> values() const;
  // By Ceres's own evaluation.
  double Cost();
  double* point(int index) { return blocks_[num_cameras_ + index].data(); }
  // The points, and then the cameras in two groups.
  std::shared_ptr<ceres::ParameterBlockOrdering> NewOrdering();

 private:
  int Between(int least, int most) {
    return least + static_cast<int>(random_() % (most - least + 1));
  }
  bool OneIn(int count) { return shape_.variety && Between(1, count) == 1; }
  void AddBlock(int size);
  void AddResidual(int height, const std::vector<int>& blocks, bool linear);

  ProblemShape shape_;
  int num_cameras_;
  std::mt19937 random_;
  std::vector<std::vector<double>> blocks_;
  ceres::Problem problem_;
};

class Callback final : public ceres::IterationCallback {
 public:
  using Function = std::function<ceres::CallbackReturnType(const ceres::IterationSummary&)>;
  explicit Callback(Function function) : function_(std::move(function)) {}
  ceres::CallbackReturnType operator()(const ceres::IterationSummary& summary) override {
    return function_(summary);
  }

 private:
  Function function_;
};

// Whether every iteration, and all the counts, are those of the reference.
::testing::AssertionResult SameRun(const ceres::Solver::Summary& actual,
                                   const ceres::Solver::Summary& expected);

::testing::AssertionResult SameValues(const std::vector<double>& actual,
                                      const std::vector<double>& expected);

}  // namespace occator::test

#endif  // OCCATOR_TESTS_CERES_BRIDGE_RANDOM_PROBLEM_H_
