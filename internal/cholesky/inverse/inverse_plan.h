#ifndef OCCATOR_INTERNAL_CHOLESKY_INVERSE_INVERSE_PLAN_H_
#define OCCATOR_INTERNAL_CHOLESKY_INVERSE_INVERSE_PLAN_H_

#include <cstdint>
#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/base/buffer.h"
#include "internal/cholesky/inverse/kernels.h"
#include "internal/sparse/input/symmetric_input.h"

namespace occator::internal::inverse {

// The symbolic part of selected inversion. It goes from the roots down, and the supernodes of one
// depth are a level.
struct InversePlan {
  struct Share {
    // Z has the layout of the factor. The halos that the share receives follow, and then room for
    // one that it sends.
    int64_t z_size = 0;
    Buffer<GatherColumn> columns;
    Buffer<int> positions;
    std::vector<TileTask> tasks;
    std::vector<ColumnTask> column_tasks;
    // For each of their columns, where the LowerPattern has its diagonal entry.
    std::vector<int64_t> diagonal_entries;
  };

  // Z on the rows below some children of one supernode, which another share owns. It stands in for
  // their ancestors there, as a packed lower triangle.
  struct Halo {
    int64_t num_entries() const { return size * (size + 1) / 2; }

    int sender = 0;
    int receiver = 0;
    int64_t size = 0;
    // The sender's first GatherColumn for it.
    int64_t columns = 0;
    // Its positions in the sender's Z and in the receiver's.
    int64_t from = 0;
    int64_t to = 0;
  };

  enum class Action { kBelow, kDiagonal, kSend, kReceive };
  // Each share takes its own steps in order, and a halo is sent earlier in the list than it is
  // received.
  struct Step {
    Action action;
    int share;
    // A task, or a halo.
    int64_t first;
    int64_t num_tasks = 0;
    int64_t grain = 1;
  };

  std::vector<Share> shares;
  std::vector<Halo> halos;
  std::vector<Step> steps;
};

// For each supernode, the number of its ancestors.
std::vector<int> DepthsOf(const SupernodalTree& tree);

InversePlan PlanInverse(const LowerPattern& pattern, const FactorLayout& layout, int num_threads);

// Which entries of the inverse a caller gets: one for each of A's, or the diagonal.
enum class Selection { kPattern, kDiagonal };

// Result targets[i] is entry sources[i] of a share's Z. With one share, `targets` is empty and the
// results are in order.
struct SelectedEntries {
  Buffer<int64_t> sources;
  Buffer<int> targets;
};

int64_t NumSelected(const SymmetricInput& input, Selection selection);
// One for each share.
std::vector<SelectedEntries> PlanSelection(const SymmetricInput& input, const FactorLayout& layout,
                                           Selection selection, int num_threads);

}  // namespace occator::internal::inverse

#endif  // OCCATOR_INTERNAL_CHOLESKY_INVERSE_INVERSE_PLAN_H_
