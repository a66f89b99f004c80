#include "internal/least_squares/problem/staging.h"

#include <algorithm>
#include <cstring>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

constexpr int64_t kBytesPerThread = 1 << 16;
constexpr int64_t kStageBytes = 8 << 20;

}  // namespace

void CopyOnHost(void* to, const void* from, int64_t bytes, int num_threads) {
  ParallelRanges(num_threads, bytes, kBytesPerThread, [&](int64_t begin, int64_t end, int) {
    std::memcpy(static_cast<char*>(to) + begin, static_cast<const char*>(from) + begin,
                end - begin);
  });
}

char* Staging::Acquire(int64_t bytes) {
  current_ = 1 - current_;
  Stage& stage = stages_[current_];
  if (stage.buffer.size() > 0) stage.copied.Synchronize();
  if (stage.buffer.size() < bytes) {
    // One size for all, so that the device's cache has it ready.
    stage = {Array<char>::Pinned(queue_.device(), RoundUp(bytes, kStageBytes)),
             Event(queue_.device())};
  }
  return stage.buffer.data();
}

void Staging::Release() { queue_.Record(stages_[current_].copied); }

void Staging::Upload(void* to, const void* from, int64_t bytes) {
  if (queue_.device().is_host()) return CopyOnHost(to, from, bytes, num_threads_);
  auto* target = static_cast<char*>(to);
  const auto* source = static_cast<const char*>(from);
  for (int64_t done = 0; done < bytes; done += kStageBytes) {
    const int64_t part = std::min(kStageBytes, bytes - done);
    char* buffer = Acquire(part);
    CopyOnHost(buffer, source + done, part, num_threads_);
    queue_.Copy(target + done, buffer, part);
    Release();
  }
}

}  // namespace occator::internal
