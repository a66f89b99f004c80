// Out-of-core factorization. A supernode that the host stores may still be computed on a GPU: its
// block of M then lies in that GPU's workspace, until the launch that finishes it.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_DOWNLOADS_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_DOWNLOADS_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "internal/base/parallel.h"
#include "internal/cholesky/multifrontal/tables.h"
#include "internal/device/array.h"

namespace occator::internal::multifrontal {

// Blocks of M that lie together in a workspace.
struct Download {
  // In entries of the factor's type.
  struct Block {
    int64_t from;
    // In the host's part of the factor.
    int64_t to;
    int64_t size;
  };

  int share;
  // They must be zero before the first of these launches, and are complete after the last.
  int first_launch;
  int last_launch;
  // In entries of the workspace.
  Location start;
  int64_t size;
  // Ascending, and counted from `start`.
  std::vector<Block> blocks;
};

// Copies the blocks from `workspace`, which is at their start, through pinned `staging`. Waits for
// the queue.
template <typename T>
void CopyToHost(const Queue& queue, const Download& download, const T* workspace, Array<T>& staging,
                T* factor) {
  constexpr int64_t kGrain = 1 << 15;
  const std::vector<Download::Block>& blocks = download.blocks;
  const int64_t total = blocks.back().from + blocks.back().size;
  for (int64_t done = 0; done < total; done += staging.size()) {
    const int64_t count = std::min(staging.size(), total - done);
    queue.Copy(staging.data(), workspace + done, count);
    queue.Synchronize();
    ParallelRanges(queue.num_threads(), count, kGrain, [&](int64_t begin, int64_t end, int) {
      auto block = std::partition_point(blocks.begin(), blocks.end(), [&](const auto& each) {
        return each.from + each.size <= done + begin;
      });
      for (; block != blocks.end() && block->from < done + end; ++block) {
        const int64_t first = std::max(block->from, done + begin);
        const int64_t last = std::min(block->from + block->size, done + end);
        std::copy_n(staging.data() + (first - done), last - first,
                    factor + block->to + (first - block->from));
      }
    });
  }
}

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_DOWNLOADS_H_
