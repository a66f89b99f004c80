// The edges of one type in a g2o graph, as an array of the built-in model that has their cost.

#ifndef OCCATOR_INTERNAL_PROBLEMS_EDGE_MODELS_H_
#define OCCATOR_INTERNAL_PROBLEMS_EDGE_MODELS_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "internal/io/g2o.h"
#include "occator/least_squares.h"

namespace occator::internal {

struct EdgeModels {
  // Owns the array, which lives as long as this function does.
  std::function<std::unique_ptr<ResidualBatch>()> new_batch;
  // The information matrices whose negative eigenvalues were set to 0.
  int64_t num_indefinite = 0;
};

// `edges` are indices into graph.edges, all of that type.
EdgeModels MakeEdgeModels(const G2oGraph& graph, G2oEdgeType type, const std::vector<int>& edges,
                          int num_threads);

// Whether the edge names an offset that would matter, but that g2o leaves out of its cost.
bool IgnoresItsOffset(const G2oGraph& graph, const G2oGraph::Edge& edge);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_EDGE_MODELS_H_
