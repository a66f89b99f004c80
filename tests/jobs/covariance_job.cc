#include <algorithm>

#include "occator/least_squares.h"
#include "tests/jobs/job.h"

namespace occator::test {
namespace {

// Each node of the grid is a number with a variance of 1. Each edge has another, which is measured
// as the difference of its nodes with a variance of 1, and so has one of 3.
class CovarianceJob final : public Job {
 public:
  explicit CovarianceJob(const JobSetup& setup) : num_nodes_(setup.num_nodes()) {
    for (const auto& [from, to] : setup.edges()) {
      edge_index_.push_back(static_cast<int>(from_.size()));
      from_.push_back(from);
      to_.push_back(to);
    }
    for (int node = 0; node < num_nodes_; ++node) node_index_.push_back(node);
    const auto num_edges = static_cast<int64_t>(from_.size());
    x_.resize(num_nodes_ + num_edges);
    variances_.resize(x_.size());
    anchors_.resize(num_nodes_);
    differences_.resize(num_edges);
    const ParameterArrayId nodes = problem_.AddParameters({x_.data(), num_nodes_}, 1);
    const ParameterArrayId edges = problem_.AddParameters({&x_[num_nodes_], num_edges}, 1);
    problem_.AddResiduals(anchors_, {nodes, node_index_});
    problem_.AddResiduals(differences_, {nodes, from_}, {nodes, to_}, {edges, edge_index_});
    outputs_ = {{nodes, {variances_.data(), num_nodes_}},
                {edges, {&variances_[num_nodes_], num_edges}}};
    options_.devices = setup.devices;
    options_.num_threads = setup.num_threads;
  }

  Status Run() override {
    std::fill(variances_.begin(), variances_.end(), 0);
    return problem_.ComputeCovariances(outputs_, options_);
  }
  std::vector<double> solution() const override {
    std::vector<double> scaled = variances_;
    for (int i = 0; i < static_cast<int>(scaled.size()); ++i) {
      scaled[i] *= KnownSolution(i) / (i < num_nodes_ ? 1 : 3);
    }
    return scaled;
  }
  double tolerance() const override { return 1e-12; }
  bool InputsAreIntact() const override { return x_ == std::vector<double>(x_.size()); }

 private:
  struct UnitAnchor {
    static constexpr int kNumResiduals = 1;
    static constexpr int kParameterSizes[] = {1};  // NOLINT(modernize-avoid-c-arrays)

    template <typename T>
    bool operator()(const T* node, T* residual) const {
      *residual = *node;
      return true;
    }
  };
  struct Difference {
    static constexpr int kNumResiduals = 1;
    static constexpr int kParameterSizes[] = {1, 1, 1};  // NOLINT(modernize-avoid-c-arrays)

    template <typename T>
    bool operator()(const T* from, const T* to, const T* edge, T* residual) const {
      *residual = *to - *from - *edge;
      return true;
    }
  };

  int num_nodes_;
  std::vector<double> x_;
  std::vector<double> variances_;
  std::vector<int> node_index_;
  std::vector<int> from_;
  std::vector<int> to_;
  std::vector<int> edge_index_;
  std::vector<UnitAnchor> anchors_;
  std::vector<Difference> differences_;
  Problem problem_;
  std::vector<CovarianceOutput> outputs_;
  CovarianceOptions options_;
};

}  // namespace

JobKind CovarianceJobKind() {
  JobKind kind = KindOf<CovarianceJob>("Covariances");
  kind.unknowns_per_node = 4;
  return kind;
}

}  // namespace occator::test
