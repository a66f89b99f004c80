#include "internal/problems/scene_problem.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "occator/residuals/bal.h"

namespace occator::internal {
namespace {

constexpr int64_t kSceneGrain = 1 << 15;

using ObservedFlags = std::vector<std::atomic<bool>>;

ObservedFlags FindObserved(const BulkVector<int>& indices, int64_t num_blocks, int num_threads) {
  ObservedFlags observed(num_blocks);
  ParallelFor(num_threads, SizeOf(indices), kSceneGrain, [&](int64_t i) {
    // Threads that only read a flag do not contend for its cache line.
    std::atomic<bool>& flag = observed[indices[i]];
    if (!flag.load(std::memory_order_relaxed)) flag.store(true, std::memory_order_relaxed);
  });
  return observed;
}

// The median of the centres of the cameras that observe something.
BalScene::Point MedianCentre(const BalScene& scene, const ObservedFlags& observed) {
  std::vector<BalScene::Point> centres;
  for (int64_t i = 0; i < SizeOf(scene.cameras); ++i) {
    const BalScene::Camera& camera = scene.cameras[i];
    const double inverse[3] = {-camera[0], -camera[1], -camera[2]};
    BalScene::Point centre = {-camera[3], -camera[4], -camera[5]};
    AngleAxisRotatePoint(inverse, centre.data(), centre.data());
    if (observed[i] && std::isfinite(centre[0] + centre[1] + centre[2])) centres.push_back(centre);
  }
  BalScene::Point median = {};
  for (int axis = 0; axis < 3 && !centres.empty(); ++axis) {
    const auto middle = centres.begin() + SizeOf(centres) / 2;
    std::nth_element(centres.begin(), middle, centres.end(),
                     [axis](const auto& a, const auto& b) { return a[axis] < b[axis]; });
    median[axis] = (*middle)[axis];
  }
  return median;
}

// In coordinates whose origin is at `origin`.
BalScene::Camera SeenFrom(const BalScene::Point& origin, BalScene::Camera camera) {
  double turned[3];
  AngleAxisRotatePoint(camera.data(), origin.data(), turned);
  for (int i = 0; i < 3; ++i) camera[3 + i] += turned[i];
  return camera;
}

BalScene::Point SeenFrom(const BalScene::Point& origin, const BalScene::Point& point) {
  return {point[0] - origin[0], point[1] - origin[1], point[2] - origin[2]};
}

// A camera turns about the world's origin. Far from it, a small turn takes a long translation to
// make up for, along a curve that no linear step follows. Hence the choice of another origin.
class SceneProblem final : public FileProblem {
 public:
  SceneProblem(BalScene* scene, bool centre, int num_threads)
      : scene_(*scene),
        num_threads_(num_threads),
        observed_cameras_(FindObserved(scene_.camera_indices, SizeOf(scene_.cameras), num_threads)),
        observed_points_(FindObserved(scene_.point_indices, SizeOf(scene_.points), num_threads)),
        origin_(centre ? MedianCentre(scene_, observed_cameras_) : BalScene::Point{}),
        cameras_(Load(scene_.cameras, observed_cameras_)),
        points_(Load(scene_.points, observed_points_)) {
    const int64_t num_cameras =
        std::count(observed_cameras_.begin(), observed_cameras_.end(), true);
    const int64_t num_points = std::count(observed_points_.begin(), observed_points_.end(), true);
    WarnOf("cameras that observe nothing, left as they are", SizeOf(cameras_) - num_cameras);
    WarnOf("points that no camera observes, left as they are", SizeOf(points_) - num_points);
    size_.parameters = kCameraSize * num_cameras + kPointSize * num_points;
    size_.residuals = BalObservation::kNumResiduals * scene_.num_observations();
    size_.jacobian_values = size_.residuals * (kCameraSize + kPointSize);
  }

  std::vector<BatchId> AddTo(Problem* problem) override {
    static_assert(sizeof(BalObservation) == sizeof(BalScene::Pixel));
    const Span<const BalObservation> observations(
        reinterpret_cast<const BalObservation*>(scene_.pixels.data()), scene_.num_observations());
    const ParameterArrayId cameras = problem->AddParameters(Flatten(&cameras_), kCameraSize);
    const ParameterArrayId points = problem->AddParameters(Flatten(&points_), kPointSize);
    return {problem->AddResiduals(observations, {cameras, scene_.camera_indices},
                                  {points, scene_.point_indices})};
  }

  std::vector<Span<double>> parameters() override {
    return {Flatten(&cameras_), Flatten(&points_)};
  }

  void StoreSolution() override {
    Store(cameras_, observed_cameras_, &scene_.cameras);
    Store(points_, observed_points_, &scene_.points);
  }

  std::string NameOfEntry(int /*batch*/, int64_t entry) const override {
    return Concat("point ", scene_.point_indices[entry], " in camera ",
                  scene_.camera_indices[entry]);
  }

 private:
  static constexpr int kCameraSize = BalObservation::kParameterSizes[0];
  static constexpr int kPointSize = BalObservation::kParameterSizes[1];

  template <typename Block>
  BulkVector<Block> Load(const BulkVector<Block>& stored, const ObservedFlags& observed) const {
    BulkVector<Block> blocks(stored.size());
    ParallelFor(num_threads_, SizeOf(blocks), kSceneGrain, [&](int64_t i) {
      blocks[i] = observed[i] ? SeenFrom(origin_, stored[i]) : stored[i];
    });
    return blocks;
  }

  template <typename Block>
  void Store(const BulkVector<Block>& blocks, const ObservedFlags& observed,
             BulkVector<Block>* stored) const {
    const BalScene::Point old_origin = SeenFrom(origin_, BalScene::Point{});
    ParallelFor(num_threads_, SizeOf(blocks), kSceneGrain, [&](int64_t i) {
      if (observed[i]) (*stored)[i] = SeenFrom(old_origin, blocks[i]);
    });
  }

  BalScene& scene_;
  int num_threads_;
  ObservedFlags observed_cameras_;
  ObservedFlags observed_points_;
  BalScene::Point origin_;
  BulkVector<BalScene::Camera> cameras_;
  BulkVector<BalScene::Point> points_;
};

}  // namespace

std::unique_ptr<FileProblem> NewSceneProblem(BalScene* scene, bool centre, int num_threads) {
  return std::make_unique<SceneProblem>(scene, centre, num_threads);
}

}  // namespace occator::internal
