#ifndef OCCATOR_DEVICE_BUFFER_H_
#define OCCATOR_DEVICE_BUFFER_H_

#include <cstdint>
#include <type_traits>

#include "occator/device.h"
#include "occator/status.h"
#include "occator/views.h"

namespace occator {
namespace internal {

// The part of DeviceBuffer that does not depend on the type. Sizes count elements.
class UntypedBuffer {
 public:
  UntypedBuffer(const Context& context, int64_t element_bytes)
      : context_(context), element_bytes_(element_bytes) {}
  UntypedBuffer(UntypedBuffer&& other) noexcept;
  UntypedBuffer& operator=(UntypedBuffer&& other) noexcept;
  ~UntypedBuffer();

  const Context& context() const { return context_; }
  void* data() const { return data_; }
  int64_t size() const { return size_; }

  Status Resize(int64_t size);
  Status Assign(const void* elements, int64_t size);
  Status CopyTo(void* elements, int64_t size) const;
  Status SetZero();

 private:
  Context context_;
  int64_t element_bytes_;
  void* data_ = nullptr;
  int64_t size_ = 0;
};

}  // namespace internal

// An array in the memory of one device. It converts to a Span, an IndexSpan or a DenseView.
//
//   DeviceBuffer<int> columns(Context(/*device=*/1));
//   Status status = columns.Assign(host_columns);
//
// Its work is queued on the context's stream. The arrays that it copies from and to are on its
// own device or on the host; a copy from or to the host is done when the call returns.
template <typename T>
class DeviceBuffer {
  static_assert(std::is_trivially_copyable_v<T>, "elements are copied as bytes");

 public:
  // Empty.
  explicit DeviceBuffer(const Context& context = {}) : buffer_(context, sizeof(T)) {}

  const Context& context() const { return buffer_.context(); }
  int device() const { return context().device(); }
  T* data() { return static_cast<T*>(buffer_.data()); }
  const T* data() const { return static_cast<const T*>(buffer_.data()); }
  int64_t size() const { return buffer_.size(); }
  bool empty() const { return size() == 0; }

  // If the size changes, so does data(), and the elements are uninitialized. If there is no room,
  // the buffer stays as it was.
  Status Resize(int64_t size) { return buffer_.Resize(size); }
  // Resizes and copies.
  Status Assign(Span<const T> elements) { return buffer_.Assign(elements.data(), elements.size()); }
  // The sizes must agree.
  Status CopyTo(Span<T> elements) const { return buffer_.CopyTo(elements.data(), elements.size()); }
  Status SetZero() { return buffer_.SetZero(); }

 private:
  internal::UntypedBuffer buffer_;
};

}  // namespace occator

#endif  // OCCATOR_DEVICE_BUFFER_H_
