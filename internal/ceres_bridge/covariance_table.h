#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_COVARIANCE_TABLE_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_COVARIANCE_TABLE_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/ceres_bridge/problem_blocks.h"

namespace occator::internal {

// The covariances that a caller asked for, by the addresses of their parameter blocks. They are
// stored in the tangent space, by rows.
class CovarianceTable {
 public:
  using AddressPair = std::pair<const double*, const double*>;
  // Two columns with a ≤ b, and where their block starts among the values.
  struct Entry {
    int a;
    int b;
    int64_t values;
  };

  explicit CovarianceTable(const ProblemBlocks& blocks);

  // One of these comes first, and makes room for the values. The second is for all pairs of the
  // blocks. They fail if one is not in the problem.
  void Request(const std::vector<AddressPair>& pairs);
  void Request(const std::vector<const double*>& addresses);
  // Sorted, with no repeats, and without the pairs that are zero.
  const std::vector<Entry>& entries() const { return entries_; }
  Span<double> values() { return values_; }

  // False if the table lacks a block or a pair, or if a manifold fails.
  bool GetBlock(const double* first, const double* second, bool ambient, double* block) const;
  bool GetMatrix(const std::vector<const double*>& addresses, bool ambient, double* matrix) const;

 private:
  using Parameter = ProblemBlocks::Parameter;
  // A block as it is to be written.
  struct Side {
    const Parameter* parameter = nullptr;
    int size = 0;
    // Empty, or the derivative of its manifold, which lifts it to the ambient space.
    std::vector<double> lift;
  };

  const Parameter* Find(const double* address) const;
  int ColumnOf(const double* address) const;
  void PlaceEntries();
  bool MakeSide(const double* address, bool ambient, Side& side) const;
  bool Write(const Side& rows, const Side& columns, double* out, int64_t stride) const;

  // Sorted by address.
  std::vector<Parameter> parameters_;
  std::vector<int> widths_;
  std::vector<Entry> entries_;
  Buffer<double> values_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_COVARIANCE_TABLE_H_
