#include "internal/io/g2o.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <variant>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/io/g2o_record.h"
#include "internal/io/records.h"
#include "internal/io/text_reader.h"
#include "internal/io/text_writer.h"

namespace occator::internal {
namespace {

using SensorOwner = G2oGraph::SensorLine::Owner;

bool ComesBefore(const G2oGraph::SensorLine& a, const G2oGraph::SensorLine& b) {
  return std::tie(a.owner, a.index) < std::tie(b.owner, b.index);
}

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
class GraphBuilder {
 public:
  // The reader names the file in messages.
  explicit GraphBuilder(const TextReader& reader) : reader_(reader) {}

  void Add(const G2oRecord& record, int64_t lines_before = 0) {
    line_ = lines_before + record.line;
    std::visit([this](const auto& contents) { AddContents(contents); }, record.contents);
  }

  G2oGraph Finish() && {
    for (const PointPrior& prior : point_priors_) Attach(prior);
    for (const auto& [id, line] : fixed_) {
      const std::optional<int> index = vertex_indices_.Find(id);
      if (!index) reader_.RejectAt(line, "there is no vertex ", id, " to FIX");
      graph_.vertices[*index].fixed = true;
    }
    for (const auto& [id, use] : offsets_) {
      if (use.defined) continue;
      reader_.RejectAt(use.line, "there is no ",
                       FormatOf(graph_.offsets[use.index].kind).offset_tag, " ", id);
    }
    SortVertices();
    std::stable_sort(graph_.sensor_lines.begin(), graph_.sensor_lines.end(), ComesBefore);
    return std::move(graph_);
  }

 private:
  struct OffsetUse {
    int index;
    int64_t line;
    bool defined;
  };

  // Its vertex is a point or a pose, which only the whole file tells.
  struct PointPrior {
    int edge;
    int64_t vertex_id;
    int64_t line;
  };

  template <typename... Parts>
  [[noreturn]] void Reject(const Parts&... parts) const {
    reader_.RejectAt(line_, parts...);
  }

  int IndexOfVertex(int64_t id, G2oKind kind) {
    const std::optional<int> index = vertex_indices_.Find(id);
    if (!index) {
      if (SizeOf(graph_.vertices) == kMaxCount) Reject("more than ", kMaxCount, " vertices");
      graph_.vertices.push_back({id, kind});
      return vertex_indices_.Add(id);
    }
    const G2oKind other = graph_.vertices[*index].kind;
    if (other != kind) {
      Reject("vertex ", id, " is a ", FormatOf(kind).tag, " here, but a ", FormatOf(other).tag,
             " on another line");
    }
    return *index;
  }

  OffsetUse& UseOffset(int64_t id, G2oKind kind) {
    const auto [entry, is_new] =
        offsets_.try_emplace(id, OffsetUse{static_cast<int>(offsets_.size()), line_, false});
    if (is_new) graph_.offsets.push_back({id, kind});
    const G2oKind other = graph_.offsets[entry->second.index].kind;
    if (other != kind) {
      Reject("offset ", id, " is a ", FormatOf(kind).offset_tag, " here, but a ",
             FormatOf(other).offset_tag, " on another line");
    }
    return entry->second;
  }

  void AddContents(const G2oGraph::Vertex& vertex) {
    const int index = IndexOfVertex(vertex.id, vertex.kind);
    if (graph_.vertices[index].has_estimate) Reject("vertex ", vertex.id, " is defined twice");
    graph_.vertices[index] = vertex;
    owner_ = {SensorOwner::kVertex, index};
  }

  void AddContents(const G2oGraph::Offset& offset) {
    OffsetUse& use = UseOffset(offset.id, offset.kind);
    if (std::exchange(use.defined, true)) Reject("offset ", offset.id, " is defined twice");
    graph_.offsets[use.index] = offset;
  }

  void AddContents(const G2oRecord::EdgeWithIds& record) {
    if (SizeOf(graph_.edges) == kMaxCount) Reject("more than ", kMaxCount, " edges");
    const int index = static_cast<int>(graph_.edges.size());
    owner_ = {SensorOwner::kEdge, index};
    G2oGraph::Edge& edge = graph_.edges.emplace_back(record.edge);
    if (edge.type == G2oEdgeType::kPoint3Prior) {
      point_priors_.push_back({index, record.vertex_ids[0], line_});
      return;
    }
    const G2oEdgeFormat& format = FormatOf(edge.type);
    edge.from = IndexOfVertex(record.vertex_ids[0], format.from);
    edge.to = IndexOfVertex(record.vertex_ids[1], format.to);
    for (int i = 0; i < format.num_offsets; ++i)
      edge.offsets[i] = UseOffset(record.offset_ids[i], format.from).index;
  }

  void AddContents(const G2oRecord::FixedIds& ids) {
    for (const int64_t id : ids) fixed_.emplace_back(id, line_);
  }

  void AddContents(G2oRecord::SensorText text) {
    graph_.sensor_lines.push_back({owner_.first, owner_.second, std::string(text)});
  }

  void Attach(const PointPrior& prior) {
    G2oGraph::Edge& edge = graph_.edges[prior.edge];
    const std::optional<int> index = vertex_indices_.Find(prior.vertex_id);
    if (index && graph_.vertices[*index].kind == G2oKind::kPose3) {
      edge.type = G2oEdgeType::kPoint3PriorOnPose;
    }
    line_ = prior.line;
    edge.from = edge.to = IndexOfVertex(prior.vertex_id, FormatOf(edge.type).from);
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
    for (G2oGraph::SensorLine& line : graph_.sensor_lines) {
      if (line.owner == SensorOwner::kVertex) line.index = sorted_index[line.index];
    }
  }

  const TextReader& reader_;
  int64_t line_ = 0;
  G2oGraph graph_;
  IdNumbering vertex_indices_;
  std::map<int64_t, OffsetUse> offsets_;
  std::vector<PointPrior> point_priors_;
  // Ids, each with its line.
  std::vector<std::pair<int64_t, int64_t>> fixed_;
  // Of the next line of sensor data.
  std::pair<SensorOwner, int> owner_ = {SensorOwner::kNone, 0};
};

// Threads parse slices of the text, and their records join the graph in the file's order. Stops
// before a slice that has a fault, so that reading on gives the message of a single thread.
void ReadG2oSlices(TextReader* reader, GraphBuilder* builder, std::vector<std::string>* comments) {
  std::vector<ParsedSlice<G2oRecord>> parsed;
  while (reader->FindField()) {
    std::vector<TextReader> slices = reader->SliceAhead();
    parsed.resize(std::max(parsed.size(), slices.size()));
    std::vector<std::vector<std::string>> slice_comments(slices.size());
    ParallelFor(reader->num_threads(), SizeOf(slices), 1, [&](int64_t i) {
      slices[i].KeepComments(&slice_comments[i]);
      parsed[i].ParseAll(&slices[i], ReadG2oRecord);
    });
    for (int64_t i = 0; i < SizeOf(slices); ++i) {
      if (!parsed[i].valid) return;
      reader->MovePast(slices[i], slices[i].progress());
      for (const G2oRecord& record : parsed[i].records)
        builder->Add(record, reader->line() - slices[i].line());
      comments->insert(comments->end(), slice_comments[i].begin(), slice_comments[i].end());
    }
  }
}

void WriteSensorLines(const G2oGraph& graph, SensorOwner owner, int64_t index, TextWriter* text) {
  const auto [first, end] =
      std::equal_range(graph.sensor_lines.begin(), graph.sensor_lines.end(),
                       G2oGraph::SensorLine{owner, static_cast<int>(index), {}}, ComesBefore);
  for (auto line = first; line != end; ++line) text->Word(line->text).EndLine();
}

void WriteG2oVertex(const G2oGraph& graph, int64_t index, TextWriter* text) {
  const G2oGraph::Vertex& vertex = graph.vertices[index];
  if (vertex.has_estimate) {
    text->Word(FormatOf(vertex.kind).tag).Integer(vertex.id);
    text->Numbers(vertex.estimate.data(), NumValues(vertex.kind)).EndLine();
  }
  WriteSensorLines(graph, SensorOwner::kVertex, index, text);
  if (vertex.fixed) text->Word("FIX").Integer(vertex.id).EndLine();
}

void WriteG2oEdge(const G2oGraph& graph, int64_t index, TextWriter* text) {
  const G2oGraph::Edge& edge = graph.edges[index];
  const G2oEdgeFormat& format = FormatOf(edge.type);
  text->Word(format.tag).Integer(graph.vertices[edge.from].id);
  if (!edge.is_prior()) text->Integer(graph.vertices[edge.to].id);
  for (int i = 0; i < format.num_offsets; ++i) text->Integer(graph.offsets[edge.offsets[i]].id);
  text->Numbers(edge.measurement.data(), format.num_values);
  text->Numbers(edge.information.data(), format.num_information_entries()).EndLine();
  WriteSensorLines(graph, SensorOwner::kEdge, index, text);
}

}  // namespace

G2oGraph ReadG2o(TextReader* reader, std::vector<std::string> comments) {
  reader->KeepComments(&comments);
  GraphBuilder builder(*reader);
  if (reader->num_threads() > 1) ReadG2oSlices(reader, &builder, &comments);
  while (reader->FindField()) builder.Add(ReadG2oRecord(reader));
  reader->KeepComments(nullptr);
  G2oGraph graph = std::move(builder).Finish();
  graph.comments = std::move(comments);
  return graph;
}

void WriteG2o(const G2oGraph& graph, const std::string& path, int num_threads) {
  TextWriter writer(path, num_threads);
  for (const std::string& comment : graph.comments) writer.Word(comment).EndLine();
  for (const G2oGraph::Offset& offset : graph.offsets) {
    writer.Word(FormatOf(offset.kind).offset_tag).Integer(offset.id);
    writer.Numbers(offset.pose.data(), NumValues(offset.kind)).EndLine();
  }
  WriteSensorLines(graph, SensorOwner::kNone, 0, &writer);
  WriteRecords(&writer, SizeOf(graph.vertices), /*grain=*/1000,
               [&](int64_t i, TextWriter* text) { WriteG2oVertex(graph, i, text); });
  WriteRecords(&writer, SizeOf(graph.edges), /*grain=*/500,
               [&](int64_t i, TextWriter* text) { WriteG2oEdge(graph, i, text); });
  writer.Commit();
}

}  // namespace occator::internal
