#include "internal/base/host_memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/lazy.h"
#include "internal/base/system_files.h"

namespace occator::internal {
namespace {

void ApplyLimit(const char* name, int64_t limit, int64_t used, MemoryLeft& left) {
  const int64_t bytes = std::max<int64_t>(0, limit - used);
  if (bytes < left.bytes) left = {bytes, Concat(" under ", name, " of ", FormatBytes(limit))};
}

int64_t BytesOfPages(int name) { return int64_t{sysconf(name)} * sysconf(_SC_PAGESIZE); }

std::optional<int64_t> ReadMemoryLimit(const Cgroup& cgroup) {
  const std::optional<int64_t> limit = ReadSystemNumber(
      cgroup.folder + (cgroup.is_version_2 ? "/memory.max" : "/memory.limit_in_bytes"));
  // "No limit" is a word in version 2, and a number near 2^63 in version 1.
  return limit && *limit < int64_t{1} << 62 ? limit : std::nullopt;
}

int64_t ReadMemoryUsage(const Cgroup& cgroup) {
  const char* usage = cgroup.is_version_2 ? "/memory.current" : "/memory.usage_in_bytes";
  const std::string prefix = cgroup.is_version_2 ? "" : "total_";
  int64_t used = ReadSystemNumber(cgroup.folder + usage).value_or(0);
  for (const char* cache : {"active_file", "inactive_file"}) {
    used -= ReadSystemNumber(cgroup.folder + "/memory.stat", prefix + cache).value_or(0);
  }
  return std::max<int64_t>(used, 0);
}

std::vector<Cgroup> FindLimitedCgroups(const std::string& root) {
  std::vector<Cgroup> limited;
  for (const Cgroup& cgroup : ListCgroups("memory", root)) {
    if (ReadMemoryLimit(cgroup)) limited.push_back(cgroup);
  }
  return limited;
}

MemoryLeft LeftUnder(const std::vector<Cgroup>& cgroups) {
  MemoryLeft left;
  for (const Cgroup& cgroup : cgroups) {
    const std::optional<int64_t> limit = ReadMemoryLimit(cgroup);
    if (limit) ApplyLimit("the cgroup's limit", *limit, ReadMemoryUsage(cgroup), left);
  }
  return left;
}

}  // namespace

MemoryLeft HostMemoryLeft() {
  const std::optional<int64_t> kibibytes = ReadSystemNumber("/proc/meminfo", "MemAvailable:");
  MemoryLeft left = {kibibytes ? *kibibytes * 1024 : BytesOfPages(_SC_AVPHYS_PAGES), ""};
  for (const MemoryLeft& other : {AddressSpaceLeft(), CgroupMemoryLeft()}) {
    if (other.bytes < left.bytes) left = other;
  }
  return left;
}

MemoryLeft AddressSpaceLeft() {
  MemoryLeft left;
  const auto apply = [&](auto resource, const char* name, const char* usage) {
    rlimit limit = {};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur >= rlim_t{1} << 62) return;
    const int64_t used = ReadSystemNumber("/proc/self/status", usage).value_or(0) * 1024;
    ApplyLimit(name, static_cast<int64_t>(limit.rlim_cur), used, left);
  };
  apply(RLIMIT_AS, "ulimit -v", "VmSize:");
  apply(RLIMIT_DATA, "ulimit -d", "VmData:");
  return left;
}

MemoryLeft CgroupMemoryLeft() {
  // The search takes as long as the analysis of a small matrix.
  static Lazy<std::vector<Cgroup>> cgroups;
  return LeftUnder(cgroups.Get([] { return FindLimitedCgroups(""); }));
}

MemoryLeft CgroupMemoryLeft(const std::string& root) { return LeftUnder(FindLimitedCgroups(root)); }

}  // namespace occator::internal
