#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_PAIR_SUMS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_PAIR_SUMS_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "internal/least_squares/linear/assembly/pair_kernels.h"
#include "internal/least_squares/linear/product_sums.h"

namespace occator::internal {

// Adds the lower triangle of MᵀM to a matrix on a GPU, for a block sparse M over the columns of F.
//
// A row of M with t cells gives about t²/2 products. They are listed and sorted by their block of
// the result, a slab of rows at a time. The lists are kept only as far as they stay in proportion
// to M, and the others are made again for each sum. So long rows cost time, but no memory.
class PairSums {
 public:
  // Consecutive rows of M.
  struct Slab {
    int first_row = 0;
    int num_rows = 0;
    int first_cell = 0;
    int num_cells = 0;
    int num_pairs = 0;
    // Where the operands of its terms are counted from, and how many there are.
    int first_value = 0;
    int num_values = 0;
  };

  // With `with_squares`, each cell also pairs with itself. With `by_slabs`, the values of M are
  // given a slab at a time.
  PairSums(SolverDevice& device, const JacobianLayout& layout, const CellMatrix& matrix,
           bool with_squares, bool by_slabs);

  // Merges the keys of its blocks into the sorted `keys`. Comes first.
  void FindBlocks(std::vector<uint64_t>& keys);
  // Takes the matrix with all those blocks.
  void Locate(const BlockDirectory& directory);
  // Calls sum(slab, sums) for each slab, to queue its products.
  void ForEachSlab(const std::function<void(const Slab&, const ProductSums&)>& sum);

  int largest_slab_values() const;
  int64_t num_pairs() const { return num_pairs_; }

 private:
  // A slab's terms, by blocks.
  struct List {
    explicit List(SolverDevice& device) : arena(device), until_located(std::in_place, device) {}

    Arena arena;
    // The tables that are freed once Locate has found the blocks.
    std::optional<Arena> until_located;
    const uint64_t* keys = nullptr;
    TermLists terms = {};
    ProductSums sums;
  };

  void CutIntoSlabs(bool by_slabs);
  std::unique_ptr<List> MakeList(const Slab& slab) const;
  void Locate(List& list) const;

  SolverDevice& device_;
  const JacobianLayout& layout_;
  CellMatrix matrix_;
  int with_squares_;
  int64_t num_pairs_ = 0;
  std::vector<Slab> slabs_;
  // For the first slabs.
  std::vector<std::unique_ptr<List>> lists_;
  BlockDirectory directory_ = {};
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_PAIR_SUMS_H_
