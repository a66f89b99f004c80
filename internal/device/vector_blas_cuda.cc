#include <cublas_v2.h>

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <type_traits>

#include "internal/base/error.h"
#include "internal/device/shared_library.h"
#include "internal/device/vector_blas.h"

namespace occator::internal::vector_blas {
namespace {

class Cublas {
 public:
  const SharedLibrary library{"libcublas.so." + std::to_string(CUBLAS_VER_MAJOR),
                              OCCATOR_CUDA_LIBRARY_DIR};

  // The queue's device is current.
  template <typename Function, typename... Arguments>
  void Call(const CudaQueue& queue, Function* function, Arguments... arguments) {
    IdleHandles::node_type handle = TakeHandle(queue.device().id());
    cublasStatus_t status = set_stream_(handle.mapped(), queue.stream());
    if (status == CUBLAS_STATUS_SUCCESS) status = function(handle.mapped(), arguments...);
    const std::lock_guard lock(mutex_);
    idle_.insert(std::move(handle));
    Check(status);
  }

  void ReleaseHandles(int gpu) {
    const std::lock_guard lock(mutex_);
    while (const IdleHandles::node_type handle = idle_.extract(gpu)) destroy_(handle.mapped());
  }

 private:
  // By GPU. A handle takes milliseconds to create, and serves one thread at a time.
  using IdleHandles = std::multimap<int, cublasHandle_t>;

  IdleHandles::node_type TakeHandle(int gpu) {
    const std::lock_guard lock(mutex_);
    if (idle_.count(gpu) == 0) {
      cublasHandle_t handle = nullptr;
      Check(create_(&handle));
      idle_.emplace(gpu, handle);
    }
    return idle_.extract(gpu);
  }

  void Check(cublasStatus_t status) const {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    Fail(status == CUBLAS_STATUS_ALLOC_FAILED ? StatusCode::kOutOfMemory
                                              : StatusCode::kDeviceFailure,
         "cuBLAS failed: ", status_string_(status));
  }

  decltype(&cublasCreate) create_ = OCCATOR_FIND_FUNCTION(library, cublasCreate);
  decltype(&cublasDestroy) destroy_ = OCCATOR_FIND_FUNCTION(library, cublasDestroy);
  decltype(&cublasSetStream) set_stream_ = OCCATOR_FIND_FUNCTION(library, cublasSetStream);
  decltype(&cublasGetStatusString) status_string_ =
      OCCATOR_FIND_FUNCTION(library, cublasGetStatusString);
  std::mutex mutex_;
  IdleHandles idle_;
};

std::atomic<bool> has_loaded_cublas = false;

Cublas& GetCublas() {
  static auto& cublas = *new Cublas;
  has_loaded_cublas = true;
  return cublas;
}

template <typename T, typename Single, typename Double>
auto* ForType(Single* for_float, Double* for_double) {
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

#define OCCATOR_FIND_CUBLAS(T, name)                                         \
  ForType<T>(OCCATOR_FIND_FUNCTION(GetCublas().library, cublasS##name##_64), \
             OCCATOR_FIND_FUNCTION(GetCublas().library, cublasD##name##_64))

}  // namespace

template <typename T>
void Axpy(const CudaQueue& queue, int64_t size, T alpha, const T* x, T* y) {
  static auto* const axpy = OCCATOR_FIND_CUBLAS(T, axpy);
  GetCublas().Call(queue, axpy, size, &alpha, x, 1, y, 1);
}

template <typename T>
void Scale(const CudaQueue& queue, int64_t size, T alpha, T* x) {
  static auto* const scale = OCCATOR_FIND_CUBLAS(T, scal);
  GetCublas().Call(queue, scale, size, &alpha, x, 1);
}

template <typename T>
T Dot(const CudaQueue& queue, int64_t size, const T* x, const T* y) {
  static auto* const dot = OCCATOR_FIND_CUBLAS(T, dot);
  T result = 0;
  GetCublas().Call(queue, dot, size, x, 1, y, 1, &result);
  return result;
}

template <typename T>
T Norm(const CudaQueue& queue, int64_t size, const T* x) {
  static auto* const norm = OCCATOR_FIND_CUBLAS(T, nrm2);
  T result = 0;
  GetCublas().Call(queue, norm, size, x, 1, &result);
  return result;
}

void ReleaseCublasHandles(int gpu) {
  if (has_loaded_cublas) GetCublas().ReleaseHandles(gpu);
}

OCCATOR_INSTANTIATE_VECTOR_BLAS(CudaQueue, float);
OCCATOR_INSTANTIATE_VECTOR_BLAS(CudaQueue, double);

}  // namespace occator::internal::vector_blas
