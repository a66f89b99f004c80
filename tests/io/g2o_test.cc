// g2o's offsets, priors and sensor data, and its large files.

#include "internal/io/g2o.h"

#include <gtest/gtest.h>

#include <string>

#include "internal/base/error.h"
#include "internal/io/geometry.h"
#include "internal/io/problem_file.h"
#include "tests/io/texts.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace occator::internal {
namespace {

std::string RewrittenGraph(const std::string& text, int num_threads = 1) {
  const test::ScratchFolder folder;
  WriteProblemFile(ReadProblemFile(folder.Write("in", text), num_threads), folder.Path("out"),
                   num_threads);
  return folder.Read("out");
}

::testing::AssertionResult GraphIsRefused(const std::string& text, const std::string& message,
                                          int num_threads = 1) {
  return test::FailedWith(CatchAsStatus([&] { RewrittenGraph(text, num_threads); }),
                          StatusCode::kInvalidInput, message);
}

TEST(G2oTest, WritesBackEveryKindOfLineInItsPlace) {
  const std::string information = " 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21\n";
  const std::string text =
      "PARAMS_SE2OFFSET 0 1.5 2 3\nPARAMS_SE2OFFSET 3 0 0 0\nPARAMS_SE3OFFSET 1 1 2 3 0 0 0 1\n"
      "VERTEX_ELLIPSE 1 2 3\n"
      "VERTEX_SE2 1 0 0 1000\nROBOTLASER1 0 -1.570796 3.10 host\nVERTEX_TAG door#3 1 2\nFIX 1\n"
      "VERTEX_SE2 2 1 0 0\nVERTEX_XY 3 1 1\nVERTEX_SE3:QUAT 5 0 0 0 0 0 0 1\n"
      "EDGE_SE2_OFFSET 1 2 3 0 1 2 3 4 5 6 7 8 9\nFLASER 1 2.50\n"
      "EDGE_SE2_POINTXY_OFFSET 1 3 0 1 2 3 4 5\nEDGE_BEARING_SE2_XY 2 3 0.5 7\n"
      "EDGE_POINTXY 3 4 1 2 3 4 5\nEDGE_PRIOR_SE2 1 1 2 3 4 5 6 7 8 9\n"
      "EDGE_PRIOR_SE2_XY 2 1 2 3 4 5\nEDGE_PRIOR_XY 3 1 2 3 4 5\n"
      "EDGE_SE3_OFFSET 5 6 1 1 1 2 3 0 0 0 1" +
      information + "EDGE_SE3_PRIOR 5 1 1 2 3 0 0 0 1" + information +
      "EDGE_SE3_XYZ_PRIOR 6 1 1 2 3 4 5 6 7 8 9\nEDGE_POINTXYZ 7 8 1 2 3 4 5 6 7 8 9\n"
      "EDGE_POINTXYZ_PRIOR 7 1 2 3 4 5 6 7 8 9\nEDGE_POINTXYZ_PRIOR 5 1 2 3 4 5 6 7 8 9\n";
  EXPECT_EQ(RewrittenGraph(text), text);
  EXPECT_EQ(RewrittenGraph(test::Replaced(text, "\n", " \r\n"), 2), text);
  // A prior is no edge to draw.
  EXPECT_EQ(GeometryOf(ReadProblemFile(test::ScratchFolder().Write("in", text))).edges.size(), 2);
}

TEST(G2oTest, SensorDataStaysWithItsVertexWhenTheVerticesAreSorted) {
  EXPECT_EQ(
      RewrittenGraph("VERTEX_SE2 9 0 0 0\nROBOTLASER1 a\nVERTEX_SE2 4 0 0 0\nROBOTLASER1 b\n"),
      "VERTEX_SE2 4 0 0 0\nROBOTLASER1 b\nVERTEX_SE2 9 0 0 0\nROBOTLASER1 a\n");
}

TEST(G2oTest, NamesWhatItDoesNotRead) {
  for (const char* tag : {"PARAMS_CAMERAPARAMETERS", "VERTEX_SE3:EXPMAP", "VERTEX_CAM",
                          "VERTEX_XYZ", "EDGE_PROJECT_XYZ2UV:EXPMAP", "EDGE_PROJECT_P2MC"}) {
    EXPECT_TRUE(GraphIsRefused(Concat(tag, " 0 1 2"), "is one of g2o's camera types"));
  }
  EXPECT_TRUE(GraphIsRefused("VERTEX_SWITCH 7 1", "switchable constraints"));
  EXPECT_TRUE(GraphIsRefused("EDGE_SE2_POINTXY_OFFSET 1 3 0 1 2 3 4 5",
                             "in:1: there is no PARAMS_SE2OFFSET 0"));
  EXPECT_TRUE(GraphIsRefused("PARAMS_SE2OFFSET 0 0 0 0\nEDGE_SE3_XYZ_PRIOR 6 0 1 2 3 4 5 6 7 8 9",
                             "in:2: offset 0 is a PARAMS_SE3OFFSET here"));
  EXPECT_TRUE(GraphIsRefused("EDGE_POINTXYZ_PRIOR 5 1 2 3 4 5 6 7 8 9\nVERTEX_XY 5 0 0",
                             "in:1: vertex 5 is a VERTEX_TRACKXYZ here"));
}

TEST(G2oTest, ThreadsReadALargeFileAsOneThreadDoes) {
  constexpr int kPoses = 15000;
  std::string comments, vertices, edges, text;
  for (int i = 0; i < kPoses; ++i) {
    const std::string id = std::to_string(i);
    const std::string comment = "# " + id + "\n";
    const std::string vertex = "VERTEX_SE2 " + id + " 0.125 0 0\nROBOTLASER1 " + id + "\n";
    const std::string edge = "EDGE_SE2 " + id + " -1 1 2 3 4 5 6 7 8 9\n";
    comments += comment, vertices += vertex, edges += edge;
    text += vertex + comment + edge;
  }
  for (const int num_threads : {1, 3}) {
    EXPECT_TRUE(RewrittenGraph(text, num_threads) == comments + vertices + edges);
    const std::string line = Concat("in:", 4 * kPoses + 1, ": ");
    EXPECT_TRUE(GraphIsRefused(text + "VERTEX_SE2 7 0 0 0\nEDGE_SE2 x\n" + edges,
                               line + "vertex 7 is defined twice", num_threads));
    EXPECT_TRUE(
        GraphIsRefused(text + "FIX -5\n" + edges, line + "there is no vertex -5", num_threads));
    EXPECT_TRUE(
        GraphIsRefused(text + "EDGE_SE2 x\n" + edges, line + "expected a vertex id", num_threads));
  }
}

}  // namespace
}  // namespace occator::internal
