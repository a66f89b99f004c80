// The vertices and edges of g2o that Occator reads: their tags and their fields.

#ifndef OCCATOR_INTERNAL_IO_G2O_TYPES_H_
#define OCCATOR_INTERNAL_IO_G2O_TYPES_H_

#include <array>
#include <string_view>

namespace occator::internal {

enum class G2oKind {
  // x, y, angle.
  kPose2,
  kPoint2,
  // x, y, z, qx, qy, qz, qw.
  kPose3,
  kPoint3,
};

struct G2oVertexFormat {
  std::string_view tag;
  // Empty for a point.
  std::string_view offset_tag;
  int num_values;
};

// In the order of G2oKind.
inline constexpr std::array<G2oVertexFormat, 4> kG2oVertexFormats = {{
    {"VERTEX_SE2", "PARAMS_SE2OFFSET", 3},
    {"VERTEX_XY", "", 2},
    {"VERTEX_SE3:QUAT", "PARAMS_SE3OFFSET", 7},
    {"VERTEX_TRACKXYZ", "", 3},
}};

inline const G2oVertexFormat& FormatOf(G2oKind kind) {
  return kG2oVertexFormats[static_cast<int>(kind)];
}
inline int NumValues(G2oKind kind) { return FormatOf(kind).num_values; }
inline int DegreesOfFreedom(G2oKind kind) { return NumValues(kind) - (kind == G2oKind::kPose3); }
inline bool IsPose(G2oKind kind) { return kind == G2oKind::kPose2 || kind == G2oKind::kPose3; }

// occator/residuals/pose_graph.h has their costs.
enum class G2oEdgeType {
  kSe2,
  kSe2Offset,
  kSe2Point,
  kSe2OffsetPoint,
  kSe2Bearing,
  kPoint2,
  kSe2Prior,
  kSe2PositionPrior,
  kPoint2Prior,
  kSe3,
  kSe3Offset,
  kSe3Point,
  kPoint3,
  kSe3Prior,
  kSe3PositionPrior,
  kPoint3Prior,
  // The prior of a point, put on a pose. RTAB-Map writes GPS fixes so.
  kPoint3PriorOnPose,
};

// After its tag, a line has the ids of the vertices and of the offsets, the measurement, and the
// upper triangle of the information matrix.
struct G2oEdgeFormat {
  int num_information_entries() const { return num_errors * (num_errors + 1) / 2; }

  std::string_view tag;
  G2oKind from;
  G2oKind to;
  int num_vertices;
  // They are of the kind of `from`.
  int num_offsets;
  int num_values;
  int num_errors;
};

// In the order of G2oEdgeType.
inline constexpr std::array<G2oEdgeFormat, 17> kG2oEdgeFormats = {{
    {"EDGE_SE2", G2oKind::kPose2, G2oKind::kPose2, 2, 0, 3, 3},
    {"EDGE_SE2_OFFSET", G2oKind::kPose2, G2oKind::kPose2, 2, 2, 3, 3},
    {"EDGE_SE2_XY", G2oKind::kPose2, G2oKind::kPoint2, 2, 0, 2, 2},
    {"EDGE_SE2_POINTXY_OFFSET", G2oKind::kPose2, G2oKind::kPoint2, 2, 1, 2, 2},
    {"EDGE_BEARING_SE2_XY", G2oKind::kPose2, G2oKind::kPoint2, 2, 0, 1, 1},
    {"EDGE_POINTXY", G2oKind::kPoint2, G2oKind::kPoint2, 2, 0, 2, 2},
    {"EDGE_PRIOR_SE2", G2oKind::kPose2, G2oKind::kPose2, 1, 0, 3, 3},
    {"EDGE_PRIOR_SE2_XY", G2oKind::kPose2, G2oKind::kPose2, 1, 0, 2, 2},
    {"EDGE_PRIOR_XY", G2oKind::kPoint2, G2oKind::kPoint2, 1, 0, 2, 2},
    {"EDGE_SE3:QUAT", G2oKind::kPose3, G2oKind::kPose3, 2, 0, 7, 6},
    {"EDGE_SE3_OFFSET", G2oKind::kPose3, G2oKind::kPose3, 2, 2, 7, 6},
    {"EDGE_SE3_TRACKXYZ", G2oKind::kPose3, G2oKind::kPoint3, 2, 1, 3, 3},
    {"EDGE_POINTXYZ", G2oKind::kPoint3, G2oKind::kPoint3, 2, 0, 3, 3},
    {"EDGE_SE3_PRIOR", G2oKind::kPose3, G2oKind::kPose3, 1, 1, 7, 6},
    {"EDGE_SE3_XYZ_PRIOR", G2oKind::kPose3, G2oKind::kPose3, 1, 1, 3, 3},
    {"EDGE_POINTXYZ_PRIOR", G2oKind::kPoint3, G2oKind::kPoint3, 1, 0, 3, 3},
    {"EDGE_POINTXYZ_PRIOR", G2oKind::kPose3, G2oKind::kPose3, 1, 0, 3, 3},
}};

inline const G2oEdgeFormat& FormatOf(G2oEdgeType type) {
  return kG2oEdgeFormats[static_cast<int>(type)];
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_G2O_TYPES_H_
