#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <filesystem>
#include <sstream>
#include <string>

#include "internal/base/error.h"
#include "tests/cli/program.h"

namespace occator::test {
namespace {

using Entries = std::map<std::pair<int, int>, double>;

class OptimizeCovarianceTest : public ProgramTest {
 protected:
  Outcome Run(const std::string& input, Words options = {}) const {
    options.insert(options.begin(), {"optimize", input, "--covariance", folder_.Path("c.mtx")});
    return OccatorOnDevice(options);
  }

  // Rows and columns count from 0.
  Entries ReadEntries(int expected_rows) const {
    std::istringstream lines(folder_.Read("c.mtx"));
    std::string line;
    std::getline(lines, line);
    EXPECT_EQ(line, "%%MatrixMarket matrix coordinate real symmetric");
    while (lines.peek() == '%') std::getline(lines, line);
    int i = 0;
    int j = 0;
    size_t count = 0;
    lines >> i >> j >> count;
    EXPECT_EQ(i, expected_rows);
    Entries entries;
    while (lines >> i >> j >> line) entries[{i - 1, j - 1}] = std::stod(line);
    EXPECT_EQ(entries.size(), count);
    return entries;
  }

  // Cameras along x that look down z see the same points exactly. With `as_colmap`, as a model.
  std::string WriteScene(double shift, bool as_colmap, bool with_lone_point = false) const {
    const int num_points = kPoints + with_lone_point;
    std::ostringstream observations, cameras, points, images, tracks;
    for (auto* text : {&observations, &cameras, &points, &images, &tracks}) text->precision(17);
    const double ahead = as_colmap ? 1 : -1;
    const auto position = [&](int p) {
      return std::array{std::sin(p) + 1, std::cos(3 * p), ahead * (3 + std::sin(7 * p))};
    };
    int num_observations = 0;
    for (int c = 0; c < kCameras; ++c) {
      const std::array<double, 3> centre = {1.0 * c, 0.25 * c * c, 0.125 * (c % 2)};
      const std::string t =
          internal::Concat(std::to_string(-centre[0] - shift), " ", -centre[1], " ", -centre[2]);
      cameras << "0 0 0 " << t << " 500 0 0\n";
      images << 10 + c << " 1 0 0 0 " << t << " 7 " << c << ".png\n";
      for (int p = 0; p < (c == 0 ? num_points : kPoints); ++p, ++num_observations) {
        const auto [x, y, z] = position(p);
        const double scale = ahead * 500 / (z - centre[2]);
        observations << c << ' ' << p << ' ' << scale * (x - centre[0]) << ' '
                     << scale * (y - centre[1]) << '\n';
        images << scale * (x - centre[0]) << ' ' << scale * (y - centre[1]) << ' ' << 100 + p
               << ' ';
      }
      images << '\n';
    }
    for (int p = 0; p < num_points; ++p) {
      const auto [x, y, z] = position(p);
      points << x + shift << ' ' << y << ' ' << z << '\n';
      tracks << 100 + p << ' ' << x + shift << ' ' << y << ' ' << z << " 0 0 0 0";
      for (int c = 0; c < (p < kPoints ? kCameras : 1); ++c) tracks << ' ' << 10 + c << ' ' << p;
      tracks << '\n';
    }
    if (!as_colmap) {
      return folder_.Write("scene.txt",
                           internal::Concat(kCameras, " ", num_points, " ", num_observations, "\n",
                                            observations.str(), cameras.str(), points.str()));
    }
    std::filesystem::create_directory(folder_.Path("model"));
    folder_.Write("model/cameras.txt", "7 SIMPLE_PINHOLE 100 80 500 0 0\n");
    folder_.Write("model/images.txt", images.str());
    folder_.Write("model/points3D.txt", tracks.str());
    return folder_.Path("model");
  }

  static constexpr int kCameras = 3;
  static constexpr int kPoints = 20;
};
OCCATOR_ON_CPU_AND_GPU(OptimizeCovarianceTest);

// Two steps along x, a landmark beside the last pose, and a vertex with no edge.
constexpr const char* kShortDrive =
    "VERTEX_SE2 2 0 0 0\nVERTEX_SE2 4 1 0.1 0\nVERTEX_SE2 6 2 0 0.1\nVERTEX_XY 5 2 3\n"
    "VERTEX_XY 9 0 0\nEDGE_SE2 2 4 1 0 0 4 0 0 4 0 100\nEDGE_SE2 4 6 1 0 0 4 0 0 4 0 100\n"
    "EDGE_SE2_XY 6 5 0 3 1 0 1\n";

TEST_P(OptimizeCovarianceTest, AGraphHasABlockForEachVertexInTheOrderOfTheIds) {
  const std::string graph = folder_.Write("drive.g2o", kShortDrive);
  const Outcome outcome = Run(graph, {"--plot", folder_.Path("plot.svg")});
  ASSERT_TRUE(Succeeded(outcome));
  EXPECT_EQ(outcome.texts.at("covariance_held"), "vertex:2");
  Entries entries = ReadEntries(13);
  EXPECT_EQ((entries.at({0, 0})), 0);
  EXPECT_NEAR((entries.at({3, 3})), 0.25, 1e-7);
  EXPECT_NEAR((entries.at({6, 6})), 0.5 + 1 + 9 * 0.02, 1e-7);
  EXPECT_NEAR((entries.at({9, 9})), 0.5 + 0.01, 1e-7);
  EXPECT_NEAR((entries.at({10, 9})), 0.01, 1e-7);
  EXPECT_EQ((entries.at({12, 12})), INFINITY);
  EXPECT_THAT(folder_.Read("plot.svg"), ::testing::ContainsRegex("(<ellipse [^>]*>\n){3}</svg>"));

  ASSERT_TRUE(Succeeded(Run(graph, {"--hold", "vertex:6"})));
  entries = ReadEntries(13);
  EXPECT_NEAR((entries.at({0, 0})), 0.5, 1e-7);
  EXPECT_NEAR((entries.at({6, 6})), 1, 1e-7);
  EXPECT_EQ((entries.at({9, 9})), 0);
}

TEST_P(OptimizeCovarianceTest, ASceneSaysWhatToHoldAndKeepsItsResult) {
  const std::string scene = WriteScene(0, /*as_colmap=*/false, /*with_lone_point=*/true);
  const Outcome lone = Run(scene, {"--output", folder_.Path("out.txt")});
  ASSERT_TRUE(Failed(lone, 1, "not_positive_definite", "nothing determines point:20:2"));
  EXPECT_TRUE(std::filesystem::exists(folder_.Path("out.txt")));
  EXPECT_FALSE(std::filesystem::exists(folder_.Path("c.mtx")));
  const Outcome free = Run(scene, {"--hold", "undetermined"});
  ASSERT_TRUE(Failed(free, 1, "not_positive_definite", "Add --hold camera:0,point:"));
  const std::string message = free.texts.at("message");
  const Words holds = {"--hold", "undetermined", "--hold", message.substr(message.rfind(' ') + 1)};
  ASSERT_TRUE(Succeeded(Run(scene, holds)));
  const Entries entries = ReadEntries(9 * kCameras + 3 * (kPoints + 1));
  EXPECT_EQ((entries.at({8, 8})), 0);
  EXPECT_GT((entries.at({9, 9})), 0);
  EXPECT_EQ(entries.rbegin()->second, INFINITY);
}

// With the origin s further away along x, a step d of the quaternion moves ty by −2 s dz more.
TEST_P(OptimizeCovarianceTest, AModelHasThemInItsOwnCoordinates) {
  constexpr int kRows = 3 + 6 * kCameras + 3 * kPoints;
  constexpr double kShift = 1e5;
  const Words options = {"--focal-length", "hold"};
  const Outcome outcome = Run(WriteScene(0, /*as_colmap=*/true), options);
  ASSERT_TRUE(Succeeded(outcome));
  EXPECT_THAT(outcome.texts.at("covariance_held"), ::testing::StartsWith("image:10,point:1"));
  const Entries near = ReadEntries(kRows);
  ASSERT_TRUE(Succeeded(Run(WriteScene(kShift, /*as_colmap=*/true), options)));
  const Entries far = ReadEntries(kRows);
  for (int i = 3 + 6 * kCameras; i < kRows; ++i) {
    EXPECT_NEAR((far.at({i, i})), (near.at({i, i})), (1e-6 * near.at({i, i})));
  }
  constexpr int kY = 3 + 6 + 1;
  constexpr int kTurn = kY + 4;
  const double moved = near.at({kY, kY}) - 4 * kShift * near.at({kTurn, kY}) +
                       4 * kShift * kShift * near.at({kTurn, kTurn});
  EXPECT_NEAR((far.at({kY, kY})), moved, 1e-6 * moved);
}

// A mount that one image uses is as free as that image's own pose.
TEST_P(OptimizeCovarianceTest, ARigHasItsFramesAndThenItsSensorsLast) {
  const Words options = {"--focal-length", "hold"};
  const std::string model = WriteScene(0, /*as_colmap=*/true);
  ASSERT_TRUE(Succeeded(Run(model, options)));
  const Entries plain = ReadEntries(3 + 6 * kCameras + 3 * kPoints);
  std::string images = folder_.Read("model/images.txt");
  folder_.Write("model/images.txt", images.replace(images.find("7 1.png"), 1, "8"));
  folder_.Write("model/cameras.txt",
                "7 SIMPLE_PINHOLE 100 80 500 0 0\n8 SIMPLE_PINHOLE 100 80 500 0 0\n");
  folder_.Write("model/rigs.txt", "1 2 CAMERA 7 CAMERA 8 1 1 0 0 0 -1 -0.25 -0.125\n");
  folder_.Write("model/frames.txt",
                "1 1 1 0 0 0 0 0 0 2 CAMERA 7 10 CAMERA 8 11\n2 1 1 0 0 0 -2 -1 0 1 CAMERA 7 12\n");
  ASSERT_TRUE(Succeeded(Run(model, options)));
  constexpr int kFirstPoint = 2 * 3 + 2 * 6;
  constexpr int kSensor = kFirstPoint + 3 * kPoints;
  const Entries rigged = ReadEntries(kSensor + 6);
  for (int row = kFirstPoint - 6; row < kSensor + 6; ++row) {
    const int same = row < kSensor ? row + 3 : 3 + 6 + row - kSensor;
    EXPECT_NEAR((rigged.at({row, row})), (plain.at({same, same})), (1e-6 * plain.at({same, same})));
  }
}

TEST_P(OptimizeCovarianceTest, RefusesMistakesBeforeItSolves) {
  const std::string graph = folder_.Write("drive.g2o", kShortDrive);
  EXPECT_TRUE(Refused(Run(graph, {"--hold", "camera:2"}), "such blocks as vertex:2"));
  EXPECT_TRUE(Refused(Run(graph, {"--hold", "vertex:5:2"}), "are 0 to 1"));
  for (const char* hold : {"vertex", "vertex:2x", "vertex:2:", "vertex:2:-1", ""}) {
    EXPECT_TRUE(Refused(Run(graph, {"--hold", hold}), "KIND:ID")) << hold;
  }
  EXPECT_TRUE(Refused(Occator({"optimize", graph, "--hold", "vertex:2"}), "--covariance"));
  EXPECT_TRUE(Refused(Occator({"optimize", graph, "--covariance", graph}), "would overwrite"));
  EXPECT_EQ(folder_.Read("drive.g2o"), kShortDrive);
}

}  // namespace
}  // namespace occator::test
