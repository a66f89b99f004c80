// Sorting and summing, from which every table of a problem is built on its device.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_TABLES_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_TABLES_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/least_squares/problem/solver_device.h"
#include "internal/primitives/key_sort.h"

namespace occator::internal {

// starts[k] is the first place of a sorted list whose key is at least k, for k up to num_keys.
// It runs for each place, and for the one after the last.
struct FindStarts {
  OCCATOR_HOST_DEVICE void operator()(int64_t place) const {
    const int64_t before = place == 0 ? -1 : static_cast<int64_t>(keys[place - 1]);
    const int64_t key = place == count ? num_keys : static_cast<int64_t>(keys[place]);
    for (int64_t k = before + 1; k <= key && k <= num_keys; ++k)
      starts[k] = static_cast<int>(place);
  }

  const uint64_t* keys;
  int64_t count;
  int64_t num_keys;
  int* starts;
};

// Memory that is needed only while tables are built.
class TableBuilder : public Arena {
 public:
  using Arena::Arena;

  // Room for `count` keys with their items, which kernels then fill.
  KeySort& StartSort(int count) {
    // Two copies of each key and item, and at most a byte of scratch.
    constexpr int64_t kBytesPerKey = 2 * (sizeof(uint64_t) + sizeof(int)) + 1;
    if (count > sort_.keys.size()) {
      Reserve((count - sort_.keys.size()) * kBytesPerKey);
      sort_ = {};
    }
    sort_.Resize(device().device(), count);
    return sort_;
  }
  // For the last sort.
  void FindStartsOfKeys(int num_keys, int* starts) {
    ForEach(queue(), sort_.count + 1, FindStarts{sort_.keys.data(), sort_.count, num_keys, starts});
  }

  // Turns `count` sizes, which follow a first element that is 0, into their offsets and their sum.
  void SizesToOffsets(int* offsets, int count) {
    if (count == 0) return queue().Zero(offsets, 1);
    Dispatch(queue(), [&](const auto& q) { RunningSum(q, offsets + 1, count, &sort_.scratch); });
  }

 private:
  KeySort sort_;
};

// Stores a size for TableBuilder::SizesToOffsets.
OCCATOR_HOST_DEVICE inline void SetSize(int* offsets, int64_t index, int size) {
  if (index == 0) offsets[0] = 0;
  offsets[index + 1] = size;
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_TABLES_H_
