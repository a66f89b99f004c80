#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <new>
#include <thread>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/parallel.h"
#include "internal/base/standing_team.h"
#include "tests/support/status.h"

namespace occator::internal {
namespace {

using test::FailedWith;

TEST(ErrorTest, EveryKindOfExceptionBecomesAStatus) {
  EXPECT_OK(CatchAsStatus([] { Require(true, "unseen"); }));
  EXPECT_TRUE(FailedWith(CatchAsStatus([] { Fail(StatusCode::kNotConverged, "after ", 3); }),
                         StatusCode::kNotConverged, "after 3"));
  EXPECT_TRUE(FailedWith(CatchAsStatus([] { throw std::bad_alloc(); }), StatusCode::kOutOfMemory));
  std::vector<char> bytes;
  EXPECT_TRUE(FailedWith(CatchAsStatus([&] { bytes.reserve(bytes.max_size() + 1); }),
                         StatusCode::kOutOfMemory));
}

TEST(ErrorTest, FormatsBytesInBinaryUnits) {
  EXPECT_EQ(FormatBytes(1023), "1023 bytes");
  EXPECT_EQ(FormatBytes(1536), "1.5 KiB");
  EXPECT_EQ(FormatBytes(INT64_MAX), "8.0 EiB");
}

TEST(ParallelTest, VisitsEachIndexOnceWithinTheThreadBound) {
  for (const int threads : {1, 3}) {
    std::vector<int> visits(1001);
    ParallelRanges(threads, 1001, 10, [&](int64_t begin, int64_t end, int thread) {
      EXPECT_LT(thread, threads);
      for (int64_t i = begin; i < end; ++i) ++visits[i];
    });
    EXPECT_THAT(visits, ::testing::Each(1));
  }
}

TEST(ParallelTest, ReportsTheEarliestFailure) {
  const Status status = CatchAsStatus(
      [] { ParallelFor(4, 1000, 1, [](int64_t i) { Require(i < 500, "index ", i, "."); }); });
  EXPECT_TRUE(FailedWith(status, StatusCode::kInvalidInput, "index 500."));
}

TEST(StandingTeamTest, ServesLoopsWithinTheirOwnBoundsAndPassesFailuresOn) {
  std::vector<int> visits(100);
  const auto job = [&] {
    for (int loop = 0; loop < 300; ++loop) {
      const int threads = 2 + loop % 3;
      ParallelRanges(threads, 100, 10, [&](int64_t begin, int64_t, int thread) {
        EXPECT_LT(thread, threads);
        ParallelFor(threads, 10, 1, [&](int64_t i) { ++visits[begin + i]; });
      });
    }
    ParallelFor(3, 100, 1, [](int64_t i) { Require(i < 50, "index ", i, "."); });
  };
  EXPECT_TRUE(FailedWith(CatchAsStatus([&] { WithStandingTeam(3, job); }),
                         StatusCode::kInvalidInput, "index 50."));
  EXPECT_THAT(visits, ::testing::Each(300));
}

TEST(StandingTeamTest, WakesItsMembersAfterAPause) {
  std::atomic<int> joined = 0;
  WithStandingTeam(3, [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    ShareWork(3, [&](int thread) {
      joined |= 1 << thread;
      while (joined != 7 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    });
  });
  EXPECT_EQ(joined, 7);
}

TEST(NumThreadsTest, AnAbsurdNumberIsCutToOneThatCanBeStarted) {
  EXPECT_EQ(internal::ResolveNumThreads(3), 3);
  EXPECT_EQ(internal::ResolveNumThreads(1'000'000), 1024);
}

}  // namespace
}  // namespace occator::internal
