#include <algorithm>
#include <cmath>

#include "occator/device_buffer.h"
#include "occator/least_squares.h"
#include "occator/residuals/pose_graph.h"
#include "tests/jobs/job.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

constexpr int kPoseSize = 3;
constexpr int kLandmarkSize = 2;

// A planar pose at each node of the grid, and at each edge a landmark that both its poses see.
// The sightings are a built-in model, and the anchors of the poses a functor for the CPU.
class ProblemJob final : public Job {
 public:
  ProblemJob(const JobSetup& setup, LinearSolver solver, Precision precision)
      :  // A problem's arrays are on the host, or on the first of its GPUs.
        sightings_(Context(setup.arrays == kHost ? kHost : setup.devices.at(0))),
        landmark_index_(sightings_.context()) {
    const Edges edges = setup.edges();
    const int first_landmark = kPoseSize * setup.num_nodes();
    x_ = start_ = NearKnownSolution(first_landmark + kLandmarkSize * edges.size());
    std::vector<Se2PointEdge> sightings;
    std::vector<int64_t> landmark_index;
    for (int landmark = 0; landmark < static_cast<int>(edges.size()); ++landmark) {
      for (const int pose : {edges[landmark].first, edges[landmark].second}) {
        const int at = first_landmark + kLandmarkSize * landmark;
        const int from = kPoseSize * pose;
        const double x = KnownSolution(at) - KnownSolution(from);
        const double y = KnownSolution(at + 1) - KnownSolution(from + 1);
        const double cosine = std::cos(KnownSolution(from + 2));
        const double sine = std::sin(KnownSolution(from + 2));
        sightings.push_back({{cosine * x + sine * y, cosine * y - sine * x}, {1, 0, 0, 1}});
        pose_index_.push_back(pose);
        landmark_index.push_back(landmark);
      }
    }
    for (int pose = 0; pose < setup.num_nodes(); ++pose) {
      anchors_.push_back({kPoseSize * pose});
      anchor_index_.push_back(pose);
    }
    EXPECT_OK(sightings_.Assign(sightings));
    EXPECT_OK(landmark_index_.Assign(landmark_index));

    const ParameterArrayId poses = problem_.AddParameters({&x_[0], first_landmark}, Se2Manifold());
    const ParameterArrayId landmarks = problem_.AddParameters(
        {&x_[first_landmark], static_cast<int64_t>(x_.size()) - first_landmark}, kLandmarkSize);
    problem_.SetLoss(
        problem_.AddResiduals(sightings_, {poses, pose_index_}, {landmarks, landmark_index_}),
        HuberLoss(1));
    problem_.AddResiduals(anchors_, {poses, anchor_index_});
    options_.devices = setup.devices;
    options_.num_threads = setup.num_threads;
    options_.linear_solver = solver;
    options_.precision = precision;
    options_.gradient_tolerance = 1e-6;
  }

  Status Run() override {
    std::copy(start_.begin(), start_.end(), x_.begin());
    Status status = problem_.Solve(options_, &summary_);
    EXPECT_EQ(status.ok(), summary_.IsSolutionUsable()) << summary_.message;
    return status;
  }
  std::vector<double> solution() const override { return x_; }
  double tolerance() const override { return 1e-5; }
  bool InputsAreIntact() const override { return x_ == start_; }

 private:
  struct Anchor {
    static constexpr int kNumResiduals = kPoseSize;
    static constexpr int kParameterSizes[] = {kPoseSize};  // NOLINT(modernize-avoid-c-arrays)

    template <typename T>
    bool operator()(const T* pose, T* residuals) const {
      for (int i = 0; i < kPoseSize; ++i) residuals[i] = 3.0 * (pose[i] - KnownSolution(first + i));
      return true;
    }

    int first;
  };

  std::vector<double> x_;
  std::vector<double> start_;
  DeviceBuffer<Se2PointEdge> sightings_;
  DeviceBuffer<int64_t> landmark_index_;
  std::vector<int> pose_index_;
  std::vector<Anchor> anchors_;
  std::vector<int> anchor_index_;
  Problem problem_;
  SolverOptions options_;
  SolverSummary summary_;
};

}  // namespace

std::vector<JobKind> ProblemJobKinds() {
  std::vector<JobKind> kinds = {
      KindOf<ProblemJob>("Problem", LinearSolver::kAuto, Precision::kDouble),
      KindOf<ProblemJob>("MixedProblem", LinearSolver::kCholesky, Precision::kMixed)};
  for (JobKind& kind : kinds) kind.unknowns_per_node = kPoseSize + 3 * kLandmarkSize;
  return kinds;
}

}  // namespace occator::test
