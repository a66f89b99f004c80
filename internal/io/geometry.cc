#include "internal/io/geometry.h"

#include <cmath>

#include "internal/base/integers.h"
#include "internal/io/records.h"
#include "internal/io/text_writer.h"

namespace occator::internal {
namespace {

// −Rᵀt, by Rodrigues's formula.
Geometry::Position CentreOf(const BalScene::Camera& camera) {
  const double* t = &camera[3];
  const double angle = std::hypot(camera[0], camera[1], camera[2]);
  if (angle == 0) return {-t[0], -t[1], -t[2]};
  const Geometry::Position axis = {camera[0] / angle, camera[1] / angle, camera[2] / angle};
  const double along = axis[0] * t[0] + axis[1] * t[1] + axis[2] * t[2];
  Geometry::Position centre;
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    const int k = (i + 2) % 3;
    const double across = axis[j] * t[k] - axis[k] * t[j];
    centre[i] =
        std::sin(angle) * across - std::cos(angle) * t[i] - (1 - std::cos(angle)) * along * axis[i];
  }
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
  const auto write = [&](const std::vector<Geometry::Position>& positions, const char* colour) {
    WriteRecords(&writer, SizeOf(positions), /*grain=*/1500, [&](int64_t i, TextWriter* text) {
      text->Numbers(positions[i].data(), 3).Word(colour).EndLine();
    });
  };
  write(geometry.poses, "255 0 0");
  write(geometry.points, "255 255 255");
  for (const auto& [from, to] : geometry.edges) writer.Integer(from).Integer(to).EndLine();
  writer.Commit();
}

}  // namespace occator::internal
