#ifndef OCCATOR_STATUS_H_
#define OCCATOR_STATUS_H_

#include <string>
#include <utility>

namespace occator {

enum class StatusCode {
  kSuccess,
  kInvalidInput,
  kNotPositiveDefinite,
  kNotConverged,
  kOutOfMemory,
  kDeviceUnavailable,
  kDeviceFailure,
};

// The code in snake case, such as "not_positive_definite".
const char* ToString(StatusCode code);

// The outcome of a call. Occator reports every failure this way: it neither throws nor aborts.
#ifdef __CUDACC__
// nvcc would warn that `status = Call();` discards a Status.
class Status {
#else
class [[nodiscard]] Status {
#endif
 public:
  Status() = default;
  Status(StatusCode code, std::string message) : code_(code), message_(std::move(message)) {}

  bool ok() const { return code_ == StatusCode::kSuccess; }
  StatusCode code() const { return code_; }
  // The cause, in the caller's terms. Empty on success.
  const std::string& message() const { return message_; }

 private:
  StatusCode code_ = StatusCode::kSuccess;
  std::string message_;
};

}  // namespace occator

#endif  // OCCATOR_STATUS_H_
