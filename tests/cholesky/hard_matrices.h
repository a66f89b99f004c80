// Matrices that put the accuracy of a factor at risk.

#ifndef OCCATOR_TESTS_CHOLESKY_HARD_MATRICES_H_
#define OCCATOR_TESTS_CHOLESKY_HARD_MATRICES_H_

#include <cstdint>
#include <functional>
#include <string>

#include "tests/cholesky/systems.h"

namespace occator::test {

using EdgeWeight = std::function<double()>;

// shift · I + the Laplacian of the complete bipartite graph between the last `num_hubs` vertices
// and the others. With `has_rim` the others also form a path. The diagonal is summed in Real, an
// edge at a time, as a user would.
template <typename Real = double>
Triplets HubLaplacian(int size, int num_hubs, bool has_rim, double shift, const EdgeWeight& weight);

// The `power`-th power of the Laplacian of a square grid with free edges, plus shift · I.
Triplets Polyharmonic(int side, int power, double shift);

struct HardMatrix {
  std::string kind;
  Triplets a;
};

// The stiffness matrix of a solid, a Timoshenko beam or a shallow Mindlin shell, with about that
// many rows. It may be thin, nearly incompressible, barely held, or of very different materials.
HardMatrix RandomStructure(uint64_t seed, double rows);

// Ill-conditioned, graded or hub-shaped, but positive definite in double.
HardMatrix RandomHardMatrix(uint64_t seed);

}  // namespace occator::test

#endif  // OCCATOR_TESTS_CHOLESKY_HARD_MATRICES_H_
