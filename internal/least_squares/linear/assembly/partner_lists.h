// The cells with which each entry of a layout forms products in the reduced matrix. In FᵀF those
// are the cells of its row, and in WᵀW those of its group. The tables are on the host.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_PARTNER_LISTS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_PARTNER_LISTS_H_

#include <cstdint>
#include <vector>

#include "internal/least_squares/problem/jacobian_layout.h"

namespace occator::internal {

// One such cell: for a camera and a point, another camera that sees the point.
struct Partner {
  // For `e`: this is a cell of W, which stands for a whole run of cells of F.
  static constexpr int kCellOfW = -1;

  int column;
  // Where its values start, and those of E in the same rows.
  int values;
  int e;
  // Its number of rows.
  int depth;
};

// The cells of each row, or of each group, are sorted by column. An entry's range starts with those
// in its own column.
struct PartnerLists {
  struct Range {
    int first;
    int end;
  };

  const Partner* cells = nullptr;
  // Null if no entry has a partner.
  const Range* ranges = nullptr;
};

// The cells of W that are partners, as ComputeCoupling takes them.
struct CoupledCells {
  std::vector<CellMatrix::Cell> cells;
  std::vector<int> entries;
  int num_values = 0;
};

PartnerLists ListRowPartners(const JacobianLayout& layout, Arena& arena);

// A run of cells with more rows than its cell of W is replaced by that, which is added to
// `coupled`. Only its first entry then has a range.
PartnerLists ListGroupPartners(const JacobianLayout& layout, Arena& arena, CoupledCells& coupled);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_PARTNER_LISTS_H_
