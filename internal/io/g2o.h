// Pose graphs with point landmarks, in g2o's text format. See docs/file-formats.md.

#ifndef OCCATOR_INTERNAL_IO_G2O_H_
#define OCCATOR_INTERNAL_IO_G2O_H_

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

namespace occator::internal {

class TextReader;

// What a vertex is. An edge goes from a pose to a vertex, and measures it in that pose's frame.
enum class G2oKind {
  // x, y, angle.
  kPose2,
  kPoint2,
  // x, y, z, qx, qy, qz, qw.
  kPose3,
  kPoint3,
};

int NumValues(G2oKind kind);
int DegreesOfFreedom(G2oKind kind);
inline bool IsPose(G2oKind kind) { return kind == G2oKind::kPose2 || kind == G2oKind::kPose3; }

// Numbers are as the file gives them: a quaternion is not zero, but may be off unit length.
struct G2oGraph {
  // The first NumValues(kind) count.
  using Values = std::array<double, 7>;

  struct Vertex {
    int64_t id = 0;
    G2oKind kind = G2oKind::kPose2;
    // False if only edges name it.
    bool has_estimate = false;
    // Whether a FIX line names it.
    bool fixed = false;
    Values estimate = {};
  };

  // The pose of a sensor on the robot.
  struct Offset {
    int64_t id = 0;
    Values pose = {};
  };

  struct Edge {
    // Indices into `vertices`. The kind of `to` is that of the measurement.
    int from = 0;
    int to = 0;
    // For a 3D point, the sensor that saw it, as an index into `offsets`.
    int offset = -1;
    Values measurement = {};
    // The upper triangle, by rows.
    std::array<double, 21> information = {};
  };

  // In the order of their ids.
  std::vector<Vertex> vertices;
  std::vector<Offset> offsets;
  // A file does not say how many it has, and a growing vector would touch thrice the memory.
  std::deque<Edge> edges;
  std::vector<std::string> comments;
};

// The reader is at the first field of the file.
G2oGraph ReadG2o(TextReader* reader);
void WriteG2o(const G2oGraph& graph, const std::string& path);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_G2O_H_
