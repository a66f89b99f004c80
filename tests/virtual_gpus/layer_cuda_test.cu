// That the layer catches each misuse, and lets right use pass.

#include <cublas_v2.h>
#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>

#include <string>

#include "internal/device/array.h"
#include "internal/device/launch.cuh"
#include "internal/device/shared_library.h"
#include "occator/device_vector.h"
#include "tests/support/backend.h"
#include "tests/support/status.h"
#include "tests/virtual_gpus/ledger.h"

namespace occator::test::virtual_gpus {
namespace {

using internal::Array;
using internal::CudaQueue;
using internal::GetDevice;
using internal::OwnedQueue;
using internal::Queue;
using internal::ScopedDevice;

struct Operands {
  int64_t value;
  double* target;
};

__global__ void StoreKernel(Operands operands) { *operands.target = operands.value; }

void Store(const Queue& queue, double* target, size_t shared_bytes = 0) {
  const ScopedDevice current(queue.device());
  Launch(CudaQueue(queue), {1, 1, shared_bytes}, StoreKernel, Operands{7, target});
}

class LayerTest : public ::testing::Test {
 protected:
  void SetUp() override {
    OCCATOR_SKIP_WITHOUT_GPU();
    on_three_ = Array<double>(GetDevice(3), 1);
  }
  static Queue DefaultQueue(int gpu) { return {GetDevice(gpu), nullptr, 1}; }

  Array<double> on_three_;
};

TEST_F(LayerTest, PresentsSeveralGpusThatWork) {
  EXPECT_EQ(internal::NumGpus(), kCount);
  EXPECT_EQ(internal::DeviceOf(on_three_.data()), 3);
  Store(DefaultQueue(3), on_three_.data());
  EXPECT_THAT(on_three_.Download(DefaultQueue(3)), ::testing::ElementsAre(7));
}

TEST_F(LayerTest, CatchesAStreamAnEventOrAGraphOfAnotherGpu) {
  const OwnedQueue three(GetDevice(3), 1);
  const internal::Event event(three.device());
  void* graph = three.device().Capture(three.stream(), [&] { Store(three, on_three_.data()); });
  EXPECT_NONFATAL_FAILURE(GetDevice(2).Synchronize(three.stream()),
                          "a stream of GPU 3 was used with GPU 2 current");
  EXPECT_NONFATAL_FAILURE(DefaultQueue(2).Record(event), "an event of GPU 3");
  EXPECT_NONFATAL_FAILURE(GetDevice(2).Launch(nullptr, graph), "a graph of GPU 3");
  three.device().DestroyGraph(graph);
}

TEST_F(LayerTest, CatchesAPointerOfAnotherGpu) {
  // No test links GPU 1 to GPU 0, so it never gains peer access.
  ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
  double* on_zero = nullptr;
  ASSERT_EQ(cudaMalloc(&on_zero, sizeof(double)), cudaSuccess);
  const Queue one = DefaultQueue(1);
  double value = 0;
  EXPECT_NONFATAL_FAILURE(one.Zero(on_zero, 1), "filled memory of GPU 0");
  EXPECT_NONFATAL_FAILURE(one.Copy(&value, on_zero, 1), "copied memory of GPU 0");
  EXPECT_NONFATAL_FAILURE(Store(one, on_zero), "OperandsE of GPU 0");
  const auto launch_as_cub_does = [&] { StoreKernel<<<1, 1>>>({7, on_three_.data()}); };
  EXPECT_NONFATAL_FAILURE(launch_as_cub_does(), "OperandsE of GPU 3");
  EXPECT_EQ(cudaFree(on_zero), cudaSuccess);
  ChosenGpus().clear();
}

TEST_F(LayerTest, CatchesSharedMemoryThatWasRaisedOnAnotherGpu) {
  constexpr int kBytes = 60 << 10;
  const ScopedDevice two(GetDevice(2));
  ASSERT_EQ(cudaFuncSetAttribute(StoreKernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes),
            cudaSuccess);
  EXPECT_NONFATAL_FAILURE(Store(DefaultQueue(3), on_three_.data(), kBytes), "not raised on GPU 3");
}

TEST_F(LayerTest, CatchesACublasHandleOrOperandOfAnotherGpu) {
  DeviceVector<double> on_two(Context(2));
  ASSERT_OK(on_two.Assign(std::vector{1.0}));
  // This loads cuBLAS, wherever it is.
  ASSERT_OK(on_two.Scale(2));
  const internal::SharedLibrary cublas("libcublas.so." + std::to_string(CUBLAS_VER_MAJOR));
  const auto scale = OCCATOR_FIND_FUNCTION(cublas, cublasDscal_64);
  const double factor = 2;
  cublasHandle_t handle = nullptr;
  const ScopedDevice two(GetDevice(2));
  ASSERT_EQ(OCCATOR_FIND_FUNCTION(cublas, cublasCreate)(&handle), CUBLAS_STATUS_SUCCESS);
  EXPECT_NONFATAL_FAILURE(scale(handle, 1, &factor, on_three_.data(), 1), "operand of GPU 3");
  const ScopedDevice three(GetDevice(3));
  EXPECT_NONFATAL_FAILURE(scale(handle, 1, &factor, on_three_.data(), 1), "handle of GPU 2");
}

TEST_F(LayerTest, ACallWithNoGpuChosenUsesGpuZero) {
  const int64_t before = UsesOf(0);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_EQ(UsesOf(0), before + 1);
}

}  // namespace
}  // namespace occator::test::virtual_gpus
