#include "internal/io/drafts.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <cstdio>
#include <random>
#include <thread>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/integers.h"

namespace occator::internal {
namespace {

// The signal handler may run on any thread, and so must not read what can be freed.
struct DraftSlot {
  std::atomic<bool> taken = false;
  std::atomic<bool> filled = false;
  std::array<char, PATH_MAX> path;
};
// A COLMAP model in both of its formats needs 12.
std::array<DraftSlot, 16> draft_slots;

// Held by a SignalDelay, or for good by the handler that ends the process.
std::atomic<bool> drafts_locked = false;
std::atomic<int> delayed_signal = 0;

void RemoveDraftsAndEnd(int signal) {
  delayed_signal = signal;
  if (drafts_locked.exchange(true)) return;
  for (const auto remove : {unlink, rmdir}) {
    for (const DraftSlot& slot : draft_slots) {
      if (slot.filled) remove(slot.path.data());
    }
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void CleanUpOutputOnSignals() {
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    // One that is ignored, as under nohup, stays so.
    if (std::signal(signal, SIG_IGN) != SIG_IGN) std::signal(signal, RemoveDraftsAndEnd);
  }
}

std::string NewDraftPath(const std::filesystem::path& folder) {
  std::random_device random;
  return folder / Concat(".occator-", uint64_t{random()} << 32 | random());
}

Draft::Draft(std::string path) : path_(std::move(path)) {
  for (int i = 0; i < SizeOf(draft_slots) && slot_ < 0; ++i) {
    DraftSlot& slot = draft_slots[i];
    if (slot.taken.exchange(true)) continue;
    std::snprintf(slot.path.data(), slot.path.size(), "%s", path_.c_str());
    slot.filled = true;
    slot_ = i;
  }
}

Draft::~Draft() {
  std::remove(path_.c_str());
  if (slot_ < 0) return;
  draft_slots[slot_].filled = false;
  draft_slots[slot_].taken = false;
}

SignalDelay::SignalDelay() {
  while (drafts_locked.exchange(true)) std::this_thread::yield();
}

SignalDelay::~SignalDelay() {
  drafts_locked = false;
  if (delayed_signal != 0) RemoveDraftsAndEnd(delayed_signal);
}

}  // namespace occator::internal
