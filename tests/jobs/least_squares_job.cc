#include <algorithm>

#include "ceres/loss_function.h"
#include "ceres/manifold.h"
#include "ceres/sized_cost_function.h"
#include "occator/ceres.h"
#include "tests/jobs/job.h"

namespace occator::test {
namespace {

constexpr int kBlockSize = 2;

double Bend(double t) { return t + 0.1 * std::sin(t); }

// Zero at the known solution, and nowhere else: its Jacobian is never singular.
class Coupling final : public ceres::SizedCostFunction<2 * kBlockSize, kBlockSize, kBlockSize> {
 public:
  Coupling(int first, int second) : blocks_{first, second} {}

  bool Evaluate(const double* const* x, double* residuals, double** jacobians) const override {
    constexpr double kMix[2][2] = {{1, -1}, {0.5, 0.25}};
    std::fill_n(residuals, num_residuals(), 0);
    for (int block = 0; block < 2; ++block) {
      double* jacobian = jacobians != nullptr ? jacobians[block] : nullptr;
      if (jacobian != nullptr) std::fill_n(jacobian, num_residuals() * kBlockSize, 0);
      for (int row = 0; row < num_residuals(); ++row) {
        const int k = row % kBlockSize;
        const double weight = kMix[row / kBlockSize][block];
        const double known = KnownSolution(blocks_[block] * kBlockSize + k);
        residuals[row] += weight * (Bend(x[block][k]) - Bend(known));
        if (jacobian == nullptr) continue;
        jacobian[row * kBlockSize + k] = weight * (1 + 0.1 * std::cos(x[block][k]));
      }
    }
    return true;
  }

 private:
  int blocks_[2];
};

enum class Variant { kPlain, kDogleg, kBoundedWithReusedFactor };

// The grid's nodes stand for cameras, and its edges for points that two of them see.
class LeastSquaresJob final : public Job {
 public:
  LeastSquaresJob(const JobSetup& setup, ceres::LinearSolverType type,
                  Variant variant = Variant::kPlain) {
    const bool bounded = variant == Variant::kBoundedWithReusedFactor;
    const Edges edges = setup.edges();
    int point = setup.num_nodes();
    x_ = start_ = NearKnownSolution((point + edges.size()) * kBlockSize);
    for (const auto& [first, second] : edges) {
      for (const int camera : {first, second}) {
        problem_.AddResidualBlock(new Coupling(camera, point),
                                  bounded ? new ceres::HuberLoss(1) : nullptr, Block(camera),
                                  Block(point));
      }
      ++point;
    }
    options_.linear_solver_type = type;
    if (variant == Variant::kDogleg) options_.trust_region_strategy_type = ceres::DOGLEG;
    if (bounded) {
      problem_.SetParameterUpperBound(Block(0), 0, 1);
      problem_.SetManifold(Block(1), new ceres::EuclideanManifold<kBlockSize>);
    }
    occator_options_.reuse_factor = bounded;
    options_.num_threads = setup.num_threads;
    options_.logging_type = ceres::SILENT;
    options_.eta = 1e-3;
    occator_options_.devices = setup.devices;
  }

  Status Run() override {
    std::copy(start_.begin(), start_.end(), x_.begin());
    LeastSquaresReport report = occator::Solve(options_, occator_options_, &problem_, &summary_);
    EXPECT_EQ(report.handover_reason, "");
    EXPECT_EQ(report.status.ok(), summary_.IsSolutionUsable()) << summary_.message;
    return std::move(report.status);
  }
  std::vector<double> solution() const override { return x_; }
  double tolerance() const override { return 1e-5; }
  bool InputsAreIntact() const override { return x_ == start_; }

 private:
  double* Block(int index) { return &x_[size_t{kBlockSize} * index]; }

  std::vector<double> x_;
  std::vector<double> start_;
  ceres::Problem problem_;
  ceres::Solver::Options options_;
  LeastSquaresOptions occator_options_;
  ceres::Solver::Summary summary_;
};

}  // namespace

std::vector<JobKind> LeastSquaresJobKinds() {
  std::vector<JobKind> kinds = {
      KindOf<LeastSquaresJob>("NormalEquations", ceres::SPARSE_NORMAL_CHOLESKY),
      KindOf<LeastSquaresJob>("SparseSchur", ceres::SPARSE_SCHUR),
      KindOf<LeastSquaresJob>("Dogleg", ceres::SPARSE_SCHUR, Variant::kDogleg),
      KindOf<LeastSquaresJob>("Bounded", ceres::DENSE_SCHUR, Variant::kBoundedWithReusedFactor),
      KindOf<LeastSquaresJob>("Cgnr", ceres::CGNR),
      KindOf<LeastSquaresJob>("IterativeSchur", ceres::ITERATIVE_SCHUR)};
  // A camera and three points.
  for (JobKind& kind : kinds) kind.unknowns_per_node = 4 * kBlockSize;
  return kinds;
}

}  // namespace occator::test
