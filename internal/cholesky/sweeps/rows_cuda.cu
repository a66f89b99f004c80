#include "internal/cholesky/sweeps/permute.h"
#include "internal/cholesky/sweeps/sweep.h"
#include "internal/device/cached_launches.h"
#include "internal/device/launch.cuh"

namespace occator::internal {

OCCATOR_FOR_EACH_ON_CUDA(SumRows<float>);
OCCATOR_FOR_EACH_ON_CUDA(SumRows<double>);

template <typename Body>
const void* ForEachKernelOf() {
  return reinterpret_cast<const void*>(ForEachKernel<Body>);
}

#define OCCATOR_PERMUTE_ON_CUDA(U, COLUMNS)                    \
  template const void* ForEachKernelOf<Permute<U, COLUMNS>>(); \
  OCCATOR_FOR_EACH_ON_CUDA(Permute<U, COLUMNS>)

OCCATOR_PERMUTE_ON_CUDA(float, 1);
OCCATOR_PERMUTE_ON_CUDA(float, 4);
OCCATOR_PERMUTE_ON_CUDA(double, 1);
OCCATOR_PERMUTE_ON_CUDA(double, 4);
OCCATOR_PERMUTE_ON_CUDA(const float, 1);
OCCATOR_PERMUTE_ON_CUDA(const float, 4);
OCCATOR_PERMUTE_ON_CUDA(const double, 1);
OCCATOR_PERMUTE_ON_CUDA(const double, 4);

}  // namespace occator::internal
