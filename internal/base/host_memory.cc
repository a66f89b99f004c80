#include "internal/base/host_memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <locale>
#include <optional>
#include <string_view>
#include <vector>

#include "internal/base/error.h"

namespace occator::internal {
namespace {

// The number after `key` at the start of a line, or with an empty key the file's first word.
std::optional<int64_t> ReadNumber(const std::string& path, std::string_view key = "") {
  std::ifstream lines(path);
  lines.imbue(std::locale::classic());
  for (std::string word; !key.empty() && lines >> word && word != key;) {
    lines.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  int64_t number = 0;
  return lines >> number ? std::optional(number) : std::nullopt;
}

void ApplyLimit(const char* name, int64_t limit, int64_t used, MemoryLeft& left) {
  const int64_t bytes = std::max<int64_t>(0, limit - used);
  if (bytes < left.bytes) left = {bytes, Concat(" under ", name, " of ", FormatBytes(limit))};
}

int64_t BytesOfPages(int name) { return int64_t{sysconf(name)} * sysconf(_SC_PAGESIZE); }

struct CgroupFiles {
  const char* mount;
  const char* limit;
  const char* usage;
  const char* active_cache;
  const char* inactive_cache;
};

constexpr CgroupFiles kCgroupV1 = {"/sys/fs/cgroup/memory", "/memory.limit_in_bytes",
                                   "/memory.usage_in_bytes", "total_active_file",
                                   "total_inactive_file"};
constexpr CgroupFiles kCgroupV2 = {"/sys/fs/cgroup", "/memory.max", "/memory.current",
                                   "active_file", "inactive_file"};

struct Cgroup {
  std::string folder;
  const CgroupFiles* files;

  std::optional<int64_t> ReadLimit() const {
    // "No limit" is a word in version 2, and a number near 2^63 in version 1.
    const std::optional<int64_t> limit = ReadNumber(folder + files->limit);
    return limit && *limit < int64_t{1} << 62 ? limit : std::nullopt;
  }

  int64_t ReadUsage() const {
    int64_t used = ReadNumber(folder + files->usage).value_or(0);
    for (const char* cache : {files->active_cache, files->inactive_cache}) {
      used -= ReadNumber(folder + "/memory.stat", cache).value_or(0);
    }
    return std::max<int64_t>(used, 0);
  }
};

std::vector<Cgroup> FindLimitedCgroups(const std::string& root) {
  std::vector<Cgroup> cgroups;
  std::ifstream lines(root + "/proc/self/cgroup");
  // Each line is "id:controllers:path". Version 2 lists no controllers.
  for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                          std::getline(lines, controllers, ':') &&
                                          std::getline(lines, path);) {
    if (!controllers.empty() && controllers.find("memory") == std::string::npos) continue;
    const CgroupFiles& files = controllers.empty() ? kCgroupV2 : kCgroupV1;
    if (path == "/") path.clear();
    // In a container, the process's own cgroup may be the root of the mount.
    for (size_t end = path.size(); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      const Cgroup cgroup = {root + files.mount + path, &files};
      if (cgroup.ReadLimit()) cgroups.push_back(cgroup);
    }
  }
  return cgroups;
}

MemoryLeft LeftUnder(const std::vector<Cgroup>& cgroups) {
  MemoryLeft left;
  for (const Cgroup& cgroup : cgroups) {
    const std::optional<int64_t> limit = cgroup.ReadLimit();
    if (limit) ApplyLimit("the cgroup's limit", *limit, cgroup.ReadUsage(), left);
  }
  return left;
}

}  // namespace

MemoryLeft HostMemoryLeft() {
  const std::optional<int64_t> kibibytes = ReadNumber("/proc/meminfo", "MemAvailable:");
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
    const int64_t used = ReadNumber("/proc/self/status", usage).value_or(0) * 1024;
    ApplyLimit(name, static_cast<int64_t>(limit.rlim_cur), used, left);
  };
  apply(RLIMIT_AS, "ulimit -v", "VmSize:");
  apply(RLIMIT_DATA, "ulimit -d", "VmData:");
  return left;
}

MemoryLeft CgroupMemoryLeft() {
  // The search takes as long as the analysis of a small matrix.
  static const auto& cgroups = *new auto(FindLimitedCgroups(""));
  return LeftUnder(cgroups);
}

MemoryLeft CgroupMemoryLeft(const std::string& root) { return LeftUnder(FindLimitedCgroups(root)); }

}  // namespace occator::internal
