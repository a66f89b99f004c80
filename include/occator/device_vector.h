#ifndef OCCATOR_DEVICE_VECTOR_H_
#define OCCATOR_DEVICE_VECTOR_H_

#include <type_traits>

#include "occator/device_buffer.h"
#include "occator/status.h"
#include "occator/views.h"

namespace occator {

// A buffer of float or double with the operations of a vector. On a GPU they are cuBLAS's, which
// is loaded when the first is called. An operand has the same size and is on the same device.
template <typename T>
class DeviceVector : public DeviceBuffer<T> {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>);

 public:
  using DeviceBuffer<T>::DeviceBuffer;

  // this += alpha x
  Status Axpy(T alpha, Span<const T> x);
  // this *= alpha
  Status Scale(T alpha);

  // These two wait for the stream. The result is in host memory.
  Status Dot(Span<const T> x, T* result) const;
  // Euclidean. The squares neither overflow nor underflow.
  Status Norm(T* result) const;
};

}  // namespace occator

#endif  // OCCATOR_DEVICE_VECTOR_H_
