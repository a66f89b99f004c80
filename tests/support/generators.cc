#include "tests/support/generators.h"

#include <random>

namespace occator::test {

Edges GridEdges(int x, int y, int z) {
  Edges edges;
  for (int node = 0; node < x * y * z; ++node) {
    if (node % x > 0) edges.emplace_back(node, node - 1);
    if (node / x % y > 0) edges.emplace_back(node, node - x);
    if (node >= x * y) edges.emplace_back(node, node - x * y);
  }
  return edges;
}

std::vector<double> RandomVector(int64_t size, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> value(-1, 1);
  std::vector<double> vector(size);
  for (double& entry : vector) entry = value(random);
  return vector;
}

}  // namespace occator::test
