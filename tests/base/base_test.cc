#include <gmock/gmock.h>
#include <omp.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <new>
#include <optional>
#include <thread>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/openmp.h"
#include "internal/base/page_release.h"
#include "internal/base/parallel.h"
#include "internal/base/task_group.h"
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

TEST(ParallelTest, NestedLoopsKeepTheirOwnBoundsOnSeveralThreads) {
  std::vector<int> visits(100);
  for (int loop = 0; loop < 900; ++loop) {
    const int outer = 2 + loop % 3;
    const int inner = 2 + loop / 3 % 3;
    ParallelRanges(outer, 100, 10, [&](int64_t begin, int64_t, int thread) {
      EXPECT_LT(thread, outer);
      std::vector<std::atomic<int>> users(inner);
      ParallelRanges(inner, 10, 1, [&](int64_t i, int64_t, int inner_thread) {
        EXPECT_EQ(++users.at(inner_thread), 1);
        EXPECT_LT(PoolThreadIndex(), outer);
        ++visits[begin + i];
        if (loop % 50 == 0) std::this_thread::yield();
        --users[inner_thread];
      });
    });
  }
  EXPECT_THAT(visits, ::testing::Each(900));
}

// Whether a loop has that many threads at once.
bool GetsThreads(int num_threads) {
  std::atomic<int> joined = 0;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  const auto is_late = [&] { return std::chrono::steady_clock::now() > deadline; };
  ParallelFor(num_threads, num_threads, 1, [&](int64_t) {
    ++joined;
    while (joined != num_threads && !is_late()) std::this_thread::yield();
  });
  return !is_late();
}

TEST(ParallelTest, WakesItsWorkersAfterAPause) {
  EXPECT_TRUE(GetsThreads(3));
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  EXPECT_TRUE(GetsThreads(3));
}

TEST(TaskGroupTest, RunsTasksOfTasksOnSeveralThreads) {
  for (int round = 0; round < 300; ++round) {
    std::atomic<int> leaves = 0;
    const std::function<void(TaskGroup&, int)> branch = [&](TaskGroup& group, int depth) {
      if (depth == 0) return ParallelFor(3, 4, 1, [&](int64_t) { ++leaves; });
      for (int side = 0; side < 2; ++side) group.Spawn([&, depth] { branch(group, depth - 1); });
    };
    const auto run = [&](int64_t) {
      TaskGroup::Run(1 + round % 4, [&](TaskGroup& group) { branch(group, 4); });
    };
    ParallelFor(1 + round % 3, 2, 1, run);
    ASSERT_EQ(leaves, 2 * 16 * 4);
  }
}

TEST(TaskGroupTest, HelpsTheLoopsOfItsTasksAndPassesFailuresOn) {
  const auto root = [](TaskGroup& group) {
    group.Spawn([] { Require(!GetsThreads(3), "all three"); });
  };
  EXPECT_TRUE(FailedWith(CatchAsStatus([&] { TaskGroup::Run(3, root); }), StatusCode::kInvalidInput,
                         "all three"));
}

// As those of two threads do where the runtime has one setting for the process.
TEST(OpenMpTest, ScopesThatOverlapLeaveTheProgramParallel) {
  const int levels = omp_get_max_active_levels();
  const int threads = omp_get_max_threads();
  ASSERT_GT(levels, 0);
  std::optional<ScopedOpenMpThreads> first(1);
  {
    const ScopedOpenMpThreads second(1);
    EXPECT_EQ(omp_get_max_active_levels(), 0);
    first.reset();
  }
  EXPECT_EQ(omp_get_max_active_levels(), levels);
  omp_set_num_threads(threads);
}

// Whichever thread frees it: the caller often frees what a worker allocated.
TEST(PageReleaseTest, GivesBackOnlyWholePagesAndOnlyInItsScope) {
  constexpr int kBytes = 1 << 20;
  std::vector<char> array;
  std::thread([&] { array.assign(kBytes, 1); }).join();
  if (std::less<>()(static_cast<void*>(array.data()), sbrk(0))) GTEST_SKIP() << "in the main heap";
  ScopedPageRelease::Offer(&array[1], kBytes - 2);
  EXPECT_EQ(array[kBytes / 2], 1);
  const ScopedPageRelease release;
  ScopedPageRelease::Offer(&array[1], kBytes - 2);
  EXPECT_EQ(array[kBytes / 2], 0);
  EXPECT_EQ(array.front() + array.back(), 2);
}

TEST(NumThreadsTest, AnAbsurdNumberIsCutToOneThatCanBeStarted) {
  EXPECT_EQ(internal::ResolveNumThreads(3), 3);
  EXPECT_EQ(internal::ResolveNumThreads(1'000'000), 1024);
}

}  // namespace
}  // namespace occator::internal
