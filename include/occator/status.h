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

// The outcome of a call. Occator reports its own failures this way, a lack of memory too, and never
// ends the process. Only these throw:
// - Your own code. The call that ran it says whether its exception passes through or becomes a
// Status.
// - Copying a Status, options or a summary, and the Eigen classes in eigen.h: std::bad_alloc.
// Ceres may abort inside occator::Solve, as it would inside ceres::Solve.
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
