// Conjugate gradients on an operator that is never stored. Compiles as CUDA or as plain C++.

#include <occator/conjugate_gradients.h>

#include <iostream>
#include <vector>

#ifndef __CUDACC__
#define __host__
#define __device__
#endif

namespace {

// Row i of an implicit step of diffusion along a rod.
__host__ __device__ double Row(const double* x, int i, int n) {
  return 3 * x[i] - (i > 0 ? x[i - 1] : 0) - (i < n - 1 ? x[i + 1] : 0);
}

#ifdef __CUDACC__
__global__ void DiffusionKernel(const double* x, double* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = Row(x, i, n);
}
#endif

class Diffusion final : public occator::LinearOperator<double> {
 public:
  Diffusion(int device, int n) : device_(device), n_(n) {}

  int64_t num_rows() const override { return n_; }
  int64_t num_columns() const override { return n_; }
  int device() const override { return device_; }

  occator::Status Apply(const double* x, double* y,
                        [[maybe_unused]] occator::Stream stream) const override {
#ifdef __CUDACC__
    if (device_ != occator::kHost) {
      DiffusionKernel<<<(n_ + 255) / 256, 256, 0, stream>>>(x, y, n_);
      const cudaError_t error = cudaGetLastError();
      if (error == cudaSuccess) return {};
      return {occator::StatusCode::kDeviceFailure, cudaGetErrorString(error)};
    }
#endif
    for (int i = 0; i < n_; ++i) y[i] = Row(x, i, n_);
    return {};
  }

 private:
  int device_;
  int n_;
};

}  // namespace

int main() {
  constexpr int kSize = 10000;
  std::vector<occator::DeviceInfo> devices;
  occator::Status status = occator::ListDevices(&devices);
  const std::vector<double> b(kSize, 1);
  std::vector<double> x(kSize);
  occator::ConjugateGradients<double> solver;
  if (status.ok()) status = solver.Solve(Diffusion(devices.back().id, kSize), b, x);
  if (!status.ok()) {
    std::cerr << status.message() << '\n';
    return 1;
  }
  std::cout << "x[0] = " << x[0] << " after " << solver.summary().iterations << " iterations\n";
}
