#include "internal/primitives/key_sort.h"

namespace occator::internal {

void KeySort::Resize(Device& device, int size) {
  GrowTo(device, size, &keys);
  GrowTo(device, size, &items);
  GrowTo(device, size, &spare_keys);
  GrowTo(device, size, &spare_items);
  count = size;
}

void KeySort::Sort(const Queue& queue, int bits) {
  if (count > 1) Dispatch(queue, [&](const auto& q) { SortKeys(q, bits, this); });
}

int BitsFor(int largest) {
  int bits = 1;
  while ((int64_t{1} << bits) <= largest) ++bits;
  return bits;
}

}  // namespace occator::internal
