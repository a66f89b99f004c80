#include "internal/device/selection.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "internal/base/error.h"
#include "internal/device/device.h"

namespace occator::internal {
namespace {

constexpr int kOldestComputeCapability = 75;

std::string_view Trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::vector<int> DevicesFromEnvironment() {
  const char* text = std::getenv("OCCATOR_DEVICES");
  if (text == nullptr || Trim(text).empty()) return {};
  try {
    return ParseDevices(text);
  } catch (const Error& error) {
    Fail(StatusCode::kInvalidInput, "OCCATOR_DEVICES: ", error.what());
  }
}

void RequireRecentEnough(const Device& device) {
  if (!device.is_cuda() || device.properties().compute_capability >= kOldestComputeCapability)
    return;
  Fail(StatusCode::kDeviceUnavailable, DeviceName(device.id()), " is sm_",
       device.properties().compute_capability, ", and Occator needs sm_", kOldestComputeCapability,
       " or later");
}

}  // namespace

std::vector<int> ParseDevices(std::string_view text) {
  if (Trim(text) == "auto") return {};
  std::vector<int> ids;
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find(',', begin), text.size());
    const std::string_view word = Trim(text.substr(begin, end - begin));
    int id = kHost;
    const char* stop = std::from_chars(word.data(), word.data() + word.size(), id).ptr;
    Require(word == "cpu" || (id >= 0 && stop == word.data() + word.size()), "\"", text,
            "\" is not a list of devices; use auto, cpu, or GPU ids such as 0,1");
    ids.push_back(id);
    begin = end + 1;
  }
  return ids;
}

std::vector<int> RequestedShares(const std::vector<int>& option) {
  std::vector<int> ids = option.empty() ? DevicesFromEnvironment() : option;
  const auto host =
      std::stable_partition(ids.begin(), ids.end(), [](int id) { return id != kHost; });
  Require(ids.end() - host <= 1, "the host is listed more than once");
  for (const int id : ids) RequireRecentEnough(GetDevice(id));
  return ids;
}

std::vector<int> RequestedDevices(const std::vector<int>& option) {
  std::vector<int> ids = RequestedShares(option);
  Require(ids.size() <= 1 || ids.back() != kHost,
          "the host shares only a SparseCholesky with GPUs; list it alone, or list only GPUs");
  return ids;
}

std::vector<int> CandidateGpus(int device_of_arrays) {
  const int count = NumGpus();
  if (count == 0) return {};
  std::vector<int> ids = {device_of_arrays != kHost ? device_of_arrays : CurrentGpu()};
  for (int id = 0; id < count; ++id) {
    if (id != ids[0]) ids.push_back(id);
  }
  return ids;
}

std::string WhyUnusable(int gpu) {
  try {
    Device& device = GetDevice(gpu);
    RequireRecentEnough(device);
    device.Start();
    return "";
  } catch (const Error& error) {
    return Concat(DeviceName(gpu), " cannot be used: ", error.what());
  }
}

int AutomaticDevice(int device_of_arrays, bool worth_a_gpu, std::vector<std::string>* warnings) {
  if (device_of_arrays != kHost || !worth_a_gpu) return device_of_arrays;
  for (const int gpu : CandidateGpus(kHost)) {
    const std::string reason = WhyUnusable(gpu);
    if (reason.empty()) return gpu;
    if (warnings != nullptr) warnings->push_back(reason);
  }
  return kHost;
}

bool IsWorthAdding(int gpu, int64_t job_bytes) {
  // Each share needs some memory however small it is, so a nearly full GPU would not fit its own.
  constexpr int kMostShares = 16;
  int64_t free = 0;
  return WhyUnusable(gpu).empty() &&
         CatchAsStatus([&] { free = GetDevice(gpu).FreeBytes(); }).ok() &&
         free >= job_bytes / kMostShares;
}

}  // namespace occator::internal
