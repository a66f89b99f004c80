#ifndef OCCATOR_TESTS_SUPPORT_GENERATORS_H_
#define OCCATOR_TESTS_SUPPORT_GENERATORS_H_

#include <cstdint>
#include <utility>
#include <vector>

namespace occator::test {

using Edges = std::vector<std::pair<int, int>>;

// The pairs of neighbours in a grid of x by y by z nodes, the later one first.
Edges GridEdges(int x, int y, int z);

// Uniform in [-1, 1).
std::vector<double> RandomVector(int64_t size, uint64_t seed);

}  // namespace occator::test

#endif  // OCCATOR_TESTS_SUPPORT_GENERATORS_H_
