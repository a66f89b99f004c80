#ifndef OCCATOR_INTERNAL_DEVICE_BLOCK_CACHE_H_
#define OCCATOR_INTERNAL_DEVICE_BLOCK_CACHE_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <unordered_map>

namespace occator::internal {

// Keeps freed blocks for later requests of about their size, since CUDA takes longer to allocate
// and free than Occator to solve a small problem. Past its limit the oldest go. Thread-safe.
class BlockCache {
 public:
  struct Source {
    // Returns null if there is no room.
    std::function<void*(int64_t bytes)> allocate;
    // These two do not throw.
    std::function<void(void* block)> free;
    // Waits until no queued work can use a block that has been freed. False if it cannot.
    std::function<bool()> wait;
  };

  BlockCache(int64_t limit_bytes, Source source)
      : limit_bytes_(limit_bytes), source_(std::move(source)) {}

  // Returns null if there is no room, even with nothing kept.
  void* Allocate(int64_t bytes);
  void Free(void* memory, bool may_keep = true) noexcept;
  // The blocks now in use will not be kept, since work that `wait` does not know of may use them.
  void KeepNoneNowInUse() noexcept { ++generation_; }
  void Clear() noexcept { Trim(0); }
  int64_t idle_bytes() const;

 private:
  struct Block {
    void* memory;
    int64_t bytes;
    int64_t generation = 0;
  };
  // Blocks move between lists, so that freeing allocates nothing.
  using Blocks = std::list<Block>;

  Blocks TakeIdle(int64_t bytes);
  void Trim(int64_t limit_bytes) noexcept;

  const int64_t limit_bytes_;
  const Source source_;
  std::atomic<int64_t> generation_ = 0;
  mutable std::mutex mutex_;
  std::unordered_map<void*, Blocks> in_use_;
  // The oldest first.
  Blocks idle_;
  int64_t idle_bytes_ = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_BLOCK_CACHE_H_
