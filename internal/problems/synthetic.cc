#include "internal/problems/synthetic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <utility>
#include <vector>

#include "occator/residuals/poses.h"

namespace occator::internal {
namespace {

class Random {
 public:
  double Normal(double deviation) { return deviation * normal_(bits_); }
  double Uniform(double low, double high) {
    return std::uniform_real_distribution<double>(low, high)(bits_);
  }

 private:
  std::mt19937_64 bits_{1};
  std::normal_distribution<double> normal_;
};

constexpr double kFocalLength = 1000;

// A camera that looks straight down.
struct Station {
  BalScene::Point InFrame(const BalScene::Point& point) const {
    const double c = std::cos(heading);
    const double s = std::sin(heading);
    const double x = point[0] - centre[0];
    const double y = point[1] - centre[1];
    return {c * x - s * y, s * x + c * y, point[2] - centre[2]};
  }

  double heading;
  BalScene::Point centre;
};

void Observe(const BalScene::Point& point, const std::vector<Station>& stations, int side,
             Random* random, BalScene* scene) {
  // How far a camera sees along the ground, in units of the distance between cameras.
  constexpr double kReach = 1.5;
  const auto first = [](double at) {
    return std::max(0, static_cast<int>(std::ceil(at - kReach)));
  };
  const auto last = [&](double at) { return std::min(side - 1, static_cast<int>(at + kReach)); };
  for (int row = first(point[1]); row <= last(point[1]); ++row) {
    for (int column = first(point[0]); column <= last(point[0]); ++column) {
      const int camera = row * side + column;
      const auto [x, y, z] = stations[camera].InFrame(point);
      scene->AddObservation(camera, static_cast<int>(scene->points.size()),
                            {-kFocalLength * x / z + random->Normal(kPixelNoise),
                             -kFocalLength * y / z + random->Normal(kPixelNoise)});
    }
  }
}

// Builds a 2D graph along a robot's true path.
class Drive {
 public:
  using Pose = std::array<double, 3>;

  Drive() { graph_.vertices.push_back({0, G2oKind::kPose2, true, false, {}}); }

  const Pose& truth() const { return path_.back(); }
  int last() const { return static_cast<int>(path_.size()) - 1; }
  Random& random() { return random_; }

  // Turns, goes one unit ahead, and estimates the new pose by odometry.
  void Step(double turn) {
    const Pose motion = {std::cos(turn), std::sin(turn), turn};
    Pose moved;
    Se2::Compose(truth().data(), motion.data(), moved.data());
    moved[2] = Se2::Wrap(moved[2]);
    path_.push_back(moved);
    MeasureFrom(last() - 1);
    Pose odometry;
    Se2::Compose(graph_.vertices.back().estimate.data(), graph_.edges.back().measurement.data(),
                 odometry.data());
    odometry[2] = Se2::Wrap(odometry[2]);
    graph_.vertices.push_back({last(), G2oKind::kPose2, true, false, AsValues(odometry)});
  }

  void MeasureFrom(int from) {
    Pose relative;
    Se2::Between(path_[from].data(), truth().data(), relative.data());
    constexpr double kShift = 1 / (kShiftNoise * kShiftNoise);
    constexpr double kTurn = 1 / (kTurnNoise * kTurnNoise);
    graph_.edges.push_back({G2oEdgeType::kSe2,
                            from,
                            last(),
                            AsValues(Disturbed(relative)),
                            {kShift, 0, 0, kShift, 0, kTurn}});
  }

  void EstimateNearTruth() { graph_.vertices.back().estimate = AsValues(Disturbed(truth())); }

  G2oGraph TakeGraph() { return std::move(graph_); }

 private:
  static constexpr double kShiftNoise = 0.02;
  static constexpr double kTurnNoise = 0.02;

  static G2oGraph::Values AsValues(const Pose& pose) { return {pose[0], pose[1], pose[2]}; }

  Pose Disturbed(const Pose& pose) {
    return {pose[0] + random_.Normal(kShiftNoise), pose[1] + random_.Normal(kShiftNoise),
            Se2::Wrap(pose[2] + random_.Normal(kTurnNoise))};
  }

  Random random_;
  std::vector<Pose> path_ = {Pose{}};
  G2oGraph graph_;
};

}  // namespace

BalScene AerialSurvey(int side) {
  constexpr int kPointsPerCamera = 60;
  constexpr double kAltitude = 4;
  Random random;
  BalScene scene;
  std::vector<Station> stations;
  for (int row = 0; row < side; ++row) {
    for (int column = 0; column < side; ++column) {
      Station station = {random.Normal(0.3),
                         {1.0 * column, 1.0 * row, kAltitude + random.Normal(0.3)}};
      stations.push_back(station);
      station.heading += random.Normal(0.01);
      const auto [x, y, z] = station.InFrame({0, 0, 0});
      scene.cameras.push_back({0, 0, station.heading, x + random.Normal(0.02),
                               y + random.Normal(0.02), z + random.Normal(0.02),
                               kFocalLength + random.Normal(5), 0, 0});
    }
  }
  for (int i = 0; i < side * side * kPointsPerCamera; ++i) {
    const double x = random.Uniform(-0.5, side - 0.5);
    const double y = random.Uniform(-0.5, side - 0.5);
    const double z = 0.5 * std::sin(x) * std::cos(y) + random.Normal(0.2);
    Observe({x, y, z}, stations, side, &random, &scene);
    scene.points.push_back(
        {x + random.Normal(0.02), y + random.Normal(0.02), z + random.Normal(0.02)});
  }
  return scene;
}

G2oGraph CityDrive(int side) {
  constexpr int kStreetLength = 4;
  constexpr int kVisitsPerCrossing = 6;
  Drive drive;
  // The crossing that lies this many streets ahead after a turn, or -1 outside the city.
  const auto crossing = [&](double turn, int num_streets) {
    const auto [x, y, heading] = drive.truth();
    const int64_t column = std::lround(x / kStreetLength + num_streets * std::cos(heading + turn));
    const int64_t row = std::lround(y / kStreetLength + num_streets * std::sin(heading + turn));
    return std::min(row, column) < 0 || std::max(row, column) >= side ? -1 : row * side + column;
  };
  std::vector<int> last_visit(static_cast<size_t>(side) * side, -1);
  last_visit[0] = 0;
  for (int street = 0; street < kVisitsPerCrossing * side * side; ++street) {
    double turn = 0;
    do {
      turn = std::round(drive.random().Uniform(-0.9, 0.9)) * M_PI / 2;
    } while (crossing(turn, 1) < 0);
    for (int step = 0; step < kStreetLength; ++step) drive.Step(step == 0 ? turn : 0);
    const int seen = std::exchange(last_visit[crossing(0, 0)], drive.last());
    if (seen >= 0) drive.MeasureFrom(seen);
  }
  return drive.TakeGraph();
}

G2oGraph PoseChain(int num_poses) {
  Drive drive;
  while (drive.last() + 1 < num_poses) {
    drive.Step(drive.random().Normal(0.1));
    drive.EstimateNearTruth();
    if (drive.last() >= 2) drive.MeasureFrom(drive.last() - 2);
  }
  return drive.TakeGraph();
}

}  // namespace occator::internal
