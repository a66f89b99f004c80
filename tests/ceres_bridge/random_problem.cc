#include "tests/ceres_bridge/random_problem.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "ceres/cost_function.h"
#include "ceres/loss_function.h"
#include "ceres/manifold.h"
#include "ceres/ordered_groups.h"
#include "internal/base/error.h"

namespace occator::test {
namespace {

double Uniform(std::mt19937& random) { return std::ldexp(static_cast<double>(random()), -31) - 1; }

// t + wave · sin t for each element of t = A x − b.
class WavyCost final : public ceres::CostFunction {
 public:
  WavyCost(int height, const std::vector<int>& sizes, bool linear, std::mt19937& random)
      : wave_(linear ? 0 : 1.5) {
    set_num_residuals(height);
    *mutable_parameter_block_sizes() = sizes;
    for (int i = 0; i < height; ++i) {
      b_.push_back(3 * Uniform(random));
      for (const int size : sizes) {
        for (int j = 0; j < size; ++j) a_.push_back(linear ? (i == j ? 0.5 : 0) : Uniform(random));
      }
    }
  }

  bool Evaluate(const double* const* x, double* residuals, double** jacobians) const override {
    const std::vector<int>& sizes = parameter_block_sizes();
    const double* a = a_.data();
    for (int i = 0; i < num_residuals(); ++i) {
      const double* row = a;
      double t = -b_[i];
      for (size_t block = 0; block < sizes.size(); ++block) {
        for (int j = 0; j < sizes[block]; ++j) t += *a++ * x[block][j];
      }
      residuals[i] = t + wave_ * std::sin(t);
      for (size_t block = 0; jacobians != nullptr && block < sizes.size(); row += sizes[block++]) {
        for (int j = 0; jacobians[block] != nullptr && j < sizes[block]; ++j) {
          jacobians[block][i * sizes[block] + j] = (1 + wave_ * std::cos(t)) * row[j];
        }
      }
    }
    return true;
  }

 private:
  double wave_;
  std::vector<double> a_;
  std::vector<double> b_;
};

ceres::LossFunction* NewLoss(int kind) {
  if (kind == 0) return new ceres::HuberLoss(1);
  if (kind == 1) return new ceres::CauchyLoss(2);
  if (kind == 2) return new ceres::ScaledLoss(nullptr, 3, ceres::TAKE_OWNERSHIP);
  // The one with a positive second derivative.
  return new ceres::TolerantLoss(1, 2);
}

class Differences {
 public:
  template <typename T>
  void Equal(const char* name, const T& actual, const T& expected) {
    if (actual != expected)
      Add(name, ::testing::PrintToString(actual), ::testing::PrintToString(expected));
  }
  void Near(const char* name, double actual, double expected, double tolerance) {
    if (!(std::abs(actual - expected) <= tolerance)) Equal(name, actual, expected);
  }
  void Close(const char* name, double actual, double expected, double tolerance) {
    Near(name, actual, expected, tolerance * std::abs(expected));
  }
  bool empty() const { return text_.empty(); }
  ::testing::AssertionResult Result(const std::string& place) const {
    return empty() ? ::testing::AssertionSuccess()
                   : ::testing::AssertionFailure() << place << text_;
  }

 private:
  void Add(const char* name, const std::string& actual, const std::string& expected) {
    text_ += internal::Concat("\n  ", name, " is ", actual, ", not ", expected);
  }

  std::string text_;
};

#define OCCATOR_COMPARE(how, field, ...) \
  differences.how(#field, actual.field, expected.field, __VA_ARGS__)
#define OCCATOR_COMPARE_EXACTLY(field) differences.Equal(#field, actual.field, expected.field)

void CompareIteration(const ceres::IterationSummary& actual,
                      const ceres::IterationSummary& expected, Differences& differences) {
  OCCATOR_COMPARE_EXACTLY(iteration);
  OCCATOR_COMPARE_EXACTLY(step_is_valid);
  OCCATOR_COMPARE_EXACTLY(step_is_successful);
  OCCATOR_COMPARE_EXACTLY(step_is_nonmonotonic);
  OCCATOR_COMPARE_EXACTLY(linear_solver_iterations);
  OCCATOR_COMPARE(Close, cost, 1e-6);
  OCCATOR_COMPARE(Near, cost_change, 1e-6 * expected.cost);
  OCCATOR_COMPARE(Close, gradient_max_norm, 1e-4);
  OCCATOR_COMPARE(Close, gradient_norm, 1e-4);
  OCCATOR_COMPARE(Close, relative_decrease, 1e-4);
  OCCATOR_COMPARE(Close, trust_region_radius, 1e-4);
  // Ceres 2.2 leaves it at 0 until a step has been accepted.
  if (expected.step_norm != 0) OCCATOR_COMPARE(Close, step_norm, 1e-4);
}

}  // namespace

RandomProblem::RandomProblem(int seed, const ProblemShape& shape,
                             const ceres::Problem::Options& options)
    : shape_(shape), num_cameras_(shape.num_cameras), random_(seed), problem_(options) {
  const int num_blocks = shape.num_cameras + shape.num_points;
  for (int block = 0; block < num_blocks; ++block) {
    const bool camera = block < num_cameras_;
    const int usual_size = camera ? 9 : 3;
    AddBlock(shape.variety && !OneIn(3) ? Between(1, camera ? 17 : 5) : usual_size);
    AddResidual(static_cast<int>(blocks_.back().size()), {block}, /*linear=*/true);
  }
  for (int point = num_cameras_; point < num_blocks; ++point) {
    for (int views = Between(2, 4); views > 0; --views) {
      std::vector<int> blocks = {Between(0, num_cameras_ - 1)};
      // The first camera also stands for intrinsics that many share.
      if (blocks.front() != 0 && OneIn(2)) blocks.push_back(0);
      blocks.insert(OneIn(2) ? blocks.begin() : blocks.end(), point);
      AddResidual(shape.variety ? Between(1, 4) : 2, blocks, /*linear=*/false);
    }
  }
  std::vector<int> cameras = {num_cameras_ - 1};
  for (int camera = num_cameras_ - 2; camera >= 0 && shape.variety; --camera) {
    cameras.push_back(camera);
    if (OneIn(2)) AddResidual(Between(1, 7), cameras, /*linear=*/false);
  }
  if (OneIn(3)) AddBlock(2);
}

void RandomProblem::AddBlock(int size) {
  std::vector<double>& block = blocks_.emplace_back(size);
  for (double& value : block) value = Uniform(random_);
  problem_.AddParameterBlock(block.data(), size);
  if (size == 4 && OneIn(2)) {
    block = {0.5, -0.5, 0.5, 0.5};
    problem_.SetManifold(block.data(), new ceres::QuaternionManifold);
  } else if (OneIn(5)) {
    problem_.SetManifold(block.data(), new ceres::SubsetManifold(size, {Between(0, size - 1)}));
  } else if (OneIn(6)) {
    problem_.SetParameterBlockConstant(block.data());
  } else if (shape_.bounds && Between(0, 2) == 0) {
    // Some starting points are outside these.
    problem_.SetParameterLowerBound(block.data(), Between(0, size - 1), -0.7);
    problem_.SetParameterUpperBound(block.data(), Between(0, size - 1), 0.8);
  }
}

void RandomProblem::AddResidual(int height, const std::vector<int>& blocks, bool linear) {
  std::vector<int> sizes;
  std::vector<double*> addresses;
  for (const int block : blocks) {
    sizes.push_back(static_cast<int>(blocks_[block].size()));
    addresses.push_back(blocks_[block].data());
  }
  ceres::LossFunction* loss = !linear && OneIn(2) ? NewLoss(Between(0, 3)) : nullptr;
  problem_.AddResidualBlock(new WavyCost(height, sizes, linear, random_), loss, addresses);
}

std::vector<double> RandomProblem::values() const {
  std::vector<double> all;
  for (const std::vector<double>& block : blocks_)
    all.insert(all.end(), block.begin(), block.end());
  return all;
}

double RandomProblem::Cost() {
  double cost = 0;
  EXPECT_TRUE(problem_.Evaluate({}, &cost, nullptr, nullptr, nullptr));
  return cost;
}

std::shared_ptr<ceres::ParameterBlockOrdering> RandomProblem::NewOrdering() {
  auto ordering = std::make_shared<ceres::ParameterBlockOrdering>();
  for (int block = 0; block < blocks_.size(); ++block) {
    ordering->AddElementToGroup(blocks_[block].data(), block < num_cameras_ ? 5 + block % 2 : 2);
  }
  return ordering;
}

::testing::AssertionResult SameRun(const ceres::Solver::Summary& actual,
                                   const ceres::Solver::Summary& expected) {
  Differences differences;
  for (size_t i = 0; i < std::min(actual.iterations.size(), expected.iterations.size()); ++i) {
    CompareIteration(actual.iterations[i], expected.iterations[i], differences);
    if (!differences.empty()) return differences.Result(internal::Concat("in iteration ", i));
  }
  OCCATOR_COMPARE_EXACTLY(termination_type);
  OCCATOR_COMPARE_EXACTLY(iterations.size());
  OCCATOR_COMPARE(Close, initial_cost, 1e-12);
  OCCATOR_COMPARE(Close, fixed_cost, 1e-12);
  OCCATOR_COMPARE_EXACTLY(num_successful_steps);
  OCCATOR_COMPARE_EXACTLY(num_unsuccessful_steps);
  OCCATOR_COMPARE_EXACTLY(num_line_search_steps);
  OCCATOR_COMPARE_EXACTLY(num_linear_solves);
  OCCATOR_COMPARE_EXACTLY(num_parameter_blocks);
  OCCATOR_COMPARE_EXACTLY(num_parameters);
  OCCATOR_COMPARE_EXACTLY(num_effective_parameters);
  OCCATOR_COMPARE_EXACTLY(num_residual_blocks);
  OCCATOR_COMPARE_EXACTLY(num_residuals);
  OCCATOR_COMPARE_EXACTLY(num_parameter_blocks_reduced);
  OCCATOR_COMPARE_EXACTLY(num_parameters_reduced);
  OCCATOR_COMPARE_EXACTLY(num_effective_parameters_reduced);
  OCCATOR_COMPARE_EXACTLY(num_residual_blocks_reduced);
  OCCATOR_COMPARE_EXACTLY(num_residuals_reduced);
  OCCATOR_COMPARE_EXACTLY(is_constrained);
  OCCATOR_COMPARE_EXACTLY(linear_solver_type_used);
  OCCATOR_COMPARE_EXACTLY(preconditioner_type_used);
  OCCATOR_COMPARE_EXACTLY(linear_solver_ordering_given);
  OCCATOR_COMPARE_EXACTLY(linear_solver_ordering_used);
  OCCATOR_COMPARE_EXACTLY(schur_structure_given);
  return differences.Result(actual.message + "\n" + expected.message);
}

::testing::AssertionResult SameValues(const std::vector<double>& actual,
                                      const std::vector<double>& expected) {
  Differences differences;
  OCCATOR_COMPARE_EXACTLY(size());
  for (size_t i = 0; differences.empty() && i < actual.size(); ++i) {
    differences.Near("a parameter", actual[i], expected[i], 1e-5);
  }
  return differences.Result("");
}

}  // namespace occator::test
