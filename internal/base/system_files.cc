#include "internal/base/system_files.h"

#include <fstream>
#include <limits>
#include <locale>

namespace occator::internal {

std::optional<int64_t> ReadSystemNumber(const std::string& path, std::string_view key) {
  std::ifstream lines(path);
  lines.imbue(std::locale::classic());
  for (std::string word; !key.empty() && lines >> word && word != key;) {
    lines.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  int64_t number = 0;
  return lines >> number ? std::optional(number) : std::nullopt;
}

std::vector<Cgroup> ListCgroups(const std::string& controller, const std::string& root) {
  std::vector<Cgroup> cgroups;
  std::ifstream lines(root + "/proc/self/cgroup");
  // Each line is "id:controllers:path". Version 2 lists no controllers.
  for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                          std::getline(lines, controllers, ':') &&
                                          std::getline(lines, path);) {
    const bool is_version_2 = controllers.empty();
    const bool is_listed =
        ("," + controllers + ",").find("," + controller + ",") != std::string::npos;
    if (!is_version_2 && !is_listed) continue;
    const std::string mount = root + "/sys/fs/cgroup" + (is_version_2 ? "" : "/" + controller);
    if (path == "/") path.clear();
    // In a container, the process's own cgroup may be the root of the mount.
    for (size_t end = path.size(); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      cgroups.push_back({mount + path, is_version_2});
    }
  }
  return cgroups;
}

}  // namespace occator::internal
