#include "internal/problems/scene_problem.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/io/flatten.h"
#include "internal/least_squares/ranks/problem_ranks.h"
#include "occator/residuals/bal.h"

namespace occator::internal {
namespace {

constexpr int64_t kSceneGrain = 1 << 15;

std::vector<int> FindObserved(const Buffer<int>& indices, int64_t num_blocks, int num_threads) {
  std::vector<std::atomic<bool>> observed(num_blocks);
  ParallelFor(num_threads, SizeOf(indices), kSceneGrain, [&](int64_t i) {
    // Threads that only read a flag do not contend for its cache line.
    std::atomic<bool>& flag = observed[indices[i]];
    if (!flag.load(std::memory_order_relaxed)) flag.store(true, std::memory_order_relaxed);
  });
  return {observed.begin(), observed.end()};
}

BalScene::Point CameraCentre(const BalScene::Camera& camera) {
  const double inverse[3] = {-camera[0], -camera[1], -camera[2]};
  BalScene::Point centre = {-camera[3], -camera[4], -camera[5]};
  AngleAxisRotatePoint(inverse, centre.data(), centre.data());
  return centre;
}

class SceneProblem final : public FileProblem {
 public:
  SceneProblem(BalScene* scene, int num_threads, Communicator* ranks, int64_t first_point)
      : FileProblem(ranks),
        scene_(*scene),
        first_point_(first_point),
        cameras_(scene_.cameras),
        points_(scene_.points) {
    std::vector<int> cameras = FindObserved(scene_.camera_indices, SizeOf(cameras_), num_threads);
    const std::vector<int> points =
        FindObserved(scene_.point_indices, SizeOf(points_), num_threads);
    if (ranks != nullptr) ranks->Sum(cameras.data(), SizeOf(cameras));
    const int64_t num_cameras = SizeOf(cameras) - std::count(cameras.begin(), cameras.end(), 0);
    const int64_t num_points = Total(std::count(points.begin(), points.end(), 1));
    WarnOf("cameras that observe nothing, left as they are", SizeOf(cameras_) - num_cameras);
    WarnOf("points that no camera observes, left as they are", Total(SizeOf(points_)) - num_points);
    size_.parameters = kCameraSize * num_cameras + kPointSize * num_points;
    size_.residuals = BalObservation::kNumResiduals * Total(scene_.num_observations());
    size_.jacobian_values = size_.residuals * (kCameraSize + kPointSize);
  }

  std::vector<BatchId> AddTo(Problem* problem) override {
    static_assert(sizeof(BalObservation) == sizeof(BalScene::Pixel));
    const Span<const BalObservation> observations(
        reinterpret_cast<const BalObservation*>(scene_.pixels.data()), scene_.num_observations());
    const ParameterArrayId cameras = problem->AddParameters(Flatten(&cameras_), kCameraSize);
    const ParameterArrayId points = problem->AddParameters(Flatten(&points_), kPointSize);
    ProblemRanks::SetLocal(*problem, points);
    return {problem->AddResiduals(observations, {cameras, scene_.camera_indices},
                                  {points, scene_.point_indices})};
  }

  Unanchored AddUnanchoredTo(Problem* problem) override {
    Unanchored posed = {AddTo(problem), {}, /*is_usual=*/false};
    if (scene_.num_observations() == 0) return posed;
    std::vector<BalScene::Point> centres(cameras_.size());
    std::transform(cameras_.begin(), cameras_.end(), centres.begin(), CameraCentre);
    ScaleAnchor anchor(SizeOf(points_));
    for (int64_t i = 0; i < scene_.num_observations(); ++i) {
      const int point = scene_.point_indices[i];
      anchor.Observe(point, points_[point], centres[scene_.camera_indices[i]]);
    }
    const int first = *std::min_element(scene_.camera_indices.begin(), scene_.camera_indices.end());
    posed.gauge = {{"camera", first}};
    if (const auto scale = anchor.Choose(centres[first])) {
      posed.gauge.push_back({"point", scale->point, scale->axis});
    }
    return posed;
  }

  std::vector<FileBlock> blocks() const override {
    std::vector<FileBlock> all;
    for (int64_t i = 0; i < SizeOf(cameras_); ++i) {
      all.push_back({"camera", i, kCameraSize, /*is_pose=*/true, /*array=*/0, i});
    }
    for (int64_t i = 0; i < SizeOf(points_); ++i) {
      all.push_back({"point", i, kPointSize, /*is_pose=*/false, /*array=*/1, i});
    }
    return all;
  }

  std::vector<Span<double>> parameters() override {
    return {Flatten(&cameras_), Flatten(&points_)};
  }

  void StoreSolution() override {
    scene_.cameras = cameras_;
    scene_.points = points_;
  }

  std::string NameOfEntry(int /*batch*/, int64_t entry) const override {
    return Concat("point ", first_point_ + scene_.point_indices[entry], " in camera ",
                  scene_.camera_indices[entry]);
  }

 private:
  static constexpr int kCameraSize = BalObservation::kParameterSizes[0];
  static constexpr int kPointSize = BalObservation::kParameterSizes[1];

  BalScene& scene_;
  int64_t first_point_;
  Buffer<BalScene::Camera> cameras_;
  Buffer<BalScene::Point> points_;
};

}  // namespace

std::unique_ptr<FileProblem> NewSceneProblem(BalScene* scene, int num_threads, Communicator* ranks,
                                             int64_t first_point) {
  return std::make_unique<SceneProblem>(scene, num_threads, ranks, first_point);
}

}  // namespace occator::internal
