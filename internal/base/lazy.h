#ifndef OCCATOR_INTERNAL_BASE_LAZY_H_
#define OCCATOR_INTERNAL_BASE_LAZY_H_

#include <atomic>
#include <memory>

namespace occator::internal {

// A static that is made at its first use, and never destroyed. C++ would hold a lock meanwhile,
// which the child of a fork on another thread then waits for in vain. Here each thread that finds
// no value makes one, and all take the first.
template <typename T>
class Lazy {
 public:
  template <typename Make>
  T& Get(const Make& make) {
    T* value = value_.load(std::memory_order_acquire);
    if (value != nullptr) return *value;
    // NOLINTNEXTLINE(modernize-make-unique): that would move the T.
    std::unique_ptr<T> made(new T(make()));
    return value_.compare_exchange_strong(value, made.get()) ? *made.release() : *value;
  }
  T& Get() {
    return Get([] { return T(); });
  }

 private:
  std::atomic<T*> value_ = nullptr;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_LAZY_H_
