#ifndef OCCATOR_INTERNAL_ANALYSIS_TREE_WALK_H_
#define OCCATOR_INTERNAL_ANALYSIS_TREE_WALK_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "internal/analysis/supernodal_tree.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "occator/views.h"

namespace occator::internal {

// Visits a forest that is in postorder, on several threads. Each takes the whole subtrees in a
// range of nodes, and the caller the few nodes above those.
class TreeWalk {
 public:
  TreeWalk(Span<const int> parent, int num_threads)
      : size_(parent.size()),
        num_threads_(num_threads),
        grain_(std::max<int64_t>(kLeastGrain, DivideUp(size_, num_threads))) {
    for (int64_t begin = grain_; begin < size_; begin += grain_) {
      for (int s = parent[begin - 1]; s != kNoParent && s < begin + grain_; s = parent[s]) {
        top_.push_back(s);
      }
    }
  }

  // Calls visit(s, range) after it has returned for the children of s. Calls with the same range,
  // which is below num_ranges(), are not concurrent.
  template <typename Visit>
  void BottomUp(const Visit& visit) const {
    ParallelRanges(num_threads_, size_, grain_, [&](int64_t begin, int64_t end, int) {
      const auto range = static_cast<int>(begin / grain_);
      auto top = std::lower_bound(top_.begin(), top_.end(), begin);
      for (auto s = static_cast<int>(begin); s < end; ++s) {
        if (top != top_.end() && *top == s) {
          ++top;
        } else {
          visit(s, range);
        }
      }
    });
    for (const int s : top_) visit(s, 0);
  }

  int num_ranges() const { return static_cast<int>(DivideUp(size_, grain_)); }

 private:
  static constexpr int64_t kLeastGrain = 512;

  int64_t size_;
  int num_threads_;
  int64_t grain_;
  // Ascending: the nodes whose subtrees begin before their ranges.
  std::vector<int> top_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_TREE_WALK_H_
