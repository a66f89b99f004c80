#include "internal/device/graph_cuda.h"

#include <vector>

#include "internal/base/error.h"
#include "internal/device/cached_launches.h"
#include "internal/device/cuda_check.h"

namespace occator::internal {

CudaGraph::CudaGraph(cudaStream_t stream, const std::function<void()>& enqueue) {
  CheckCuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "beginning a graph");
  try {
    enqueue();
  } catch (...) {
    Discard(cudaStreamEndCapture(stream, &graph_));
    Destroy();
    throw;
  }
  CheckCuda(cudaStreamEndCapture(stream, &graph_), "capturing a graph");
  const cudaError_t error = cudaGraphInstantiateWithFlags(&executable_, graph_, 0);
  if (error != cudaSuccess) Discard(cudaGraphDestroy(graph_));
  CheckCuda(error, "instantiating a graph");
}

void CudaGraph::Launch(cudaStream_t stream) const {
  CheckCuda(cudaGraphLaunch(executable_, stream), "launching a graph");
}

void CudaGraph::SetArguments(const void* kernel, void** arguments) {
  auto found = found_.find(kernel);
  if (found == found_.end()) found = found_.emplace(kernel, Find(kernel)).first;
  KernelNode& launch = found->second;
  launch.parameters.kernelParams = arguments;
  CheckCuda(cudaGraphExecKernelNodeSetParams(executable_, launch.node, &launch.parameters),
            "changing a graph");
}

CudaGraph::KernelNode CudaGraph::Find(const void* kernel) const {
  size_t count = 0;
  CheckCuda(cudaGraphGetNodes(graph_, nullptr, &count), "reading a graph");
  std::vector<cudaGraphNode_t> nodes(count);
  CheckCuda(cudaGraphGetNodes(graph_, nodes.data(), &count), "reading a graph");
  for (cudaGraphNode_t node : nodes) {
    cudaGraphNodeType type = cudaGraphNodeTypeEmpty;
    CheckCuda(cudaGraphNodeGetType(node, &type), "reading a graph");
    if (type != cudaGraphNodeTypeKernel) continue;
    cudaKernelNodeParams parameters = {};
    CheckCuda(cudaGraphKernelNodeGetParams(node, &parameters), "reading a graph");
    if (parameters.func == kernel) return {node, parameters};
  }
  Fail(StatusCode::kDeviceFailure, "a graph lacks a kernel that was captured in it");
}

void CudaGraph::Destroy() noexcept {
  if (executable_ != nullptr) Discard(cudaGraphExecDestroy(executable_));
  if (graph_ != nullptr) Discard(cudaGraphDestroy(graph_));
}

void SetGraphArguments(const CudaQueue& /*queue*/, void* graph, const void* kernel,
                       void** arguments) {
  static_cast<CudaGraph*>(graph)->SetArguments(kernel, arguments);
}

}  // namespace occator::internal
