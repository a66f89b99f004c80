#ifndef OCCATOR_INTERNAL_ANALYSIS_GROUPING_H_
#define OCCATOR_INTERNAL_ANALYSIS_GROUPING_H_

#include <numeric>
#include <vector>

#include "occator/views.h"

namespace occator::internal {

// The indices of an array, grouped by the key found there, and ascending in each group. Negative
// keys are left out, so the parents of a tree give its children.
class Grouping {
 public:
  Grouping(const std::vector<int>& keys, int num_keys) : offsets_(num_keys + 1, 0) {
    for (const int key : keys) {
      if (key >= 0) ++offsets_[key];
    }
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    members_.resize(offsets_.back());
    for (int index = static_cast<int>(keys.size()) - 1; index >= 0; --index) {
      if (keys[index] >= 0) members_[--offsets_[keys[index]]] = index;
    }
  }

  Span<const int> operator[](int key) const {
    return {members_.data() + offsets_[key], offsets_[key + 1] - offsets_[key]};
  }

 private:
  std::vector<int> offsets_;
  std::vector<int> members_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_GROUPING_H_
