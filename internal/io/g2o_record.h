// One line of a g2o file. It is parsed without the others, so that threads can share a file.

#ifndef OCCATOR_INTERNAL_IO_G2O_RECORD_H_
#define OCCATOR_INTERNAL_IO_G2O_RECORD_H_

#include <array>
#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include "internal/io/g2o.h"

namespace occator::internal {

struct G2oRecord {
  // The edge's indices are not set.
  struct EdgeWithIds {
    G2oGraph::Edge edge;
    std::array<int64_t, 2> vertex_ids = {};
    std::array<int64_t, 2> offset_ids = {};
  };
  using FixedIds = std::vector<int64_t>;
  // In the reader's buffer.
  using SensorText = std::string_view;

  std::variant<G2oGraph::Vertex, G2oGraph::Offset, EdgeWithIds, FixedIds, SensorText> contents;
  int64_t line = 0;
};

// The reader is at the tag.
G2oRecord ReadG2oRecord(TextReader* reader);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_G2O_RECORD_H_
