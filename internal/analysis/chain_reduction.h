#ifndef OCCATOR_INTERNAL_ANALYSIS_CHAIN_REDUCTION_H_
#define OCCATOR_INTERNAL_ANALYSIS_CHAIN_REDUCTION_H_

#include <array>
#include <vector>

#include "internal/analysis/graph.h"
#include "internal/base/buffer.h"

namespace occator::internal {

// Eliminates the paths of vertices with at most two neighbors by cyclic reduction, which leaves an
// edge in the place of each. Pose graphs and networks are mostly such chains. They fill little in
// any order, but would count in the balance of the separators and in the time to find them.
class ChainReduction {
 public:
  // Whether enough of the graph is in chains.
  static bool Pays(const Graph& graph, int num_threads);

  explicit ChainReduction(const Graph& graph);

  // What is left.
  const Graph& core() const { return core_; }
  // The order of the graph's vertices for an order of the core's. It is near a postorder if that
  // is.
  Buffer<int> Expand(const Buffer<int>& core_order) const;

 private:
  struct Chain {
    // Its part of members_.
    int begin;
    int end;
    // The vertices of the core before its first and after its last member, or -1.
    std::array<int, 2> anchors;
  };

  void FindChains(const Graph& graph, Buffer<int>* chain_of);
  void ConnectCore(const Graph& graph, const Buffer<int>& chain_of);

  Buffer<int> members_;
  std::vector<Chain> chains_;
  Graph core_;
  // The graph's vertex for each of the core's.
  std::vector<int> core_vertex_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_CHAIN_REDUCTION_H_
