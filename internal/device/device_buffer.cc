#include "occator/device_buffer.h"

#include <limits>
#include <utility>

#include "internal/base/error.h"
#include "internal/device/context.h"

namespace occator::internal {
namespace {

// The caller may reuse host memory, pinned too, as soon as this returns.
void CopyWithCaller(const Queue& queue, void* to, const void* from, int64_t bytes,
                    const void* callers_side) {
  if (bytes == 0 || to == from) return;
  const bool on_host = callers_side != nullptr && DeviceOf(callers_side) == kHost;
  if (!on_host) RequireOnDevice(callers_side, queue.device().id(), "the other array");
  queue.Copy(static_cast<char*>(to), static_cast<const char*>(from), bytes);
  if (on_host) queue.Synchronize();
}

}  // namespace

UntypedBuffer::UntypedBuffer(UntypedBuffer&& other) noexcept
    : context_(other.context_),
      element_bytes_(other.element_bytes_),
      data_(std::exchange(other.data_, nullptr)),
      size_(std::exchange(other.size_, 0)) {}

UntypedBuffer& UntypedBuffer::operator=(UntypedBuffer&& other) noexcept {
  UntypedBuffer taken(std::move(other));
  std::swap(context_, taken.context_);
  std::swap(data_, taken.data_);
  std::swap(size_, taken.size_);
  return *this;
}

UntypedBuffer::~UntypedBuffer() {
  if (data_ == nullptr) return;
  // The child of a fork has lost its parent's GPUs.
  static_cast<void>(CatchAsStatus([&] { GetDevice(context_.device()).FreeUncached(data_); }));
}

Status UntypedBuffer::Resize(int64_t size) {
  return CatchAsStatus([&] {
    Device& device = QueueOf(context_).device();
    Require(size >= 0, "a buffer cannot have ", size, " elements");
    if (size == size_) return;
    if (size > std::numeric_limits<int64_t>::max() / element_bytes_) {
      Fail(StatusCode::kOutOfMemory, "no memory holds ", size, " elements");
    }
    UntypedBuffer resized(context_, element_bytes_);
    if (size > 0) resized.data_ = device.Allocate(size * element_bytes_);
    resized.size_ = size;
    *this = std::move(resized);
  });
}

Status UntypedBuffer::Assign(const void* elements, int64_t size) {
  return CatchAsStatus([&] {
    // The elements may be part of this buffer, so its memory stays until they are copied.
    UntypedBuffer resized(context_, element_bytes_);
    if (size != size_) ThrowIfFailed(resized.Resize(size));
    CopyWithCaller(QueueOf(context_), size == size_ ? data_ : resized.data_, elements,
                   size * element_bytes_, elements);
    if (size != size_) *this = std::move(resized);
  });
}

Status UntypedBuffer::CopyTo(void* elements, int64_t size) const {
  return CatchAsStatus([&] {
    Require(size == size_, "the buffer has ", size_, " elements, and the other array has ", size);
    CopyWithCaller(QueueOf(context_), elements, data_, size * element_bytes_, elements);
  });
}

Status UntypedBuffer::SetZero() {
  return CatchAsStatus(
      [&] { QueueOf(context_).Zero(static_cast<char*>(data_), size_ * element_bytes_); });
}

}  // namespace occator::internal
