// Each allocation and each call to a device fails in turn: once, and from then on. The caller gets
// a status, its inputs are intact, the next call works, and nothing leaks. Fake GPUs find the
// leaks of device memory, streams and events, and the address sanitizer those of the host's arrays.

#include <gtest/gtest.h>

#include <limits>
#include <map>
#include <optional>
#include <set>

#include "internal/base/host_memory.h"
#include "tests/jobs/fault_sample.h"
#include "tests/jobs/host_faults.h"
#include "tests/jobs/job.h"
#include "tests/support/event_log.h"
#include "tests/support/fake_gpus.h"
#include "tests/support/fake_memory.h"

namespace occator::test {
namespace {

constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

class FaultTest : public ::testing::TestWithParam<JobKind> {
 protected:
  struct Fault {
    StatusCode code;
    std::function<void(FakeGpus&, int64_t skipped, bool lasts)> arm;
    // Returns how many of kNever events have passed, and whether the fault has struck.
    std::function<std::pair<int64_t, bool>(FakeGpus&)> disarm;
  };

  static Fault OnHost(Allocator allocator) {
    return {StatusCode::kOutOfMemory,
            [=](FakeGpus&, int64_t skipped, bool lasts) {
              FailHostAllocation(allocator, skipped, lasts);
            },
            [](FakeGpus&) {
              const int64_t left = CallOffHostFailure();
              return std::pair(left < 0 ? 0 : kNever - left, left < 0);
            }};
  }

  static Fault OnGpus(StatusCode code, void (FakeGpus::*fail)(int64_t),
                      int64_t FakeCounts::*count) {
    return {code,
            [=](FakeGpus& gpus, int64_t skipped, bool) {
              gpus.ResetCounts();
              (gpus.*fail)(skipped);
            },
            [=](FakeGpus& gpus) {
              const std::pair result(gpus.counts().*count, gpus.fault_struck());
              (gpus.*fail)(-1);
              return result;
            }};
  }

  // Returns how many faults have struck.
  int StrikeEach(const Fault& fault) {
    // The first is large enough to be dissected.
    const std::vector<JobSetup> setups = {{.devices = {kHost}, .side = 3, .num_layers = 12},
                                          {.devices = {1}, .side = 3},
                                          {.devices = {2, 1}, .arrays = 1, .side = 4}};
    for (const JobSetup& setup : setups) {
      SCOPED_TRACE(::testing::PrintToString(setup.devices));
      const std::vector<int64_t> events = ChooseEvents(fault, setup);
      for (size_t k = 0; k < events.size() && !HasFailure(); ++k) {
        std::optional<UnguardedMemory> unguarded;
        if (k % 8 != 0) unguarded.emplace();
        Strike(fault, setup, events[k], /*lasts=*/false);
        // These differ only in how they end, so a part of them will do.
        if (k % 4 == 0) Strike(fault, setup, events[k], /*lasts=*/true);
      }
    }
    return num_struck_;
  }

  // Jobs share most of their code, and a loop's rounds fail alike. So beside each job's sample, a
  // full sweep takes each call stack in the first run that has it: its first and its last event
  // there.
  std::vector<int64_t> ChooseEvents(const Fault& fault, const JobSetup& setup) {
    static std::set<uint64_t> swept_stacks;
    const int64_t count = CountEvents(fault, setup);
    std::vector<int64_t> sample = SampleOfEvents(count);
    if (!StrikesEveryFault()) return sample;
    std::set<int64_t> events(sample.begin(), sample.end());
    StartEventLog();
    RunStruck(fault, setup, kNever, /*lasts=*/false);
    const std::vector<uint64_t> stacks = EndEventLog();
    std::map<uint64_t, int64_t> last_events;
    for (int64_t event = 0; event < static_cast<int64_t>(stacks.size()); ++event) {
      if (swept_stacks.count(stacks[event]) > 0) continue;
      if (last_events.count(stacks[event]) == 0) events.insert(event);
      last_events[stacks[event]] = event;
    }
    for (const auto& [stack, event] : last_events) {
      swept_stacks.insert(stack);
      events.insert(event);
    }
    EXPECT_EQ(stacks.empty(), count == 0);
    return {events.begin(), events.end()};
  }

  int64_t CountEvents(const Fault& fault, const JobSetup& setup) {
    // The first run also makes what lasts as long as the process.
    internal::HostMemoryLeft();
    RunStruck(fault, setup, kNever, /*lasts=*/false);
    return Strike(fault, setup, kNever, /*lasts=*/false);
  }

  // Returns the number of events.
  int64_t Strike(const Fault& fault, const JobSetup& setup, int64_t skipped, bool lasts) {
    SCOPED_TRACE(::testing::Message() << (lasts ? "from event " : "event ") << skipped);
    const int64_t blocks = LiveHostBlocks();
    const int64_t count = RunStruck(fault, setup, skipped, lasts);
    EXPECT_TRUE(HasFailure() || LiveHostBlocks() == blocks) << "the host's memory leaked";
    return count;
  }

  int num_struck_ = 0;

 private:
  int64_t RunStruck(const Fault& fault, const JobSetup& setup, int64_t skipped, bool lasts) {
    FakeGpus gpus({.count = 3, .seed = static_cast<uint64_t>(skipped), .faults_last = lasts});
    std::unique_ptr<Job> job = GetParam().make(setup);
    fault.arm(gpus, skipped, lasts);
    const Status status = job->Run();
    const auto [count, struck] = fault.disarm(gpus);
    num_struck_ += struck;
    // What threads allocate depends on which of them gets which work.
    EXPECT_TRUE(struck == (skipped != kNever) || setup.num_threads > 1);
    EXPECT_TRUE(Recovers(*job, status, struck ? fault.code : StatusCode::kSuccess));
    // Destructors have no status to return.
    fault.arm(gpus, 0, lasts);
    job.reset();
    fault.disarm(gpus);
    return count;
  }
};

TEST_P(FaultTest, SurvivesEachFailureOfNew) { EXPECT_GT(StrikeEach(OnHost(Allocator::kNew)), 0); }

TEST_P(FaultTest, SurvivesEachFailureOfAHostArray) {
  EXPECT_GT(StrikeEach(OnHost(Allocator::kHostDevice)), 0);
}

TEST_P(FaultTest, SurvivesEachFailureInCholmod) {
  const int num_struck = StrikeEach(OnHost(Allocator::kCholmod));
  const bool factorizes_with_cholmod = GetParam().name == "Cholmod";
  if (num_struck == 0 && !factorizes_with_cholmod) GTEST_SKIP() << "The job does not call CHOLMOD";
  EXPECT_GT(num_struck, 0);
}

TEST_P(FaultTest, SurvivesEachFailureOfADeviceAllocation) {
  EXPECT_GT(StrikeEach(OnGpus(StatusCode::kOutOfMemory, &FakeGpus::FailAllocation,
                              &FakeCounts::allocations)),
            0);
}

TEST_P(FaultTest, SurvivesEachFailureOfADeviceCall) {
  EXPECT_GT(StrikeEach(OnGpus(StatusCode::kDeviceFailure, &FakeGpus::FailCall, &FakeCounts::calls)),
            0);
}

// An exception that left a worker thread would end the process.
TEST_P(FaultTest, SurvivesFailuresOfNewOnSeveralThreads) {
  constexpr int kStrikes = 4;
  const Fault fault = OnHost(Allocator::kNew);
  const int num_layers = 120 / GetParam().unknowns_per_node;
  const JobSetup setup = {
      .devices = {kHost}, .side = 4, .num_layers = num_layers, .num_threads = 3};
  const int64_t count = CountEvents(fault, setup);
  for (int k = 0; k < kStrikes; ++k) {
    Strike(fault, setup, count * (2 * k + 1) / (2 * kStrikes), /*lasts=*/k % 2 == 0);
  }
  EXPECT_GT(num_struck_, 0);
}

OCCATOR_FOR_EVERY_JOB(FaultTest);

}  // namespace
}  // namespace occator::test
