// What only the real CUDA runtime can show.

#include <gmock/gmock.h>

#include <cstdlib>
#include <thread>

#include "internal/base/error.h"
#include "internal/device/array.h"
#include "internal/device/cached_launches.h"
#include "internal/device/driver_cuda.h"
#include "internal/device/launch.cuh"
#include "internal/device/selection.h"
#include "occator/device_vector.h"
#include "tests/support/backend.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

using internal::Array;
using internal::CudaQueue;
using internal::OwnedQueue;
using internal::Queue;
using ::testing::ElementsAre;

__global__ void SlowIncrementKernel(int* value) {
  internal::LetNextKernelStart();
  internal::WaitForPreviousKernel();
  constexpr int64_t kCycles = 20'000'000;
  const int before = *value;
  for (const int64_t start = clock64(); clock64() - start < kCycles;) {
  }
  *value = before + 1;
}

void IncrementSlowly(const Queue& queue, int* value) {
  const internal::ScopedDevice current(queue.device());
  const internal::ScopedWork work(queue);
  Launch(CudaQueue(queue), {1, 1, 0, /*overlap=*/true}, SlowIncrementKernel, value);
}

bool HostWorkLoadsTheDriver() {
  DeviceVector<double> x(Context(internal::AutomaticDevice(kHost, /*worth_a_gpu=*/false)));
  const bool worked = x.Assign(std::vector{1.0, 2.0}).ok() && x.Axpy(1, x).ok();
  ReleaseCachedMemory();
  return !worked || internal::driver::IsLoaded();
}

TEST(CudaStartDeathTest, WorkOnTheHostNeverLoadsTheDriver) {
  // This style runs the statement in a new process.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(std::_Exit(HostWorkLoadsTheDriver()), ::testing::ExitedWithCode(0), "");
}

class CudaRuntimeTest : public ::testing::Test {
 protected:
  void SetUp() override { OCCATOR_SKIP_WITHOUT_GPU(); }
  static internal::Device& gpu() { return internal::GetDevice(0); }
};

TEST_F(CudaRuntimeTest, KnowsWhereEachKindOfMemoryIs) {
  const Array<int> on_gpu(gpu(), 8);
  const Array<int> pinned = Array<int>::Pinned(gpu(), 8);
  const int ordinary = 0;
  int* managed = nullptr;
  ASSERT_EQ(cudaMallocManaged(&managed, sizeof(int)), cudaSuccess);
  EXPECT_EQ(internal::DeviceOf(on_gpu.data() + 7), 0);
  EXPECT_EQ(internal::DeviceOf(managed), 0);
  EXPECT_EQ(internal::DeviceOf(pinned.data()), kHost);
  EXPECT_EQ(internal::DeviceOf(&ordinary), kHost);
  EXPECT_EQ(cudaFree(managed), cudaSuccess);
}

TEST_F(CudaRuntimeTest, RunningOutOfMemoryLeavesNoErrorForTheCaller) {
  DeviceBuffer<char> buffer(Context(0));
  EXPECT_TRUE(FailedWith(buffer.Resize(int64_t{1} << 44), StatusCode::kOutOfMemory,
                         "16.0 TiB and GPU 0 has"));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_F(CudaRuntimeTest, FreeingIntoTheCacheWaitsForEveryStream) {
  const OwnedQueue queue(gpu(), 1);
  Array<int> value(queue, std::vector{0});
  for (const bool pinned : {false, true}) {
    Array<int> other = pinned ? Array<int>::Pinned(gpu(), 1) : Array<int>(gpu(), 1);
    IncrementSlowly(queue, value.data());
    other = {};
    EXPECT_EQ(cudaStreamQuery(queue.stream()), cudaSuccess);
  }
}

TEST_F(CudaRuntimeTest, FreeingWaitsForTheDefaultStreamAndForStreamsThatAreGone) {
  const Queue reader(gpu(), nullptr, 1);
  Array<int> value(reader, std::vector{0});
  enum Kind { kDefault, kOwn, kCallers };
  for (const Kind kind : {kDefault, kOwn, kCallers}) {
    reader.Synchronize();
    Array<int> other(gpu(), 1);
    cudaStream_t stream = kind == kOwn ? gpu().CreateStream() : nullptr;
    if (kind == kCallers)
      ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    IncrementSlowly(Queue(gpu(), stream, 1), value.data());
    if (kind == kOwn) gpu().DestroyStream(stream);
    if (kind == kCallers) ASSERT_EQ(cudaStreamDestroy(stream), cudaSuccess);
    other = {};
    EXPECT_EQ(cudaStreamQuery(nullptr), cudaSuccess);
    EXPECT_THAT(value.Download(reader), ElementsAre(kind + 1));
  }
}

TEST_F(CudaRuntimeTest, TheChildOfAForkUsesTheHost) {
  ASSERT_EQ(internal::AutomaticDevice(kHost, /*worth_a_gpu=*/true), 0);
  GTEST_FLAG_SET(death_test_style, "fast");
  EXPECT_EXIT(std::_Exit(internal::AutomaticDevice(kHost, true) != kHost),
              ::testing::ExitedWithCode(0), "");
}

TEST_F(CudaRuntimeTest, OverlappingKernelsInAGraphSeeEachOthersResults) {
  const OwnedQueue queue(gpu(), 1);
  Array<int> value(queue, std::vector{0});
  internal::CachedLaunches launches;
  for (int run = 0; run < 2; ++run) {
    launches.Run(queue, [&](const Queue& recorder) {
      for (int step = 0; step < 3; ++step) IncrementSlowly(recorder, value.data());
    });
  }
  EXPECT_THAT(value.Download(queue), ElementsAre(6));
}

TEST_F(CudaRuntimeTest, AnEventAcrossGraphsOrdersAGraphWithOtherStreams) {
  const OwnedQueue first(gpu(), 1);
  const OwnedQueue second(gpu(), 1);
  const internal::Event turn(gpu(), internal::Event::kAcrossGraphs);
  Array<int> value(first, std::vector{0});
  const auto take_turn = [&](const Queue& queue) {
    queue.Wait(turn);
    IncrementSlowly(queue, value.data());
    queue.Record(turn);
  };
  internal::CachedLaunches launches;
  for (int run = 0; run < 2; ++run) {
    take_turn(first);
    launches.Run(second, take_turn);
  }
  first.Wait(turn);
  EXPECT_THAT(value.Download(first), ElementsAre(4));
}

TEST_F(CudaRuntimeTest, SparesTheCaptureOfAnotherThread) {
  const OwnedQueue captured(gpu(), 1);
  Array<int> value(captured, std::vector{0});
  ASSERT_EQ(cudaStreamBeginCapture(captured.stream(), cudaStreamCaptureModeGlobal), cudaSuccess);
  IncrementSlowly(captured, value.data());
  std::thread([] {
    EXPECT_OK(internal::CatchAsStatus([] {
      const OwnedQueue queue(gpu(), 1);
      const Array<int> pinned = Array<int>::Pinned(gpu(), 12345);
      EXPECT_THAT(Array<int>(queue, std::vector{4, 2}).Download(queue), ElementsAre(4, 2));
    }));
  }).join();
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(captured.stream(), &graph), cudaSuccess);
  EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
}

}  // namespace
}  // namespace occator::test
