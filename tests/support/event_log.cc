#include "tests/support/event_log.h"

#include <execinfo.h>

#include <array>
#include <atomic>
#include <cstddef>

namespace occator::test {
namespace {

std::atomic<bool> logs_events = false;
std::atomic<size_t> num_logged = 0;
std::array<uint64_t, 1 << 18> logged_stacks;

}  // namespace

void StartEventLog() {
  num_logged = 0;
  logs_events = true;
}

void LogEvent() {
  if (!logs_events.load(std::memory_order_relaxed)) return;
  std::array<void*, 64> frames;
  const int depth = backtrace(frames.data(), frames.size());
  uint64_t hash = 0;
  for (int i = 0; i < depth; ++i) {
    hash = (hash ^ (hash >> 29) ^ reinterpret_cast<uintptr_t>(frames[i])) * 0x9e3779b97f4a7c15;
  }
  logged_stacks.at(num_logged++) = hash;
}

std::vector<uint64_t> EndEventLog() {
  logs_events = false;
  return {logged_stacks.begin(), logged_stacks.begin() + num_logged};
}

}  // namespace occator::test
