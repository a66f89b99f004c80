// Files that ranks read and write together, against the reader and the writer of a whole file.

#include <gmock/gmock.h>

#include <functional>
#include <optional>
#include <random>

#include "internal/base/thread_ranks.h"
#include "internal/io/colmap/folder.h"
#include "internal/io/colmap/links.h"
#include "internal/io/ranks/bal_share.h"
#include "internal/io/ranks/colmap_share.h"
#include "tests/support/scratch.h"

namespace occator::internal {
namespace {

// Several rounds of slices long, with the observations in no order.
BalScene ShuffledScene() {
  std::mt19937 random(1);
  BalScene scene;
  scene.cameras.assign(7, {0.1, 0.2, 0.3, 4, 5, 6, 700, 0, 1e-9});
  for (int i = 0; i < 20'000; ++i) scene.points.push_back({i / 3.0, i / 7.0, -i / 11.0});
  for (int i = 0; i < 40'000; ++i) {
    scene.AddObservation(i % 7, static_cast<int>(random() % 15'000), {i / 3.0, -i / 7.0});
  }
  return scene;
}

void WithBalShares(int count, const std::string& path,
                   const std::function<void(Communicator&, BalShare&)>& use) {
  ThreadRanks(count).Run([&](Communicator& ranks) {
    std::optional<TextReader> reader;
    if (ranks.rank() == 0) StartsAsBal(&reader.emplace(path, 1), nullptr);
    BalShare share(ranks, reader ? &*reader : nullptr);
    use(ranks, share);
  });
}

TEST(BalShareTest, EachRankHasARangeOfPointsWithTheirObservations) {
  const test::ScratchFolder folder;
  const BalScene whole = ShuffledScene();
  WriteBal(whole, folder.Path("in.txt"), 1);
  WithBalShares(3, folder.Path("in.txt"), [&](Communicator& ranks, BalShare& share) {
    BalScene expected;
    const BalScene& own = share.scene();
    for (int64_t i = 0; i < whole.num_observations(); ++i) {
      const auto point = static_cast<int>(whole.point_indices[i] - share.first_point());
      if (point < 0 || point >= SizeOf(own.points)) continue;
      expected.AddObservation(whole.camera_indices[i], point, whole.pixels[i]);
    }
    EXPECT_TRUE(own.cameras == whole.cameras && own.pixels == expected.pixels &&
                own.camera_indices == expected.camera_indices &&
                own.point_indices == expected.point_indices);
    EXPECT_TRUE(
        std::equal(own.points.begin(), own.points.end(), &whole.points[share.first_point()]));
    EXPECT_NEAR(own.num_observations(), 40'000 / 3.0, 200);
    EXPECT_EQ(share.GatherGeometry().points.size(), ranks.rank() == 0 ? 20'000 : 0);
    share.Write(folder.Path("out.txt"), 1);
  });
  EXPECT_TRUE(folder.Read("out.txt") == folder.Read("in.txt"));
}

TEST(BalShareTest, AFaultHasTheMessageOfASingleReader) {
  const test::ScratchFolder folder;
  WriteBal(ShuffledScene(), folder.Path("in.txt"), 1);
  const std::string text = folder.Read("in.txt");
  const auto spoiled = [&](size_t at) {
    return std::string(text).insert(text.find('\n', at), "x");
  };
  for (const std::string& bad :
       {spoiled(700'000), spoiled(text.size() - 400'000), text.substr(0, text.find('\n', 900'000)),
        text.substr(0, text.size() - 300'000), text + "1\n",
        std::string("1 2000000000 0\n1 2 3 4 5 6 7 8 9\n")}) {
    const std::string path = folder.Write("bad.txt", bad);
    const Status expected = CatchAsStatus([&] { ReadProblemFile(path, 1); });
    ASSERT_FALSE(expected.ok());
    EXPECT_EQ(CatchAsStatus([&] { WithBalShares(2, path, [](auto&, auto&) {}); }).message(),
              expected.message());
  }
}

// Longer than a batch, with keypoints that have no point, and an image that has none.
ColmapModel LongModel(int num_points) {
  ColmapModel model;
  model.cameras = {{3, 0, 640, 480, {500, 320, 240}}};
  for (uint32_t i = 0; i < 40; ++i)
    model.images.push_back({50 - i, {1, 0, 0, 0, 0, 0, 1.0 * i}, 3, "a b", {}});
  for (int id = 0; id < num_points; ++id) {
    ColmapModel::Point& point =
        model.points.emplace_back(ColmapModel::Point{2 * id, {1.0 * id, 2, 3}, {1, 2, 3}, 0.5, {}});
    for (int k = 0; k < id % 3; ++k) {
      ColmapModel::Image& image = model.images[1 + (id + 5 * k) % 39];
      if (id % 7 == 0) image.keypoints.push_back({1, 2, ColmapModel::kNoPoint});
      point.track.push_back({image.id, static_cast<uint32_t>(image.keypoints.size())});
      image.keypoints.push_back({1.0 * id, 1.0 * k, point.id});
    }
  }
  return model;
}

TEST(ColmapShareTest, EachRankHasAValidModelOfSomePoints) {
  ColmapModel whole = LongModel(33'000);
  for (const ColmapFormat format : {ColmapFormat::kBinary, ColmapFormat::kText}) {
    const test::ScratchFolder folder;
    whole.format = format;
    WriteColmapModel(whole, folder.Path("in"), 1);
    ThreadRanks(3).Run([&](Communicator& ranks) {
      ColmapShare share(ranks, folder.Path("in"), 1);
      const ColmapModel& own = share.model();
      EXPECT_NEAR(own.points.size(), 11'000, 5);
      const ColmapLinks links = LinkColmapModel(own, 1);
      const ColmapModel::Point& point = *std::find_if(
          own.points.rbegin(), own.points.rend(), [](const auto& it) { return !it.track.empty(); });
      const auto [image_id, keypoint] = point.track.front();
      EXPECT_EQ(own.images[links.image_by_id.at(image_id)].keypoints[keypoint].x,
                point.position[0]);
      EXPECT_EQ(share.GatherGeometry().colours.size(), ranks.rank() == 0 ? 33'000 : 0);
      share.Write(folder.Path("out"), 1);
    });
    for (const char* stem : {"cameras", "images", "points3D"}) {
      const std::string name = ColmapFileName(stem, format);
      EXPECT_TRUE(folder.Read("out/" + name) == folder.Read("in/" + name)) << name;
    }
  }
}

TEST(ColmapShareTest, TracksAreCheckedAcrossTheRanks) {
  const auto message = [](const std::function<void(ColmapModel&)>& spoil) {
    const test::ScratchFolder folder;
    ColmapModel model = LongModel(30);
    spoil(model);
    WriteColmapModel(model, folder.Path("in"), 1);
    return CatchAsStatus([&] {
             ThreadRanks(3).Run([&](Communicator& ranks) {
               const ColmapShare share(ranks, folder.Path("in"), 1);
             });
           })
        .message();
  };
  using ::testing::HasSubstr;
  EXPECT_THAT(message([](ColmapModel& it) { it.points[27].id = 0; }),
              HasSubstr("0 is defined twice"));
  EXPECT_THAT(message([](ColmapModel& it) { it.points[29].track[1].image_id = 99; }),
              HasSubstr("no such image"));
  EXPECT_THAT(message([](ColmapModel& it) { it.points[29].track[1].keypoint = 99; }),
              HasSubstr("but the image has"));
  EXPECT_THAT(message([](ColmapModel& it) { it.points[29].track.pop_back(); }),
              HasSubstr("has point 58, but is in no track"));
}

}  // namespace
}  // namespace occator::internal
