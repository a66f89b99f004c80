#include "internal/io/geometry.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "internal/io/plot.h"
#include "tests/support/scratch.h"

namespace occator::internal {
namespace {

using ::testing::HasSubstr;

std::string PlotOf(const Geometry& geometry, const std::vector<double>& costs) {
  const test::ScratchFolder folder;
  WritePlot(geometry, geometry, costs, folder.Path("plot.svg"));
  return folder.Read("plot.svg");
}

TEST(GeometryTest, ACameraStandsAtThePointThatItMapsToTheOrigin) {
  // A third of a turn about (1, 1, 1) maps (x, y, z) to (z, x, y).
  const double r = 2 * M_PI / 3 / std::sqrt(3);
  BalScene scene;
  scene.cameras = {{r, r, r, -3, -1, -2}, {0, 0, 0, -1, -2, -3}};
  const Geometry geometry = GeometryOf(scene);
  const auto expected = ::testing::Pointwise(::testing::DoubleNear(1e-14), {1, 2, 3});
  EXPECT_THAT(geometry.poses, ::testing::ElementsAre(expected, expected));
}

TEST(GeometryTest, PlyHasThePosesThenThePointsAndTheEdgesBetweenPoses) {
  const test::ScratchFolder folder;
  const std::string graph =
      "VERTEX_SE2 9 4 5 0.5\nVERTEX_XY 5 7 8\nVERTEX_SE2 2 1.5 2 3\n"
      "EDGE_SE2 9 2 0 0 0 1 0 0 1 0 1\nEDGE_SE2_XY 2 5 0 0 1 0 1\n";
  WritePly(GeometryOf(ReadProblemFile(folder.Write("in", graph))), folder.Path("out"));
  EXPECT_EQ(folder.Read("out"), R"(ply
format ascii 1.0
element vertex 3
property double x
property double y
property double z
property uchar red
property uchar green
property uchar blue
element edge 1
property int vertex1
property int vertex2
end_header
1.5 2 0 255 0 0
4 5 0 255 0 0
7 8 0 255 255 255
1 0
)");
}

TEST(PlotTest, ShowsTheTwoWidestAxesAtOneScaleWithTheSecondUp) {
  const std::string svg = PlotOf({{{0, 0, 0}, {2, 0.1, 0}, {2, 0, 1}}, {}, {{0, 1}, {1, 2}}}, {5});
  EXPECT_THAT(svg, HasSubstr("x right, z up"));
  EXPECT_THAT(svg, HasSubstr("l588 0l0 -294'"));
}

TEST(PlotTest, DrawsAnyFiniteNumbers) {
  for (const double size : {0.0, 5e-324, 1e-200, 1.0, 1.7e308}) {
    const Geometry line = {{{-size, 0, 0}, {size, 0, size}}, {{0, size, 0}}, {{0, 1}}};
    for (const Geometry& geometry : {Geometry(), line}) {
      const std::string svg = PlotOf(geometry, {size, size / 2, 0});
      EXPECT_THAT(svg, ::testing::Not(::testing::ContainsRegex("nan|inf|[ 'ml]-?[0-9]{5}[ 'ml]")));
      EXPECT_THAT(svg, ::testing::EndsWith("</svg>\n"));
    }
  }
}

TEST(PlotTest, PointsThatFallTogetherAreDrawnOnce) {
  Geometry geometry = {{{-100, -100, 0}, {100, 100, 0}}, {}, {}};
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> near(-1, 1);
  for (int i = 0; i < 50000; ++i) geometry.points.push_back({near(random), near(random), 0});
  EXPECT_LT(PlotOf(geometry, {1}).size(), 5000);
}

}  // namespace
}  // namespace occator::internal
