// A thread block of a product waits for its offsets, its entries and x in turn, and only the second
// wait keeps the memory busy. Thread blocks start roughly in order, so each also asks the L2 cache
// for what one that starts a little later will read.

#ifndef OCCATOR_INTERNAL_PRIMITIVES_PREFETCH_CUH_
#define OCCATOR_INTERNAL_PRIMITIVES_PREFETCH_CUH_

#include <cstdint>

#include "internal/device/launch.cuh"
#include "internal/primitives/row_index.h"

namespace occator::internal {

class Prefetcher {
 public:
  // For a matrix with `entry_bytes` of values for each entry, and with rows.
  Prefetcher(const Device& device, const RowIndex& index, int entry_bytes)
      : entry_bytes_(entry_bytes),
        entries_ahead_(device.properties().num_multiprocessors * kLeadBytes / (entry_bytes + 4)),
        rows_ahead_(kRowLead * entries_ahead_ / (index.num_entries / index.num_rows + 1)) {}

  // Unless null, `diagonal` has an entry's worth of values for each row.
  __device__ void Run(const RowIndex& index, const void* values, const void* diagonal,
                      int first_row, int num_rows) const {
    if (threadIdx.x >= kWarpSize) return;
    const unsigned end_row = first_row + num_rows;
    Ask(index.offsets, sizeof(int), first_row + rows_ahead_, end_row + rows_ahead_, index.num_rows);
    if (diagonal != nullptr) {
      const unsigned lead = rows_ahead_ / kRowLead;
      Ask(diagonal, entry_bytes_, first_row + lead, end_row + lead, index.num_rows);
    }
    const unsigned begin = index.offsets[first_row] + entries_ahead_;
    // A very long row would push its own start out of the cache.
    const unsigned end = min(static_cast<unsigned>(index.offsets[end_row]), begin) + entries_ahead_;
    Ask(index.columns, sizeof(int), begin, end, index.num_entries);
    Ask(values, entry_bytes_, begin, end, index.num_entries);
  }

 private:
  static constexpr int kLineBytes = 128;
  // For each multiprocessor.
  static constexpr int kLeadBytes = 12 << 10;
  // Offsets are needed to prefetch the rest, so they go this much further ahead.
  static constexpr unsigned kRowLead = 6;

  __device__ void Ask(const void* array, unsigned element_bytes, unsigned begin, unsigned end,
                      unsigned size) const {
    end = min(end, size);
    if (begin >= end) return;
    const char* first = static_cast<const char*>(array) + uint64_t{begin} * element_bytes;
    const unsigned bytes = (end - begin) * element_bytes;
#pragma unroll 1
    for (unsigned k = threadIdx.x * kLineBytes; k < bytes; k += kWarpSize * kLineBytes) {
      asm volatile("prefetch.global.L2 [%0];" ::"l"(first + k));
    }
  }

  unsigned entry_bytes_;
  unsigned entries_ahead_;
  unsigned rows_ahead_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PRIMITIVES_PREFETCH_CUH_
