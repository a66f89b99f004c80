#ifndef OCCATOR_INTERNAL_DEVICE_ARRAY_H_
#define OCCATOR_INTERNAL_DEVICE_ARRAY_H_

#include <cstdint>
#include <limits>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "internal/device/queue.h"
#include "occator/views.h"

namespace occator::internal {

// Uninitialized elements that one device owns.
template <typename T>
class Array {
 public:
  Array() = default;
  Array(Device& device, int64_t size) : Array(device, size, /*pinned=*/false) {}
  // A copy of host elements, there for whatever is queued next.
  Array(const Queue& queue, Span<const T> elements) : Array(queue.device(), elements.size()) {
    queue.Copy(data(), elements.data(), size_);
  }
  // In host memory that GPUs copy to and from asynchronously.
  static Array Pinned(Device& device, int64_t size) { return Array(device, size, /*pinned=*/true); }

  Array(Array&& other) noexcept { *this = std::move(other); }
  Array& operator=(Array&& other) noexcept {
    memory_ = std::move(other.memory_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  T* data() { return memory_.get(); }
  const T* data() const { return memory_.get(); }
  int64_t size() const { return size_; }
  int64_t bytes() const { return size_ * int64_t{sizeof(T)}; }

  // Waits for the queue.
  std::vector<T> Download(const Queue& queue) const {
    std::vector<T> elements(size_);
    queue.Copy(elements.data(), data(), size_);
    queue.Synchronize();
    return elements;
  }

 private:
  struct Release {
    Device* device;
    bool pinned;
    void operator()(T* memory) const { pinned ? device->FreePinned(memory) : device->Free(memory); }
  };

  Array(Device& device, int64_t size, bool pinned) : size_(size) {
    if (size == 0) return;
    if (size > std::numeric_limits<int64_t>::max() / int64_t{sizeof(T)}) throw std::bad_alloc();
    void* memory = pinned ? device.AllocatePinned(bytes()) : device.Allocate(bytes());
    memory_ = {static_cast<T*>(memory), Release{&device, pinned}};
  }

  std::unique_ptr<T, Release> memory_;
  int64_t size_ = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_ARRAY_H_
