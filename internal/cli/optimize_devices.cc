#include "internal/cli/optimize_devices.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <thread>

#include "internal/base/error.h"
#include "internal/base/parallel.h"
#include "internal/device/device.h"
#include "internal/device/selection.h"
#include "internal/io/file.h"
#include "internal/io/text_reader.h"

namespace occator::internal {
namespace {

// The rates are fixed, so that the same input, options and cores give the same choice.
bool RepaysCudaStart(const Arguments& arguments, double jacobian_values, double flops) {
  constexpr double kCudaSeconds = 0.45;
  // On one core, in one iteration.
  constexpr double kSecondsPerValue = 2e-8;
  constexpr double kSecondsPerFlop = 5e-11;
  constexpr int kUsualIterations = 20;
  const double iterations =
      std::min(arguments.max_iterations.value_or(kUsualIterations), kUsualIterations);
  // Cores share the memory's bandwidth: 16 are 8 times as fast as one.
  const double speed_up = std::pow(ResolveNumThreads(arguments.num_threads), 0.75);
  return iterations * (kSecondsPerValue * jacobian_values + kSecondsPerFlop * flops) >
         kCudaSeconds * speed_up;
}

// No more than the files usually have, so that a GPU which starts is also used.
double JacobianValuesBySize(const std::string& path) {
  constexpr double kValuesPerByte = 0.25;
  constexpr double kCompression = 3;
  std::error_code unknown;
  // The tracks of a COLMAP model are terser than a BAL file's observations.
  for (const char* tracks : {"/points3D.bin", "/points3D.txt"}) {
    const auto bytes = std::filesystem::file_size(path + tracks, unknown);
    if (!unknown) return 2 * kValuesPerByte * static_cast<double>(bytes);
  }
  const auto bytes = std::filesystem::file_size(path, unknown);
  if (unknown) return 0;
  const bool is_plain =
      SameWord(FormatExtension(path), std::filesystem::path(path).extension().string());
  return kValuesPerByte * static_cast<double>(bytes) * (is_plain ? 1 : kCompression);
}

// Scans can make the file of a small graph large.
bool HasLaserScans(const std::string& path) {
  bool found = false;
  (void)CatchAsStatus(
      [&] { found = TextReader(path, 1).TextAhead().find("LASER") != std::string_view::npos; });
  return found;
}

void StartGpus(std::vector<int> ids) {
  // The solve meets any failure again, and reports it.
  (void)CatchAsStatus([&] {
    if (ids.empty()) ids = {AutomaticDevice(kHost, /*worth_a_gpu=*/true)};
    for (const int id : ids) {
      if (id != kHost) GetDevice(id).FreeBytes();
    }
  });
}

}  // namespace

void StartGpusEarly(const Arguments& arguments) {
  if (!OCCATOR_WITH_CUDA) return;
  const bool wanted = arguments.devices.empty()
                          ? RepaysCudaStart(arguments, JacobianValuesBySize(arguments.input), 0) &&
                                !HasLaserScans(arguments.input)
                          : arguments.devices.front() != kHost;
  if (!wanted) return;
  try {
    // Nothing waits for it: the program ends without running destructors.
    std::thread(StartGpus, arguments.devices).detach();
  } catch (const std::system_error&) {
    // Without a thread, the solve starts them.
  }
}

std::vector<int> DevicesToOptimizeOn(const Arguments& arguments, const FileProblem& problem) {
  if (!arguments.devices.empty() || !OCCATOR_WITH_CUDA) return arguments.devices;
  const auto values = static_cast<double>(problem.size().jacobian_values);
  if (RepaysCudaStart(arguments, values, 0)) return {};
  // The fill is worth estimating only if a dense factor would change the answer.
  const double dense_flops = std::pow(static_cast<double>(problem.size().parameters), 3) / 3;
  if (RepaysCudaStart(arguments, values, dense_flops) &&
      RepaysCudaStart(arguments, values, problem.FactorizationFlops()))
    return {};
  return {kHost};
}

}  // namespace occator::internal
