// Each allocation and each call to a device fails in turn. Pretend GPUs find the leaks of device
// memory, streams and events, and the address sanitizer those of the host.

#include <gtest/gtest.h>

#include <limits>

#include "tests/jobs/host_faults.h"
#include "tests/jobs/job.h"
#include "tests/support/pretend_gpus.h"

namespace occator::test {
namespace {

constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

class FaultTest : public ::testing::TestWithParam<JobKind> {
 protected:
  struct Fault {
    StatusCode code;
    std::function<void(PretendGpus&, int64_t skipped)> arm;
    // Returns how many of kNever events have passed, and whether the fault has struck.
    std::function<std::pair<int64_t, bool>(PretendGpus&)> disarm;
  };

  static Fault OnHost(Allocator allocator) {
    return {StatusCode::kOutOfMemory,
            [=](PretendGpus&, int64_t skipped) { FailHostAllocation(allocator, skipped); },
            [](PretendGpus&) {
              const int64_t left = CallOffHostFailure();
              return std::pair(left < 0 ? 0 : kNever - left, left < 0);
            }};
  }

  static Fault OnGpus(StatusCode code, void (PretendGpus::*fail)(int64_t),
                      int64_t PretendCounts::*count) {
    return {code, fail, [=](PretendGpus& gpus) {
              return std::pair(gpus.counts().*count, gpus.fault_struck());
            }};
  }

  static void StrikeEach(const Fault& fault) {
    const std::vector<JobSetup> setups = {{.devices = {kHost}, .side = 3},
                                          {.devices = {1}, .side = 3},
                                          {.devices = {2, 1}, .arrays = 1, .side = 4}};
    for (const JobSetup& setup : setups) {
      SCOPED_TRACE(::testing::PrintToString(setup.devices));
      // The first run also makes what lasts as long as the process.
      Strike(fault, setup, kNever);
      for (const int64_t skipped : EventsToStrike(Strike(fault, setup, kNever))) {
        if (!HasFailure()) Strike(fault, setup, skipped);
      }
    }
  }

 private:
  // Returns the number of events.
  static int64_t Strike(const Fault& fault, const JobSetup& setup, int64_t skipped) {
    SCOPED_TRACE(skipped);
    PretendGpus gpus({.count = 3, .seed = static_cast<uint64_t>(skipped)});
    const std::unique_ptr<Job> job = GetParam().make(setup);
    fault.arm(gpus, skipped);
    const Status status = job->Run();
    const auto [count, struck] = fault.disarm(gpus);
    EXPECT_EQ(struck, skipped != kNever);
    EXPECT_TRUE(Recovers(*job, status, struck ? fault.code : StatusCode::kSuccess));
    return count;
  }
};

TEST_P(FaultTest, SurvivesEachFailureOfNew) { StrikeEach(OnHost(Allocator::kNew)); }

TEST_P(FaultTest, SurvivesEachFailureOfAHostArray) { StrikeEach(OnHost(Allocator::kHostDevice)); }

TEST_P(FaultTest, SurvivesEachFailureInCholmod) { StrikeEach(OnHost(Allocator::kCholmod)); }

TEST_P(FaultTest, SurvivesEachFailureOfADeviceAllocation) {
  StrikeEach(
      OnGpus(StatusCode::kOutOfMemory, &PretendGpus::FailAllocation, &PretendCounts::allocations));
}

TEST_P(FaultTest, SurvivesEachFailureOfADeviceCall) {
  StrikeEach(OnGpus(StatusCode::kDeviceFailure, &PretendGpus::FailCall, &PretendCounts::calls));
}

OCCATOR_FOR_EVERY_JOB(FaultTest);

}  // namespace
}  // namespace occator::test
