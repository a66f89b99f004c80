#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_PAIR_ASSEMBLY_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_PAIR_ASSEMBLY_H_

#include <cstdint>
#include <vector>

#include "internal/least_squares/linear/assembly/block_columns.h"
#include "internal/least_squares/linear/assembly/pair_sums.h"
#include "internal/least_squares/linear/normal_equations.h"

namespace occator::internal {

// W of coupling.h, on the solver's device: a row for each group, with its cells sorted by column.
struct CouplingLayout {
  CellMatrix cells = {};
  // The first entry of each cell's run.
  const int* entries = nullptr;
  int num_values = 0;
};

// Its tables are in `arena`.
CouplingLayout LayOutCoupling(const JacobianLayout& layout, Arena& arena);

// On a GPU: adds FᵀF − WᵀW, without the diagonal blocks of FᵀF, to the reduced matrix. Each of the
// two is a PairSums. The cells of W are computed a slab at a time, just before their products.
class PairAssembly {
 public:
  // Its tables are in `arena`.
  PairAssembly(Arena& arena, const JacobianLayout& layout);

  // The sorted keys of all the blocks of the matrix. Comes first.
  std::vector<uint64_t> FindBlocks(const BlockKeys& block_keys);
  // Takes the matrix with those keys, and the device's copy of its column_starts.
  void Locate(const BlockColumns& matrix, const std::vector<uint64_t>& keys,
              const int* device_column_starts);
  // T is the type of the equations' J.
  template <typename T>
  void Add(const NormalEquations& equations, T* values);

 private:
  const JacobianLayout& layout_;
  Arena& arena_;
  // W, and the values of one slab.
  CouplingLayout coupling_;
  void* coupling_values_ = nullptr;
  PairSums f_sums_;
  PairSums coupling_sums_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_PAIR_ASSEMBLY_H_
