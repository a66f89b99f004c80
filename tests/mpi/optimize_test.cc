#include <gmock/gmock.h>

#include "tests/mpi/mpirun.h"

namespace occator::test {
namespace {

class MpiOptimizeTest : public ProgramTest {
 protected:
  // On three ranks and in one process. Returns the run on the ranks.
  Outcome ExpectSameCost(const std::string& input, const std::string& output) const {
    Words arguments = {"optimize", input, "--linear-solver=sparse_schur", "--max-iterations=2"};
    const Outcome one = OccatorOnDevice(arguments);
    arguments.insert(arguments.end(), {"--devices", GetParam(), "--output", folder_.Path(output)});
    Outcome three = OccatorMpi(3, arguments);
    EXPECT_TRUE(Succeeded(three));
    EXPECT_EQ(three.texts.at("backend"), one.texts.at("backend"));
    EXPECT_EQ(three.numbers.at("parameters"), one.numbers.at("parameters"));
    const Outcome written =
        OccatorOnDevice({"optimize", folder_.Path(output), "--max-iterations=0"});
    const double cost = one.numbers.at("final_cost");
    EXPECT_NEAR(three.numbers.at("final_cost"), cost, 1e-6 * cost);
    EXPECT_NEAR(written.numbers.at("initial_cost"), cost, 1e-6 * cost);
    return three;
  }

  std::string Generated(const std::string& name, const std::string& side) const {
    EXPECT_EQ(RunProgram({ProgramPath("make_scene"), folder_.Path(name), side}).exit_status, 0);
    return folder_.Path(name);
  }
};

TEST_P(MpiOptimizeTest, RanksDivideASceneAndRepeatTheirBits) {
  const std::string scene = Generated("scene.txt", "4");
  const Outcome three = ExpectSameCost(scene, "a.txt");
  EXPECT_NEAR(three.numbers.at("shares/2/residuals"), three.numbers.at("residuals") / 3, 100);
  ExpectSameCost(scene, "b.txt");
  EXPECT_TRUE(folder_.Read("a.txt") == folder_.Read("b.txt"));
}

TEST_P(MpiOptimizeTest, RanksDivideAGraphAndAColmapModel) {
  ExpectSameCost(Generated("drive.g2o", "16"), "out.g2o");
  ExpectSameCost("examples/colmap_model", "model");
}

OCCATOR_ON_CPU_AND_GPU(MpiOptimizeTest);

TEST(MpiFailureTest, AnObservationThatFailsOnAnotherRankIsNamed) {
  const ScratchFolder folder;
  // The second point is in the camera's centre.
  const std::string scene =
      folder.Write("scene.txt", "1 2 2\n0 0 1 1\n0 1 1 1\n0 0 0 0 0 0 1 0 0\n0 0 -1\n0 0 0\n");
  const std::string output = folder.Write("out.txt", "earlier");
  EXPECT_TRUE(Failed(OccatorMpi(3, {"optimize", scene, "--devices", "cpu", "--output", output}), 1,
                     "not_converged", "point 1 in camera 0 is not finite"));
  EXPECT_EQ(folder.Read("out.txt"), "earlier");
}

TEST(MpiFilesTest, OnlyRankZeroNeedsToSeeAColmapModel) {
  const ScratchFolder elsewhere;
  const char* script = R"(
    program=$(realpath "$0")
    if [ "$OMPI_COMM_WORLD_RANK" != 0 ]; then cd "$1"; fi
    exec "$program" optimize examples/colmap_model --devices cpu --rigs hold --max-iterations 1)";
  const ProgramResult result = RunProgram(
      {kMpirun, "2", "sh", "-c", script, ProgramPath("occator-mpi"), elsewhere.Path("")});
  EXPECT_EQ(result.exit_status, 0) << result.errors;
}

TEST(MpiLibraryTest, TheExampleAdjustsPointsOnEachRank) {
  const ProgramResult result = RunProgram({kMpirun, "2", ProgramPath("example_mpi_least_squares")});
  EXPECT_EQ(result.exit_status, 0) << result.output << result.errors;
}

}  // namespace
}  // namespace occator::test
