#ifndef OCCATOR_INTERNAL_ANALYSIS_MINIMUM_CUT_H_
#define OCCATOR_INTERNAL_ANALYSIS_MINIMUM_CUT_H_

#include "internal/analysis/graph.h"
#include "internal/analysis/separator.h"

namespace occator::internal {

// Replaces the separator by the one with the fewest vertices in a band around it, if that costs
// less, and then returns the band's size; else 0. On each side the band has one layer of vertices,
// and up to `most_layers` while it has no more than `most_vertices` there.
int CutWithinBand(const Graph& graph, int most_layers, int most_vertices, Separator* separator);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_MINIMUM_CUT_H_
