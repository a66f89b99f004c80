#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "internal/io/colmap/folder.h"
#include "tests/cli/program.h"

namespace occator::test {
namespace {

using internal::ColmapModel;
using internal::ReadColmapModel;
using ::testing::HasSubstr;

// The one point is off by 1 pixel in the first image, and by 2 in the second.
class OptimizeColmapTest : public ProgramTest {
 protected:
  OptimizeColmapTest() {
    std::filesystem::create_directory(folder_.Path("in"));
    folder_.Write("in/cameras.txt", "# one camera\n1 SIMPLE_RADIAL 100 80 100 50 40 0\n");
    folder_.Write("in/images.txt",
                  "1 1 0 0 0 0 0 0 1 a.png\n61 45 1\n2 1 0 0 0 -1 0 0 1 b.png\n40 47 1\n");
    folder_.Write("in/points3D.txt", "1 0.5 0.25 5 200 200 200 1.5 1 0 2 0\n");
  }
  Outcome Optimize(const std::string& output, Words options = {}) const {
    options.insert(options.begin(),
                   {"optimize", folder_.Path("in"), "--output", folder_.Path(output)});
    return OccatorOnDevice(options);
  }
};
OCCATOR_ON_CPU_AND_GPU(OptimizeColmapTest);

TEST_P(OptimizeColmapTest, RefinesAModelOfEitherFormatIntoAFolderOrInPlace) {
  ColmapModel binary = ReadColmapModel(folder_.Path("in"));
  binary.format = internal::ColmapFormat::kBinary;
  const Outcome text = Optimize("out");
  ASSERT_TRUE(Succeeded(text));
  EXPECT_NEAR(text.numbers.at("initial_cost"), 2.5, 1e-12);
  EXPECT_LT(text.numbers.at("final_cost"), 1e-12);
  EXPECT_THAT(folder_.Read("out/images.txt"),
              ::testing::StartsWith("1 1 0 0 0 0 0 0 1 a.png\n61 45 1\n"));
  EXPECT_LT(Occator({"optimize", folder_.Path("out")}).numbers.at("initial_cost"), 1e-12);

  internal::WriteColmapModel(binary, folder_.Path("in"));
  ASSERT_TRUE(Succeeded(Optimize("in")));
  EXPECT_EQ(ReadColmapModel(folder_.Path("in")).points[0].position,
            ReadColmapModel(folder_.Path("out")).points[0].position);
  EXPECT_EQ(folder_.Read("in/points3D.txt"), folder_.Read("out/points3D.txt"));
}

TEST_P(OptimizeColmapTest, OptionsChooseTheIntrinsics) {
  using ::testing::ElementsAre;
  using ::testing::Ne;
  const auto intrinsics = [&](const Words& options) {
    EXPECT_TRUE(Succeeded(Optimize("out", options)));
    return ReadColmapModel(folder_.Path("out")).cameras.at(0).parameters;
  };
  EXPECT_THAT(intrinsics({}), ElementsAre(Ne(100), 50, 40, Ne(0)));
  EXPECT_THAT(intrinsics({"--focal-length", "hold"}), ElementsAre(100, 50, 40, Ne(0)));
  EXPECT_THAT(intrinsics({"--principal-point", "refine", "--distortion", "hold"}),
              ElementsAre(Ne(100), Ne(50), Ne(40), 0));
  EXPECT_TRUE(Refused(Occator({"optimize", folder_.Write("a.txt", "0 0 0\n"), "--rigs", "hold"}),
                      "--rigs is for COLMAP models"));
}

TEST_P(OptimizeColmapTest, WritesAPointCloudAndAPlot) {
  ASSERT_TRUE(Succeeded(Optimize("cloud.ply", {"--plot", folder_.Path("plot.svg")})));
  EXPECT_THAT(folder_.Read("cloud.ply"), HasSubstr("element vertex 3\n"));
  EXPECT_THAT(folder_.Read("cloud.ply"), HasSubstr(" 200 200 200\n"));
  EXPECT_THAT(folder_.Read("plot.svg"), HasSubstr("</svg>"));
}

TEST_P(OptimizeColmapTest, AFailureLeavesTheOutputAsItWas) {
  ASSERT_TRUE(Succeeded(Optimize("out")));
  const std::string cameras = folder_.Read("out/cameras.txt");
  const Words files = folder_.List();
  EXPECT_TRUE(Refused(Optimize("out/cameras.txt"), "it is not a folder"));
  EXPECT_TRUE(Refused(Occator({"optimize", folder_.Path("in/images.txt")}), "give its folder"));
  for (const char* output : {"out", "new"}) {
    folder_.Write("in/cameras.txt", "1 FOV 100 80 100 100 50 40 0.5\n");
    EXPECT_TRUE(Refused(Optimize(output), "camera 1 has the model FOV"));
    folder_.Write("in/cameras.txt", "1 SIMPLE_RADIAL 100 80 1e300 50 40 1e300\n");
    EXPECT_TRUE(Failed(Optimize(output), 1, "not_converged", "the cost of point 1 in image 1"));
  }
  EXPECT_EQ(folder_.Read("out/cameras.txt"), cameras);
  EXPECT_EQ(folder_.List(), files);
  EXPECT_FALSE(std::filesystem::exists(folder_.Path("new")));
}

}  // namespace
}  // namespace occator::test
