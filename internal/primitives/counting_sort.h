#ifndef OCCATOR_INTERNAL_PRIMITIVES_COUNTING_SORT_H_
#define OCCATOR_INTERNAL_PRIMITIVES_COUNTING_SORT_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {

// For each of some parts of an input, the number of its items with each key, and then the position
// of its next one. Keys come in pages, and a page that a part does not use costs it no time.
template <typename Offset>
class KeyCounts {
 public:
  static constexpr int kPage = 512;

  struct Part {
    void UsePage(int page) {
      used[page] = 1;
      std::fill_n(next.begin() + int64_t{page} * kPage, kPage, 0);
    }

    Buffer<Offset> next;
    std::vector<char> used;
  };

  KeyCounts(int num_keys, int64_t num_parts)
      : num_keys_(num_keys), num_pages_(DivideUp(int64_t{num_keys}, kPage)), parts_(num_parts) {}

  Part& StartPart(int64_t index) {
    parts_[index].next.resize(num_pages_ * kPage);
    parts_[index].used.resize(num_pages_);
    return parts_[index];
  }
  Offset* next(int64_t part) { return parts_[part].next.data(); }

  // Turns the counts into positions. Returns where the items of each key start, and their number.
  std::vector<Offset> Accumulate(int num_threads) {
    const int64_t grain = 64 / (SizeOf(parts_) + 1) + 1;
    std::vector<Offset> page_start(num_pages_ + 1);
    ParallelFor(num_threads, num_pages_, 4 * grain, [&](int64_t page) {
      Offset total = 0;
      ForParts(page, [&](Offset* count) { total = std::accumulate(count, count + kPage, total); });
      page_start[page + 1] = total;
    });
    std::partial_sum(page_start.begin(), page_start.end(), page_start.begin());
    std::vector<Offset> offsets;
    ReserveHugePages(num_keys_ + 1, &offsets);
    offsets.resize(num_keys_ + 1);
    offsets.back() = page_start.back();
    ParallelFor(num_threads, num_pages_, grain, [&](int64_t page) {
      std::array<Offset, kPage> position = {};
      ForParts(page, [&](const Offset* count) {
        for (int k = 0; k < kPage; ++k) position[k] += count[k];
      });
      Offset start = page_start[page];
      for (Offset& count : position) start += std::exchange(count, start);
      std::copy_n(position.begin(), std::min<int64_t>(kPage, num_keys_ - page * kPage),
                  offsets.begin() + page * kPage);
      ForParts(page, [&](Offset* count) {
        for (int k = 0; k < kPage; ++k) position[k] += std::exchange(count[k], position[k]);
      });
    });
    return offsets;
  }

  void Clear() { parts_.clear(); }

 private:
  template <typename Visit>
  void ForParts(int64_t page, const Visit& visit) {
    for (Part& part : parts_) {
      if (part.used[page] != 0) visit(part.next.data() + page * kPage);
    }
  }

  int64_t num_keys_;
  int64_t num_pages_;
  std::vector<Part> parts_;
};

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
        part_size_(DivideUp(input_size, NumParts(num_keys, input_size, num_threads)) + 1),
        counts_(num_keys, DivideUp(input_size, part_size_)) {
    ParallelRanges(num_threads, input_size, part_size_, [&](int64_t begin, int64_t end, int) {
      auto& part = counts_.StartPart(begin / part_size_);
      produce_(begin, end,
               [&part, used = part.used.data(), count = part.next.data()](int key, auto...) {
                 const unsigned page = static_cast<unsigned>(key) / KeyCounts<Offset>::kPage;
                 if (used[page] == 0) part.UsePage(static_cast<int>(page));
                 ++count[key];
               });
    });
    offsets_ = counts_.Accumulate(num_threads);
  }

  Offset num_items() const { return offsets_.back(); }

  // Calls place(position, payload...) for each item. Returns where the items of each key start,
  // and then their number.
  template <typename Place>
  std::vector<Offset> PlaceItems(const Place& place) {
    ParallelRanges(num_threads_, input_size_, part_size_, [&](int64_t begin, int64_t end, int) {
      produce_(begin, end,
               [&place, next = counts_.next(begin / part_size_)](int key, auto... payload) {
                 place(next[key]++, payload...);
               });
    });
    counts_.Clear();
    return std::move(offsets_);
  }

 private:
  // Each part may have a count for every key, and together these stay in proportion to the input.
  static int64_t NumParts(int num_keys, int64_t input_size, int num_threads) {
    constexpr int64_t kGrain = 1 << 12;
    const int64_t parts = std::min(4 * input_size / std::max(num_keys, 1), input_size / kGrain);
    return std::clamp<int64_t>(parts, 1, num_threads);
  }

  int64_t input_size_;
  int num_threads_;
  Produce produce_;
  int64_t part_size_;
  KeyCounts<Offset> counts_;
  std::vector<Offset> offsets_;
};

template <typename Offset, typename Produce>
CountingSort<Offset, Produce> CountByKey(int num_keys, int64_t input_size, int num_threads,
                                         Produce produce) {
  return {num_keys, input_size, num_threads, std::move(produce)};
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PRIMITIVES_COUNTING_SORT_H_
