// Patterns to analyze, and what CHOLMOD makes of them.

#ifndef OCCATOR_TESTS_ANALYSIS_PATTERNS_H_
#define OCCATOR_TESTS_ANALYSIS_PATTERNS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "internal/analysis/supernodal_tree.h"
#include "internal/sparse/input/lower_pattern.h"
#include "tests/support/generators.h"

namespace occator::test {

// Edges may repeat, and go either way.
internal::LowerPattern PatternOf(int num_rows, const Edges& edges);
Edges EdgesOf(const internal::LowerPattern& pattern);

internal::LowerPattern Grid(int x, int y, int z = 1);
// Random points in a square, each joined to those near it, in no particular order.
internal::LowerPattern Mesh(int num_rows, unsigned seed);
internal::LowerPattern RandomPattern(int num_rows, int num_edges, unsigned seed);
// Every entry becomes a full block.
internal::LowerPattern Blocked(const internal::LowerPattern& pattern,
                               const std::vector<int>& sizes);
// Small ones of every kind, the degenerate among them.
std::vector<internal::LowerPattern> AssortedPatterns();

// By CHOLMOD, the rows below the diagonal in each column of L for that order.
std::vector<std::vector<int>> FactorColumns(const internal::LowerPattern& pattern,
                                            const std::vector<int>& order);
// By CHOLMOD, the entries of L under METIS's ordering.
double MetisNonzeros(const internal::LowerPattern& pattern);

// The first promise of SupernodalTree that `tree` breaks as the factor of `pattern`, or "".
std::string FlawOf(const internal::SupernodalTree& tree, const internal::LowerPattern& pattern);
// On and below the diagonal, with explicit zeros.
int64_t StoredEntries(const internal::SupernodalTree& tree);
// The most supernodes on a path from a leaf to a root.
int Depth(const internal::SupernodalTree& tree);

}  // namespace occator::test

#endif  // OCCATOR_TESTS_ANALYSIS_PATTERNS_H_
