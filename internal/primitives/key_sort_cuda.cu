#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <utility>

#include "internal/device/cuda_check.h"
#include "internal/primitives/key_sort.h"

namespace occator::internal {
namespace {

// Without scratch memory, an algorithm of CUB's only says how much it needs.
template <typename Algorithm>
void RunWithScratch(const CudaQueue& queue, Array<char>* scratch, const Algorithm& algorithm) {
  size_t bytes = 0;
  CheckCuda(algorithm(nullptr, bytes), "sorting entries");
  GrowTo(queue.device(), static_cast<int64_t>(bytes) + 1, scratch);
  CheckCuda(algorithm(scratch->data(), bytes), "sorting entries");
}

}  // namespace

void SortKeys(const CudaQueue& queue, int bits, KeySort* sort) {
  cub::DoubleBuffer<uint64_t> keys(sort->keys.data(), sort->spare_keys.data());
  cub::DoubleBuffer<int> items(sort->items.data(), sort->spare_items.data());
  RunWithScratch(queue, &sort->scratch, [&](void* scratch, size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, items, sort->count, 0, bits,
                                           queue.stream());
  });
  if (keys.selector != 0) std::swap(sort->keys, sort->spare_keys);
  if (items.selector != 0) std::swap(sort->items, sort->spare_items);
}

void RunningSum(const CudaQueue& queue, int* elements, int count, Array<char>* scratch) {
  RunWithScratch(queue, scratch, [&](void* memory, size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(memory, bytes, elements, elements, count, queue.stream());
  });
}

}  // namespace occator::internal
