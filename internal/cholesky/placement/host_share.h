#ifndef OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_HOST_SHARE_H_
#define OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_HOST_SHARE_H_

#include <vector>

#include "internal/analysis/supernodal_tree.h"

namespace occator::internal {

// Which supernodes stay on the host when GPUs can hold only part of a factor. The fronts near the
// root have the most flops for their entries, so the GPUs take supernodes from there down, and the
// host keeps whole subtrees.
class HostSubtrees {
 public:
  // The tree must outlive it.
  explicit HostSubtrees(const SupernodalTree& tree);

  // A flag for each supernode, such that the others have at most `gpu_entries` together.
  std::vector<bool> Choose(double gpu_entries) const;

 private:
  const SupernodalTree& tree_;
  // The flops of the subtree that decides on each supernode. No child has more than its parent.
  std::vector<double> priority_;
  // By falling priority.
  std::vector<int> order_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_HOST_SHARE_H_
