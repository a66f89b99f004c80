#include "internal/problems/edge_models.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <type_traits>

#include "internal/base/buffer.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "occator/residuals/information.h"
#include "occator/residuals/pose_graph.h"

namespace occator::internal {
namespace {

template <size_t kSize>
void CopyValues(const G2oGraph::Values& values, double (&to)[kSize]) {
  std::copy_n(values.begin(), kSize, to);
}

template <typename Model>
void SetOffsets(const G2oGraph& graph, const G2oGraph::Edge& edge, Model* model) {
  const auto offset = [&](int i) { return graph.offsets[edge.offsets[i]].pose; };
  if constexpr (std::is_same_v<Model, Se2OffsetEdge> || std::is_same_v<Model, Se3OffsetEdge>) {
    CopyValues(offset(0), model->from_offset);
    CopyValues(offset(1), model->to_offset);
  } else if constexpr (std::is_same_v<Model, Se3Prior>) {
    CopyValues(offset(0), model->offset);
  } else if constexpr (std::is_same_v<Model, Se3PointEdge>) {
    // The measurement and the rows of the weights go from the sensor's frame to the robot's.
    double sensor[Se3::kPoseSize];
    Se3::Load(offset(0).data(), sensor);
    Se3::Apply(sensor, edge.measurement.data(), model->measurement);
    std::fill_n(sensor, 3, 0.0);
    const Se3PointEdge unturned = *model;
    for (int row = 0; row < 9; row += 3)
      Se3::Apply(sensor, unturned.sqrt_information + row, model->sqrt_information + row);
  }
}

template <typename Model>
EdgeModels MakeModels(const G2oGraph& graph, const std::vector<int>& edges, int num_threads) {
  constexpr int kSize = Model::kNumResiduals;
  const auto models = std::make_shared<Buffer<Model>>(edges.size());
  std::atomic<int64_t> num_indefinite = 0;
  ParallelFor(num_threads, SizeOf(edges), /*grain=*/2000, [&](int64_t i) {
    const G2oGraph::Edge& edge = graph.edges[edges[i]];
    double information[kSize * kSize] = {};
    for (int row = 0, entry = 0; row < kSize; ++row) {
      for (int column = row; column < kSize; ++column)
        information[row * kSize + column] = edge.information[entry++];
    }
    Model& model = (*models)[i];
    CopyValues(edge.measurement, model.measurement);
    if (!SqrtInformation<kSize>(information, model.sqrt_information)) ++num_indefinite;
    SetOffsets(graph, edge, &model);
  });
  return {[models] { return MakeBatch<Model>(*models); }, num_indefinite};
}

}  // namespace

EdgeModels MakeEdgeModels(const G2oGraph& graph, G2oEdgeType type, const std::vector<int>& edges,
                          int num_threads) {
  // In the order of G2oEdgeType.
  constexpr std::array kMakers = {
      &MakeModels<Se2Edge>,      &MakeModels<Se2OffsetEdge>,    &MakeModels<Se2PointEdge>,
      &MakeModels<Se2PointEdge>, &MakeModels<Se2BearingEdge>,   &MakeModels<Point2Edge>,
      &MakeModels<Se2Prior>,     &MakeModels<Se2PositionPrior>, &MakeModels<Point2Prior>,
      &MakeModels<Se3Edge>,      &MakeModels<Se3OffsetEdge>,    &MakeModels<Se3PointEdge>,
      &MakeModels<Point3Edge>,   &MakeModels<Se3Prior>,         &MakeModels<Se3PositionPrior>,
      &MakeModels<Point3Prior>,  &MakeModels<Se3PositionPrior>};
  static_assert(kMakers.size() == kG2oEdgeFormats.size());
  return kMakers[static_cast<int>(type)](graph, edges, num_threads);
}

bool IgnoresItsOffset(const G2oGraph& graph, const G2oGraph::Edge& edge) {
  if (edge.type != G2oEdgeType::kSe2OffsetPoint && edge.type != G2oEdgeType::kSe3PositionPrior)
    return false;
  // The whole of an offset in the plane, and the translation of one in space.
  const G2oGraph::Values& offset = graph.offsets[edge.offsets[0]].pose;
  return offset[0] != 0 || offset[1] != 0 || offset[2] != 0;
}

}  // namespace occator::internal
