#include "benchmarks/machine.h"

#include <cstdio>
#include <fstream>

#include "benchmarks/linear/benchmarks.h"
#include "ceres/version.h"
#include "internal/base/error.h"
#include "internal/base/parallel.h"

namespace occator::benchmark {
namespace {

std::optional<std::string> TryToLoad(const char* peer, const std::function<std::string()>& load) {
  std::optional<std::string> version;
  const Status status = internal::CatchAsStatus([&] { version = load(); });
  std::fprintf(stderr, "%s %s%s\n", peer, version.value_or("is left out: ").c_str(),
               status.message().c_str());
  return version;
}

std::string ProcessorName() {
  std::ifstream lines("/proc/cpuinfo");
  for (std::string line; std::getline(lines, line);) {
    const size_t colon = line.find(": ");
    if (line.rfind("model name", 0) == 0 && colon != std::string::npos)
      return line.substr(colon + 2);
  }
  return "an unnamed CPU";
}

}  // namespace

const std::optional<std::string>& CudssVersion() {
  static const std::optional<std::string> version = TryToLoad("cuDSS", []() -> std::string {
    if constexpr (kBuiltWithCudss) return LoadCudss();
    internal::Fail(StatusCode::kDeviceUnavailable, "CMake did not find it");
  });
  return version;
}

const std::optional<std::string>& PardisoVersion() {
  static const std::optional<std::string> version = TryToLoad("PARDISO", LoadPardiso);
  return version;
}

void DescribeMachine(const internal::Device& device) {
  const auto print = [](const char* key, const std::optional<std::string>& value) {
    if (value) std::printf("%s\t%s\n", key, value->c_str());
  };
  if (device.is_cuda()) {
    print("gpu", device.properties().name);
    print("cudss", CudssVersion());
  }
  print("cpu", ProcessorName());
  print("threads", std::to_string(internal::ResolveNumThreads(0)));
  print("ceres", internal::Concat(CERES_VERSION_MAJOR, ".", CERES_VERSION_MINOR));
  print("cholmod", CholmodVersion());
  print("pardiso", PardisoVersion());
}

}  // namespace occator::benchmark
