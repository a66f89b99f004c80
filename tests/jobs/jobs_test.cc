// What holds of every entry point: which devices it uses, and that solvers share nothing.

#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <thread>

#include "internal/base/parallel.h"
#include "internal/base/task_group.h"
#include "internal/device/device.h"
#include "tests/jobs/job.h"
#include "tests/support/backend.h"
#include "tests/support/fake_gpus.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

class JobTest : public ::testing::TestWithParam<JobKind> {
 protected:
  static std::unique_ptr<Job> Make(const JobSetup& setup) { return GetParam().make(setup); }

  static void ExpectSameBitsAtOnce(const std::vector<JobSetup>& setups) {
    std::vector<std::vector<double>> alone;
    for (const JobSetup& setup : setups) {
      const std::unique_ptr<Job> job = Make(setup);
      ASSERT_TRUE(RunsToTheKnownSolution(*job));
      alone.push_back(job->solution());
    }
    std::vector<std::thread> threads;
    for (size_t i = 0; i < setups.size(); ++i) {
      threads.emplace_back([&, i] {
        for (int repeat = 0; repeat < 2; ++repeat) {
          const std::unique_ptr<Job> job = Make(setups[i]);
          EXPECT_OK(job->Run());
          EXPECT_TRUE(job->solution() == alone[i]) << "thread " << i;
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
  }
};

TEST_P(JobTest, UsesOnlyTheListedGpusAndRestoresTheCallers) {
  for (const int arrays : {kHost, 2, 3}) {
    const FakeGpus machine({.count = 4, .current = 1});
    EXPECT_TRUE(RunsToTheKnownSolution(*Make({.devices = {2, 3}, .arrays = arrays})));
    EXPECT_EQ(internal::CurrentGpu(), 1);
    EXPECT_THAT(machine.counts().calls_on,
                ::testing::ElementsAre(0, 0, ::testing::_, ::testing::_));
    EXPECT_GT(machine.counts().kernels, 0);
    EXPECT_EQ(machine.live_objects(), 0);
  }
}

TEST_P(JobTest, CopiesOrRefusesArraysOfAGpuThatIsNotListed) {
  const FakeGpus machine({.count = 4});
  const std::unique_ptr<Job> job = Make({.devices = {2}, .arrays = 3});
  const Status status = job->Run();
  if (status.ok()) {
    EXPECT_TRUE(HasTheKnownSolution(*job));
  } else {
    EXPECT_TRUE(FailedWith(status, StatusCode::kInvalidInput, "GPU 3"));
    EXPECT_THAT(status.message(), ::testing::HasSubstr("2"));
  }
}

TEST_P(JobTest, RefusesAGpuThatIsMissing) {
  const FakeGpus machine({.count = 2});
  EXPECT_TRUE(FailedWith(Make({.devices = {2}})->Run(), StatusCode::kDeviceUnavailable, "GPU 2"));
}

TEST_P(JobTest, SurvivesPeerCopiesThatAreRefusedOrCorrupt) {
  for (const PeerCopies peer_copies : {PeerCopies::kAreRefused, PeerCopies::kAreCorrupted}) {
    const FakeGpus machine({.count = 3, .peer_copies = peer_copies});
    EXPECT_TRUE(RunsToTheKnownSolution(*Make({.devices = {0, 1, 2}, .arrays = 1})));
  }
}

TEST_P(JobTest, EightThreadsGiveTheBitsThatEachGivesAlone) {
  std::vector<JobSetup> setups(8, {.devices = {kHost}, .side = 4});
  for (int i = 0; i < 8; ++i) setups[i].num_layers = 4 + 2 * i;
  ExpectSameBitsAtOnce(setups);
}

// Large enough for most loops to be divided.
TEST_P(JobTest, ReachesTheKnownSolutionOnSeveralThreads) {
  const int num_layers = 500 / GetParam().unknowns_per_node;
  EXPECT_TRUE(RunsToTheKnownSolution(
      *Make({.devices = {kHost}, .side = 6, .num_layers = num_layers, .num_threads = 4})));
}

TEST_P(JobTest, SolversInSeveralThreadsShareNothing) {
  const FakeGpus machine({.count = 3});
  ExpectSameBitsAtOnce({{.devices = {0}, .arrays = 0},
                        {.devices = {0}, .side = 6},
                        {.devices = {1, 2}, .arrays = 2},
                        {.devices = {kHost}, .side = 7}});
}

TEST_P(JobTest, SolversInSeveralThreadsShareNothingOnCuda) {
  OCCATOR_SKIP_WITHOUT_GPU();
  ExpectSameBitsAtOnce({{.devices = {0}, .arrays = 0, .side = 12},
                        {.devices = {0}, .side = 13},
                        {.devices = {0, 0}, .arrays = 0, .side = 14},
                        {.devices = {0}, .arrays = 0, .side = 15, .num_threads = 2}});
}

OCCATOR_FOR_EVERY_JOB(JobTest);

TEST(ThreadsTest, RunTasksForCallersThatThenEnd) {
  const auto call = [] {
    std::atomic<int64_t> visits = 0;
    const auto visit = [&](int64_t begin, int64_t end, int /*thread*/) {
      std::this_thread::sleep_for(std::chrono::microseconds(20));
      visits += end - begin;
    };
    internal::TaskGroup::Run(3, [&](internal::TaskGroup& tasks) {
      for (int k = 0; k < 20; ++k) tasks.Spawn([&] { internal::ParallelRanges(3, 5, 2, visit); });
    });
    EXPECT_EQ(visits, 100);
  };
  for (int round = 0; round < 100; ++round) {
    std::thread first(call);
    std::thread second(call);
    call();
    first.join();
    second.join();
  }
}

class EveryJobTest : public BackendTest {};

TEST_P(EveryJobTest, ReachesTheKnownSolution) {
  for (const JobKind& kind : AllJobKinds()) {
    const JobSetup setup = {.devices = {device_id()}, .arrays = device_id(), .side = 10};
    EXPECT_TRUE(RunsToTheKnownSolution(*kind.make(setup))) << kind;
  }
}

TEST_P(EveryJobTest, RunsInSeveralProcessesAtOnce) {
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  const std::string filter = "--gtest_filter=EveryJobTest.ReachesTheKnownSolution/" +
                             BackendName({GetParam(), /*an_index=*/0});
  const auto run = [&] {
    // A child that took a shard of its one test might run none.
    const ProgramResult result =
        RunProgram({"env", "-u", "GTEST_TOTAL_SHARDS", "-u", "GTEST_SHARD_INDEX", program, filter});
    EXPECT_THAT(result.output, ::testing::HasSubstr("[  PASSED  ] 1 test"));
  };
  std::thread other(run);
  run();
  other.join();
}

OCCATOR_ON_EVERY_BACKEND(EveryJobTest);

}  // namespace
}  // namespace occator::test
