#include "occator/device_vector.h"

#include "internal/base/error.h"
#include "internal/device/context.h"
#include "internal/device/vector_blas.h"

namespace occator {
namespace {

namespace vector_blas = internal::vector_blas;

template <typename T>
void RequireOperand(const DeviceVector<T>& vector, Span<const T> x) {
  internal::Require(x.size() == vector.size(), "the vector has ", vector.size(),
                    " elements, and x has ", x.size());
  if (!x.empty()) internal::RequireOnDevice(x.data(), vector.device(), "x");
}

template <typename T, typename Launch>
void DispatchUnlessEmpty(const DeviceVector<T>& vector, const Launch& launch) {
  const internal::Queue queue = internal::QueueOf(vector.context());
  if (!vector.empty()) internal::Dispatch(queue, launch);
}

// `result` may be an element of an operand, so it is written last.
template <typename T, typename Reduction>
void Reduce(const DeviceVector<T>& vector, T* result, const Reduction& reduction) {
  internal::RequireOnDevice(result, kHost, "the result");
  T value = 0;
  DispatchUnlessEmpty(vector, [&](const auto& q) { value = reduction(q); });
  *result = value;
}

}  // namespace

template <typename T>
Status DeviceVector<T>::Axpy(T alpha, Span<const T> x) {
  return internal::CatchAsStatus([&] {
    RequireOperand(*this, x);
    DispatchUnlessEmpty(*this, [&](const auto& q) {
      vector_blas::Axpy(q, this->size(), alpha, x.data(), this->data());
    });
  });
}

template <typename T>
Status DeviceVector<T>::Scale(T alpha) {
  return internal::CatchAsStatus([&] {
    DispatchUnlessEmpty(
        *this, [&](const auto& q) { vector_blas::Scale(q, this->size(), alpha, this->data()); });
  });
}

template <typename T>
Status DeviceVector<T>::Dot(Span<const T> x, T* result) const {
  return internal::CatchAsStatus([&] {
    RequireOperand(*this, x);
    Reduce(*this, result, [&](const auto& q) {
      return vector_blas::Dot(q, this->size(), this->data(), x.data());
    });
  });
}

template <typename T>
Status DeviceVector<T>::Norm(T* result) const {
  return internal::CatchAsStatus([&] {
    Reduce(*this, result,
           [&](const auto& q) { return vector_blas::Norm(q, this->size(), this->data()); });
  });
}

template class DeviceVector<float>;
template class DeviceVector<double>;

}  // namespace occator
