// Pose graphs with point landmarks, in g2o's text format. See docs/file-formats.md.

#ifndef OCCATOR_INTERNAL_IO_G2O_H_
#define OCCATOR_INTERNAL_IO_G2O_H_

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "internal/io/g2o_types.h"

namespace occator::internal {

class TextReader;

// Numbers are as the file gives them: a quaternion is not zero, but may be off unit length.
struct G2oGraph {
  // Those past the size of the vertex or the measurement are 0.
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
    G2oKind kind = G2oKind::kPose3;
    Values pose = {};
  };

  struct Edge {
    bool is_prior() const { return FormatOf(type).num_vertices == 1; }

    G2oEdgeType type = G2oEdgeType::kSe2;
    // Indices into `vertices`. A prior has its one vertex in both.
    int from = 0;
    int to = 0;
    Values measurement = {};
    // The upper triangle, by rows.
    std::array<double, 21> information = {};
    // As many indices into `offsets` as the type has.
    std::array<int, 2> offsets = {};
  };

  // A line of sensor data, such as a laser scan. It belongs to the vertex or edge before it.
  struct SensorLine {
    enum class Owner { kNone, kVertex, kEdge };
    Owner owner = Owner::kNone;
    int index = 0;
    std::string text;
  };

  // In the order of their ids.
  std::vector<Vertex> vertices;
  std::vector<Offset> offsets;
  // A file does not say how many it has, and a growing vector would touch thrice the memory.
  std::deque<Edge> edges;
  // In the order of their owners.
  std::vector<SensorLine> sensor_lines;
  std::vector<std::string> comments;
};

// The reader is at the first field of the file, and has passed these comments.
G2oGraph ReadG2o(TextReader* reader, std::vector<std::string> comments);
void WriteG2o(const G2oGraph& graph, const std::string& path, int num_threads = 0);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_G2O_H_
