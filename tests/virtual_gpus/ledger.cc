#include "tests/virtual_gpus/ledger.h"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>

namespace occator::test::virtual_gpus {
namespace {

struct Ledger {
  struct Entry {
    int gpu;
    uintptr_t last;
  };
  std::mutex mutex;
  std::map<uintptr_t, Entry> owned;
  std::array<std::atomic<int64_t>, kCount> uses = {};
};

Ledger& GetLedger() {
  static auto& ledger = *new Ledger;
  return ledger;
}

thread_local int64_t calls_before_failure = -1;

}  // namespace

std::vector<int>& ChosenGpus() {
  thread_local std::vector<int> chosen;
  return chosen;
}

int CurrentGpu() { return ChosenGpus().empty() ? 0 : ChosenGpus().back(); }

int Use(int gpu) {
  ++GetLedger().uses.at(gpu);
  return gpu;
}

int64_t UsesOf(int gpu) { return GetLedger().uses.at(gpu); }

void Own(const void* address, int64_t bytes) {
  const auto first = reinterpret_cast<uintptr_t>(address);
  const std::lock_guard lock(GetLedger().mutex);
  GetLedger().owned[first] = {UseCurrentGpu(), first + bytes - 1};
}

void Disown(const void* address) {
  const std::lock_guard lock(GetLedger().mutex);
  GetLedger().owned.erase(reinterpret_cast<uintptr_t>(address));
}

int OwnerOf(const void* address) {
  const auto place = reinterpret_cast<uintptr_t>(address);
  const std::lock_guard lock(GetLedger().mutex);
  auto entry = GetLedger().owned.upper_bound(place);
  if (entry == GetLedger().owned.begin()) return kHost;
  --entry;
  return place <= entry->second.last ? entry->second.gpu : kHost;
}

int64_t CountOwned() {
  const std::lock_guard lock(GetLedger().mutex);
  return static_cast<int64_t>(GetLedger().owned.size());
}

int64_t FailCall(int64_t skipped) { return std::exchange(calls_before_failure, skipped); }

bool CallFails() { return calls_before_failure >= 0 && calls_before_failure-- == 0; }

void CheckNotForeign(const void* address, const char* what) {
  const int current = UseCurrentGpu();
  const int owner = OwnerOf(address);
  if (owner == kHost || owner == current) return;
  ADD_FAILURE() << what << " of GPU " << owner << " was used with GPU " << current
                << " current: " << address;
}

}  // namespace occator::test::virtual_gpus
