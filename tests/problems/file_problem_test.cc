#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "ceres/ordered_groups.h"
#include "ceres/problem.h"
#include "internal/base/error.h"
#include "internal/problems/ceres_file_problem.h"
#include "tests/problems/published_costs.h"
#include "tests/support/data.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace occator::internal {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::IsEmpty;
using ::testing::Pointwise;
using ::testing::StartsWith;

const char* const kIdentity3 = " 1 0 0 1 0 1\n";
const char* const kIdentity6 = " 1 0 0 0 0 0 1 0 0 0 0 1 0 0 0 1 0 0 1 0 1\n";

CeresFileProblem FromText(const std::string& text, const char* loss = "none") {
  return CeresFileProblem(ReadProblemFile(test::ScratchFolder().Write("problem", text)), loss);
}

double CostOf(CeresFileProblem&& problem) {
  double cost = NAN;
  problem.problem()->Evaluate({}, &cost, nullptr, nullptr, nullptr);
  return cost;
}

const G2oGraph& GraphOf(const CeresFileProblem& problem) {
  return std::get<G2oGraph>(problem.file());
}

auto Warns(const std::string& start, int count) {
  return Contains(AllOf(StartsWith(start), EndsWith(Concat(": ", count))));
}

TEST(FileProblemTest, StartsAtThePublishedCostOfEachDataFile) {
  OCCATOR_SKIP_WITHOUT_DATA();
  for (const test::PublishedCosts& published : test::kPublishedCosts) {
    CeresFileProblem problem(ReadProblemFile(test::DataPath(published.file)));
    if (published.name == std::string("cubicle")) {
      EXPECT_THAT(problem.warnings(), Warns("information matrices", 5021));
    } else if (published.name == std::string("csail")) {
      EXPECT_THAT(problem.warnings(), Warns("vertices that the file does not define", 1045));
    } else {
      EXPECT_THAT(problem.warnings(), IsEmpty()) << published.name;
    }
    EXPECT_NEAR(CostOf(std::move(problem)) / published.initial_cost, 1, 1e-8) << published.name;
  }
}

TEST(FileProblemTest, MeasuresALandmarkInTheFrameOfThePose) {
  // Facing +y from (1, 1), the point is 3 ahead and 1 to the left: an error of (1, 1).
  EXPECT_NEAR(CostOf(FromText("VERTEX_SE2 0 1 1 1.5707963267948966\nVERTEX_XY 1 0 4\n"
                              "EDGE_SE2_XY 0 1 2 0 4 1 2\n")),
              (4 + 2 * 1 + 2) / 2.0, 1e-12);
}

TEST(FileProblemTest, MeasuresALandmarkInTheFrameOfTheSensor) {
  // The robot faces +y, so the sensor is at (0, 1, 0), and turned by a half turn about x.
  EXPECT_NEAR(CostOf(FromText(Concat("PARAMS_SE3OFFSET 7 1 0 0 1 0 0 0\n"
                                     "VERTEX_SE3:QUAT 0 0 0 0 0 0 1 1\nVERTEX_TRACKXYZ 1 2 4 5\n"
                                     "EDGE_SE3_TRACKXYZ 0 1 7 3 2 -3",
                                     kIdentity3))),
              2 * 2 / 2.0, 1e-12);
}

TEST(FileProblemTest, WrapsTheAngleOfTheError) {
  EXPECT_NEAR(CostOf(FromText(Concat("VERTEX_SE2 0 0 0 3\nVERTEX_SE2 1 0 0 -3\nEDGE_SE2 0 1 0 0 0",
                                     kIdentity3))),
              std::pow(2 * M_PI - 6, 2) / 2, 1e-12);
}

TEST(FileProblemTest, TakesAQuaternionOfEitherSignAndAnyLength) {
  // The information matrix couples x and qx, which makes the sign of the error matter.
  for (const char* quaternion : {"0.6 0 0 0.8", "-0.6 0 0 -0.8", "0.6006 0 0 0.8008", "3 0 0 4"}) {
    EXPECT_NEAR(CostOf(FromText(Concat(
                    "VERTEX_SE3:QUAT 0 0 0 0 0 0 0 1.001\nVERTEX_SE3:QUAT 1 1 0 0 ", quaternion,
                    "\nEDGE_SE3:QUAT 0 1 0 0 0 0 0 0 0.999 1 0 0 0.5 0 0 1 0 0 0 0 1 0 0 0 1 0 0 "
                    "1 0 1\n"))),
                (1 + 0.6 + 0.36) / 2, 1e-12);
  }
}

TEST(FileProblemTest, SetsNegativeEigenvaluesToZeroAndSaysSo) {
  // [1 2; 2 1] has the eigenvalue 3 along (1, 1), and -1 across it.
  CeresFileProblem problem =
      FromText("VERTEX_SE2 0 0 0 0\nVERTEX_XY 1 1 0\nEDGE_SE2_XY 0 1 0 0 1 2 1");
  EXPECT_THAT(problem.warnings(), Warns("information matrices", 1));
  EXPECT_NEAR(CostOf(std::move(problem)), 0.75, 1e-12);
}

TEST(FileProblemTest, StartsMissingPosesFromOdometryAndNotFromLoopClosures) {
  const CeresFileProblem problem = FromText(
      Concat("EDGE_SE2 10 30 9 9 0", kIdentity3, "EDGE_SE2 30 20 -2 0 0", kIdentity3,
             "EDGE_SE2 10 20 1 0 1.5707963267948966", kIdentity3, "EDGE_SE2_XY 30 25 1 0 1 0 1\n"));
  EXPECT_THAT(problem.warnings(), Warns("vertices that the file does not define", 4));
  const auto near = [](const G2oGraph::Values& values) {
    return Pointwise(DoubleNear(1e-12), values);
  };
  EXPECT_THAT(GraphOf(problem).vertices[3].estimate, near({1, 2, M_PI / 2}));
  EXPECT_THAT(GraphOf(problem).vertices[2].estimate, near({1, 3}));
}

TEST(FileProblemTest, AnyTreeOfEdgesWithMissingVerticesStartsAtNoCost) {
  EXPECT_NEAR(
      CostOf(FromText(Concat(
          "VERTEX_SE3:QUAT 5 1 2 3 0.5 0.5 -0.5 0.51\nPARAMS_SE3OFFSET 0 1 2 0 0 0.6 0 0.8\n",
          "EDGE_SE3:QUAT 5 9 1 0 2 0.1 0.2 0.3 0.9", kIdentity6,
          "EDGE_SE3:QUAT 2 9 0 1 3 0.7 0.1 0.1 0.7", kIdentity6,
          "EDGE_SE3:QUAT 20 21 0 1 3 0.7 0.1 0.1 0.7", kIdentity6, "EDGE_SE3_TRACKXYZ 2 3 0 4 5 6",
          kIdentity3))),
      0, 1e-24);
}

TEST(FileProblemTest, HoldsTheFixedVerticesOfEachPartOrElseItsLowestId) {
  CeresFileProblem problem =
      FromText(Concat("VERTEX_SE2 0 0 0 0\nFIX 3 2\nEDGE_SE2 1 2 1 0 0", kIdentity3,
                      "EDGE_SE2 2 3 1 0 0", kIdentity3, "EDGE_SE2 9 8 1 0 0", kIdentity3));
  std::vector<int64_t> moving;
  for (const G2oGraph::Vertex& vertex : GraphOf(problem).vertices) {
    if (problem.problem()->HasParameterBlock(vertex.estimate.data())) moving.push_back(vertex.id);
  }
  EXPECT_THAT(moving, ElementsAre(1, 9));
  std::vector<double*> blocks;
  problem.problem()->GetParameterBlocks(&blocks);
  int num_held = 0;
  for (const double* block : blocks) num_held += problem.problem()->IsParameterBlockConstant(block);
  EXPECT_EQ(num_held, 3);
  EXPECT_THAT(problem.warnings(), AllOf(Warns("parts", 2), Warns("vertices with no edge", 1)));
}

// Camera 0 sees the point at 2 (1 + 0.25 · 5) (1, 2) = (4.5, 9), so the error is (3, 4).
const char* const kScene =
    "2 2 1\n0 1 1.5 5\n0 0 0 0 0 0 2 0.25 0\n0 0 0 0 0 0 1 0 0\n7 7 7\n1 2 -1\n";

TEST(FileProblemTest, LeavesOutWhatNothingObserves) {
  CeresFileProblem problem = FromText(kScene);
  EXPECT_EQ(problem.problem()->NumParameterBlocks(), 2);
  EXPECT_EQ(problem.NewOrdering(ceres::SPARSE_SCHUR)->NumElements(), 2);
  EXPECT_THAT(problem.warnings(), AllOf(Warns("cameras", 1), Warns("points", 1)));
  EXPECT_DOUBLE_EQ(CostOf(std::move(problem)), 12.5);
}

TEST(FileProblemTest, AppliesTheLoss) {
  EXPECT_DOUBLE_EQ(CostOf(FromText(kScene, "huber:2")), (2 * 2 * 5 - 2 * 2) / 2.0);
  EXPECT_DOUBLE_EQ(CostOf(FromText(kScene, "cauchy")), std::log(26) / 2);
  EXPECT_DOUBLE_EQ(CostOf(FromText(kScene, "soft_l1:1")), std::sqrt(26) - 1);
  for (const char* loss :
       {"huber:0", "huber:-1", "huber:1,5", "huber:", "huber:nan", "tukey:1", ""}) {
    EXPECT_TRUE(test::FailedWith(CatchAsStatus([&] { RequireValidLoss(loss); }),
                                 StatusCode::kInvalidInput, "as in huber:1.0"));
  }
}

TEST(FileProblemTest, EliminatesTheSideWithMoreParameters) {
  for (const int num_points : {2, 4}) {
    BalScene scene;
    scene.cameras.resize(1, {});
    scene.points.resize(num_points, {});
    for (int point = 0; point < num_points; ++point) scene.AddObservation(0, point, {});
    CeresFileProblem problem(scene);
    EXPECT_EQ(problem.NewOrdering(ceres::ITERATIVE_SCHUR)->GroupSize(0), num_points == 2 ? 1 : 4);
    EXPECT_EQ(problem.NewOrdering(ceres::CGNR), nullptr);
  }
}

}  // namespace
}  // namespace occator::internal
