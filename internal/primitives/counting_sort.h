#ifndef OCCATOR_INTERNAL_PRIMITIVES_COUNTING_SORT_H_
#define OCCATOR_INTERNAL_PRIMITIVES_COUNTING_SORT_H_

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {

// A stable parallel sort of items by a key in [0, num_keys), as in transposing a matrix.
//
// produce(begin, end, emit) calls emit(key, payload...) for the items that come from the part
// [begin, end) of some input of length `input_size`. It is run once to count and once to place.
// Offset must hold the number of items.
template <typename Offset, typename Produce>
class CountingSort {
 public:
  CountingSort(int num_keys, int64_t input_size, int num_threads, Produce produce)
      : input_size_(input_size),
        num_threads_(num_threads),
        produce_(std::move(produce)),
        offsets_(num_keys + 1) {
    // Each part has a count for every key, and together these stay in proportion to the input.
    const int64_t parts = std::min(2 * input_size / std::max(num_keys, 1), input_size / kGrain);
    part_size_ = DivideUp(input_size, std::clamp<int64_t>(parts, 1, num_threads)) + 1;
    next_.resize(DivideUp(input_size, part_size_));
    ForEachPart([&](int64_t begin, int64_t end, std::vector<Offset>& counts) {
      counts.resize(num_keys);
      produce_(begin, end, [count = counts.data()](int key, auto...) { ++count[key]; });
    });
    ParallelFor(num_threads, num_keys, kGrain, [&](int64_t key) {
      Offset& total = offsets_[key + 1];
      for (std::vector<Offset>& part : next_) total += std::exchange(part[key], total);
    });
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  }

  Offset num_items() const { return offsets_.back(); }

  // Calls place(position, payload...) for each item. Returns where the items of each key start,
  // and then their number.
  template <typename Place>
  std::vector<Offset> PlaceItems(const Place& place) {
    ForEachPart([&](int64_t begin, int64_t end, std::vector<Offset>& next) {
      produce_(begin, end,
               [&](int key, auto... payload) { place(offsets_[key] + next[key]++, payload...); });
    });
    next_.clear();
    return std::move(offsets_);
  }

 private:
  static constexpr int64_t kGrain = 1 << 14;

  template <typename Body>
  void ForEachPart(const Body& body) {
    ParallelRanges(num_threads_, input_size_, part_size_, [&](int64_t begin, int64_t end, int) {
      body(begin, end, next_[begin / part_size_]);
    });
  }

  int64_t input_size_;
  int num_threads_;
  Produce produce_;
  int64_t part_size_ = 1;
  std::vector<Offset> offsets_;
  // For each part and key, the items with that key that are ahead of the part's next one.
  std::vector<std::vector<Offset>> next_;
};

template <typename Offset, typename Produce>
CountingSort<Offset, Produce> CountByKey(int num_keys, int64_t input_size, int num_threads,
                                         Produce produce) {
  return {num_keys, input_size, num_threads, std::move(produce)};
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PRIMITIVES_COUNTING_SORT_H_
