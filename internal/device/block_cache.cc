#include "internal/device/block_cache.h"

namespace occator::internal {
namespace {

// Bounds the time of a search.
constexpr size_t kMaxIdleBlocks = 1024;

}  // namespace

void* BlockCache::Allocate(int64_t bytes) {
  Blocks taken = TakeIdle(bytes);
  if (taken.empty()) {
    Block& block = taken.emplace_back(Block{nullptr, bytes});
    block.memory = source_.allocate(bytes);
    if (block.memory == nullptr) {
      Clear();
      block.memory = source_.allocate(bytes);
    }
    if (block.memory == nullptr) return nullptr;
  }
  void* memory = taken.front().memory;
  taken.front().generation = generation_;
  try {
    const std::lock_guard lock(mutex_);
    in_use_[memory] = std::move(taken);
  } catch (...) {
    source_.free(memory);
    throw;
  }
  return memory;
}

void BlockCache::Free(void* memory, bool may_keep) noexcept {
  std::unique_lock lock(mutex_);
  Blocks freed = std::move(in_use_.extract(memory).mapped());
  lock.unlock();
  const bool is_unused = source_.wait() && may_keep && freed.front().generation == generation_;
  // A larger block would push out all the small ones, which gain the most.
  if (!is_unused || freed.front().bytes > limit_bytes_ / 4 * 3) return source_.free(memory);
  lock.lock();
  idle_bytes_ += freed.front().bytes;
  idle_.splice(idle_.end(), freed);
  lock.unlock();
  Trim(limit_bytes_);
}

int64_t BlockCache::idle_bytes() const {
  const std::lock_guard lock(mutex_);
  return idle_bytes_;
}

BlockCache::Blocks BlockCache::TakeIdle(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  auto best = idle_.end();
  for (auto block = idle_.begin(); block != idle_.end(); ++block) {
    const bool fits = block->bytes >= bytes && block->bytes - bytes <= bytes / 4;
    if (fits && (best == idle_.end() || block->bytes < best->bytes)) best = block;
  }
  Blocks taken;
  if (best != idle_.end()) {
    idle_bytes_ -= best->bytes;
    taken.splice(taken.end(), idle_, best);
  }
  return taken;
}

void BlockCache::Trim(int64_t limit_bytes) noexcept {
  Blocks dropped;
  {
    const std::lock_guard lock(mutex_);
    while (idle_bytes_ > limit_bytes || idle_.size() > kMaxIdleBlocks) {
      idle_bytes_ -= idle_.front().bytes;
      dropped.splice(dropped.end(), idle_, idle_.begin());
    }
  }
  for (const Block& block : dropped) source_.free(block.memory);
}

}  // namespace occator::internal
