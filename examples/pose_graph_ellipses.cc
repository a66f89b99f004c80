// Optimizes a drive around a block, and draws each pose with its 95% ellipse as SVG on standard
// output: first from odometry alone, and then with the loop closed.

#include <occator/least_squares.h>
#include <occator/residuals/pose_graph.h>

#include <cmath>
#include <iostream>
#include <random>
#include <vector>

namespace {

constexpr int kNumPoses = 32;

// A covariance is of x, y and the angle, by rows.
void Draw(const std::vector<double>& poses, const std::vector<double>& covariances, int left) {
  std::cout << "<g transform='translate(" << left << " 10) scale(1 -1)'>\n";
  for (size_t i = 0; i < kNumPoses; ++i) {
    const double xx = covariances[9 * i], xy = covariances[9 * i + 1], yy = covariances[9 * i + 4];
    const double mean = (xx + yy) / 2, spread = std::hypot((xx - yy) / 2, xy);
    std::cout << "<g transform='translate(" << poses[3 * i] << ' ' << poses[3 * i + 1]
              << ") rotate(" << std::atan2(2 * xy, xx - yy) * 90 / M_PI << ")'><circle r='0.05'/>"
              << "<ellipse rx='" << std::sqrt(5.991 * (mean + spread)) << "' ry='"
              << std::sqrt(5.991 * (mean - spread)) << "'/></g>\n";
  }
  std::cout << "</g>\n";
}

}  // namespace

int main() {
  // Each edge is a metre ahead, with a left turn at each corner. The last one closes the loop.
  constexpr double kSigma = 0.03, kAngleSigma = 0.01;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::normal_distribution<double> noise;
  std::vector<occator::Se2Edge> edges;
  std::vector<int> from, to;
  std::vector<double> poses(3);
  for (int i = 0; i < kNumPoses; ++i) {
    const double ahead = 1 + kSigma * noise(random), aside = kSigma * noise(random);
    const double turn = (i % 8 == 7 ? M_PI / 2 : 0) + kAngleSigma * noise(random);
    edges.push_back(
        {{ahead, aside, turn}, {1 / kSigma, 0, 0, 0, 1 / kSigma, 0, 0, 0, 1 / kAngleSigma}});
    from.push_back(i);
    to.push_back((i + 1) % kNumPoses);
    if (i + 1 == kNumPoses) break;
    const double x = poses.end()[-3], y = poses.end()[-2], angle = poses.end()[-1];
    poses.insert(poses.end(), {x + std::cos(angle), y + std::sin(angle), angle + turn});
  }

  occator::Problem problem;
  const auto pose_array = problem.AddParameters(poses, occator::Se2Manifold());
  const auto batch = problem.AddResiduals(edges, {pose_array, from}, {pose_array, to});
  // The covariances are relative to this pose.
  problem.SetConstant(pose_array, {0});
  std::vector<double> weights(kNumPoses, 1);
  problem.SetWeights(batch, weights);

  std::cout << "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 12' width='720' fill='none'"
            << " stroke='#1f5fa8' stroke-width='0.04'>\n";
  std::vector<double> covariances(3 * poses.size());
  std::vector<double> last_sigmas;
  for (const int closes_loop : {0, 1}) {
    weights.back() = closes_loop;
    occator::Status status = problem.Solve();
    if (status.ok()) status = problem.ComputeCovariances({{pose_array, covariances}});
    if (!status.ok()) {
      std::cerr << status.message() << '\n';
      return 1;
    }
    Draw(poses, covariances, 2 + 12 * closes_loop);
    last_sigmas.push_back(std::sqrt(covariances.back()));
  }
  std::cout << "</svg>\n";
  std::cerr << "closing the loop took the last heading's deviation from " << last_sigmas[0]
            << " to " << last_sigmas[1] << '\n';
  const bool adds_up = std::abs(last_sigmas[0] - kAngleSigma * std::sqrt(kNumPoses - 1)) < 1e-9;
  return adds_up && last_sigmas[1] < kAngleSigma ? 0 : 1;
}
