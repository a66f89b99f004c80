#include <gmock/gmock.h>

#include <new>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/parallel.h"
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

}  // namespace
}  // namespace occator::internal
