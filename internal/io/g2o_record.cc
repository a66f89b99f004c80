#include "internal/io/g2o_record.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <numeric>

#include "internal/base/integers.h"
#include "internal/io/text_reader.h"

namespace occator::internal {
namespace {

G2oGraph::Values ReadG2oValues(TextReader* reader, int count, std::string_view what) {
  G2oGraph::Values values = {};
  for (int i = 0; i < count; ++i) values[i] = reader->Number(what);
  if (count == NumValues(G2oKind::kPose3) &&
      !std::isnormal(
          std::inner_product(values.begin() + 3, values.end(), values.begin() + 3, 0.0))) {
    reader->Reject("the quaternion cannot be scaled to unit length");
  }
  return values;
}

G2oGraph::Vertex ReadG2oVertex(TextReader* reader, G2oKind kind) {
  G2oGraph::Vertex vertex = {reader->Integer("a vertex id"), kind, /*has_estimate=*/true};
  vertex.estimate = ReadG2oValues(reader, NumValues(kind), "a coordinate of the vertex");
  reader->EndLine("the vertex");
  return vertex;
}

G2oGraph::Offset ReadG2oOffset(TextReader* reader, G2oKind kind) {
  G2oGraph::Offset offset = {reader->Integer("an offset id"), kind};
  offset.pose = ReadG2oValues(reader, NumValues(kind), "a coordinate of the offset");
  reader->EndLine("the offset");
  return offset;
}

G2oRecord::EdgeWithIds ReadG2oEdge(TextReader* reader, G2oEdgeType type) {
  const G2oEdgeFormat& format = FormatOf(type);
  G2oRecord::EdgeWithIds record = {{type}};
  auto& [from, to] = record.vertex_ids;
  from = to = reader->Integer("a vertex id");
  if (format.num_vertices == 2) {
    to = reader->Integer("a vertex id");
    if (from == to) reader->Reject("the edge joins vertex ", to, " to itself");
  }
  for (int i = 0; i < format.num_offsets; ++i)
    record.offset_ids[i] = reader->Integer("an offset id");
  record.edge.measurement =
      ReadG2oValues(reader, format.num_values, "a coordinate of the measurement");

  const int expected = format.num_information_entries();
  int64_t found = 0;
  for (; !reader->AtEndOfLine(); ++found) {
    const double entry = reader->Number("an entry of the information matrix");
    if (found < expected) record.edge.information[found] = entry;
  }
  if (found < expected) {
    reader->Reject("the information matrix has ", found, " of its ", expected, " entries");
  }
  if (found > expected) {
    reader->Reject("the information matrix has ", found, " entries where g2o's ", format.tag,
                   " has ", expected, "; give only its upper triangle, by rows");
  }
  return record;
}

bool StartsWithAny(std::string_view tag, std::initializer_list<std::string_view> starts) {
  return std::any_of(starts.begin(), starts.end(),
                     [&](auto start) { return StartsWithWord(tag, start); });
}

// g2o's data types, and the scans of the CARMEN logs that they come from.
bool IsSensorTag(std::string_view tag) {
  return StartsWithAny(tag, {"ROBOTLASER", "RAWLASER", "FLASER", "RLASER"}) ||
         SameWord(tag, "VERTEX_TAG") || SameWord(tag, "VERTEX_ELLIPSE");
}

[[noreturn]] void RejectTag(const TextReader& reader, std::string_view tag) {
  if (StartsWithAny(tag, {"PARAMS_CAMERA", "PARAMS_STEREOCAMERA", "VERTEX_CAM", "VERTEX_INTRINSICS",
                          "VERTEX_SE3:EXPMAP", "VERTEX_SIM3", "VERTEX_XYZ", "EDGE_CAM",
                          "EDGE_SCALE", "EDGE_PROJECT", "EDGE_SE3_PROJECT", "EDGE_STEREO",
                          "EDGE_SE3:EXPMAP", "EDGE_SIM3"})) {
    reader.Reject(Quote(tag),
                  " is one of g2o's camera types, which Occator does not read; give a bundle "
                  "adjustment as BAL or as a COLMAP model");
  }
  if (StartsWithAny(tag, {"VERTEX_SWITCH", "EDGE_SWITCH", "EDGE_SE2_SWITCH", "EDGE_SE3_SWITCH"})) {
    reader.Reject(Quote(tag),
                  " belongs to Vertigo's switchable constraints, which Occator does not read; "
                  "export plain edges, and use a robust loss");
  }
  reader.Reject(
      "unknown tag ", Quote(tag),
      "; Occator reads g2o's SE2 and SE3:QUAT poses, their point landmarks and their priors");
}

decltype(G2oRecord::contents) ReadG2oContents(TextReader* reader) {
  const std::string_view tag = reader->Word("a tag");
  for (int type = 0; type < SizeOf(kG2oEdgeFormats); ++type) {
    if (SameWord(tag, kG2oEdgeFormats[type].tag)) return ReadG2oEdge(reader, G2oEdgeType{type});
  }
  for (int kind = 0; kind < SizeOf(kG2oVertexFormats); ++kind) {
    const G2oVertexFormat& format = kG2oVertexFormats[kind];
    if (SameWord(tag, format.tag)) return ReadG2oVertex(reader, G2oKind{kind});
    if (SameWord(tag, format.offset_tag)) return ReadG2oOffset(reader, G2oKind{kind});
  }
  if (SameWord(tag, "FIX")) {
    G2oRecord::FixedIds ids = {reader->Integer("a vertex id")};
    while (!reader->AtEndOfLine()) ids.push_back(reader->Integer("a vertex id"));
    return ids;
  }
  if (!IsSensorTag(tag)) RejectTag(*reader, tag);
  // A name in the data may have a '#'.
  reader->set_comment_mark('\n');
  std::string_view last = tag;
  while (!reader->AtEndOfLine()) last = reader->Word("sensor data");
  reader->set_comment_mark('#');
  return G2oRecord::SensorText(tag.data(), last.data() + last.size() - tag.data());
}

}  // namespace

G2oRecord ReadG2oRecord(TextReader* reader) { return {ReadG2oContents(reader), reader->line()}; }

}  // namespace occator::internal
