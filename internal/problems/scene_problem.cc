#include "internal/problems/scene_problem.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "occator/residuals/bal.h"

namespace occator::internal {
namespace {

constexpr int64_t kSceneGrain = 1 << 15;

int64_t CountObserved(const BulkVector<int>& indices, int64_t num_blocks, int num_threads) {
  std::vector<std::atomic<bool>> observed(num_blocks);
  ParallelFor(num_threads, SizeOf(indices), kSceneGrain, [&](int64_t i) {
    // Threads that only read a flag do not contend for its cache line.
    std::atomic<bool>& flag = observed[indices[i]];
    if (!flag.load(std::memory_order_relaxed)) flag.store(true, std::memory_order_relaxed);
  });
  return std::count(observed.begin(), observed.end(), true);
}

class SceneProblem final : public FileProblem {
 public:
  SceneProblem(BalScene* scene, int num_threads)
      : scene_(*scene), cameras_(scene_.cameras), points_(scene_.points) {
    const int64_t num_cameras = CountObserved(scene_.camera_indices, SizeOf(cameras_), num_threads);
    const int64_t num_points = CountObserved(scene_.point_indices, SizeOf(points_), num_threads);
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
    scene_.cameras = cameras_;
    scene_.points = points_;
  }

  std::string NameOfEntry(int /*batch*/, int64_t entry) const override {
    return Concat("point ", scene_.point_indices[entry], " in camera ",
                  scene_.camera_indices[entry]);
  }

 private:
  static constexpr int kCameraSize = BalObservation::kParameterSizes[0];
  static constexpr int kPointSize = BalObservation::kParameterSizes[1];

  BalScene& scene_;
  BulkVector<BalScene::Camera> cameras_;
  BulkVector<BalScene::Point> points_;
};

}  // namespace

std::unique_ptr<FileProblem> NewSceneProblem(BalScene* scene, int num_threads) {
  return std::make_unique<SceneProblem>(scene, num_threads);
}

}  // namespace occator::internal
