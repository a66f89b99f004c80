// What each folder may include and define. Runs in the root of the checkout.

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace occator::test {
namespace {

// A folder includes only from itself and from those before it.
constexpr std::array<std::string_view, 15> kLayers = {
    "include/occator/",       "internal/base/",      "internal/device/",
    "internal/primitives/",   "internal/sparse/",    "internal/analysis/",
    "internal/cholesky/",     "internal/iterative/", "internal/least_squares/",
    "internal/ceres_bridge/", "internal/mpi/",       "internal/io/",
    "internal/problems/",     "internal/cli/",       "internal/python/"};

bool StartsWith(std::string_view text, std::string_view start) { return text.rfind(start, 0) == 0; }

bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Past the last layer if the path is in none.
size_t LayerOf(std::string_view path) {
  return std::find_if(kLayers.begin(), kLayers.end(),
                      [&](std::string_view layer) { return StartsWith(path, layer); }) -
         kLayers.begin();
}

bool IsCudaHeader(std::string_view header) {
  for (const char* start : {"cuda", "cub", "cus", "cooperative_groups", "mma.h", "nvtx3/"}) {
    if (StartsWith(header, start)) return true;
  }
  return Contains(header, ".cuh");
}

bool PublicHeaderMayInclude(std::string_view file, std::string_view header) {
  const auto needs_ceres = [](std::string_view path) {
    return Contains(path, "ceres") || Contains(path, "cost_function.h");
  };
  if (needs_ceres(file) && (StartsWith(header, "ceres/") || StartsWith(header, "occator/"))) {
    return true;
  }
  const auto needs_mpi = [](std::string_view path) { return Contains(path, "occator/mpi/"); };
  if (header == "mpi.h" || needs_mpi(header)) return needs_mpi(file);
  if (Contains(file, "/eigen.h") && StartsWith(header, "Eigen/")) return true;
  const bool is_standard = !Contains(header, ".") && !Contains(header, "/");
  return is_standard ||
         (StartsWith(header, "occator/") && !needs_ceres(header) && !Contains(header, "/eigen.h"));
}

bool MayInclude(std::string_view file, std::string_view header) {
  if (LayerOf(file) == kLayers.size() || Contains(header, "..")) return false;
  if (LayerOf(file) == 0) return PublicHeaderMayInclude(file, header);
  if (IsCudaHeader(header) && !Contains(file, "_cuda.") && !Contains(file, ".cuh")) return false;
  if (StartsWith(header, "ceres/") || header == "occator/ceres.h") {
    return StartsWith(file, "internal/ceres_bridge/");
  }
  if (StartsWith(header, "mpi") || Contains(header, "/mpi/")) {
    return StartsWith(file, "internal/mpi/") || file == "internal/cli/mpi_main.cc";
  }
  if (StartsWith(header, "internal/")) return LayerOf(header) <= LayerOf(file);
  return !StartsWith(header, "tests/");
}

std::vector<std::string> IncludesOf(const std::filesystem::path& file) {
  std::vector<std::string> headers;
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (!StartsWith(line, "#include")) continue;
    const size_t begin = line.find_first_of("<\"") + 1;
    headers.push_back(line.substr(begin, line.find_first_of(">\"", begin) - begin));
  }
  return headers;
}

// The types that the file defines outside any class or anonymous namespace, with their namespaces.
std::vector<std::string> TypesOf(const std::filesystem::path& file) {
  std::vector<std::string> types;
  std::vector<std::string> namespaces = {""};
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (StartsWith(line, "}  // namespace")) namespaces.pop_back();
    if (!Contains(line, " {")) continue;
    const std::string head = line.substr(0, std::min(line.find(" {"), line.find(" : ")));
    if (StartsWith(line, "namespace")) namespaces.push_back(namespaces.back() + head + ", ");
    const bool is_type =
        StartsWith(line, "struct ") || StartsWith(line, "class ") || StartsWith(line, "enum ");
    if (!is_type || Contains(namespaces.back(), "namespace,")) continue;
    const std::string named = head.substr(0, head.find(" final"));
    types.push_back(namespaces.back() + named.substr(named.rfind(' ') + 1));
  }
  return types;
}

TEST(LayoutTest, TheRulesRefuseEachKindOfBreach) {
  EXPECT_TRUE(MayInclude("internal/cholesky/a.cc", "internal/analysis/b.h"));
  EXPECT_FALSE(MayInclude("internal/analysis/a.cc", "internal/cholesky/b.h"));
  EXPECT_FALSE(MayInclude("internal/least_squares/a.cc", "ceres/problem.h"));
  EXPECT_FALSE(MayInclude("internal/sparse/a.cc", "cuda_runtime.h"));
  EXPECT_FALSE(MayInclude("internal/cli/main.cc", "internal/mpi/b.h"));
  EXPECT_FALSE(MayInclude("internal/unlisted/a.cc", "vector"));
  for (const char* header : {"cuda.h", "cholmod.h", "glog/logging.h", "Eigen/Core", "ceres/ceres.h",
                             "internal/base/error.h", "mpi.h"}) {
    EXPECT_FALSE(MayInclude("include/occator/views.h", header)) << header;
  }
}

TEST(LayoutTest, EveryIncludeFollowsTheRules) {
  int checked = 0;
  for (const char* root : {"include", "internal"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
      if (!entry.is_regular_file()) continue;
      const std::string file = entry.path().generic_string();
      for (const std::string& header : IncludesOf(file)) {
        EXPECT_TRUE(MayInclude(file, header)) << file << " includes " << header;
        ++checked;
      }
    }
  }
  EXPECT_GT(checked, 100);
}

// The linker would silently keep one std::vector<T> for two types that are both called T.
TEST(LayoutTest, NoTwoFilesDefineTheSameType) {
  std::map<std::string, std::filesystem::path> homes;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("internal")) {
    if (!entry.is_regular_file()) continue;
    for (const std::string& type : TypesOf(entry.path())) {
      EXPECT_EQ(homes.emplace(type, entry.path()).first->second, entry.path()) << type;
    }
  }
  EXPECT_GT(homes.size(), 100);
}

}  // namespace
}  // namespace occator::test
