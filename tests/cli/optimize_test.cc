#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "internal/io/problem_file.h"
#include "occator/residuals/rotation.h"
#include "tests/cli/program.h"
#include "tests/problems/published_costs.h"
#include "tests/support/backend.h"
#include "tests/support/data.h"

namespace occator::test {
namespace {

using internal::G2oGraph;
using ::testing::DoubleNear;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using ::testing::StartsWith;

class OptimizeTest : public ProgramTest {
 protected:
  // 9 cameras and 540 points.
  std::string Scene() const {
    EXPECT_EQ(RunProgram({ProgramPath("make_scene"), folder_.Path("scene.txt"), "3"}).exit_status,
              0);
    return folder_.Path("scene.txt");
  }
};
OCCATOR_ON_CPU_AND_GPU(OptimizeTest);

TEST_P(OptimizeTest, BringsASceneDownToItsNoiseWithEveryLinearSolver) {
  for (const char* solver : {"sparse_schur", "dense_schur", "iterative_schur",
                             "sparse_normal_cholesky", "dense_normal_cholesky", "cgnr"}) {
    const Outcome outcome = OccatorOnDevice({"optimize", Scene(), "--linear-solver", solver});
    ASSERT_TRUE(Succeeded(outcome));
    EXPECT_EQ(outcome.texts.at("minimizer"), "occator");
    EXPECT_EQ(outcome.texts.at("linear_solver"), solver);
    // Each degree of freedom that is left adds half the variance of an observation.
    const double expected =
        (outcome.numbers.at("residuals") - outcome.numbers.at("parameters")) * 0.25 / 2;
    EXPECT_NEAR(outcome.numbers.at("final_cost") / expected, 1, 0.1) << solver;
  }
}

TEST_P(OptimizeTest, ReachesOneCostHoweverTheFactorIsComputed) {
  const std::string path = folder_.Path("drive.g2o");
  ASSERT_EQ(RunProgram({ProgramPath("make_scene"), path, "3"}).exit_status, 0);
  const Outcome usual = Occator(
      {"optimize", path, "--linear-solver", "DENSE_QR", "--devices", "cpu", "--threads", "1"});
  ASSERT_TRUE(Succeeded(usual));
  EXPECT_THAT(usual.texts.at("linear_solver"), StartsWith("sparse_"));
  const std::string several = GetParam() == "cpu" ? "cpu" : "0,0,0,0";
  for (Words arguments :
       std::vector<Words>{{"--factorizer", "cholmod", "--devices", GetParam()},
                          {"--reuse-factor", "--devices", GetParam()},
                          {"--factorizer", "multifrontal", "--devices", several}}) {
    arguments.insert(arguments.begin(), {"optimize", path, "--threads", "2"});
    const Outcome outcome = Occator(arguments);
    ASSERT_TRUE(Succeeded(outcome));
    EXPECT_EQ(outcome.texts.at("minimizer"), "occator");
    EXPECT_NEAR(outcome.numbers.at("final_cost") / usual.numbers.at("final_cost"), 1, 1e-4);
  }
}

TEST_P(OptimizeTest, AnIterationLimitGivesAUsableResultThatReadsBackToItsCost) {
  const std::string output = folder_.Path("out.txt.gz");
  const Outcome first = OccatorOnDevice(
      {"optimize", Scene(), "--max-iterations", "2", "--loss", "huber:1.0", "--output", output});
  ASSERT_TRUE(Succeeded(first));
  EXPECT_EQ(first.numbers.at("iterations"), 2);
  EXPECT_THAT(first.texts.at("warnings/0"), HasSubstr("iteration limit"));
  // A line for the start, one for each iteration, and the warning.
  EXPECT_EQ(std::count(first.errors.begin(), first.errors.end(), '\n'), 4) << first.errors;
  const Outcome second =
      Occator({"optimize", output, "--max-iterations", "0", "--loss", "huber:1.0"});
  ASSERT_TRUE(Succeeded(second));
  EXPECT_NEAR(second.numbers.at("initial_cost") / first.numbers.at("final_cost"), 1, 1e-12);
}

TEST_P(OptimizeTest, RewritesAGraphInPlaceAndLosesNothing) {
  const std::string held = "VERTEX_SE3:QUAT 70 1 0 0 0 0 0 1.001\nFIX 70\n";
  const std::string edges =
      "EDGE_SE3:QUAT 70 4 2 0 0 0 0 0.6 0.8 1 0 0 0 0 0 1 0 0 0 0 1 0 0 0 1 0 0 1 0 1\n"
      "EDGE_SE2 100 101 1 0 0 1 0 0 1 0 1\nEDGE_SE2_XY 100 102 5 1 1 0 1\nEDGE_SE2_XY 101 102 4 1 "
      "1 0 1\n";
  const std::string path = folder_.Write(
      "graph.g2o",
      "# A survey\nVERTEX_SE3:QUAT 4 0 1 0 0 0 0 1\nVERTEX_XY 102 4 0\n" + held + edges);
  const Outcome outcome = OccatorOnDevice({"optimize", path, "--output", path});
  ASSERT_TRUE(Succeeded(outcome));
  EXPECT_THAT(outcome.errors, HasSubstr("warning: parts that no edge connects"));
  const std::string written = folder_.Read("graph.g2o");
  EXPECT_THAT(written, HasSubstr("# A survey\n"));
  EXPECT_THAT(written, HasSubstr(held));
  EXPECT_THAT(written, EndsWith(edges));
  const auto graph = std::get<G2oGraph>(internal::ReadProblemFile(path));
  EXPECT_THAT(graph.vertices.front().estimate,
              Pointwise(DoubleNear(1e-4), G2oGraph::Values{3, 0, 0, 0, 0, 0.6, 0.8}));
  EXPECT_THAT(graph.vertices.back().estimate, Pointwise(DoubleNear(1e-4), G2oGraph::Values{5, 1}));
  EXPECT_EQ(folder_.List(), Words{"graph.g2o"});
}

TEST_P(OptimizeTest, AProblemWithNothingToMoveIsItsOwnSolution) {
  for (const char* text :
       {"0 0 0\n", "VERTEX_SE2 0 1 2 3\n",
        "VERTEX_SE2 0 0 0 0\nFIX 0\nVERTEX_XY 1 1 0\nFIX 1\nEDGE_SE2_XY 0 1 0 0 1 0 1\n"}) {
    const Outcome outcome = Occator({"optimize", folder_.Write("in", text), "--output",
                                     folder_.Path("out"), "--devices", GetParam()});
    ASSERT_TRUE(Succeeded(outcome));
    EXPECT_EQ(outcome.numbers.at("final_cost"), outcome.numbers.at("initial_cost"));
    EXPECT_EQ(folder_.Read("out"), text);
  }
}

TEST_P(OptimizeTest, AFailureLeavesTheInputAsItWas) {
  const auto optimize = [&](const std::string& text) {
    const std::string path = folder_.Write("in", text);
    Outcome outcome = OccatorOnDevice({"optimize", path, "--output", path});
    EXPECT_EQ(folder_.Read("in"), text);
    return outcome;
  };
  // The point is at the camera's centre.
  EXPECT_TRUE(Failed(optimize("1 1 1\n0 0 1 1\n0 0 0 0 0 0 1 0 0\n0 0 0\n"), 1, "not_converged",
                     "in: the cost of point 0 in camera 0 is not finite"));
  EXPECT_TRUE(Failed(optimize("VERTEX_SE2 7 1e300 0 0\nVERTEX_SE2 4 0 0 0\n"
                              "EDGE_SE2 3 4 1 0 0 1 0 0 1 0 1\nEDGE_SE2 4 7 1 0 0 1 0 0 1 0 1\n"),
                     1, "not_converged", "the edge from vertex 4 to vertex 7 is not finite"));
  EXPECT_TRUE(Refused(optimize("VERTEX_SE2 0 0 0 0\nEDGE_SE2 0 1 1 0 0\n"),
                      "in:2: the information matrix"));
}

TEST(OutputTest, AFullDiskLeavesTheInputThatWasToBeReplaced) {
  const ScratchFolder folder;
  const std::string path = folder.Path("drive.g2o");
  ASSERT_EQ(RunProgram({ProgramPath("make_scene"), path, "4"}).exit_status, 0);
  const std::string original = folder.Read("drive.g2o");
  // A limit on the size of files fails a write as a full disk does.
  EXPECT_TRUE(Refused(Occator({"optimize", path, "--output", path}, {"prlimit", "--fsize=10000"}),
                      "drive.g2o: cannot write: File too large"));
  EXPECT_TRUE(folder.Read("drive.g2o") == original);
  EXPECT_EQ(folder.List(), Words{"drive.g2o"});
}

TEST(OutputTest, DrawsAndExportsTheOptimizedGraph) {
  const ScratchFolder folder;
  const Outcome outcome = Occator(
      {"optimize",
       folder.Write("in", "VERTEX_SE2 0 0 0 0\nVERTEX_SE2 1 5 0 0\nEDGE_SE2 0 1 1 0 0 1 0 0 1 0 1"),
       "--plot", folder.Path("plot.svg"), "--output", folder.Path("out.PLY")});
  ASSERT_TRUE(Succeeded(outcome));
  EXPECT_THAT(folder.Read("plot.svg"), HasSubstr(">Before: cost 8<"));
  const std::string ply = folder.Read("out.PLY");
  const std::string first_pose = "end_header\n0 0 0 255 0 0\n";
  ASSERT_THAT(ply, HasSubstr(first_pose));
  EXPECT_NEAR(std::stod(ply.substr(ply.find(first_pose) + first_pose.size())), 1, 1e-6);
}

TEST_P(OptimizeTest, EachToleranceEndsARun) {
  const std::string scene = Scene();
  const double usual =
      OccatorOnDevice({"optimize", scene, "--function-tolerance", "1e-9"}).numbers.at("iterations");
  for (const auto& [name, value] :
       {std::pair{"function", "0.1"}, {"gradient", "1e4"}, {"parameter", "1e-2"}}) {
    const std::string option = std::string("--") + name + "-tolerance";
    const Outcome outcome =
        OccatorOnDevice({"optimize", scene, option, value, "--linear-solver", "sparse_schur"});
    ASSERT_TRUE(Succeeded(outcome));
    EXPECT_LT(outcome.numbers.at("iterations"), usual) << name;
    EXPECT_THAT(outcome.texts.at("termination_reason"), HasSubstr(name + 1));
    for (const char* bad : {"-1", "nan", "inf", ""})
      EXPECT_TRUE(Refused(Occator({"optimize", scene, option, bad}), option));
  }
}

TEST_P(OptimizeTest, MixedPrecisionReachesTheCostOfDouble) {
  const Outcome in_double = OccatorOnDevice({"optimize", Scene(), "--precision", "double"});
  const Outcome mixed = OccatorOnDevice({"optimize", Scene(), "--precision", "mixed"});
  ASSERT_TRUE(Succeeded(mixed));
  EXPECT_EQ(in_double.numbers.at("mixed_iterations"), 0);
  EXPECT_GT(mixed.numbers.at("mixed_iterations"), 0);
  EXPECT_NEAR(mixed.numbers.at("final_cost") / in_double.numbers.at("final_cost"), 1, 1e-4);
}

// As UTM coordinates would.
void MoveFarAway(internal::ProblemFile* file) {
  constexpr double kShift[3] = {5e5, 5e6, 0};
  if (auto* graph = std::get_if<G2oGraph>(file)) {
    for (G2oGraph::Vertex& vertex : graph->vertices) {
      for (int i = 0; i < 2; ++i) vertex.estimate[i] += kShift[i];
    }
    return;
  }
  auto& scene = std::get<internal::BalScene>(*file);
  for (auto& point : scene.points) {
    for (int i = 0; i < 3; ++i) point[i] += kShift[i];
  }
  for (auto& camera : scene.cameras) {
    double turned[3];
    AngleAxisRotatePoint(camera.data(), kShift, turned);
    for (int i = 0; i < 3; ++i) camera[3 + i] -= turned[i];
  }
}

TEST_P(OptimizeTest, TheMinimumDoesNotDependOnWhereTheOriginIs) {
  for (const char* name : {"scene.txt", "drive.g2o"}) {
    const std::string near = folder_.Path(name), far = folder_.Path("far");
    ASSERT_EQ(RunProgram({ProgramPath("make_scene"), near, "3"}).exit_status, 0);
    internal::ProblemFile file = internal::ReadProblemFile(near);
    MoveFarAway(&file);
    internal::WriteProblemFile(file, far);
    const Outcome expected = OccatorOnDevice({"optimize", near});
    const Outcome outcome = OccatorOnDevice({"optimize", far, "--output", far});
    ASSERT_TRUE(Succeeded(outcome));
    const double iterations = expected.numbers.at("iterations");
    const double ratio = outcome.numbers.at("final_cost") / expected.numbers.at("final_cost");
    if (std::holds_alternative<G2oGraph>(file)) {
      EXPECT_EQ(outcome.numbers.at("iterations"), iterations);
      EXPECT_NEAR(ratio, 1, 1e-6);
    } else {
      // Far cameras take other steps, so they stop elsewhere within a few function tolerances.
      EXPECT_LE(outcome.numbers.at("iterations"), 2 * iterations);
      EXPECT_LT(ratio, 1 + 1e-6);
      EXPECT_GT(ratio, 1 - 1e-5);
    }
    const Outcome written = OccatorOnDevice({"optimize", far, "--max-iterations", "0"});
    EXPECT_NEAR(written.numbers.at("initial_cost") / outcome.numbers.at("final_cost"), 1, 1e-6)
        << name;
  }
}

TEST(AutomaticDeviceTest, ASmallProblemNeverLoadsTheDriver) {
  const ScratchFolder folder;
  const std::string path = folder.Path("scene.txt");
  ASSERT_EQ(RunProgram({ProgramPath("make_scene"), path, "4"}).exit_status, 0);
  // The loader names every library that it looks for.
  const Outcome outcome =
      Occator({"optimize", path, "--devices", "auto"}, {"env", "LD_DEBUG=libs"});
  ASSERT_TRUE(Succeeded(outcome));
  EXPECT_EQ(outcome.texts.at("backend"), "cpu");
  EXPECT_THAT(outcome.errors, HasSubstr("libc.so"));
  EXPECT_EQ(outcome.errors.find("libcuda.so"), std::string::npos);
}

class PublicDataTest : public ::testing::TestWithParam<std::tuple<int, bool>> {};

TEST_P(PublicDataTest, ReachesThePublishedCosts) {
  OCCATOR_SKIP_WITHOUT_DATA();
  const auto [index, on_gpu] = GetParam();
  if (on_gpu) OCCATOR_SKIP_WITHOUT_GPU();
  const PublishedCosts& published = kPublishedCosts[index];
  const Outcome outcome =
      Occator({"optimize", DataPath(published.file), "--devices", on_gpu ? "0" : "cpu",
               "--max-iterations", std::to_string(published.max_iterations)});
  ASSERT_TRUE(Succeeded(outcome));
  EXPECT_EQ(outcome.texts.at("minimizer"), "occator");
  EXPECT_EQ(outcome.texts.at("backend"), on_gpu ? "cuda" : "cpu");
  EXPECT_NEAR(outcome.numbers.at("initial_cost") / published.initial_cost, 1, 1e-8);
  const double ratio = outcome.numbers.at("final_cost") / published.final_cost;
  EXPECT_LT(ratio, 1.001);
  EXPECT_GT(ratio, published.converged ? 0.999 : 0.9);
}

std::string DataTestName(const ::testing::TestParamInfo<std::tuple<int, bool>>& info) {
  const auto [index, on_gpu] = info.param;
  return std::string(kPublishedCosts[index].name) + (on_gpu ? "_Cuda" : "_Host");
}

INSTANTIATE_TEST_SUITE_P(, PublicDataTest,
                         ::testing::Combine(::testing::Range(0, int{kPublishedCosts.size()}),
                                            ::testing::Bool()),
                         DataTestName);

}  // namespace
}  // namespace occator::test
