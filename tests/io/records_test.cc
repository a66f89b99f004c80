#include "internal/io/records.h"

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "internal/io/matrix_market.h"
#include "internal/io/problem_file.h"
#include "tests/io/texts.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace occator::internal {
namespace {

constexpr int kManyObservations = 90000;
constexpr int kManyPoints = 20000;

// A scene of two cameras, in which observation i is at (i, 0.5) and parameter i is i.
std::vector<std::string> LargeSceneLines() {
  std::vector<std::string> lines = {Concat("2 ", kManyPoints, " ", kManyObservations)};
  for (int i = 0; i < kManyObservations; ++i) {
    lines.push_back(std::to_string(i % 2) + " " + std::to_string(i % kManyPoints) + " " +
                    std::to_string(i) + " 0.5");
  }
  for (int i = 0; i < 18 + 3 * kManyPoints; ++i) lines.push_back(std::to_string(i));
  return lines;
}

std::string JoinLines(const std::vector<std::string>& lines, const std::string& ending) {
  std::string text;
  for (const std::string& line : lines) text.append(line).append(ending);
  return text;
}

TEST(RecordsTest, ThreadsPutEachNumberInItsPlace) {
  const test::ScratchFolder folder;
  std::vector<std::string> lines = LargeSceneLines();
  const std::string clean = JoinLines(lines, "\n");
  OutputFile packed(folder.Path("packed.gz"));
  packed.Write(clean);
  packed.Commit();
  const std::string spaced = JoinLines(lines, " # 1 2 3 4\r\n\r\n");
  // Four parameters to a line look like an observation.
  std::string wide = JoinLines({lines.begin(), lines.begin() + 1 + kManyObservations}, "\r");
  for (int i = 0; i < 18 + 3 * kManyPoints; ++i) wide += std::to_string(i) + " \n"[i % 4 == 3];
  for (const std::string& path : {folder.Write("clean", clean), folder.Path("packed.gz"),
                                  folder.Write("spaced", spaced), folder.Write("wide", wide)}) {
    for (const int num_threads : {1, 2, 5}) {
      SCOPED_TRACE(Concat(path, " on ", num_threads));
      const auto scene = std::get<BalScene>(ReadProblemFile(path, num_threads));
      ASSERT_EQ(scene.num_observations(), kManyObservations);
      ASSERT_EQ(scene.points.size(), kManyPoints);
      int num_wrong = 0;
      for (int i = 0; i < kManyObservations; ++i) {
        num_wrong += scene.camera_indices[i] != i % 2 ||
                     scene.point_indices[i] != i % kManyPoints ||
                     scene.pixels[i] != BalScene::Pixel{1.0 * i, 0.5};
      }
      for (int i = 0; i < 18; ++i) num_wrong += scene.cameras.at(i / 9)[i % 9] != i;
      for (int i = 0; i < 3 * kManyPoints; ++i) num_wrong += scene.points[i / 3][i % 3] != 18 + i;
      EXPECT_EQ(num_wrong, 0);
    }
  }
}

TEST(RecordsTest, ThreadsWriteTheLinesInOrder) {
  const test::ScratchFolder folder;
  // A double such as 100000 would be written as 1e+05, and no number here is that large.
  const std::string text = JoinLines(LargeSceneLines(), "\n");
  const ProblemFile scene = ReadProblemFile(folder.Write("in", text));
  for (const int num_threads : {1, 2, 5}) {
    WriteProblemFile(scene, folder.Path("out"), num_threads);
    EXPECT_TRUE(folder.Read("out") == text) << num_threads;
  }
}

TEST(RecordsTest, ThreadsNameTheFirstBadLine) {
  const test::ScratchFolder folder;
  const std::vector<std::string> clean = LargeSceneLines();
  std::mt19937 random(1);
  for (int trial = 0; trial < 12; ++trial) {
    std::vector<std::string> lines = clean;
    const size_t bad = 1 + random() % (lines.size() - 1);
    for (size_t i = bad; i < lines.size(); i += 1 + random() % 5000) lines[i] = "x";
    const std::string ending = std::vector<std::string>{"\n", "\r\n", "\r"}[trial % 3];
    const std::string path = folder.Write("scene", JoinLines(lines, ending));
    EXPECT_TRUE(test::FailedWith(CatchAsStatus([&] { ReadProblemFile(path, 2 + trial % 4); }),
                                 StatusCode::kInvalidInput,
                                 Concat("scene:", bad + 1, ": expected")));
  }
}

TEST(RecordsTest, ThreadsFindACountThatDisagreesWithTheData) {
  const test::ScratchFolder folder;
  const std::string entries = JoinLines(std::vector<std::string>(100000, "1 1 2.5"), "\n");
  for (const test::BadFile& file :
       {test::BadFile{"2000000000", "a:100002: the file ends after 100000 of its 2000000000"},
        {"100001", "a:100002: the file ends after 100000 of its 100001"},
        {"99999", "a:100002: more entries"},
        {"50000", "a:50003: more entries"}}) {
    const std::string path =
        folder.Write("a", "%%MatrixMarket matrix coordinate real general\n1 1 " + file.text + "\n" +
                              entries + std::string(200000, '\n'));
    EXPECT_TRUE(test::FailedWith(CatchAsStatus([&] { ReadSquareMatrix(path, 3); }),
                                 StatusCode::kInvalidInput, file.message));
  }
}

TEST(RecordsTest, MakesRoomForWhatTheFileCouldHoldAndNotForItsCount) {
  const test::ScratchFolder folder;
  TextReader reader(folder.Write("a", JoinLines(std::vector<std::string>(100000, "1.5"), "\n")), 3);
  int64_t room = 0;
  const int64_t found = ReadRecords(
      &reader, kMaxCount, 2, [](TextReader* text) { return text->Number("a number"); },
      [&](int64_t size) { room = size; }, [](int64_t, double) {});
  EXPECT_EQ(found, 100000);
  EXPECT_GE(room, 100000);
  EXPECT_LE(room, 200000);
}

}  // namespace
}  // namespace occator::internal
