#include "benchmarks/ceres_files/ceres_file_problem.h"

#include <deque>
#include <utility>

#include "benchmarks/ceres_files/cost_functions.h"
#include "benchmarks/ceres_files/jet_poses.h"
#include "ceres/loss_function.h"
#include "ceres/manifold.h"
#include "ceres/ordered_groups.h"
#include "ceres/problem.h"
#include "ceres/product_manifold.h"
#include "internal/problems/loss_choice.h"
#include "internal/problems/pose_graph.h"

namespace occator::internal {
namespace {

std::unique_ptr<ceres::LossFunction> NewLoss(std::string_view text) {
  const LossChoice loss = ParseLoss(text);
  switch (loss.kind) {
    case LossChoice::Kind::kHuber:
      return std::make_unique<ceres::HuberLoss>(loss.scale);
    case LossChoice::Kind::kCauchy:
      return std::make_unique<ceres::CauchyLoss>(loss.scale);
    case LossChoice::Kind::kSoftL1:
      return std::make_unique<ceres::SoftLOneLoss>(loss.scale);
    default:
      return nullptr;
  }
}

// Ceres counts the uses of all that it owns in a map, which is slow for a million costs.
ceres::Problem::Options OwningNothing() {
  ceres::Problem::Options options;
  options.cost_function_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;
  options.loss_function_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;
  options.manifold_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;
  return options;
}

}  // namespace

class CeresFileProblem::Impl {
 public:
  Impl(ProblemFile contents, std::string_view loss)
      : file(std::move(contents)), loss_(NewLoss(loss)) {
    std::visit([this](auto& data) { Add(&data); }, file);
  }

  template <typename Block>
  std::vector<double*> InUse(Buffer<Block>* blocks) const {
    std::vector<double*> used;
    for (Block& block : *blocks) {
      if (problem.HasParameterBlock(block.data())) used.push_back(block.data());
    }
    return used;
  }

  ProblemFile file;
  ceres::Problem problem{OwningNothing()};

 private:
  void Add(BalScene* scene) {
    for (int64_t i = 0; i < scene->num_observations(); ++i) {
      AddCost(NewReprojectionCost(scene->pixels[i]),
              scene->cameras[scene->camera_indices[i]].data(),
              scene->points[scene->point_indices[i]].data());
    }
  }

  void Add(G2oGraph* graph) {
    EstimateMissingVertices(graph);
    const Gauge gauge = ChooseGauge(*graph);
    std::vector<double*> blocks(graph->vertices.size());
    for (const G2oGraph::Edge& edge : graph->edges) {
      for (const int i : {edge.from, edge.to}) {
        if (blocks[i] == nullptr) blocks[i] = AddVertex(&graph->vertices[i], gauge.held[i]);
      }
      AddCost(NewEdgeCost(*graph, edge), blocks[edge.from], blocks[edge.to]);
    }
  }

  double* AddVertex(G2oGraph::Vertex* vertex, bool held) {
    // A held vertex is normalized in a copy, so that it is written back exactly as it was read.
    G2oGraph::Values& values =
        held ? held_values_.emplace_back(vertex->estimate) : vertex->estimate;
    problem.AddParameterBlock(values.data(), NumValues(vertex->kind));
    if (vertex->kind == G2oKind::kPose3) {
      values = JetSe3::Normalized(values);
      problem.SetManifold(values.data(), &pose_manifold_);
    }
    if (held) problem.SetParameterBlockConstant(values.data());
    return values.data();
  }

  void AddCost(std::unique_ptr<ceres::CostFunction> cost, double* first, double* second) {
    problem.AddResidualBlock(costs_.emplace_back(std::move(cost)).get(), loss_.get(), first,
                             second);
  }

  std::unique_ptr<ceres::LossFunction> loss_;
  ceres::ProductManifold<ceres::EuclideanManifold<3>, ceres::EigenQuaternionManifold>
      pose_manifold_;
  std::vector<std::unique_ptr<ceres::CostFunction>> costs_;
  std::deque<G2oGraph::Values> held_values_;
};

CeresFileProblem::CeresFileProblem(ProblemFile file, std::string_view loss)
    : impl_(std::make_unique<Impl>(std::move(file), loss)) {}

CeresFileProblem::~CeresFileProblem() = default;

ceres::Problem* CeresFileProblem::problem() { return &impl_->problem; }
const ProblemFile& CeresFileProblem::file() const { return impl_->file; }

ceres::LinearSolverType CeresFileProblem::usual_linear_solver() const {
  return std::holds_alternative<BalScene>(file()) ? ceres::SPARSE_SCHUR
                                                  : ceres::SPARSE_NORMAL_CHOLESKY;
}

std::shared_ptr<ceres::ParameterBlockOrdering> CeresFileProblem::NewOrdering(
    ceres::LinearSolverType solver) {
  auto* scene = std::get_if<BalScene>(&impl_->file);
  if (scene == nullptr || scene->pixels.empty() || !ceres::IsSchurType(solver)) return nullptr;
  const std::vector<double*> cameras = impl_->InUse(&scene->cameras);
  const std::vector<double*> points = impl_->InUse(&scene->points);
  const bool keep_cameras =
      sizeof(BalScene::Camera) * cameras.size() <= sizeof(BalScene::Point) * points.size();
  auto ordering = std::make_shared<ceres::ParameterBlockOrdering>();
  for (double* camera : cameras) ordering->AddElementToGroup(camera, keep_cameras ? 1 : 0);
  for (double* point : points) ordering->AddElementToGroup(point, keep_cameras ? 0 : 1);
  return ordering;
}

}  // namespace occator::internal
