#ifndef OCCATOR_INTERNAL_SPARSE_FAULTS_H_
#define OCCATOR_INTERNAL_SPARSE_FAULTS_H_

#include <cstdint>
#include <optional>

#include "internal/base/error.h"
#include "internal/device/array.h"
#include "internal/device/for_each.h"
#include "internal/primitives/integer_atomics.h"

namespace occator::internal {

// The least of the numbers that kernels report, with AtomicMin, for what they find wrong.
class FirstFault {
 public:
  static constexpr AtomicWord kNone = ~AtomicWord{0};

  explicit FirstFault(const Queue& queue) : word_(queue.device(), 1) { Clear(queue); }

  AtomicWord* word() { return word_.data(); }

  // Waits for the queue, and forgets the fault.
  std::optional<int64_t> Take(const Queue& queue) {
    const AtomicWord fault = DownloadElement(queue, word());
    if (fault == kNone) return std::nullopt;
    Clear(queue);
    return static_cast<int64_t>(fault);
  }

 private:
  void Clear(const Queue& queue) { queue.FillBytes(word(), 0xff, 1); }

  Array<AtomicWord> word_;
};

template <typename T>
struct FindNotFinite {
  const T* values;
  AtomicWord* fault;

  OCCATOR_HOST_DEVICE void operator()(int64_t k) const {
    if (!IsFinite(values[k])) AtomicMin(fault, k);
  }
};

// For values on the queue's device. Waits for the queue.
template <typename T>
void RequireFinite(const Queue& queue, const T* values, int64_t count) {
  FirstFault fault(queue);
  ForEach(queue, count, FindNotFinite<T>{values, fault.word()});
  if (const auto entry = fault.Take(queue)) {
    Fail(StatusCode::kInvalidInput, "entry ", *entry, " of the values is not finite");
  }
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_FAULTS_H_
