// What Linux tells a process through /proc and /sys.

#ifndef OCCATOR_INTERNAL_BASE_SYSTEM_FILES_H_
#define OCCATOR_INTERNAL_BASE_SYSTEM_FILES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace occator::internal {

// The number after `key` at the start of a line, or with an empty key the file's first word.
std::optional<int64_t> ReadSystemNumber(const std::string& path, std::string_view key = "");

struct Cgroup {
  std::string folder;
  bool is_version_2 = false;
};

// The process's cgroup for a controller such as "memory", and its ancestors, whose limits all
// apply. Some of the folders may not exist. /proc and /sys are looked for in `root`.
std::vector<Cgroup> ListCgroups(const std::string& controller, const std::string& root);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_SYSTEM_FILES_H_
