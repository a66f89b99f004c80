#ifndef OCCATOR_INTERNAL_ANALYSIS_SORTED_UNION_H_
#define OCCATOR_INTERNAL_ANALYSIS_SORTED_UNION_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "internal/base/buffer.h"
#include "internal/base/integers.h"
#include "occator/views.h"

namespace occator::internal {

// The union of sets of integers, ascending. Adding a set takes time in proportion to that set, but
// for a logarithm. Comparisons cannot be predicted here, so they do not branch.
class SortedUnion {
 public:
  // Sets ascend, and must last until Finish.
  void Start(Span<const int> set) {
    merged_ = set;
    num_loose_ = 0;
  }

  void Add(Span<const int> set) {
    if (8 * set.size() < merged_.size()) return AddInAnyOrder(set);
    if (!set.empty()) Merge(set);
  }

  void AddInAnyOrder(Span<const int> values) {
    if (num_loose_ + values.size() > SizeOf(loose_))
      loose_.resize(2 * (num_loose_ + values.size()));
    int* const loose = loose_.data();
    for (const int value : values) {
      loose[num_loose_] = value;
      num_loose_ += Has(value) ? 0 : 1;
    }
  }

  // If only AddInAnyOrder was called, the values that the first set lacks.
  Span<const int> Additions() {
    int* const loose = loose_.data();
    Sort(loose, num_loose_);
    num_loose_ = std::unique(loose, loose + num_loose_) - loose;
    return {loose, num_loose_};
  }

  // Valid until the next Start.
  Span<const int> Finish() {
    if (num_loose_ == 0) return merged_;
    const Span<const int> added = Additions();
    if (merged_.empty()) return added;
    Merge(added);
    return merged_;
  }

 private:
  static void Sort(int* values, int64_t count) {
    constexpr int kFew = 12;
    if (count > kFew) return std::sort(values, values + count);
    for (int64_t end = 1; end < count; ++end) {
      int carried = values[end];
      for (int64_t k = 0; k < end; ++k) {
        const int other = values[k];
        values[k] = std::min(other, carried);
        carried = std::max(other, carried);
      }
      values[end] = carried;
    }
  }

  bool Has(int value) const {
    if (merged_.empty()) return false;
    const int* first = merged_.data();
    for (int64_t count = merged_.size(); count > 1; count -= count / 2) {
      first += -int64_t{first[count / 2] <= value} & count / 2;
    }
    return *first == value;
  }

  void Merge(Span<const int> set) {
    turn_ = 1 - turn_;
    Buffer<int>& result = results_[turn_];
    if (SizeOf(result) < merged_.size() + set.size()) {
      result.clear();
      result.resize(2 * (merged_.size() + set.size()));
    }
    const int* a = merged_.begin();
    const int* b = set.begin();
    int* next = result.data();
    while (a < merged_.end() && b < set.end()) {
      const int least = std::min(*a, *b);
      a += *a == least;
      b += *b == least;
      *next++ = least;
    }
    next = a < merged_.end() ? std::copy(a, merged_.end(), next) : std::copy(b, set.end(), next);
    merged_ = {result.data(), next - result.data()};
  }

  Span<const int> merged_;
  // Values that were not in merged_ when they were added.
  Buffer<int> loose_;
  int64_t num_loose_ = 0;
  std::array<Buffer<int>, 2> results_;
  int turn_ = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ANALYSIS_SORTED_UNION_H_
