// The two primitives under every change of format: a stable sort and a running sum.

#ifndef OCCATOR_INTERNAL_PRIMITIVES_KEY_SORT_H_
#define OCCATOR_INTERNAL_PRIMITIVES_KEY_SORT_H_

#include <cstdint>

#include "internal/device/array.h"
#include "internal/device/queue.h"

namespace occator::internal {

// Keys, each with an item, and the room to sort them. The arrays may be longer than `count`.
struct KeySort {
  // Makes room for `size` keys, and keeps what is large enough.
  void Resize(Device& device, int size);
  // By the low `bits` of the keys, stably. May exchange each array with its spare.
  void Sort(const Queue& queue, int bits);

  int count = 0;
  Array<uint64_t> keys;
  Array<int> items;
  Array<uint64_t> spare_keys;
  Array<int> spare_items;
  Array<char> scratch;
};

// The bits that hold every number up to `largest`.
int BitsFor(int largest);

void SortKeys(const HostQueue& queue, int bits, KeySort* sort);
void SortKeys(const CudaQueue& queue, int bits, KeySort* sort);

// Adds to each element those before it.
void RunningSum(const HostQueue& queue, int* elements, int count, Array<char>* scratch);
void RunningSum(const CudaQueue& queue, int* elements, int count, Array<char>* scratch);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PRIMITIVES_KEY_SORT_H_
