// Writes a synthetic scene in the BAL format, for `occator optimize`:
//
//   make_scene FILE [SIDE]
//
// SIDE x SIDE cameras look down on rolling ground. Observations have half a pixel of noise, and the
// cameras and points start off their true values. The scene is the same from run to run.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <random>
#include <vector>

namespace {

constexpr int kPointsPerCamera = 60;
constexpr double kAltitude = 4;
constexpr double kFocalLength = 1000;
// How far a camera sees along the ground, in units of the distance between cameras.
constexpr double kReach = 1.5;

struct Camera {
  double heading;
  std::array<double, 3> centre;
};
using Point = std::array<double, 3>;
struct Observation {
  int camera;
  int point;
  double x;
  double y;
};

class Scene {
 public:
  explicit Scene(int side) {
    for (int row = 0; row < side; ++row) {
      for (int column = 0; column < side; ++column) {
        cameras_.push_back({Noise(0.3), {1.0 * column, 1.0 * row, kAltitude + Noise(0.3)}});
      }
    }
    std::uniform_real_distribution<double> across(-0.5, side - 0.5);
    for (int i = 0; i < side * side * kPointsPerCamera; ++i) {
      const double x = across(random_);
      const double y = across(random_);
      points_.push_back({x, y, 0.5 * std::sin(x) * std::cos(y) + Noise(0.2)});
      ObserveLastPoint(side);
    }
  }

  void Write(std::ostream& file) {
    file.precision(9);
    file << cameras_.size() << ' ' << points_.size() << ' ' << observations_.size() << '\n';
    for (const auto& [camera, point, x, y] : observations_) {
      file << camera << ' ' << point << ' ' << x << ' ' << y << '\n';
    }
    for (Camera camera : cameras_) {
      camera.heading += Noise(0.01);
      file << "0 0 " << camera.heading;
      for (const double translation : InFrameOf(camera, {0, 0, 0})) {
        file << ' ' << translation + Noise(0.02);
      }
      file << ' ' << kFocalLength + Noise(5) << " 0 0\n";
    }
    for (const auto& [x, y, z] : points_) {
      file << x + Noise(0.02) << ' ' << y + Noise(0.02) << ' ' << z + Noise(0.02) << '\n';
    }
  }

 private:
  static Point InFrameOf(const Camera& camera, const Point& point) {
    const double c = std::cos(camera.heading);
    const double s = std::sin(camera.heading);
    const double x = point[0] - camera.centre[0];
    const double y = point[1] - camera.centre[1];
    return {c * x - s * y, s * x + c * y, point[2] - camera.centre[2]};
  }

  void ObserveLastPoint(int side) {
    const Point& point = points_.back();
    const auto first = [](double at) {
      return std::max(0, static_cast<int>(std::ceil(at - kReach)));
    };
    const auto last = [&](double at) { return std::min(side - 1, static_cast<int>(at + kReach)); };
    for (int row = first(point[1]); row <= last(point[1]); ++row) {
      for (int column = first(point[0]); column <= last(point[0]); ++column) {
        const int camera = row * side + column;
        const auto [x, y, z] = InFrameOf(cameras_[camera], point);
        observations_.push_back({camera, static_cast<int>(points_.size()) - 1,
                                 -kFocalLength * x / z + Noise(0.5),
                                 -kFocalLength * y / z + Noise(0.5)});
      }
    }
  }

  double Noise(double deviation) { return deviation * normal_(random_); }

  std::mt19937_64 random_{1};
  std::normal_distribution<double> normal_;
  std::vector<Camera> cameras_;
  std::vector<Point> points_;
  std::vector<Observation> observations_;
};

}  // namespace

int main(int argc, char** argv) {
  char* end = nullptr;
  const auto side = argc == 3 ? std::strtol(argv[2], &end, 10) : 16;
  if (argc < 2 || argc > 3 || argv[1][0] == '-' || side < 2 || side > 200 ||
      (end != nullptr && *end != '\0')) {
    std::cerr
        << "usage: make_scene FILE [SIDE], for SIDE x SIDE cameras: 2 to 200, by default 16\n";
    return 2;
  }
  std::ofstream file(argv[1]);
  Scene(static_cast<int>(side)).Write(file);
  file.close();
  if (!file) {
    std::cerr << "make_scene: cannot write " << argv[1] << '\n';
    return 1;
  }
  return 0;
}
