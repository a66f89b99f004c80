// Inside Occator a failure is an exception. Each public entry point turns it into a Status.

#ifndef OCCATOR_INTERNAL_BASE_ERROR_H_
#define OCCATOR_INTERNAL_BASE_ERROR_H_

#include <cstdint>
#include <exception>
#include <locale>
#include <sstream>
#include <string>
#include <utility>

#include "occator/status.h"

namespace occator::internal {

class Error : public std::exception {
 public:
  explicit Error(Status status) : status_(std::move(status)) {}
  const Status& status() const { return status_; }
  const char* what() const noexcept override { return status_.message().c_str(); }

 private:
  Status status_;
};

// The parts written one after another, whatever the process's locale.
template <typename... Parts>
std::string Concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

// Such as "21.4 GiB".
std::string FormatBytes(int64_t bytes);

template <typename... Parts>
[[noreturn]] void Fail(StatusCode code, const Parts&... parts) {
  throw Error(Status(code, Concat(parts...)));
}

// Fails with kInvalidInput unless the condition holds.
template <typename... Parts>
void Require(bool condition, const Parts&... parts) {
  if (!condition) Fail(StatusCode::kInvalidInput, parts...);
}

inline void ThrowIfFailed(const Status& status) {
  if (!status.ok()) throw Error(status);
}

// What the exception being handled means to the caller.
Status CurrentExceptionAsStatus() noexcept;

template <typename Body>
Status CatchAsStatus(Body&& body) {
  try {
    body();
    return {};
  } catch (const std::exception&) {
    return CurrentExceptionAsStatus();
  }
}

// Runs `allocate`. False if it ran out of memory; other failures pass through.
template <typename Allocate>
bool HasRoomFor(const Allocate& allocate) {
  const Status status = CatchAsStatus(allocate);
  if (status.code() != StatusCode::kOutOfMemory) ThrowIfFailed(status);
  return status.ok();
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_ERROR_H_
