// A scene in map coordinates has the minimum of the same scene at the origin.

#include <array>
#include <random>

#include "occator/residuals/bal.h"
#include "occator/residuals/colmap.h"
#include "tests/least_squares/model.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

constexpr int kFarCameras = 12;
constexpr int kFarPoints = 150;
constexpr std::array<double, 3> kNorthings = {2e3, 5e5, 5e6};

// Cameras in an arc look at a cloud of points from 8 units away. With `two_sites`, every other
// camera and point is on the opposite side of the origin.
struct MapScene {
  explicit MapScene(double northing, double start_error = 1, bool two_sites = false) {
    std::mt19937 bits(3);
    const auto noise = [&](double scale) { return scale * std::normal_distribution<>()(bits); };
    const auto site = [&](int i) {
      const double distance = two_sites && i % 2 == 1 ? -northing : northing;
      return std::array<double, 3>{0.1 * distance, distance, 1e-4 * distance};
    };
    std::vector<std::array<double, 9>> true_cameras;
    for (int i = 0; i < kFarCameras; ++i) {
      true_cameras.push_back({noise(0.2), 0.1 * i, noise(0.5), noise(1), noise(1), -8, 800, 0, 0});
      std::array<double, 9> camera = true_cameras.back();
      for (int k = 0; k < 6; ++k) camera[k] += noise(k < 3 ? 0.01 : 0.05) * start_error * (i > 1);
      double shift[3], q[4];
      AngleAxisRotatePoint(camera.data(), site(i).data(), shift);
      for (int k = 0; k < 3; ++k) camera[3 + k] -= shift[k];
      cameras.insert(cameras.end(), camera.begin(), camera.end());
      AngleAxisToQuaternion(camera.data(), q);
      poses.insert(poses.end(), {camera[3], camera[4], camera[5], q[1], q[2], q[3], q[0]});
      rotations.insert(rotations.end(), &camera[0], &camera[3]);
      translations.insert(translations.end(), &camera[3], &camera[6]);
    }
    for (int j = 0; j < kFarPoints; ++j) {
      const double point[3] = {noise(1), noise(1), noise(1)};
      for (int k = 0; k < 3; ++k)
        points.push_back(point[k] + noise(0.05) * start_error + site(j)[k]);
      for (int i = j % 2; i < kFarCameras; i += two_sites ? 2 : 1 + (i + j) % 3) {
        double pixel[2];
        BalObservation{noise(0.5), noise(0.5)}(true_cameras[i].data(), point, pixel);
        pixels.push_back({pixel[0], pixel[1]});
        // COLMAP's camera looks the other way.
        colmap_pixels.push_back({-pixel[0], -pixel[1]});
        camera_index.push_back(i);
        point_index.push_back(j);
      }
    }
    zeros.resize(pixels.size());
  }

  // Returns the cameras' array. The points are array 1.
  ParameterArrayId AddBal(Problem& problem, Span<double> camera_values, Span<double> point_values) {
    const ParameterArrayId array = problem.AddParameters(camera_values, 9);
    problem.AddResiduals(pixels, {array, camera_index},
                         {problem.AddParameters(point_values, 3), point_index});
    return array;
  }
  ParameterArrayId AddBal(Problem& problem) { return AddBal(problem, cameras, points); }

  double BalCost() const {
    double cost = 0;
    for (size_t k = 0; k < pixels.size(); ++k) {
      double r[2];
      pixels[k](&cameras[size_t{9} * camera_index[k]], &points[size_t{3} * point_index[k]], r);
      cost += (r[0] * r[0] + r[1] * r[1]) / 2;
    }
    return cost;
  }

  std::vector<double> cameras, poses, rotations, translations, points;
  std::vector<double> intrinsics = {800, 0, 0};
  std::vector<BalObservation> pixels;
  std::vector<ColmapObservation<colmap::SimplePinhole>> colmap_pixels;
  std::vector<int> camera_index, point_index, zeros;
};

// A position of a camera in the user's coordinates, as from GPS.
struct CentrePrior {
  template <typename T>
  bool operator()(const T* camera, T* residuals) const {
    const T inverse[3] = {-camera[0], -camera[1], -camera[2]};
    AngleAxisRotatePoint(inverse, camera + 3, residuals);
    for (int k = 0; k < 3; ++k) residuals[k] = (residuals[k] + centre[k]) * 10.0;
    return true;
  }
  std::array<double, 3> centre;
};

// A camera in two blocks, which the solver does not know for a pose.
struct SplitCamera {
  template <typename T>
  bool operator()(const T* rotation, const T* translation, const T* point, T* residuals) const {
    const T camera[9] = {rotation[0],    rotation[1],    rotation[2],
                         translation[0], translation[1], translation[2],
                         T(800),         T(0),           T(0)};
    return pixel(camera, point, residuals);
  }
  BalObservation pixel;
};

// BAL's shapes with another meaning: R (X + t), or R X + t with Euler angles.
struct LookalikeCamera {
  template <typename T>
  bool operator()(const T* camera, const T* point, T* residuals) const {
    T seen[3];
    for (int k = 0; k < 3; ++k) seen[k] = is_euler ? point[k] : point[k] + camera[3 + k];
    Turn(camera, seen);
    T rest[9] = {T(0), T(0), T(0), T(0), T(0), T(0), T(800), T(0), T(0)};
    for (int k = 3; k < 6 && is_euler; ++k) rest[k] = camera[k];
    return pixel(rest, seen, residuals);
  }
  template <typename T>
  static void Turn(const T* angles, T* point) {
    for (int k = 0; k < 3; ++k) {
      const T a = point[(k + 1) % 3], b = point[(k + 2) % 3];
      point[(k + 1) % 3] = cos(angles[k]) * a - sin(angles[k]) * b;
      point[(k + 2) % 3] = sin(angles[k]) * a + cos(angles[k]) * b;
    }
  }
  BalObservation pixel;
  bool is_euler = false;
};

// The image of a point that the functor holds.
struct KnownPoint {
  template <typename T>
  bool operator()(const T* camera, T* residuals) const {
    const T known[3] = {T(point[0]), T(point[1]), T(point[2])};
    return pixel(camera, known, residuals);
  }
  template <typename T>
  bool operator()(const T* rotation, const T* translation, T* residuals) const {
    const T known[3] = {T(point[0]), T(point[1]), T(point[2])};
    return SplitCamera{pixel}(rotation, translation, known, residuals);
  }
  BalObservation pixel;
  std::array<double, 3> point;
};

// The distance between two places in a plane.
struct RangeToBeacon {
  template <typename T>
  bool operator()(const T* place, const T* beacon, T* residual) const {
    const T east = place[0] - beacon[0], north = place[1] - beacon[1];
    residual[0] = sqrt(east * east + north * north) - range;
    return true;
  }
  double range;
};

class FarSceneTest : public BackendTest {
 protected:
  SolverSummary Solve(Problem& problem, SolverOptions options = {}) const {
    options.devices = {device_id()};
    SolverSummary summary;
    EXPECT_OK(problem.Solve(options, &summary));
    return summary;
  }
  // `solve` takes a northing.
  template <typename Function>
  static void ExpectAsAtOrigin(const Function& solve) {
    const SolverSummary near = solve(0);
    ASSERT_EQ(near.termination, Termination::kConvergence);
    for (const double northing : kNorthings) {
      const SolverSummary far = solve(northing);
      EXPECT_EQ(far.termination, Termination::kConvergence) << northing;
      EXPECT_NEAR(far.final_cost / near.final_cost, 1, 1e-5) << northing;
      EXPECT_LE(far.iterations.size(), near.iterations.size() + 2) << northing;
    }
  }
};

TEST_P(FarSceneTest, BalCamerasConvergeAsAtTheOrigin) {
  for (const LinearSolver solver : {LinearSolver::kCholesky, LinearSolver::kIterativeSchur}) {
    for (const Precision precision : {Precision::kDouble, Precision::kMixed}) {
      ExpectAsAtOrigin([&](double northing) {
        MapScene scene(northing);
        Problem problem;
        scene.AddBal(problem);
        SolverOptions options;
        options.linear_solver = solver;
        options.precision = precision;
        const double initial_cost = scene.BalCost();
        const SolverSummary summary = Solve(problem, options);
        EXPECT_NEAR(summary.initial_cost / initial_cost, 1, 1e-6);
        EXPECT_NEAR(summary.final_cost / scene.BalCost(), 1, 1e-6);
        return summary;
      });
    }
  }
}

TEST_P(FarSceneTest, SoDoTwoSitesWithTheOriginBetweenThem) {
  ExpectAsAtOrigin([&](double northing) {
    MapScene scene(northing, 1, /*two_sites=*/true);
    Problem problem;
    scene.AddBal(problem);
    return Solve(problem);
  });
}

TEST_P(FarSceneTest, SoDoColmapsCameras) {
  ExpectAsAtOrigin([&](double northing) {
    MapScene scene(northing);
    Problem problem;
    const ParameterArrayId poses = problem.AddParameters(scene.poses, Se3Manifold());
    const ParameterArrayId intrinsics = problem.AddParameters(scene.intrinsics, 3);
    problem.AddResiduals(scene.colmap_pixels, {poses, scene.camera_index},
                         {problem.AddParameters(scene.points, 3), scene.point_index},
                         {intrinsics, scene.zeros});
    problem.SetConstant(poses, {0});
    problem.HoldCoordinates(intrinsics, {1, 2});
    return Solve(problem);
  });
}

TEST_P(FarSceneTest, ArraysOnTheDeviceKeepWhatIsHeldAndBounded) {
  ExpectAsAtOrigin([&](double northing) {
    MapScene scene(northing);
    const std::vector<double> start = scene.cameras;
    DeviceBuffer<double> cameras{Context(device_id())}, points{Context(device_id())};
    EXPECT_OK(cameras.Assign(scene.cameras));
    EXPECT_OK(points.Assign(scene.points));
    Problem problem;
    const ParameterArrayId array = scene.AddBal(problem, cameras, points);
    problem.SetConstant(array, {0});
    problem.HoldCoordinates(array, {0, 1, 2, 3, 4, 5}, {1});
    problem.HoldCoordinates(array, {7, 8});
    std::vector<double> upper(9, 1e8);
    upper[6] = 800;
    problem.SetBounds(array, {}, upper);
    const SolverSummary summary = Solve(problem);
    EXPECT_OK(cameras.CopyTo(scene.cameras));
    for (int i = 0; i < 9 * kFarCameras; ++i) {
      if (i < 15 || i % 9 > 6) {
        EXPECT_EQ(scene.cameras[i], start[i]) << i;
      }
      EXPECT_LE(scene.cameras[i], upper[i % 9]);
    }
    return summary;
  });
}

TEST_P(FarSceneTest, SharesWeightsAndLossesChangeNothingOfThat) {
  for (const int num_shares : {1, 3}) {
    if (num_shares > 1 && GetParam() == Backend::kHost) continue;
    ExpectAsAtOrigin([&](double northing) {
      MapScene scene(northing);
      std::vector<double> weights(scene.pixels.size());
      for (size_t k = 0; k < weights.size(); ++k) weights[k] = k % 50 == 0 ? 0.0 : k % 2 + 0.5;
      Problem problem;
      const ParameterArrayId cameras = problem.AddParameters(scene.cameras, 9);
      const BatchId batch =
          problem.AddResiduals(scene.pixels, {cameras, scene.camera_index},
                               {problem.AddParameters(scene.points, 3), scene.point_index});
      problem.HoldCoordinates(cameras, {6, 7, 8});
      problem.SetWeights(batch, weights);
      problem.SetLoss(batch, CauchyLoss(3));
      SolverOptions options;
      options.devices.assign(num_shares, device_id());
      SolverSummary summary;
      EXPECT_OK(problem.Solve(options, &summary));
      EXPECT_EQ(summary.devices, options.devices);
      return summary;
    });
  }
}

TEST_P(FarSceneTest, AUsersFunctorSeesTheUsersCoordinates) {
  ExpectAsAtOrigin([&](double northing) {
    MapScene scene(northing);
    std::vector<CentrePrior> priors(kFarCameras);
    std::vector<int> index;
    for (int i = 0; i < kFarCameras; ++i) {
      CentrePrior{}(&scene.cameras[size_t{9} * i], priors[i].centre.data());
      for (double& coordinate : priors[i].centre) coordinate /= -10;
      index.push_back(i);
    }
    Problem problem;
    problem.AddResiduals<3, 9>(priors, {scene.AddBal(problem), index});
    return Solve(problem);
  });
}

// With little tilt, their numbers fit R X + t as well.
TEST_P(FarSceneTest, CamerasThatOnlyLookLikeBalsAreNotTakenForThem) {
  const auto solve = [&](double northing, double tilt, bool is_euler) {
    MapScene scene(northing);
    std::mt19937 bits(4);
    std::normal_distribution<> noise;
    std::vector<double> cameras(size_t{6} * kFarCameras);
    for (size_t i = 0; i < cameras.size(); i += 6) {
      for (int k = 0; k < 3; ++k) cameras[i + k] = tilt * noise(bits);
      for (int k = 0; k < 3; ++k) cameras[i + 3 + k] = noise(bits) - scene.points[k] - 8 * (k == 2);
      if (is_euler) LookalikeCamera::Turn(&cameras[i], &cameras[i + 3]);
    }
    std::vector<LookalikeCamera> images;
    for (size_t k = 0; k < scene.pixels.size(); ++k) {
      double pixel[2];
      LookalikeCamera{{noise(bits), noise(bits)}, is_euler}(
          &cameras[size_t{6} * scene.camera_index[k]],
          &scene.points[size_t{3} * scene.point_index[k]], pixel);
      images.push_back({{pixel[0], pixel[1]}, is_euler});
    }
    for (int i = 0; i < kFarCameras; ++i) cameras[6 * i + 3] += 0.01 * noise(bits);
    Problem problem;
    const ParameterArrayId array = problem.AddParameters(cameras, 6);
    problem.AddResiduals<2, 6, 3>(images, {array, scene.camera_index},
                                  {problem.AddParameters(scene.points, 3), scene.point_index});
    return Solve(problem);
  };
  for (const double tilt : {0.0, 0.03}) {
    ExpectAsAtOrigin([&](double northing) { return solve(northing, tilt, /*is_euler=*/false); });
    const double minimum = solve(0, tilt, /*is_euler=*/true).final_cost;
    for (const double northing : kNorthings) {
      const SolverSummary far = solve(northing, tilt, /*is_euler=*/true);
      if (far.termination != Termination::kConvergence) continue;
      EXPECT_NEAR(far.final_cost / minimum, 1, 1e-4) << tilt << " at " << northing;
    }
  }
}

TEST_P(FarSceneTest, CamerasConvergeOnPointsThatAreNoParameters) {
  const auto solve = [&](double northing, double start_error, bool is_split) {
    MapScene scene(northing, start_error);
    const MapScene truth(northing, 0);
    std::vector<KnownPoint> images;
    for (size_t k = 0; k < scene.pixels.size(); ++k) {
      const double* point = &truth.points[size_t{3} * scene.point_index[k]];
      images.push_back({scene.pixels[k], {point[0], point[1], point[2]}});
    }
    Problem problem;
    if (is_split) {
      const ParameterArrayId rotations = problem.AddParameters(scene.rotations, 3);
      problem.AddResiduals<2, 3, 3>(
          images, {rotations, scene.camera_index},
          {problem.AddParameters(scene.translations, 3), scene.camera_index});
    } else {
      problem.AddResiduals<2, 9>(images,
                                 {problem.AddParameters(scene.cameras, 9), scene.camera_index});
    }
    return Solve(problem);
  };
  ExpectAsAtOrigin([&](double northing) { return solve(northing, 1, /*is_split=*/false); });
  const double minimum = solve(0, 1, /*is_split=*/true).final_cost;
  for (const double northing : kNorthings) {
    for (const double start_error : {0.01, 0.1, 1.0}) {
      const SolverSummary far = solve(northing, start_error, /*is_split=*/true);
      if (far.termination != Termination::kConvergence) continue;
      EXPECT_NEAR(far.final_cost / minimum, 1, 1e-4) << northing << " from " << start_error;
    }
  }
}

// Where the ranges do not meet, J is singular at the minimum. Where they do, rounding is all of the
// cost. In both, the model promises a decrease that is not there.
TEST_P(FarSceneTest, AMinimumIsReportedAsOneWhateverTheModelPromises) {
  for (const double range : {4.0, 7.0}) {
    std::vector<double> beacons = {5e5, 5e6, 5e5 + 8, 5e6 + 6, 5e5 + 1, 5e6 + 1};
    std::vector<double> place = {5e5 + 3, 5e6 + 4};
    const std::vector<RangeToBeacon> ranges = {{range}, {range}};
    const std::vector<int> places = {0, 0}, heard = {0, 1};
    Problem problem;
    const ParameterArrayId known = problem.AddParameters(beacons, 2);
    problem.SetConstant(known);
    problem.AddResiduals<1, 2, 2>(ranges, {problem.AddParameters(place, 2), places},
                                  {known, heard});
    SolverOptions options;
    options.max_iterations = 100;
    const SolverSummary summary = Solve(problem, options);
    EXPECT_EQ(summary.termination, Termination::kConvergence) << summary.message;
    EXPECT_NEAR(summary.final_cost, range < 5 ? 1 : 0, 1e-4);
  }
}

// No step turns these cameras about their centres, so the runs may end at their limit.
TEST_P(FarSceneTest, OtherRunsDoNotReportConvergenceAboveTheMinimum) {
  enum Kind { kSplit, kHeldTranslation, kBoundedTranslations };
  for (const Kind kind : {kSplit, kHeldTranslation, kBoundedTranslations}) {
    const auto solve = [&](double northing, double start_error, LinearSolver solver) {
      SolverOptions options;
      options.linear_solver = solver;
      MapScene scene(northing, start_error);
      Problem problem;
      std::vector<SplitCamera> split;
      if (kind == kSplit) {
        for (const BalObservation& pixel : scene.pixels) split.push_back({pixel});
        const ParameterArrayId rotations = problem.AddParameters(scene.rotations, 3);
        const ParameterArrayId translations = problem.AddParameters(scene.translations, 3);
        problem.SetLoss(
            problem.AddResiduals<2, 3, 3, 3>(
                split, {rotations, scene.camera_index}, {translations, scene.camera_index},
                {problem.AddParameters(scene.points, 3), scene.point_index}),
            HuberLoss(0.5));
        return Solve(problem, options);
      }
      // These only fix the gauge, so the minimum stays.
      const ParameterArrayId cameras = scene.AddBal(problem);
      problem.SetConstant(cameras, {0});
      if (kind == kHeldTranslation) problem.HoldCoordinates(cameras, {3}, {5});
      std::vector<double> upper(scene.cameras.size(), HUGE_VAL);
      upper[9 * 5 + 3] = scene.cameras[9 * 5 + 3];
      if (kind == kBoundedTranslations) problem.SetBounds(cameras, {}, upper);
      return Solve(problem, options);
    };
    const double minimum = solve(0, 1, LinearSolver::kAuto).final_cost;
    for (const double northing : kNorthings) {
      for (const LinearSolver solver : {LinearSolver::kAuto, LinearSolver::kIterativeSchur}) {
        const SolverSummary far = solve(northing, 0.1, solver);
        if (far.termination != Termination::kConvergence) continue;
        EXPECT_NEAR(far.final_cost / minimum, 1, 1e-4) << kind << " at " << northing;
      }
    }
  }
}

OCCATOR_ON_EVERY_BACKEND(FarSceneTest);

}  // namespace
}  // namespace occator::test
