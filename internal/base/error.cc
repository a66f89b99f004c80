#include "internal/base/error.h"

#include <array>
#include <iomanip>
#include <new>
#include <stdexcept>

#include "internal/base/host_memory.h"

namespace occator {

const char* ToString(StatusCode code) {
  switch (code) {
    case StatusCode::kSuccess:
      return "success";
    case StatusCode::kInvalidInput:
      return "invalid_input";
    case StatusCode::kNotPositiveDefinite:
      return "not_positive_definite";
    case StatusCode::kNotConverged:
      return "not_converged";
    case StatusCode::kOutOfMemory:
      return "out_of_memory";
    case StatusCode::kDeviceUnavailable:
      return "device_unavailable";
    case StatusCode::kDeviceFailure:
      return "device_failure";
  }
  return "unknown";
}

namespace internal {

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1024) return Concat(bytes, " bytes");
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return Concat(std::fixed, std::setprecision(1), amount, " ", kUnits[unit]);
}

Status CurrentExceptionAsStatus() noexcept {
  try {
    try {
      throw;
    } catch (const Error& error) {
      return error.status();
    } catch (const std::bad_alloc&) {
      return {StatusCode::kOutOfMemory, "out of memory" + HostMemoryLeft().under_limit};
    } catch (const std::length_error&) {
      throw std::bad_alloc();
    } catch (const std::exception& other) {
      return {StatusCode::kInvalidInput, other.what()};
    }
  } catch (...) {
    // Short enough to be stored without allocating.
    return {StatusCode::kOutOfMemory, "out of memory"};
  }
}

}  // namespace internal
}  // namespace occator
