#ifndef OCCATOR_INTERNAL_ANALYSIS_SEPARATOR_SEARCH_H_
#define OCCATOR_INTERNAL_ANALYSIS_SEPARATOR_SEARCH_H_

#include <functional>
#include <vector>

#include "internal/analysis/coarsening.h"
#include "internal/analysis/graph.h"
#include "internal/analysis/separator.h"

namespace occator::internal {

// What the search in a part of a graph takes over from that in its parent.
struct SearchHistory {
  // The number of vertices in the parent's separator, and the part's vertices next to those.
  int parent_size = 0;
  std::vector<int> rim;
  // Gives what is left of the parent's coarser graphs, which may be none.
  std::function<Hierarchy()> hierarchy;
  // How many times in a row a front was the better separator; if negative, clearly the worse.
  int streak = 0;
};

struct SearchResult {
  // The cost is infinite if none was found, as in a clique.
  Separator separator;
  // For the sides.
  Hierarchy hierarchy;
  int streak = 0;
};

// Looks for a separator of a part of `whole`, with more effort the larger the part is. It takes the
// better of a multilevel separator and a front of a breadth-first search, until one kind keeps
// winning: fronts do on regular meshes.
SearchResult FindSeparator(const Graph& part, const Graph& whole, SearchHistory history,
                           int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_SEPARATOR_SEARCH_H_
