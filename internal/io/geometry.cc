#include "internal/io/geometry.h"

#include "internal/base/integers.h"
#include "internal/io/records.h"
#include "internal/io/text_writer.h"
#include "occator/residuals/rotation.h"

namespace occator::internal {
namespace {

// −Rᵀt.
Geometry::Position CentreOf(const BalScene::Camera& camera) {
  const Geometry::Position inverse = {-camera[0], -camera[1], -camera[2]};
  Geometry::Position centre = {-camera[3], -camera[4], -camera[5]};
  AngleAxisRotatePoint(inverse.data(), centre.data(), centre.data());
  return centre;
}

Geometry::Position CentreOf(const ColmapModel::Pose& pose) {
  const std::array<double, 4> inverse = {-pose[0], pose[1], pose[2], pose[3]};
  Geometry::Position centre = {-pose[4], -pose[5], -pose[6]};
  QuaternionRotatePoint(inverse.data(), centre.data(), centre.data());
  return centre;
}

Geometry Extract(const BalScene& scene) {
  Geometry geometry;
  for (const BalScene::Camera& camera : scene.cameras) geometry.poses.push_back(CentreOf(camera));
  geometry.points.assign(scene.points.begin(), scene.points.end());
  return geometry;
}

Geometry Extract(const G2oGraph& graph) {
  Geometry geometry;
  std::vector<int> indices;
  for (const G2oGraph::Vertex& vertex : graph.vertices) {
    const bool in_3d = vertex.kind == G2oKind::kPose3 || vertex.kind == G2oKind::kPoint3;
    auto& list = IsPose(vertex.kind) ? geometry.poses : geometry.points;
    indices.push_back(static_cast<int>(list.size()));
    list.push_back({vertex.estimate[0], vertex.estimate[1], in_3d ? vertex.estimate[2] : 0});
  }
  for (const G2oGraph::Edge& edge : graph.edges) {
    if (!edge.is_prior() && IsPose(graph.vertices[edge.to].kind)) {
      geometry.edges.push_back({indices[edge.from], indices[edge.to]});
    }
  }
  return geometry;
}

}  // namespace

Geometry GeometryOf(const ProblemFile& file) {
  return std::visit([](const auto& contents) { return Extract(contents); }, file);
}

Geometry GeometryOf(const BalScene& scene) { return Extract(scene); }

Geometry GeometryOf(const ColmapModel& model) {
  Geometry geometry;
  for (const ColmapModel::Image& image : model.images) {
    geometry.poses.push_back(CentreOf(image.camera_from_world));
  }
  for (const ColmapModel::Point& point : model.points) {
    geometry.points.push_back(point.position);
    geometry.colours.push_back(point.colour);
  }
  return geometry;
}

void WritePly(const Geometry& geometry, const std::string& path, int num_threads) {
  TextWriter writer(path, num_threads);
  writer.Word("ply\nformat ascii 1.0\nelement vertex");
  writer.Integer(SizeOf(geometry.poses) + SizeOf(geometry.points)).EndLine();
  writer.Word("property double x\nproperty double y\nproperty double z").EndLine();
  writer.Word("property uchar red\nproperty uchar green\nproperty uchar blue").EndLine();
  if (!geometry.edges.empty()) {
    writer.Word("element edge").Integer(SizeOf(geometry.edges)).EndLine();
    writer.Word("property int vertex1\nproperty int vertex2").EndLine();
  }
  writer.Word("end_header").EndLine();
  constexpr int64_t kGrain = 1500;
  WriteRecords(&writer, SizeOf(geometry.poses), kGrain, [&](int64_t i, TextWriter* text) {
    text->Numbers(geometry.poses[i].data(), 3).Word("255 0 0").EndLine();
  });
  WriteRecords(&writer, SizeOf(geometry.points), kGrain, [&](int64_t i, TextWriter* text) {
    text->Numbers(geometry.points[i].data(), 3);
    for (int k = 0; k < 3; ++k)
      text->Integer(geometry.colours.empty() ? 255 : geometry.colours[i][k]);
    text->EndLine();
  });
  for (const auto& [from, to] : geometry.edges) writer.Integer(from).Integer(to).EndLine();
  writer.Commit();
}

}  // namespace occator::internal
