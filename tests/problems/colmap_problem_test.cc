#include "internal/problems/colmap_problem.h"

#include <gmock/gmock.h>

#include <Eigen/Geometry>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/thread_ranks.h"
#include "internal/io/colmap/folder.h"
#include "internal/io/ranks/colmap_share.h"
#include "internal/least_squares/ranks/problem_ranks.h"
#include "tests/support/backend.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace occator::internal {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

constexpr ColmapModel::Pose kColmapIdentity = {1, 0, 0, 0, 0, 0, 0};
constexpr int kSimpleRadial = 2;

Eigen::Isometry3d MotionOf(const ColmapModel::Pose& p) {
  return Eigen::Translation3d(p[4], p[5], p[6]) *
         Eigen::Quaterniond(p[0], p[1], p[2], p[3]).normalized();
}

ColmapModel::Pose PoseOf(const Eigen::Isometry3d& motion) {
  const Eigen::Quaterniond q(motion.linear());
  const Eigen::Vector3d t = motion.translation();
  return {q.w(), q.x(), q.y(), q.z(), t.x(), t.y(), t.z()};
}

// For SIMPLE_RADIAL cameras, and ids that are indices.
Eigen::Vector2d PixelOf(const ColmapModel& model, int image, const ColmapModel::Point& point) {
  const std::vector<double>& k = model.cameras[model.images[image].camera_id].parameters;
  const Eigen::Vector2d p =
      (MotionOf(model.images[image].camera_from_world) * Eigen::Vector3d(point.position.data()))
          .hnormalized();
  return k[0] * (1 + k[3] * p.squaredNorm()) * p + Eigen::Vector2d(k[1], k[2]);
}

std::vector<double> ErrorsOf(const ColmapModel& model, const ColmapModel::Point& point) {
  std::vector<double> errors;
  for (const auto& [image, index] : point.track) {
    const ColmapModel::Keypoint& keypoint = model.images[image].keypoints[index];
    errors.push_back(
        (PixelOf(model, image, point) - Eigen::Vector2d(keypoint.x, keypoint.y)).norm());
  }
  return errors;
}

double CostOf(const ColmapModel& model) {
  double cost = 0;
  for (const ColmapModel::Point& point : model.points) {
    for (const double error : ErrorsOf(model, point)) cost += error * error / 2;
  }
  return cost;
}

void Observe(int image, const Eigen::Vector2d& pixel, ColmapModel::Point* point,
             ColmapModel* model) {
  std::vector<ColmapModel::Keypoint>& keypoints = model->images[image].keypoints;
  point->track.push_back({static_cast<uint32_t>(image), static_cast<uint32_t>(keypoints.size())});
  keypoints.push_back({pixel.x(), pixel.y(), point->id});
}

// Five frames of a rig of two cameras see 40 points. The start is off the truth by a few pixels.
ColmapModel RigScene(double pixel_noise) {
  std::mt19937 random(4);
  std::uniform_real_distribution<double> uniform(-1, 1);
  const auto vector = [&] {
    return Eigen::Vector3d{uniform(random), uniform(random), uniform(random)};
  };
  const auto motion = [&](double turn, double shift) {
    const Eigen::Translation3d translation(shift * vector());
    return Eigen::Isometry3d(translation * Eigen::AngleAxisd(turn, vector().normalized()));
  };
  ColmapModel model;
  model.cameras = {{0, kSimpleRadial, 640, 480, {500, 320, 240, 0.05}},
                   {1, kSimpleRadial, 640, 480, {450, 310, 250, -0.03}}};
  constexpr auto kCamera = ColmapModel::SensorType::kCamera;
  model.rigs = {{1, {{kCamera, 0}, {kCamera, 1, 1, PoseOf(motion(0.2, 0.5))}}}};
  ColmapModel::Pose& mount = model.rigs[0].sensors[1].sensor_from_rig;
  for (uint32_t i = 0; i < 5; ++i) {
    model.frames.push_back(
        {i, 1, PoseOf(motion(0.3, 1.5)), {{kCamera, 0, 2 * i}, {kCamera, 1, 2 * i + 1}}});
    for (uint32_t camera = 0; camera < 2; ++camera)
      model.images.push_back({2 * i + camera, {}, camera, "a", {}});
  }
  const auto place_images = [&] {
    for (size_t i = 0; i < model.frames.size(); ++i) {
      model.images[2 * i].camera_from_world = model.frames[i].rig_from_world;
      model.images[2 * i + 1].camera_from_world =
          PoseOf(MotionOf(mount) * MotionOf(model.frames[i].rig_from_world));
    }
  };
  place_images();
  for (int id = 0; id < 40; ++id) {
    const Eigen::Vector3d at = 2 * vector();
    ColmapModel::Point point = {id, {at.x(), at.y(), at.z() + 8}, {}, -1, {}};
    for (int image = 0; image < 10; ++image) {
      Observe(image, PixelOf(model, image, point) + pixel_noise * vector().head<2>(), &point,
              &model);
    }
    for (double& value : point.position) value += 0.02 * uniform(random);
    model.points.push_back(point);
  }
  for (auto& frame : model.frames)
    frame.rig_from_world = PoseOf(motion(0.005, 0.02) * MotionOf(frame.rig_from_world));
  mount = PoseOf(motion(0.005, 0.02) * MotionOf(mount));
  place_images();
  for (auto& camera : model.cameras) camera.parameters[0] += 3;
  return model;
}

ColmapModel WithoutRigs(ColmapModel model) {
  model.rigs.clear();
  model.frames.clear();
  return model;
}

class ColmapProblemTest : public test::BackendTest {
 protected:
  SolverSummary Refine(ColmapModel* model, const ColmapProblemOptions& choices = {},
                       int max_iterations = 50) {
    const std::unique_ptr<FileProblem> arrays = NewColmapProblem(model, choices);
    warnings_ = arrays->warnings();
    Problem problem;
    arrays->AddTo(&problem);
    SolverOptions options;
    options.devices = {device_id()};
    options.max_iterations = max_iterations;
    options.function_tolerance = 1e-10;
    SolverSummary summary;
    EXPECT_OK(problem.Solve(options, &summary));
    arrays->StoreSolution();
    return summary;
  }

  std::vector<std::string> warnings_;
};
OCCATOR_ON_EVERY_BACKEND(ColmapProblemTest);

TEST_P(ColmapProblemTest, EachCameraSeesAPointWhereColmapDoes) {
  struct Sample {
    std::string name;
    int num_focal_lengths;
    double x, y;
  };
  // From pycolmap 4.2's Camera.img_from_cam.
  const std::vector<Sample> samples = {
      {"SIMPLE_PINHOLE", 1, 695, -10},
      {"PINHOLE", 2, 695, -20},
      {"SIMPLE_RADIAL", 1, 728.515625, -32.34375},
      {"RADIAL", 1, 711.1865234375, -20.791015625},
      {"OPENCV", 2, 685.9677734375, -14.16015625},
      {"FULL_OPENCV", 2, 686.6698983734, -14.6469628722},
      {"SIMPLE_FISHEYE", 1, 625.1882781277, 36.5411479148},
      {"FISHEYE", 2, 625.1882781277, 28.4027938314},
      {"SIMPLE_RADIAL_FISHEYE", 1, 643.2540726432, 24.4972849045},
      {"RADIAL_FISHEYE", 1, 637.0673741251, 28.6217505833},
      {"OPENCV_FISHEYE", 2, 637.1481827647, 20.1105932831},
      {"THIN_PRISM_FISHEYE", 2, 617.1139083484, 36.6128039085},
      {"RAD_TAN_THIN_PRISM_FISHEYE", 2, 619.5512421406, 38.8473941097}};
  for (const bool on_rig : {false, true}) {
    ColmapModel model;
    constexpr auto kCamera = ColmapModel::SensorType::kCamera;
    if (on_rig) {
      model.rigs = {{1, {{ColmapModel::SensorType::kImu, 0}}}};
      model.frames = {{1, 1, kColmapIdentity, {}}};
    }
    ColmapModel::Point point = {5, {1.5, -1, 2}, {}, 0, {}};
    for (const Sample& sample : samples) {
      const auto id = static_cast<uint32_t>(model.cameras.size());
      ColmapModel::Camera& camera = model.cameras.emplace_back();
      camera.id = id;
      while (kColmapCameraModels.at(camera.model).name != sample.name) ++camera.model;
      camera.parameters = {500,  520,   320,    240,   0.11,  -0.07,  0.013, -0.021,
                           0.03, 0.017, -0.019, 0.023, 0.009, -0.008, 0.006, 0.004};
      if (sample.num_focal_lengths == 1) camera.parameters.erase(camera.parameters.begin() + 1);
      camera.parameters.resize(kColmapCameraModels[camera.model].num_parameters);
      model.images.push_back({id, kColmapIdentity, id, "a", {}});
      Observe(static_cast<int>(id), {sample.x + 3, sample.y - 4}, &point, &model);
      if (!on_rig) continue;
      model.rigs[0].sensors.push_back({kCamera, id, 1, kColmapIdentity});
      model.frames[0].measurements.push_back({kCamera, id, id});
    }
    model.points = {point};
    ColmapModel moved = model;
    EXPECT_NEAR(Refine(&model, {}, 0).initial_cost, 12.5 * samples.size(), 1e-8);
    EXPECT_NEAR(model.points[0].error, 5, 1e-9);
    EXPECT_LT(Refine(&moved, {true, /*refine_principal_point=*/true}).final_cost, 1e-8);
  }
}

TEST_P(ColmapProblemTest, RecoversTheTruthAndHoldsTheFirstPose) {
  for (const ColmapModel& start : {RigScene(0), WithoutRigs(RigScene(0))}) {
    ColmapModel model = start;
    EXPECT_NEAR(Refine(&model).initial_cost, CostOf(start), 1e-9 * CostOf(start));
    EXPECT_LT(CostOf(model), 1e-10);
    EXPECT_NEAR(model.cameras[1].parameters[0], 450, 1e-4);
    EXPECT_EQ(model.images[0].camera_from_world, start.images[0].camera_from_world);
    const double scale = MotionOf(model.images[9].camera_from_world).translation().norm() /
                         MotionOf(start.images[9].camera_from_world).translation().norm();
    EXPECT_NEAR(scale, 1, 0.1);
    EXPECT_THAT(warnings_, ::testing::IsEmpty());
  }
}

TEST_P(ColmapProblemTest, KeepsARigRigidAndItsImagesWithTheirFrames) {
  ColmapModel loose = WithoutRigs(RigScene(1));
  double last_cost = Refine(&loose).final_cost;
  for (const bool refine_rigs : {true, false}) {
    const ColmapModel start = RigScene(1);
    ColmapModel model = start;
    const double cost = Refine(&model, {true, false, true, refine_rigs}).final_cost;
    EXPECT_NEAR(CostOf(model), cost, 1e-9 * cost);
    EXPECT_GT(cost, 1.001 * std::exchange(last_cost, cost));
    const ColmapModel::Pose& mount = model.rigs[0].sensors[1].sensor_from_rig;
    EXPECT_EQ(mount != start.rigs[0].sensors[1].sensor_from_rig, refine_rigs);
    for (size_t i = 0; i < model.frames.size(); ++i) {
      const Eigen::Isometry3d frame = MotionOf(model.frames[i].rig_from_world);
      EXPECT_TRUE(MotionOf(model.images[2 * i].camera_from_world).isApprox(frame));
      EXPECT_TRUE(
          MotionOf(model.images[2 * i + 1].camera_from_world).isApprox(MotionOf(mount) * frame));
    }
    const std::vector<double> errors = ErrorsOf(model, model.points[7]);
    EXPECT_NEAR(model.points[7].error, std::accumulate(errors.begin(), errors.end(), 0.0) / 10,
                1e-9);
  }
}

TEST_P(ColmapProblemTest, RefinesOnlyTheIntrinsicsThatItIsAskedTo) {
  const ColmapModel start = WithoutRigs(RigScene(1));
  for (const int choice : {0, 1, 2, 4, 5}) {
    const ColmapProblemOptions options = {(choice & 1) != 0, (choice & 2) != 0, (choice & 4) != 0};
    ColmapModel model = start;
    Refine(&model, options, 3);
    const auto moved = [&](int i) {
      return model.cameras[1].parameters[i] != start.cameras[1].parameters[i];
    };
    EXPECT_EQ(moved(0), options.refine_focal_length);
    EXPECT_EQ(moved(1), options.refine_principal_point);
    EXPECT_EQ(moved(2), options.refine_principal_point);
    EXPECT_EQ(moved(3), options.refine_distortion);
  }
}

TEST_P(ColmapProblemTest, GivesTheSameCostFarFromTheOrigin) {
  ColmapModel near = WithoutRigs(RigScene(1));
  ColmapModel far = near;
  const Eigen::Vector3d shift(5e5, 5e6, 0);
  for (auto& point : far.points) Eigen::Map<Eigen::Vector3d>(point.position.data()) += shift;
  for (auto& image : far.images) {
    image.camera_from_world =
        PoseOf(MotionOf(image.camera_from_world) * Eigen::Translation3d(-shift));
  }
  const double cost = Refine(&near).final_cost;
  Refine(&far);
  EXPECT_NEAR(CostOf(far), cost, 1e-6 * cost);
}

TEST_P(ColmapProblemTest, LeavesWhatIsBehindACameraOrUnobservedAsItIs) {
  ColmapModel clean = WithoutRigs(RigScene(1));
  ColmapModel start = clean;
  // Image 10 looks the other way, and has a camera that Occator lacks.
  start.cameras.push_back({2, 7, 1, 1, {1, 2, 3, 4, 5}});
  start.images.push_back({10, {0, 3, 0, 0, 0, 0, 0}, 2, "back", {}});
  start.points.push_back({40, {0.1, 0.2, 8}, {}, 7, {}});
  start.points.push_back({41, {0.1, 0.2, 8}, {}, 7, {}});
  Observe(10, {1, 2}, &start.points[3], &start);
  Observe(10, {1, 2}, &start.points[40], &start);
  Observe(1, {1, 2}, &start.points[40], &start);
  ColmapModel model = start;
  const double cost = Refine(&clean).final_cost;
  EXPECT_NEAR(Refine(&model).final_cost, cost, 1e-8 * cost);
  EXPECT_THAT(warnings_, Contains(HasSubstr("behind a camera: 3")));
  EXPECT_EQ(model.images[10].camera_from_world, start.images[10].camera_from_world);
  for (const int i : {40, 41}) {
    EXPECT_EQ(model.points[i].position, start.points[i].position);
    EXPECT_EQ(model.points[i].error, 7);
  }
}

TEST(ColmapRefusalTest, NamesACameraModelAndAPoseThatIsNotItsFrames) {
  ColmapModel model = RigScene(0);
  const auto refuses = [&](const char* message) {
    return test::FailedWith(CatchAsStatus([&] { NewColmapProblem(&model); }),
                            StatusCode::kInvalidInput, message);
  };
  EXPECT_EQ(NewColmapProblem(&model)->NameOfEntry(1, 12), "point 2 in image 5");
  model.cameras[1] = {1, 7, 1, 1, {1, 2, 3, 4, 5}};
  EXPECT_TRUE(refuses("cameras.bin: camera 1 has the model FOV"));
  model.images[3].camera_from_world[4] += 0.01;
  EXPECT_TRUE(refuses("images.bin: the pose of image 3 is not that of its frame"));
}

TEST(ColmapRanksTest, RanksThatSeeDifferentImagesRefineARigAsOneDoes) {
  ColmapModel model = RigScene(/*pixel_noise=*/0.5);
  model.has_rig_files = true;
  // The first rank's points are in no image of the second camera.
  for (int i = 0; i < 30; ++i) {
    std::vector<ColmapModel::TrackElement>& track = model.points[i].track;
    for (int k = 9; k > 0; k -= 2) {
      model.images[k].keypoints[track[k].keypoint].point_id = ColmapModel::kNoPoint;
      track.erase(track.begin() + k);
    }
  }
  const test::ScratchFolder folder;
  WriteColmapModel(model, folder.Path("in"), 1);
  const auto refine = [](ColmapModel* share, Communicator* ranks) {
    const std::unique_ptr<FileProblem> arrays = NewColmapProblem(share, {}, ranks);
    Problem problem;
    if (ranks != nullptr) ProblemRanks::Join(problem, *ranks);
    arrays->AddTo(&problem);
    SolverOptions options;
    options.devices = {kHost};
    options.max_iterations = 3;
    ThrowIfFailed(problem.Solve(options));
    arrays->StoreSolution();
  };
  ThreadRanks(3).Run([&](Communicator& ranks) {
    ColmapShare share(ranks, folder.Path("in"), 1);
    refine(&share.model(), &ranks);
    share.Write(folder.Path("out"), 1);
  });
  refine(&model, nullptr);
  const ColmapModel written = ReadColmapModel(folder.Path("out"), 1);
  EXPECT_NEAR(CostOf(written), CostOf(model), 1e-8 * CostOf(model));
  EXPECT_NEAR(written.points.back().error, model.points.back().error, 1e-8);
}

}  // namespace
}  // namespace occator::internal
