#include <algorithm>
#include <numeric>
#include <utility>

#include "internal/base/integers.h"
#include "internal/primitives/counting_sort.h"
#include "internal/primitives/key_sort.h"

namespace occator::internal {

void SortKeys(const HostQueue& queue, int bits, KeySort* sort) {
  constexpr int kMaxDigitBits = 11;
  // An even number of passes ends in the arrays that it starts from.
  const int passes = RoundUp(DivideUp(bits, kMaxDigitBits), 2);
  const int digit_bits = DivideUp(bits, passes);
  queue.Run([=, count = sort->count, threads = queue.num_threads(),
             both_keys = std::pair(sort->keys.data(), sort->spare_keys.data()),
             both_items = std::pair(sort->items.data(), sort->spare_items.data())] {
    auto keys = both_keys;
    auto items = both_items;
    if (std::is_sorted(keys.first, keys.first + count)) return;
    const int radix = 1 << digit_bits;
    for (int shift = 0; shift < passes * digit_bits; shift += digit_bits) {
      CountByKey<int>(radix, count, threads, [&](int64_t begin, int64_t end, const auto& emit) {
        for (int64_t k = begin; k < end; ++k) {
          emit(static_cast<int>((keys.first[k] >> shift) & (radix - 1)), k);
        }
      }).PlaceItems([&](int place, int64_t k) {
        keys.second[place] = keys.first[k];
        items.second[place] = items.first[k];
      });
      std::swap(keys.first, keys.second);
      std::swap(items.first, items.second);
    }
  });
}

void RunningSum(const HostQueue& queue, int* elements, int count, Array<char>* /*scratch*/) {
  queue.Run([=] { std::partial_sum(elements, elements + count, elements); });
}

}  // namespace occator::internal
