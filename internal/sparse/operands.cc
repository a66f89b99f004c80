#include "internal/sparse/operands.h"

#include "internal/base/parallel.h"

namespace occator::internal {

Queue MakeQueue(int device, Stream stream, int num_threads) {
  return {GetDevice(device), stream, ResolveNumThreads(num_threads)};
}

bool NeedsCopy(const Queue& queue, const void* data, int64_t size, const char* name) {
  Require(size >= 0, name, " has a negative size");
  if (size == 0) return false;
  Require(data != nullptr, name, " is null");
  const int owner = DeviceOf(data);
  const int user = queue.device().id();
  if (owner != kHost && owner != user) {
    Fail(StatusCode::kInvalidInput, name, " is on ", DeviceName(owner), " and the matrix is on ",
         DeviceName(user));
  }
  return owner != user;
}

void RequireOnDevice(const Queue& queue, const void* data, int64_t size, int64_t expected_size,
                     const char* name) {
  Require(size == expected_size, name, " has ", size, " elements and should have ", expected_size);
  if (NeedsCopy(queue, data, size, name)) {
    Fail(StatusCode::kInvalidInput, name, " is on the host and the matrix is on ",
         DeviceName(queue.device().id()));
  }
}

}  // namespace occator::internal
