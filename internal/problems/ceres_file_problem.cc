#include "internal/problems/ceres_file_problem.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <deque>
#include <utility>

#include "ceres/loss_function.h"
#include "ceres/manifold.h"
#include "ceres/ordered_groups.h"
#include "ceres/problem.h"
#include "ceres/product_manifold.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/io/text_reader.h"
#include "internal/problems/cost_functions.h"
#include "internal/problems/jet_poses.h"
#include "internal/problems/pose_graph.h"

namespace occator::internal {
namespace {

std::unique_ptr<ceres::LossFunction> NewLoss(std::string_view text) {
  if (text == "none") return nullptr;
  const std::string_view name = text.substr(0, text.find(':'));
  double scale = 1;
  if (name != text) {
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data() + name.size() + 1, end, scale);
    Require(
        result.ec == std::errc() && result.ptr == end && scale > 0 && std::isnormal(scale * scale),
        "the scale of the loss ", Quote(text), " must be a positive number, as in huber:1.0");
  }
  if (name == "huber") return std::make_unique<ceres::HuberLoss>(scale);
  if (name == "cauchy") return std::make_unique<ceres::CauchyLoss>(scale);
  if (name == "soft_l1") return std::make_unique<ceres::SoftLOneLoss>(scale);
  Fail(StatusCode::kInvalidInput, "unknown loss ", Quote(text),
       "; use none, or huber, cauchy or soft_l1 with a scale, as in huber:1.0");
}

// Ceres counts the uses of all that it owns in a map, which is slow for a million costs.
ceres::Problem::Options OwningNothing() {
  ceres::Problem::Options options;
  options.cost_function_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;
  options.loss_function_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;
  options.manifold_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;
  return options;
}

int64_t CountFarFromUnitLength(const G2oGraph& graph) {
  const auto is_far = [](const G2oGraph::Values& pose) {
    return std::abs(JetSe3::QuaternionNorm(pose) - 1) > 0.01;
  };
  int64_t count = 0;
  for (const auto& vertex : graph.vertices) {
    count += vertex.kind == G2oKind::kPose3 && is_far(vertex.estimate);
  }
  for (const auto& edge : graph.edges) {
    count += graph.vertices[edge.to].kind == G2oKind::kPose3 && is_far(edge.measurement);
  }
  for (const auto& offset : graph.offsets)
    count += offset.kind == G2oKind::kPose3 && is_far(offset.pose);
  return count;
}

std::string NameOfTerm(const BalScene& scene, size_t index) {
  return Concat("point ", scene.point_indices[index], " in camera ", scene.camera_indices[index]);
}

std::string NameOfTerm(const G2oGraph& graph, size_t index) {
  const G2oGraph::Edge& edge = graph.edges[index];
  return Concat("the edge from vertex ", graph.vertices[edge.from].id, " to vertex ",
                graph.vertices[edge.to].id);
}

}  // namespace

class CeresFileProblem::Impl {
 public:
  Impl(ProblemFile contents, std::string_view loss)
      : file(std::move(contents)), loss_(NewLoss(loss)) {
    std::visit([this](auto& data) { Add(&data); }, file);
  }

  template <typename Block>
  std::vector<double*> InUse(BulkVector<Block>* blocks) const {
    std::vector<double*> used;
    for (Block& block : *blocks) {
      if (problem.HasParameterBlock(block.data())) used.push_back(block.data());
    }
    return used;
  }

  ProblemFile file;
  std::vector<std::string> warnings;
  ceres::Problem problem{OwningNothing()};

 private:
  void Add(BalScene* scene) {
    for (int64_t i = 0; i < scene->num_observations(); ++i) {
      AddCost(NewReprojectionCost(scene->pixels[i]),
              scene->cameras[scene->camera_indices[i]].data(),
              scene->points[scene->point_indices[i]].data());
    }
    WarnOf("cameras that observe nothing, left as they are",
           SizeOf(scene->cameras) - SizeOf(InUse(&scene->cameras)));
    WarnOf("points that no camera observes, left as they are",
           SizeOf(scene->points) - SizeOf(InUse(&scene->points)));
  }

  void Add(G2oGraph* graph) {
    WarnOf("vertices that the file does not define, started from their edges",
           EstimateMissingVertices(graph));
    WarnOf("quaternions more than 1% off unit length, normalized", CountFarFromUnitLength(*graph));
    const Gauge gauge = ChooseGauge(*graph);
    WarnOf("vertices with no edge, left as they are", gauge.num_isolated_vertices);
    WarnOf("parts that no edge connects, each held at its FIX vertices or else its lowest id",
           gauge.num_parts > 1 ? gauge.num_parts : 0);

    std::vector<double*> blocks(graph->vertices.size());
    int64_t num_clamped = 0;
    for (const G2oGraph::Edge& edge : graph->edges) {
      for (const int i : {edge.from, edge.to}) {
        if (blocks[i] == nullptr) blocks[i] = AddVertex(&graph->vertices[i], gauge.held[i]);
      }
      const EdgeWeight weight = WeightOf(edge);
      num_clamped += weight.clamped;
      AddCost(NewEdgeCost(*graph, edge, weight), blocks[edge.from], blocks[edge.to]);
    }
    WarnOf(
        "information matrices that are not positive definite, with negative eigenvalues set to 0",
        num_clamped);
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

  void WarnOf(std::string_view what, int64_t count) {
    if (count > 0) warnings.push_back(Concat(what, ": ", count));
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
const std::vector<std::string>& CeresFileProblem::warnings() const { return impl_->warnings; }

std::string CeresFileProblem::FirstTermNotFinite() const {
  // In the order in which they were added.
  std::vector<ceres::ResidualBlockId> terms;
  impl_->problem.GetResidualBlocks(&terms);
  for (size_t i = 0; i < terms.size(); ++i) {
    double cost = 0;
    if (!impl_->problem.EvaluateResidualBlock(terms[i], false, &cost, nullptr, nullptr) ||
        !std::isfinite(cost)) {
      return std::visit([i](const auto& data) { return NameOfTerm(data, i); }, file());
    }
  }
  return "";
}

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

void RequireValidLoss(std::string_view loss) { NewLoss(loss); }

}  // namespace occator::internal
