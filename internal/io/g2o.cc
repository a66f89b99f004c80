#include "internal/io/g2o.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "internal/base/integers.h"
#include "internal/io/text_reader.h"
#include "internal/io/text_writer.h"

namespace occator::internal {
namespace {

struct Layout {
  G2oKind kind;
  G2oKind observer;
  std::string_view vertex_tag;
  std::string_view edge_tag;
  int num_values;
  int degrees_of_freedom;

  int num_information_entries() const { return degrees_of_freedom * (degrees_of_freedom + 1) / 2; }
};

constexpr std::array<Layout, 4> kLayouts = {{
    {G2oKind::kPose2, G2oKind::kPose2, "VERTEX_SE2", "EDGE_SE2", 3, 3},
    {G2oKind::kPoint2, G2oKind::kPose2, "VERTEX_XY", "EDGE_SE2_XY", 2, 2},
    {G2oKind::kPose3, G2oKind::kPose3, "VERTEX_SE3:QUAT", "EDGE_SE3:QUAT", 7, 6},
    {G2oKind::kPoint3, G2oKind::kPose3, "VERTEX_TRACKXYZ", "EDGE_SE3_TRACKXYZ", 3, 3},
}};
constexpr std::string_view kOffsetTag = "PARAMS_SE3OFFSET";

const Layout& LayoutOf(G2oKind kind) { return kLayouts[static_cast<int>(kind)]; }

// Numbers ids from 0, as they are first seen. Most files count their vertices up by one, and ids
// that do so from the start need no table.
class IdNumbering {
 public:
  std::optional<int> Find(int64_t id) const {
    if (Distance(id) < num_consecutive_) return static_cast<int>(Distance(id));
    const auto found = others_.find(id);
    return found == others_.end() ? std::nullopt : std::optional(found->second);
  }

  // The id is new.
  int Add(int64_t id) {
    const int index = static_cast<int>(num_consecutive_ + others_.size());
    if (index == 0) first_ = id;
    if (others_.empty() && Distance(id) == num_consecutive_) {
      ++num_consecutive_;
    } else {
      others_.emplace(id, index);
    }
    return index;
  }

 private:
  uint64_t Distance(int64_t id) const { return static_cast<uint64_t>(id) - first_; }

  uint64_t first_ = 0;
  uint64_t num_consecutive_ = 0;
  std::unordered_map<int64_t, int> others_;
};

// Records come in any order, so a vertex or an offset is numbered where it is first named.
class G2oParser {
 public:
  explicit G2oParser(TextReader* reader) : reader_(*reader) {}

  G2oGraph Parse() && {
    while (reader_.FindField()) ReadRecord();
    for (const auto& [id, line] : fixed_) {
      const std::optional<int> index = vertex_indices_.Find(id);
      if (!index) reader_.RejectAt(line, "there is no vertex ", id, " to FIX");
      graph_.vertices[*index].fixed = true;
    }
    for (const auto& [id, use] : offsets_) {
      if (!use.defined) reader_.RejectAt(use.line, "there is no ", kOffsetTag, " ", id);
    }
    SortVertices();
    return std::move(graph_);
  }

 private:
  struct OffsetUse {
    int index;
    int64_t line;
    bool defined;
  };

  void ReadRecord() {
    const std::string_view tag = reader_.Word("a tag");
    for (const Layout& layout : kLayouts) {
      if (SameWord(tag, layout.vertex_tag)) return ReadVertex(layout);
      if (SameWord(tag, layout.edge_tag)) return ReadEdge(layout);
    }
    if (SameWord(tag, kOffsetTag)) return ReadOffset();
    if (!SameWord(tag, "FIX")) {
      reader_.Reject("unknown tag ", Quote(tag),
                     "; Occator reads g2o's SE2 and SE3:QUAT poses and their point landmarks");
    }
    do {
      fixed_.emplace_back(reader_.Integer("a vertex id"), reader_.line());
    } while (!reader_.AtEndOfLine());
  }

  G2oGraph::Values ReadValues(G2oKind kind, std::string_view what) {
    G2oGraph::Values values = {};
    for (int i = 0; i < NumValues(kind); ++i) values[i] = reader_.Number(what);
    if (kind == G2oKind::kPose3 &&
        !std::isnormal(
            std::inner_product(values.begin() + 3, values.end(), values.begin() + 3, 0.0))) {
      reader_.Reject("the quaternion cannot be scaled to unit length");
    }
    return values;
  }

  int ReadVertexId(G2oKind kind) {
    const int64_t id = reader_.Integer("a vertex id");
    const std::optional<int> index = vertex_indices_.Find(id);
    if (!index) {
      if (SizeOf(graph_.vertices) == kMaxCount)
        reader_.Reject("more than ", kMaxCount, " vertices");
      graph_.vertices.push_back({id, kind});
      return vertex_indices_.Add(id);
    }
    const G2oKind earlier = graph_.vertices[*index].kind;
    if (earlier != kind) {
      reader_.Reject("vertex ", id, " is a ", LayoutOf(kind).vertex_tag, " here, but a ",
                     LayoutOf(earlier).vertex_tag, " on an earlier line");
    }
    return *index;
  }

  OffsetUse& ReadOffsetId() {
    const int64_t id = reader_.Integer("an offset id");
    const OffsetUse first_use{static_cast<int>(offsets_.size()), reader_.line(), false};
    const auto [entry, is_new] = offsets_.try_emplace(id, first_use);
    if (is_new) graph_.offsets.push_back({id});
    return entry->second;
  }

  void ReadVertex(const Layout& layout) {
    const int index = ReadVertexId(layout.kind);
    G2oGraph::Vertex& vertex = graph_.vertices[index];
    if (vertex.has_estimate) reader_.Reject("vertex ", vertex.id, " is defined twice");
    vertex.has_estimate = true;
    vertex.estimate = ReadValues(layout.kind, "a coordinate of the vertex");
    reader_.EndLine("the vertex");
  }

  void ReadOffset() {
    OffsetUse& use = ReadOffsetId();
    G2oGraph::Offset& offset = graph_.offsets[use.index];
    if (std::exchange(use.defined, true)) reader_.Reject("offset ", offset.id, " is defined twice");
    offset.pose = ReadValues(G2oKind::kPose3, "a coordinate of the offset");
    reader_.EndLine("the offset");
  }

  void ReadEdge(const Layout& layout) {
    if (SizeOf(graph_.edges) == kMaxCount) reader_.Reject("more than ", kMaxCount, " edges");
    G2oGraph::Edge& edge = graph_.edges.emplace_back();
    edge.from = ReadVertexId(layout.observer);
    edge.to = ReadVertexId(layout.kind);
    if (edge.from == edge.to) {
      reader_.Reject("the edge joins vertex ", graph_.vertices[edge.to].id, " to itself");
    }
    if (layout.kind == G2oKind::kPoint3) edge.offset = ReadOffsetId().index;
    edge.measurement = ReadValues(layout.kind, "a coordinate of the measurement");
    const int num_entries = layout.num_information_entries();
    for (int i = 0; i < num_entries; ++i) {
      if (reader_.AtEndOfLine()) {
        reader_.Reject("the information matrix has ", i, " of its ", num_entries, " entries");
      }
      edge.information[i] = reader_.Number("an entry of the information matrix");
    }
    reader_.EndLine("the upper triangle of the information matrix");
  }

  void SortVertices() {
    std::vector<G2oGraph::Vertex>& vertices = graph_.vertices;
    const auto by_id = [](const auto& a, const auto& b) { return a.id < b.id; };
    if (std::is_sorted(vertices.begin(), vertices.end(), by_id)) return;
    std::sort(vertices.begin(), vertices.end(), by_id);
    std::vector<int> sorted_index(vertices.size());
    for (int i = 0; i < SizeOf(vertices); ++i) {
      sorted_index[vertex_indices_.Find(vertices[i].id).value()] = i;
    }
    for (G2oGraph::Edge& edge : graph_.edges) {
      edge.from = sorted_index[edge.from];
      edge.to = sorted_index[edge.to];
    }
  }

  TextReader& reader_;
  G2oGraph graph_;
  IdNumbering vertex_indices_;
  std::map<int64_t, OffsetUse> offsets_;
  // Ids, each with its line.
  std::vector<std::pair<int64_t, int64_t>> fixed_;
};

}  // namespace

int NumValues(G2oKind kind) { return LayoutOf(kind).num_values; }
int DegreesOfFreedom(G2oKind kind) { return LayoutOf(kind).degrees_of_freedom; }

G2oGraph ReadG2o(TextReader* reader) { return G2oParser(reader).Parse(); }

void WriteG2o(const G2oGraph& graph, const std::string& path) {
  TextWriter writer(path);
  for (const std::string& comment : graph.comments) writer.Word(comment).EndLine();
  for (const G2oGraph::Offset& offset : graph.offsets) {
    writer.Word(kOffsetTag).Integer(offset.id);
    writer.Numbers(offset.pose.data(), NumValues(G2oKind::kPose3)).EndLine();
  }
  for (const G2oGraph::Vertex& vertex : graph.vertices) {
    const Layout& layout = LayoutOf(vertex.kind);
    if (vertex.has_estimate) {
      writer.Word(layout.vertex_tag).Integer(vertex.id);
      writer.Numbers(vertex.estimate.data(), layout.num_values).EndLine();
    }
    if (vertex.fixed) writer.Word("FIX").Integer(vertex.id).EndLine();
  }
  for (const G2oGraph::Edge& edge : graph.edges) {
    const Layout& layout = LayoutOf(graph.vertices[edge.to].kind);
    writer.Word(layout.edge_tag);
    writer.Integer(graph.vertices[edge.from].id).Integer(graph.vertices[edge.to].id);
    if (layout.kind == G2oKind::kPoint3) writer.Integer(graph.offsets[edge.offset].id);
    writer.Numbers(edge.measurement.data(), layout.num_values);
    writer.Numbers(edge.information.data(), layout.num_information_entries()).EndLine();
  }
  writer.Commit();
}

}  // namespace occator::internal
