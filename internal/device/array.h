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

// Gives the array at least `size` elements. If it has to grow, it loses its contents.
template <typename T>
void GrowTo(Device& device, int64_t size, Array<T>* array) {
  if (array->size() >= size) return;
  // An array that has had to grow once gets some room to do so again.
  const int64_t slack = array->size() > 0 ? size / 8 : 0;
  *array = {};
  *array = Array<T>(device, size + slack);
}

// A copy on the host. It is in pinned memory, whose cached pages cost no faults. Waits for the
// queue.
template <typename T>
Array<T> DownloadPinned(const Queue& queue, const Array<T>& array) {
  Array<T> copy = Array<T>::Pinned(queue.device(), array.size());
  queue.Copy(copy.data(), array.data(), array.size());
  queue.Synchronize();
  return copy;
}

// One element of the device's memory. Waits for the queue.
template <typename T>
T DownloadElement(const Queue& queue, const T* element) {
  T copy;
  queue.Copy(&copy, element, 1);
  queue.Synchronize();
  return copy;
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_ARRAY_H_
