// The operations of DeviceVector, for float and double. Dot and Norm wait for the queue.

#ifndef OCCATOR_INTERNAL_DEVICE_VECTOR_BLAS_H_
#define OCCATOR_INTERNAL_DEVICE_VECTOR_BLAS_H_

#include <cstdint>

#include "internal/device/queue.h"

namespace occator::internal::vector_blas {

template <typename T>
void Axpy(const HostQueue& queue, int64_t size, T alpha, const T* x, T* y);
template <typename T>
void Axpy(const CudaQueue& queue, int64_t size, T alpha, const T* x, T* y);

template <typename T>
void Scale(const HostQueue& queue, int64_t size, T alpha, T* x);
template <typename T>
void Scale(const CudaQueue& queue, int64_t size, T alpha, T* x);

template <typename T>
T Dot(const HostQueue& queue, int64_t size, const T* x, const T* y);
template <typename T>
T Dot(const CudaQueue& queue, int64_t size, const T* x, const T* y);

template <typename T>
T Norm(const HostQueue& queue, int64_t size, const T* x);
template <typename T>
T Norm(const CudaQueue& queue, int64_t size, const T* x);

// The GPU is current. Never loads cuBLAS. Defined only in a build with CUDA.
void ReleaseCublasHandles(int gpu);

#define OCCATOR_INSTANTIATE_VECTOR_BLAS(Queue, T)                \
  template void Axpy<T>(const Queue&, int64_t, T, const T*, T*); \
  template void Scale<T>(const Queue&, int64_t, T, T*);          \
  template T Dot<T>(const Queue&, int64_t, const T*, const T*);  \
  template T Norm<T>(const Queue&, int64_t, const T*)

}  // namespace occator::internal::vector_blas

#endif  // OCCATOR_INTERNAL_DEVICE_VECTOR_BLAS_H_
