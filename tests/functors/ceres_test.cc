// occator::AutoDiffCostFunction under occator::Solve, against Ceres's under ceres::Solve.

#include "occator/ceres.h"

#include <gmock/gmock.h>

#include <array>
#include <deque>
#include <functional>
#include <random>

#include "ceres/autodiff_cost_function.h"
#include "ceres/evaluation_callback.h"
#include "ceres/loss_function.h"
#include "ceres/manifold.h"
#include "ceres/product_manifold.h"
#include "internal/ceres_bridge/built_in_twins.h"
#include "tests/ceres_bridge/random_problem.h"
#include "tests/functors/ceres_functors.h"
#include "tests/support/backend.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

template <typename Functor, int... kSizes>
ceres::CostFunction* NewCeresCost(Functor* functor) {
  return new ceres::AutoDiffCostFunction<Functor, kSizes...>(functor, ceres::DO_NOT_TAKE_OWNERSHIP);
}

using LossOfRow = std::function<ceres::LossFunction*(int)>;

// Every camera sees every point. The first camera and the first point are constant, so one residual
// block is no row.
struct Sightings {
  static constexpr int kCameras = 4;
  static constexpr int kPoints = 12;
  static constexpr int kRows = kCameras * kPoints - 1;

  // With `ours`, every `stride`-th cost function is Occator's.
  Sightings(bool ours, const LossOfRow& loss, int stride = 1,
            const ceres::Problem::Options& options = {})
      : values(7 * kCameras + 3 * kPoints + 14), problem(options) {
    std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    std::normal_distribution<double> noise(0, 0.3);
    for (int i = 0; i < 3 * kPoints; ++i) point(0)[i] = 5 * noise(random);
    for (int row = 0; row < kCameras * kPoints; ++row) {
      double* seen = point(row / kCameras);
      const int camera = row % kCameras;
      functors.push_back({{seen[0] + noise(random), seen[1] + camera, seen[2] + noise(random)}});
      problem.AddResidualBlock(ours && row % stride == 0
                                   ? NewSightingCost(&functors.back())
                                   : NewCeresCost<Sighting, 3, 4, 3, 3>(&functors.back()),
                               loss ? loss(row) : nullptr, rotation(camera), shift(camera), seen);
    }
    for (int camera = 0; camera < kCameras; ++camera) {
      rotation(camera)[0] = 1;
      shift(camera)[1] = 0.8 * camera;
      problem.SetManifold(rotation(camera), new ceres::QuaternionManifold);
    }
    for (double* block : {rotation(0), shift(0), point(0)})
      problem.SetParameterBlockConstant(block);
  }

  double* rotation(int camera) { return &values[7 * camera]; }
  double* shift(int camera) { return rotation(camera) + 4; }
  double* point(int index) { return &values[7 * kCameras + 3 * index]; }

  std::vector<double> values;
  std::deque<Sighting> functors;
  ceres::Problem problem;
};

class MovedCostTest : public BackendTest {
 protected:
  MovedCostTest() {
    options_.linear_solver_type = ceres::SPARSE_SCHUR;
    options_.max_num_iterations = 6;
  }

  // Solves both, and expects that so many residual blocks would be on a GPU.
  void ExpectSame(Sightings& ours, Sightings& theirs, int on_gpu,
                  const std::function<void(Sightings&)>& after_second_iteration = {}) {
    Sightings* current = &theirs;
    Callback callback([&](const ceres::IterationSummary& iteration) {
      if (iteration.iteration == 2) after_second_iteration(*current);
      return ceres::SOLVER_CONTINUE;
    });
    ceres::Solver::Options options = options_;
    if (after_second_iteration) options.callbacks = {&callback};
    ceres::Solver::Summary expected;
    ceres::Solve(options, &theirs.problem, &expected);
    current = &ours;
    LeastSquaresOptions own;
    own.devices = {device_id()};
    report_ = Solve(options, own, &ours.problem, &summary_);
    ASSERT_OK(report_.status);
    EXPECT_TRUE(SameRun(summary_, expected));
    EXPECT_TRUE(SameValues(ours.values, theirs.values));
    EXPECT_EQ(report_.num_residual_blocks_on_gpu, device_id() == kHost ? 0 : on_gpu);
    EXPECT_EQ(report_.num_residual_blocks_on_cpu + report_.num_residual_blocks_on_gpu,
              ours.problem.NumResidualBlocks());
  }
  void ExpectSameWith(const LossOfRow& loss, int on_gpu, int stride = 1) {
    Sightings ours(true, loss, stride), theirs(false, loss);
    ExpectSame(ours, theirs, on_gpu);
    EXPECT_THAT(report_.warnings, IsEmpty());
  }

  ceres::Solver::Options options_;
  ceres::Solver::Summary summary_;
  LeastSquaresReport report_;
};

TEST_P(MovedCostTest, EveryRowMovesAndTheRunIsThatOfCeres) {
  for (const auto type : {ceres::SPARSE_SCHUR, ceres::SPARSE_NORMAL_CHOLESKY}) {
    options_.linear_solver_type = type;
    ExpectSameWith({}, Sightings::kRows);
  }
  if (device_id() != kHost) {
    EXPECT_THAT(summary_.message, HasSubstr("evaluated 47 of 48 residual blocks on GPU"));
  }
}

TEST_P(MovedCostTest, TheLossesOfCeresMoveAtAnyScale) {
  ExpectSameWith(
      [](int row) -> ceres::LossFunction* {
        const double scale = row % 2 == 0 ? 0.4 : 0.9;
        if (row % 7 == 0) return new ceres::HuberLoss(scale);
        if (row % 7 == 1) return new ceres::SoftLOneLoss(scale);
        if (row % 7 == 2) return new ceres::CauchyLoss(scale);
        if (row % 7 == 3) return new ceres::ArctanLoss(scale);
        if (row % 7 == 4) return new ceres::TukeyLoss(3 * scale);
        return row % 7 == 5 ? new ceres::TrivialLoss : nullptr;
      },
      // Without CUDA, the built-in losses have no code for a GPU.
      internal::kBuiltWithCuda ? Sightings::kRows : 13);
}

TEST_P(MovedCostTest, OtherLossesAndCostFunctionsStayOnTheCpuInTheSameRun) {
  const auto loss = [](int row) {
    return row < 8 ? new ceres::ScaledLoss(nullptr, 2, ceres::TAKE_OWNERSHIP) : nullptr;
  };
  ExpectSameWith(loss, 40);
  ExpectSameWith(loss, 20, /*stride=*/2);
}

TEST_P(MovedCostTest, ManifoldsAndBoundsActAsInCeres) {
  using Pose = ceres::ProductManifold<ceres::EuclideanManifold<3>, ceres::EigenQuaternionManifold>;
  Tie<7> tie;
  for (const bool bounds : {false, true}) {
    Sightings ours(true, {}), theirs(false, {});
    for (Sightings* it : {&ours, &theirs}) {
      it->problem.SetManifold(it->shift(1), new ceres::SubsetManifold(3, {0}));
      it->problem.SetManifold(it->shift(2), new ceres::SubsetManifold(3, {1}));
      it->problem.SetManifold(it->point(5), new ceres::SubsetManifold(3, {0, 2}));
      it->problem.SetManifold(it->point(6), new ceres::EuclideanManifold<3>);
      if (bounds) it->problem.SetParameterUpperBound(it->shift(2), 1, 1.5);
      double* poses = it->point(Sightings::kPoints);
      std::copy_n(std::array{1., 2., 3., 0., 0.6, 0., 0.8, 0., 0., 0., 0., 0., 0., 1.}.begin(), 14,
                  poses);
      it->problem.AddResidualBlock(
          it == &ours ? NewTieCost(&tie) : NewCeresCost<Tie<7>, 7, 7, 7>(&tie), nullptr, poses,
          poses + 7);
      it->problem.SetManifold(poses, new Pose);
      it->problem.SetParameterBlockConstant(poses + 7);
    }
    ExpectSame(ours, theirs, Sightings::kRows + 1);
  }
}

TEST_P(MovedCostTest, ChangesBetweenSolvesAreSeen) {
  Sightings ours(true, {}), theirs(false, {});
  ExpectSame(ours, theirs, Sightings::kRows);
  for (Sightings* it : {&ours, &theirs}) {
    it->functors[9].seen.x() += 1;
    it->shift(0)[2] = 0.5;
    it->problem.SetParameterBlockVariable(it->point(0));
  }
  ExpectSame(ours, theirs, Sightings::kRows + 1);
}

TEST_P(MovedCostTest, ChangesByAnIterationCallbackAreSeen) {
  options_.function_tolerance = options_.gradient_tolerance = options_.parameter_tolerance = 0;
  options_.initial_trust_region_radius = 0.1;
  options_.max_num_iterations = 4;
  for (int change = 0; change < 3; ++change) {
    Sightings ours(true, {}), theirs(false, {});
    ExpectSame(ours, theirs, change == 0 ? Sightings::kRows : 0, [&](Sightings& it) {
      if (change == 1) it.functors[9].seen.x() += 0.01;
      if (change == 2) it.shift(0)[2] += 0.01;
    });
    EXPECT_EQ(report_.warnings.size(), change > 0 && device_id() != kHost ? 1 : 0);
  }
}

TEST_P(MovedCostTest, NothingMovesWithAnEvaluationCallback) {
  struct Idle final : ceres::EvaluationCallback {
    void PrepareForEvaluation(bool /*jacobians*/, bool /*new_point*/) override {}
  } callback;
  ceres::Problem::Options options;
  options.evaluation_callback = &callback;
  Sightings ours(true, {}, 1, options), theirs(false, {}, 1, options);
  ExpectSame(ours, theirs, 0);
}

TEST_P(MovedCostTest, FunctorsThatPointToTheHostStayThere) {
  const double weight = 2;
  Sightings ours(true, {}), theirs(false, {});
  ours.functors[6].weight = theirs.functors[6].weight = &weight;
  // The rows with a constant block are batches of their own.
  ExpectSame(ours, theirs, Sightings::kCameras + Sightings::kPoints - 2);
  if (device_id() != kHost) {
    EXPECT_THAT(report_.warnings, ElementsAre(HasSubstr("residual block 5 and those like it")));
  }
}

TEST_P(MovedCostTest, AFailedStartIsExplainedAndChangesNothing) {
  Sightings ours(true, {});
  ours.functors[22].seen.y() = NAN;
  const std::vector<double> start = ours.values;
  LeastSquaresOptions own;
  own.devices = {device_id()};
  options_.logging_type = ceres::SILENT;
  Solve(options_, own, &ours.problem, &summary_);
  EXPECT_EQ(summary_.termination_type, ceres::FAILURE);
  EXPECT_THAT(summary_.message, HasSubstr("residual block 22"));
  EXPECT_EQ(ours.values, start);
}

OCCATOR_ON_EVERY_BACKEND(MovedCostTest);

TEST(TwinLossTest, TheScaleIsReadFromTheValues) {
  for (const double scale : {1e-9, 0.37, 1.0, 2e7}) {
    const auto expect_twin = [&](const ceres::LossFunction& loss) {
      const internal::LossType type = internal::LossTypeOf(typeid(loss));
      EXPECT_DOUBLE_EQ(internal::ScaleOf(loss, type), scale) << typeid(loss).name();
      EXPECT_TRUE(internal::MakeTwinLoss(loss, type, scale)) << typeid(loss).name();
      EXPECT_FALSE(internal::MakeTwinLoss(loss, type, 1.001 * scale)) << typeid(loss).name();
    };
    expect_twin(ceres::HuberLoss(scale));
    expect_twin(ceres::SoftLOneLoss(scale));
    expect_twin(ceres::CauchyLoss(scale));
    expect_twin(ceres::ArctanLoss(scale));
    expect_twin(ceres::TukeyLoss(scale));
  }
}

TEST(AutoDiffCostFunctionTest, ServesStockCeres) {
  Sightings ours(true, {}), theirs(false, {});
  ceres::Solver::Summary actual, expected;
  ceres::Solve({}, &ours.problem, &actual);
  ceres::Solve({}, &theirs.problem, &expected);
  EXPECT_TRUE(SameRun(actual, expected));
  EXPECT_TRUE(SameValues(ours.values, theirs.values));
}

// Residual i is x^(i + 1).
struct Powers {
  Powers(int count, int* deaths) : count(count), deaths(deaths) {}
  ~Powers() { ++*deaths; }

  template <typename T>
  bool operator()(const T* x, T* residuals) const {
    for (int i = 0; i < count; ++i) residuals[i] = ceres::pow(x[0], i + 1.0);
    return true;
  }

  int count;
  int* deaths;
};

TEST(AutoDiffCostFunctionTest, HasTheConstructorsAndTheOwnershipOfCeres) {
  using Fixed = AutoDiffCostFunction<Powers, 2, 1>;
  using Dynamic = AutoDiffCostFunction<Powers, ceres::DYNAMIC, 1>;
  const auto expect_powers = [](const ceres::CostFunction& cost) {
    const double x = 3;
    const double* parameters = &x;
    std::vector<double> residuals(cost.num_residuals()), slopes(cost.num_residuals());
    double* jacobians = slopes.data();
    EXPECT_TRUE(cost.Evaluate(&parameters, residuals.data(), &jacobians));
    EXPECT_THAT(cost.parameter_block_sizes(), ElementsAre(1));
    EXPECT_THAT(residuals, ElementsAre(3, 9));
    EXPECT_THAT(slopes, ElementsAre(1, 6));
  };
  int deaths = 0;
  Powers kept(2, &deaths);
  expect_powers(Fixed(&kept, ceres::DO_NOT_TAKE_OWNERSHIP));
  expect_powers(Dynamic(&kept, 2, ceres::DO_NOT_TAKE_OWNERSHIP));
  EXPECT_EQ(deaths, 0);
  expect_powers(Fixed(std::make_unique<Powers>(2, &deaths)));
  expect_powers(Fixed(2, &deaths));
  expect_powers(Dynamic(std::make_unique<Powers>(2, &deaths), 2));
  EXPECT_EQ(deaths, 3);
  Fixed first(new Powers(2, &deaths));
  expect_powers(Fixed(std::move(first)));
  EXPECT_EQ(deaths, 4);
}

}  // namespace
}  // namespace occator::test
