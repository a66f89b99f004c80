// Every entry point on real CUDA, with several GPUs none of which is GPU 0.

#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include <limits>
#include <thread>

#include "internal/device/link.h"
#include "tests/jobs/fault_sample.h"
#include "tests/jobs/job.h"
#include "tests/support/backend.h"
#include "tests/virtual_gpus/ledger.h"

namespace occator::test::virtual_gpus {
namespace {

using internal::ScopedLinkRoute;

// Large enough for fronts that take several thread blocks.
constexpr int kSide = 12;

class VirtualGpusTest : public ::testing::TestWithParam<JobKind> {
 protected:
  void SetUp() override { OCCATOR_SKIP_WITHOUT_GPU(); }
  void TearDown() override {
    ChosenGpus().clear();
    EXPECT_EQ(UsesOf(0), uses_of_gpu_zero_) << "GPU 0 was touched";
  }

  static void Run(const std::vector<int>& devices, int arrays) {
    SCOPED_TRACE(::testing::PrintToString(devices) + ", arrays on " + std::to_string(arrays));
    EXPECT_TRUE(RunsToTheKnownSolution(*GetParam().make({devices, arrays, kSide})));
  }

 private:
  const int64_t uses_of_gpu_zero_ = UsesOf(0);
};

TEST_P(VirtualGpusTest, RunsByEitherRouteWithArraysAnywhere) {
  for (const auto route : {ScopedLinkRoute::kTested, ScopedLinkRoute::kThroughHost}) {
    const ScopedLinkRoute forced(route);
    for (const std::vector<int>& devices : {std::vector{2, 3}, std::vector{1, 2, 3}}) {
      Run(devices, kHost);
      for (const int gpu : devices) Run(devices, gpu);
    }
  }
  EXPECT_THAT(ChosenGpus(), ::testing::IsEmpty());
}

TEST_P(VirtualGpusTest, RestoresTheCallersGpuAndLeavesNoError) {
  ASSERT_EQ(cudaSetDevice(1), cudaSuccess);
  Run({3}, 3);
  EXPECT_THAT(ChosenGpus(), ::testing::ElementsAre(1));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_P(VirtualGpusTest, LeaksNothing) {
  ReleaseCachedMemory();
  const int64_t before = CountOwned();
  Run({2, 3}, 3);
  ReleaseCachedMemory();
  EXPECT_EQ(CountOwned(), before);
}

TEST_P(VirtualGpusTest, SparesACaptureThatAnotherThreadHasBegun) {
  ReleaseCachedMemory();
  ASSERT_EQ(cudaSetDevice(3), cudaSuccess);
  const internal::OwnedQueue captured(internal::GetDevice(3), 1);
  ASSERT_EQ(cudaStreamBeginCapture(captured.stream(), cudaStreamCaptureModeGlobal), cudaSuccess);
  std::thread([] { Run({2, 3}, 3); }).join();
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(captured.stream(), &graph), cudaSuccess);
  EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
}

// Fake GPUs have no graphs, and no cache of memory.
TEST_P(VirtualGpusTest, SurvivesEachFailureOfTheRuntime) {
  constexpr int64_t kNever = std::numeric_limits<int64_t>::max();
  const auto strike = [](int64_t skipped) {
    SCOPED_TRACE(skipped);
    const std::unique_ptr<Job> job = GetParam().make({{2, 3}, 3, /*side=*/4});
    FailCall(skipped);
    const Status status = job->Run();
    const int64_t left = FailCall(-1);
    EXPECT_TRUE(Recovers(*job, status, StatusCode::kDeviceFailure));
    EXPECT_THAT(ChosenGpus(), ::testing::IsEmpty());
    return skipped - left;
  };
  strike(kNever);
  const int64_t count = strike(kNever);
  ASSERT_GT(count, 0);
  ReleaseCachedMemory();
  const int64_t lasting = CountOwned();
  for (const int64_t skipped : EventsToStrike(count)) {
    if (!HasFailure()) strike(skipped);
  }
  ReleaseCachedMemory();
  EXPECT_EQ(CountOwned(), lasting);
}

TEST_P(VirtualGpusTest, RunsOnDifferentGpusFromSeveralThreads) {
  std::vector<std::thread> threads;
  for (int gpu = 1; gpu < kCount; ++gpu) threads.emplace_back([gpu] { Run({gpu}, gpu); });
  for (std::thread& thread : threads) thread.join();
}

OCCATOR_FOR_EVERY_JOB(VirtualGpusTest);

}  // namespace
}  // namespace occator::test::virtual_gpus
