#include "internal/sparse/operands.h"

namespace occator::internal {

Queue QueueOn(const Context& context, Stream stream) {
  return QueueOf(Context(context.device(), stream, context.num_threads()));
}

int CheckedCount(int64_t count, const char* things) {
  Require(count >= 0, "the number of ", things, " is ", count);
  Require(count <= kMaxSize, "there are ", count, " ", things, "; the limit is ", kMaxSize);
  return static_cast<int>(count);
}

void RequireSquare(int64_t num_rows, int64_t num_columns) {
  Require(num_rows == num_columns, "the matrix is ", num_rows, " x ", num_columns,
          ", and must be square");
}

bool NeedsCopy(const Queue& queue, const void* data, int64_t size, const char* name) {
  Require(size >= 0, name, " has a negative size");
  if (size == 0) return false;
  Require(data != nullptr, name, " is null");
  const int device = queue.device().id();
  if (DeviceOf(data) == kHost) return device != kHost;
  RequireOnDevice(data, device, name);
  return false;
}

void RequireArray(const Queue& queue, const void* data, int64_t size, int64_t expected_size,
                  const char* name) {
  Require(size == expected_size, name, " has ", size, " elements and should have ", expected_size);
  if (NeedsCopy(queue, data, size, name)) RequireOnDevice(data, queue.device().id(), name);
}

}  // namespace occator::internal
