#include "internal/io/problem_file.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "internal/base/error.h"
#include "tests/io/texts.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace occator::internal {
namespace {

using test::Replaced;

// Both are exactly as the writers spell them.
const char* const kBal =
    "1 2 1\n0 1 -3 1.5\n1\n2\n3\n4\n5\n6\n1000\n8\n9\n10\n11\n12\n13\n14\n15\n";
const char* const kG2o =
    "# Comments stay.\n"
    "PARAMS_SE3OFFSET 4 1 2 3 0 0 0 1.001\n"
    "VERTEX_SE2 -2 1.5 1000 0.25\nFIX -2\n"
    "VERTEX_XY 7 3 4\n"
    "VERTEX_SE3:QUAT 8646911284551352321 1 2 3 0 0.6 0 0.801\n"
    "VERTEX_TRACKXYZ 8646911284551352323 7 8 9\nFIX 8646911284551352323\n"
    "EDGE_SE2 5 -2 1 2 3 4 5 6 7 8 -9\n"
    "EDGE_SE2_XY -2 7 1 2 3 4 5\n"
    "EDGE_SE3:QUAT 8646911284551352321 6 1 2 3 0 0 0 -1 "
    "1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21\n"
    "EDGE_SE3_TRACKXYZ 6 8646911284551352323 4 1 2 3 4 5 6 7 8 9\n";

ProblemFile Read(const std::string& text) {
  return ReadProblemFile(test::ScratchFolder().Write("file", text));
}

std::string Written(const ProblemFile& file) {
  const test::ScratchFolder folder;
  WriteProblemFile(file, folder.Path("file"));
  return folder.Read("file");
}

// The comment, which is kept as it is spelled, would differ between respellings.
std::string BareG2o() { return Replaced(kG2o, "# Comments stay.\n", ""); }

void ExpectRefused(const std::vector<test::BadFile>& files) {
  for (const test::BadFile& file : files) {
    EXPECT_TRUE(test::FailedWith(CatchAsStatus([&] { Read(file.text); }), StatusCode::kInvalidInput,
                                 file.message))
        << file.text;
  }
}

TEST(ProblemFileTest, WritesBackAllThatItRead) {
  EXPECT_EQ(Written(Read(kBal)), kBal);
  EXPECT_EQ(Written(Read(kG2o)), kG2o);
}

TEST(ProblemFileTest, ReadsTheSameHoweverItIsSaved) {
  for (const std::string& clean : {std::string(kBal), BareG2o()}) {
    for (const std::string& text : test::Respellings(clean)) EXPECT_EQ(Written(Read(text)), clean);
  }
  EXPECT_EQ(Written(Read("# Title\n1 2 1\n0 1 -3 1.5\n1 2 3 4 5 6 1000 8 9\n10 11 12\n13 14 15")),
            kBal);
  EXPECT_EQ(
      Written(Read(Replaced(BareG2o(), "VERTEX_XY 7 3 4", "vertex_xy 7 3 4# Comments stay."))),
      kG2o);
}

TEST(ProblemFileTest, NamesAFileOfAnotherKind) {
  ExpectRefused({{"", "file:1: the file is empty"},
                 {"# Nothing.\n", "the file is empty"},
                 {"%%MatrixMarket matrix array real general\n", "use occator solve"}});
}

TEST(BalTest, PutsEachNumberInItsPlace) {
  const auto scene = std::get<BalScene>(Read(kBal));
  ASSERT_EQ(scene.num_observations(), 1);
  EXPECT_EQ(scene.point_indices[0], 1);
  EXPECT_EQ(scene.pixels[0][1], 1.5);
  EXPECT_EQ(scene.cameras.at(0)[6], 1000);
  EXPECT_EQ(scene.points.at(1), (BalScene::Point{13, 14, 15}));
}

TEST(BalTest, WritesWhatReadsBackToTheSameDoubles) {
  std::mt19937_64 random(3);
  BalScene scene;
  scene.cameras.resize(20, {});
  scene.points.resize(50, {});
  for (int i = 0; i < 500; ++i) {
    scene.cameras[i % 20][i % 9] = test::RandomDouble(&random);
    scene.points[i % 50][i % 3] = test::RandomDouble(&random);
    scene.AddObservation(i % 20, i % 50, {0, test::RandomDouble(&random)});
  }
  const auto read = std::get<BalScene>(Read(Written(scene)));
  EXPECT_EQ(read.cameras, scene.cameras);
  EXPECT_EQ(read.points, scene.points);
  EXPECT_EQ(read.pixels, scene.pixels);
}

TEST(BalTest, NamesTheLineAndTheCauseOfEachFault) {
  ExpectRefused(
      {{Replaced(kBal, "1 2 1\n", "1 2 1 1\n"), "file:1: a header of four numbers"},
       {Replaced(kBal, "1 2 1\n", "1 2\n"),
        ":1: expected the number of observations, but the line ends; a header of two numbers is "
        "Bundler's"},
       {Replaced(kBal, "1 2 1\n", "1 2 1000000000000000000\n"), "the limit is 2147483647"},
       {"2000000000 2000000000 2000000000\n0 0 1 1\n",
        ":2: the file ends after 1 of its 2000000000"},
       {Replaced(kBal, "1 2 1\n", "2000000000 2 1\n"), "ends after 1 of its 2000000000 cameras"},
       {Replaced(kBal, "1 2 1\n", "1 2 0\n"), ":14: more data than the header's 0 observations"},
       {Replaced(kBal, "1 2 1\n", "1 2 2\n"), ":3: expected an observation"},
       {Replaced(kBal, "0 1 -3", "1 1 -3"), ":2: camera index 1 is not among the header's 1"},
       {Replaced(kBal, "0 1 -3", "0 -1 -3"), ":2: point index -1"},
       {Replaced(kBal, "1.5", "1.5 0.3"), ":2: unexpected \"0.3\""},
       {Replaced(kBal, "1000", "nan"), ":9: expected a parameter"},
       {Replaced(kBal, "15\n", ""), ":16: the file ends after 1 of its 2 points"}});
}

TEST(G2oTest, TakesRecordsInAnyOrder) {
  const auto graph = std::get<G2oGraph>(
      Read("FIX 90 5\nEDGE_SE2 90 5 1 2 3 4 5 6 7 8 9\nVERTEX_SE2 7 0 0 0\nVERTEX_SE2 90 1 2 3\n"));
  EXPECT_EQ(
      Written(graph),
      "FIX 5\nVERTEX_SE2 7 0 0 0\nVERTEX_SE2 90 1 2 3\nFIX 90\nEDGE_SE2 90 5 1 2 3 4 5 6 7 8 9\n");
  EXPECT_EQ(graph.edges.at(0).from, 2);
  EXPECT_EQ(graph.edges.at(0).to, 0);
  EXPECT_EQ(graph.edges.at(0).information[5], 9);
}

TEST(G2oTest, JoinsTheRightVerticesHoweverTheirIdsRun) {
  using Ids = std::vector<int64_t>;
  for (const Ids& ids : {Ids{0, 1, 2, 3}, Ids{5, 6, 9, 7, 8, 4}, Ids{-2, -1, 0, 1, 3},
                         Ids{INT64_MAX - 1, INT64_MAX, INT64_MIN, 0}}) {
    std::string text;
    for (size_t i = 0; i < ids.size(); ++i) {
      text += Concat("EDGE_SE2 ", ids[i], " ", ids[(i + 1) % ids.size()], " 0 0 0 1 0 0 1 0 1\n");
    }
    const auto graph = std::get<G2oGraph>(Read(text));
    ASSERT_EQ(graph.vertices.size(), ids.size());
    for (size_t i = 0; i < ids.size(); ++i) {
      EXPECT_EQ(graph.vertices.at(graph.edges.at(i).from).id, ids[i]);
      EXPECT_EQ(graph.vertices.at(graph.edges.at(i).to).id, ids[(i + 1) % ids.size()]);
    }
  }
}

TEST(G2oTest, WritesWhatReadsBackToTheSameDoubles) {
  std::mt19937_64 random(4);
  auto graph = std::get<G2oGraph>(Read(kG2o));
  for (int trial = 0; trial < 20; ++trial) {
    graph.vertices[0].estimate[trial % 3] = test::RandomDouble(&random);
    for (double& entry : graph.edges[2].information) entry = test::RandomDouble(&random);
    const auto read = std::get<G2oGraph>(Read(Written(graph)));
    EXPECT_EQ(read.vertices[0].estimate, graph.vertices[0].estimate);
    EXPECT_EQ(read.edges[2].information, graph.edges[2].information);
  }
}

TEST(G2oTest, NamesTheLineAndTheCauseOfEachFault) {
  const std::string start = "VERTEX_SE2 0 0 0 0\n";
  ExpectRefused(
      {{start + "EDGE_SE2_BEARING 0 1 1 1", "file:2: unknown tag \"EDGE_SE2_BEARING\""},
       {start + "VERTEX_SE2 1 0,5 0 0",
        ":2: expected a coordinate of the vertex, but found \"0,5\"; use"},
       {start + "VERTEX_SE2 1 0 0", ":2: expected a coordinate"},
       {start + "VERTEX_SE2 1 0 0 0 0", ":2: unexpected \"0\" after the vertex"},
       {start + "EDGE_SE2 0 1 1 0 0", ":2: the information matrix has 0 of its 6 entries"},
       {start + "EDGE_SE2 0 1 1 0 0 1 0 0 0 1 0 0 0 1",
        ":2: the information matrix has 9 entries where g2o's EDGE_SE2 has 6"},
       {start + "EDGE_SE2 0 0 1 0 0 1 0 0 1 0 1", ":2: the edge joins vertex 0 to itself"},
       {start + "EDGE_SE2_XY 1 0 1 0 1 0 1", ":2: vertex 0 is a VERTEX_XY here, but a VERTEX_SE2"},
       {start + start, ":2: vertex 0 is defined twice"},
       {"FIX 0 3\n" + start, ":1: there is no vertex 3 to FIX"},
       {start + "FIX", ":2: expected a vertex id"},
       {"VERTEX_SE2 9223372036854775808 0 0 0", "is too large for a vertex id"},
       {"VERTEX_SE3:QUAT 0 1 1 1 0 0 0 0", ":1: the quaternion cannot be scaled"},
       {Replaced(kG2o, "OFFSET 4", "OFFSET 3"), ":12: there is no PARAMS_SE3OFFSET 4"},
       {Concat(kG2o, "PARAMS_SE3OFFSET 4 0 0 0 0 0 0 1"), ":13: offset 4 is defined twice"}});
}

}  // namespace
}  // namespace occator::internal
