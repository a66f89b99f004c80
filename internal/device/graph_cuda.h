#ifndef OCCATOR_INTERNAL_DEVICE_GRAPH_CUDA_H_
#define OCCATOR_INTERNAL_DEVICE_GRAPH_CUDA_H_

#include <cuda_runtime.h>

#include <functional>
#include <map>

namespace occator::internal {

// Keeps an error that we have dealt with from the caller's next cudaGetLastError.
inline void Discard(cudaError_t error) {
  if (error != cudaSuccess) cudaGetLastError();
}

// Captured work, ready to launch. Every call needs the GPU of the stream to be current.
class CudaGraph {
 public:
  CudaGraph(cudaStream_t stream, const std::function<void()>& enqueue);

  void Launch(cudaStream_t stream) const;
  // Launches that are already queued keep the arguments that they had.
  void SetArguments(const void* kernel, void** arguments);
  // Apart from the destructor, since the GPU may be gone by then.
  void Destroy() noexcept;

 private:
  struct KernelNode {
    cudaGraphNode_t node;
    cudaKernelNodeParams parameters;
  };

  KernelNode Find(const void* kernel) const;

  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
  std::map<const void*, KernelNode> found_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_GRAPH_CUDA_H_
