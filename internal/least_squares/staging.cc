#include "internal/least_squares/staging.h"

#include <algorithm>
#include <cstring>

#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

constexpr int64_t kBytesPerThread = 1 << 16;

}  // namespace

void Staging::Resize(int64_t count) {
  count = std::max(count, kBytesPerThread / int64_t{sizeof(double)});
  for (Stage& stage : stages_) {
    stage = {Array<double>::Pinned(queue_.device(), count), Event(queue_.device())};
  }
}

double* Staging::Acquire() {
  current_ = 1 - current_;
  stages_[current_].copied.Synchronize();
  return stages_[current_].buffer.data();
}

void Staging::Release() { queue_.Record(stages_[current_].copied); }

void Staging::Upload(void* to, const void* from, int64_t bytes) {
  auto* target = static_cast<char*>(to);
  const auto* source = static_cast<const char*>(from);
  const int64_t room = stages_[0].buffer.bytes();
  if (room == 0 || bytes <= kBytesPerThread) return queue_.Copy(target, source, bytes);
  for (int64_t done = 0; done < bytes; done += room) {
    const int64_t part = std::min(room, bytes - done);
    auto* buffer = reinterpret_cast<char*>(Acquire());
    CopyOnHost(buffer, source + done, part);
    queue_.Copy(target + done, buffer, part);
    Release();
  }
}

void Staging::Download(void* to, const void* from, int64_t bytes) {
  if (queue_.device().is_host()) return CopyOnHost(to, from, bytes);
  // The queue orders this after any upload from the buffer.
  auto* buffer = reinterpret_cast<char*>(stages_[0].buffer.data());
  const int64_t room = stages_[0].buffer.bytes();
  for (int64_t done = 0; done < bytes; done += room) {
    const int64_t part = std::min(room, bytes - done);
    queue_.Copy(buffer, static_cast<const char*>(from) + done, part);
    queue_.Synchronize();
    CopyOnHost(static_cast<char*>(to) + done, buffer, part);
  }
}

void Staging::CopyOnHost(void* to, const void* from, int64_t bytes) const {
  ParallelRanges(queue_.num_threads(), bytes, kBytesPerThread,
                 [&](int64_t begin, int64_t end, int) {
                   std::memcpy(static_cast<char*>(to) + begin,
                               static_cast<const char*>(from) + begin, end - begin);
                 });
}

}  // namespace occator::internal
