#include "internal/problems/file_problem.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/problems/loss_choice.h"
#include "internal/problems/pose_graph.h"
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

// A file with its arrays.
struct Loaded {
  explicit Loaded(ProblemFile contents, const char* loss = "none")
      : file(std::move(contents)), arrays(NewFileProblem(&file, 1)) {
    for (const BatchId batch : arrays->AddTo(&problem)) ApplyLoss(ParseLoss(loss), batch, &problem);
  }

  // Returns the final cost.
  double Solve(int max_iterations = 100) {
    SolverOptions options;
    options.devices = {kHost};
    options.max_iterations = max_iterations;
    options.function_tolerance = 1e-14;
    SolverSummary summary;
    EXPECT_EQ(problem.Solve(options, &summary).message(), "");
    arrays->StoreSolution();
    return summary.final_cost;
  }

  const std::vector<std::string>& warnings() const { return arrays->warnings(); }

  ProblemFile file;
  std::unique_ptr<FileProblem> arrays;
  Problem problem;
};

ProblemFile Parsed(const std::string& text) {
  return ReadProblemFile(test::ScratchFolder().Write("problem", text));
}
Loaded FromText(const std::string& text, const char* loss = "none") {
  return Loaded(Parsed(text), loss);
}
double CostOf(Loaded&& problem) { return problem.Solve(0); }
const G2oGraph& GraphOf(const Loaded& problem) { return std::get<G2oGraph>(problem.file); }
auto IsNear(const G2oGraph::Values& values) { return Pointwise(DoubleNear(1e-6), values); }

std::vector<int64_t> HeldIds(const std::string& text) {
  const auto graph = std::get<G2oGraph>(Parsed(text));
  const Gauge gauge = ChooseGauge(graph);
  std::vector<int64_t> ids;
  for (size_t i = 0; i < graph.vertices.size(); ++i) {
    if (gauge.has_edge[i] && gauge.held[i]) ids.push_back(graph.vertices[i].id);
  }
  return ids;
}

auto Warns(const std::string& start, int count) {
  return Contains(AllOf(StartsWith(start), EndsWith(Concat(": ", count))));
}

TEST(FileProblemTest, StartsAtThePublishedCostOfEachDataFile) {
  OCCATOR_SKIP_WITHOUT_DATA();
  for (const test::PublishedCosts& published : test::kPublishedCosts) {
    Loaded problem(ReadProblemFile(test::DataPath(published.file)));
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
  Loaded problem = FromText("VERTEX_SE2 0 0 0 0\nVERTEX_XY 1 1 0\nEDGE_SE2_XY 0 1 0 0 1 2 1");
  EXPECT_THAT(problem.warnings(), Warns("information matrices", 1));
  EXPECT_NEAR(CostOf(std::move(problem)), 0.75, 1e-12);
}

TEST(FileProblemTest, StartsMissingPosesFromOdometryAndNotFromLoopClosures) {
  const Loaded problem = FromText(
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

TEST(FileProblemTest, VerticesThatOnlyOffsetEdgesAndPriorsNameStartAtNoCost) {
  EXPECT_NEAR(
      CostOf(FromText(Concat(
          "PARAMS_SE2OFFSET 0 1 2 0.5\nPARAMS_SE2OFFSET 1 -1 0 3\nPARAMS_SE2OFFSET 4 0 0 "
          "0\nPARAMS_SE3OFFSET 2 1 2 0 0 0.6 0 0.8\nPARAMS_SE3OFFSET 3 0 0 0 1 2 3 4\n",
          "EDGE_SE2_OFFSET 1 2 0 1 1 2 3", kIdentity3, "EDGE_SE2_OFFSET 2 3 1 0 4 5 6", kIdentity3,
          "EDGE_PRIOR_SE2 2 7 8 9", kIdentity3,
          "EDGE_BEARING_SE2_XY 1 4 2.5 1\nEDGE_POINTXY 5 4 1 2 1 0 1\nEDGE_SE2_POINTXY_OFFSET 3 6 "
          "4 1 2 1 0 1\nEDGE_PRIOR_XY 7 1 2 1 0 1\nEDGE_PRIOR_SE2_XY 8 1 2 1 0 1\n",
          "EDGE_SE3_OFFSET 11 12 2 3 1 0 2 0.1 0.2 0.3 0.9", kIdentity6,
          "EDGE_SE3_PRIOR 12 2 0 1 3 0.7 0.1 0.1 0.7", kIdentity6, "EDGE_SE3_XYZ_PRIOR 13 3 1 2 3",
          kIdentity3, "EDGE_POINTXYZ 14 15 1 2 3", kIdentity3, "EDGE_POINTXYZ_PRIOR 15 4 5 6",
          kIdentity3))),
      0, 1e-24);
}

TEST(FileProblemTest, WeighsALandmarkAlongTheAxesOfTheSensor) {
  // The sensor faces +y, so the error of (0, 2, 0) in the world is along its x, of weight 9.
  EXPECT_NEAR(
      CostOf(FromText("PARAMS_SE3OFFSET 0 0 0 0 0 0 1 1\nVERTEX_SE3:QUAT 0 0 0 0 0 0 0 "
                      "1\nVERTEX_TRACKXYZ 1 0 3 0\nEDGE_SE3_TRACKXYZ 0 1 0 1 0 0 9 0 0 1 0 1\n")),
      9 * 4 / 2.0, 1e-12);
}

TEST(FileProblemTest, SaysWhereG2oLeavesOutAnOffset) {
  Loaded problem =
      FromText(Concat("PARAMS_SE3OFFSET 0 5 0 0 0 0 0 1\nVERTEX_SE3:QUAT 0 1 0 0 0 0 0 "
                      "1\nEDGE_SE3_XYZ_PRIOR 0 0 0 0 0",
                      kIdentity3));
  EXPECT_THAT(problem.warnings(), Warns("EDGE_SE2_POINTXY_OFFSET and EDGE_SE3_XYZ_PRIOR", 1));
  EXPECT_DOUBLE_EQ(problem.Solve(0), 0.5);
}

TEST(FileProblemTest, HoldsTheFixedVerticesOfEachPartOrElseItsFirstPose) {
  const std::string parts =
      Concat("VERTEX_SE2 0 0 0 0\nFIX 3 2\nEDGE_SE2 1 2 1 0 0", kIdentity3, "EDGE_SE2 2 3 1 0 0",
             kIdentity3, "EDGE_SE2 9 8 1 0 0", kIdentity3, "EDGE_SE2_XY 9 5 1 1 1 0 1\n");
  EXPECT_THAT(HeldIds(parts), ElementsAre(2, 3, 8));
  EXPECT_THAT(FromText(parts).warnings(),
              AllOf(Warns("parts", 2), Warns("vertices with no edge", 1)));
  EXPECT_THAT(HeldIds(parts + "EDGE_PRIOR_XY 5 1 1 1 0 1"), ElementsAre(2, 3));
  EXPECT_THAT(HeldIds(parts + "EDGE_PRIOR_XY 5 1 1 0 0 0"), ElementsAre(2, 3, 8));
  EXPECT_THAT(HeldIds(parts + "EDGE_POINTXY 6 5 1 1 1 0 1"), ElementsAre(2, 3, 5));
}

TEST(FileProblemTest, ALandmarkOfTheLowestIdMovesAndThePosesDoNot) {
  Loaded problem = FromText(
      Concat("VERTEX_XY 0 2.5 2\nVERTEX_SE2 1 0 0 0\nVERTEX_SE2 2 1 0 0\nEDGE_SE2 1 2 1 0 0",
             kIdentity3, "EDGE_SE2_XY 1 0 2 1 1 0 1\nEDGE_SE2_XY 2 0 1 1 1 0 1\n"));
  problem.Solve();
  EXPECT_THAT(GraphOf(problem).vertices[0].estimate, IsNear({2, 1}));
  EXPECT_THAT(GraphOf(problem).vertices[2].estimate, IsNear({1, 0, 0}));
}

TEST(FileProblemTest, PriorsOfEachKindMoveTheWholeGraph) {
  const std::string planar =
      Concat("VERTEX_SE2 1 0 0 0\nVERTEX_SE2 2 1 0 0\nEDGE_SE2 1 2 1 0 0", kIdentity3);
  const std::string spatial = Concat(
      "PARAMS_SE3OFFSET 0 0 0 0 0 0 0 1\nVERTEX_SE3:QUAT 1 0 0 0 0 0 0 1\nVERTEX_SE3:QUAT 2 1 0 0 "
      "0 0 0 1\nEDGE_SE3:QUAT 1 2 1 0 0 0 0 0 1",
      kIdentity6);
  // The graph, the tag, and what comes before and after x.
  for (const auto& [graph, tag, offset, rest] : std::vector<std::array<std::string, 4>>{
           {planar, "EDGE_PRIOR_SE2", "", Concat(" 0 0", kIdentity3)},
           {planar, "EDGE_PRIOR_SE2_XY", "", " 0 1 0 1\n"},
           {spatial, "EDGE_SE3_PRIOR", "0 ", Concat(" 0 0 0 0 0 1", kIdentity6)},
           {spatial, "EDGE_SE3_XYZ_PRIOR", "0 ", Concat(" 0 0", kIdentity3)},
           {spatial, "EDGE_POINTXYZ_PRIOR", "", Concat(" 0 0", kIdentity3)}}) {
    SCOPED_TRACE(tag);
    Loaded problem =
        FromText(Concat(tag, " 1 ", offset, 10, rest, graph, tag, " 2 ", offset, 11.3, rest));
    EXPECT_NEAR(problem.Solve(0), 103.045, 1e-12);
    EXPECT_NEAR(problem.Solve(), 0.015, 1e-10);
    EXPECT_NEAR(GraphOf(problem).vertices[0].estimate[0], 10.1, 1e-6);
    EXPECT_NEAR(GraphOf(problem).vertices[1].estimate[0], 11.2, 1e-6);
  }
}

TEST(FileProblemTest, CountsTheOperationsOfAChainAndOfAClique) {
  constexpr int kPoses = 40;
  std::string chain, clique;
  for (int i = 1; i < kPoses; ++i) {
    chain += Concat("EDGE_SE2 ", i - 1, " ", i, " 1 0 0", kIdentity3);
    for (int j = 0; j < i; ++j) clique += Concat("EDGE_SE2 ", j, " ", i, " 1 0 0", kIdentity3);
  }
  // The sum of the squared lengths of the columns.
  EXPECT_NEAR(FromText(chain + chain).arrays->FactorizationFlops() / (kPoses * (36 + 25 + 16)), 1,
              0.05);
  EXPECT_NEAR(FromText(clique).arrays->FactorizationFlops() / (std::pow(3 * kPoses, 3) / 3), 1,
              0.05);
}

// Camera 0 sees the point at 2 (1 + 0.25 · 5) (1, 2) = (4.5, 9), so the error is (3, 4).
const char* const kScene =
    "2 2 1\n0 1 1.5 5\n0 0 0 0 0 0 2 0.25 0\n0 0 0 0 0 0 1 0 0\n7 7 7\n1 2 -1\n";

TEST(FileProblemTest, LeavesOutWhatNothingObserves) {
  Loaded problem(Parsed(kScene));
  EXPECT_EQ(problem.arrays->size().parameters, 12);
  EXPECT_THAT(problem.warnings(), AllOf(Warns("cameras", 1), Warns("points", 1)));
  EXPECT_DOUBLE_EQ(problem.Solve(0), 12.5);
  EXPECT_LT(problem.Solve(), 1e-12);
  EXPECT_THAT(std::get<BalScene>(problem.file).points[0], ElementsAre(7, 7, 7));
}

TEST(FileProblemTest, AppliesTheLoss) {
  EXPECT_DOUBLE_EQ(CostOf(FromText(kScene, "huber:2")), (2 * 2 * 5 - 2 * 2) / 2.0);
  EXPECT_DOUBLE_EQ(CostOf(FromText(kScene, "cauchy")), std::log(26) / 2);
  EXPECT_DOUBLE_EQ(CostOf(FromText(kScene, "soft_l1:1")), std::sqrt(26) - 1);
  for (const char* loss :
       {"huber:0", "huber:-1", "huber:1,5", "huber:", "huber:nan", "tukey:1", ""}) {
    EXPECT_TRUE(test::FailedWith(CatchAsStatus([&] { ParseLoss(loss); }), StatusCode::kInvalidInput,
                                 "as in huber:1.0"));
  }
}

}  // namespace
}  // namespace occator::internal
