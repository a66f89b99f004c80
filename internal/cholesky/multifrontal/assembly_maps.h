// What goes into each tile before it is eliminated: entries of A, and parts of update matrices.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_ASSEMBLY_MAPS_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_ASSEMBLY_MAPS_H_

#include <cstdint>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/cholesky/multifrontal/assembly_tree.h"
#include "internal/cholesky/multifrontal/front_layout.h"
#include "internal/cholesky/multifrontal/front_storage.h"
#include "internal/cholesky/multifrontal/tables.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::internal::multifrontal {

// Numbers the tiles that are assembled: share by share, piece by piece, and by columns.
class TileNumbering {
 public:
  TileNumbering(const FrontLayout& layout, const AssemblyTree& nodes, const UpdateSlabs& slabs);

  int size() const { return first_of_share_.back(); }
  int first_of_share(int share) const { return first_of_share_[share]; }
  int tile(int piece, int block_row, int block_column) const {
    const int blocks = ShapeOf(tree_, slabs_.supernode(piece)).num_blocks();
    return first_of_piece_[piece] +
           static_cast<int>(TriangleIndex(blocks, block_row, block_column));
  }

 private:
  const FrontTree& tree_;
  const UpdateSlabs& slabs_;
  // For a slab, the number that tile (0, 0) of its front would have.
  std::vector<int> first_of_piece_;
  std::vector<int> first_of_share_;
};

// The entries of A, tile by tile. Their sources are places in A's pattern.
struct TileEntryMap {
  std::vector<int> first_of_tile;
  Buffer<EntryRun> runs;
};

TileEntryMap MapEntries(const LowerPattern& pattern, const FrontTree& tree,
                        const TileNumbering& tiles, int num_threads);

// The children's contributions, tile by tile, each tile's in the order in which they should be
// ready.
struct ContributionMap {
  std::vector<int> first_of_tile;
  Buffer<Contribution> contributions;
};

ContributionMap MapContributions(const FrontLayout& layout, const AssemblyTree& nodes,
                                 const FrontStorage& storage, const TileNumbering& tiles,
                                 int num_threads);

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_ASSEMBLY_MAPS_H_
