#include "internal/cholesky/placement/memory_budget.h"

#include <algorithm>
#include <limits>
#include <map>

#include "internal/base/error.h"
#include "internal/device/device.h"

namespace occator::internal {

int64_t MemoryBudget::Limit(int device) const {
  const bool limited = device != kHost && memory_limit_ > 0;
  return limited ? memory_limit_ : std::numeric_limits<int64_t>::max();
}

bool MemoryBudget::Fits(const std::vector<SparseCholeskySummary::Share>& shares,
                        bool is_lower_bound) {
  std::map<int, int64_t> needed;
  int64_t total = 0;
  for (const SparseCholeskySummary::Share& share : shares) {
    needed[share.device] += share.peak_bytes;
    total += share.peak_bytes;
  }
  const auto describe = [&](int device, int64_t bytes, int64_t free) {
    return Concat("the factor needs ", is_lower_bound ? "at least " : "",
                  total > bytes ? FormatBytes(total) + " in all, with " : "", FormatBytes(bytes),
                  " on ", DeviceName(device), ", which has ", DescribeFreeBytes(device, free));
  };
  for (const SparseCholeskySummary::Share& share : shares) {
    if (share.peak_bytes <= Limit(share.device)) continue;
    shortage_ =
        describe(share.device, share.peak_bytes, Limit(share.device)) + " under the memory limit";
    return false;
  }
  for (const auto& [device, bytes] : needed) {
    const int64_t free = UsableBytes(device);
    if (bytes <= free) continue;
    shortage_ = describe(device, bytes, free);
    return false;
  }
  return true;
}

bool MemoryBudget::FitsCholmod(int64_t bytes) {
  const int64_t free = UsableBytes(kHost);
  if (bytes <= free) return true;
  shortage_ = Concat("CHOLMOD needs ", FormatBytes(bytes), " on the host, which has ",
                     DescribeFreeBytes(kHost, free));
  return false;
}

// CUDA rounds allocations up, and takes memory for kernels and graphs. Where there is a choice,
// a GPU is therefore not filled to the brim.
int64_t MemoryBudget::UsableBytes(int device) const {
  constexpr int64_t kMargin = int64_t{128} << 20;
  const int64_t free = GetDevice(device).FreeBytes();
  return devices_are_automatic_ && device != kHost ? free - std::min(free / 16, kMargin) : free;
}

}  // namespace occator::internal
