#ifndef OCCATOR_BENCHMARKS_HARNESS_PEER_CUDA_H_
#define OCCATOR_BENCHMARKS_HARNESS_PEER_CUDA_H_

#include <memory>
#include <type_traits>

#include "internal/base/error.h"

namespace occator::benchmark {

// For the statuses of NVIDIA's libraries, in all of which 0 is success.
template <typename Code>
void CheckPeer(Code status, const char* call) {
  if (static_cast<int>(status) != 0) {
    internal::Fail(StatusCode::kDeviceFailure, call, " returned ", static_cast<int>(status));
  }
}

#define OCCATOR_CHECK_PEER(call) ::occator::benchmark::CheckPeer(call, #call)

// A handle or a descriptor of such a library.
template <typename Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_HARNESS_PEER_CUDA_H_
