#include <gtest/gtest.h>

#include <vector>

#include "internal/base/thread_ranks.h"

namespace occator::internal {
namespace {

TEST(CommunicatorTest, SumsInTheOrderOfTheRanks) {
  const auto term = [](int rank, int i) { return 1.0 / (3 + rank * 7 + i % 101); };
  for (const int count : {0, 2, 300'001}) {
    ThreadRanks(3).Run([&](Communicator& ranks) {
      std::vector<double> values(count);
      std::vector<double> expected(count);
      for (int i = 0; i < count; ++i) {
        values[i] = term(ranks.rank(), i);
        expected[i] = term(0, i) + term(1, i) + term(2, i);
      }
      ranks.Sum(values.data(), count);
      EXPECT_TRUE(values == expected);
      EXPECT_LT(ranks.bytes_sent(), 16 * count + 200);
    });
  }
}

TEST(CommunicatorTest, MovesListsAndMessages) {
  ThreadRanks(3).Run([](Communicator& ranks) {
    const int rank = ranks.rank();
    const std::vector<std::vector<int>> all = {{}, {1}, {2, 2}};
    EXPECT_EQ(ranks.AllGatherLists(all[rank]), all);
    EXPECT_EQ(ranks.AllToAll(all), std::vector(3, all[rank]));
    EXPECT_EQ(ranks.Gather(all[rank], 1)[2].size(), rank == 1 ? 2 : 0);
    std::vector<int> list = all[rank];
    ranks.Broadcast(list, 2);
    EXPECT_EQ(list, all[2]);
    int received = -1;
    ranks.Send((rank + 1) % 3, /*tag=*/5, &rank, sizeof(rank));
    ranks.Receive((rank + 2) % 3, /*tag=*/5, &received, sizeof(received));
    ranks.WaitForSends();
    EXPECT_EQ(received, (rank + 2) % 3);
  });
}

TEST(CommunicatorTest, RanksGoOnAfterAnInnerFailureAndNotAfterAnOuterOne) {
  const auto work = [](Communicator& ranks) {
    const auto inner = [&](int failing) {
      return CatchAsStatus([&] {
        ranks.Together([&] {
          Require(ranks.rank() != failing, "inner");
          ranks.Barrier();
        });
      });
    };
    EXPECT_EQ(inner(1).message(), "inner");
    EXPECT_EQ(ranks.Sum(1), 3);
    Require(ranks.rank() != 2, "outer");
    EXPECT_EQ(inner(0).message(), "outer");
    ranks.Barrier();
    ADD_FAILURE();
  };
  ThreadRanks ranks(3);
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(CatchAsStatus([&] { ranks.Run(work); }).message(), "outer");
    EXPECT_EQ(ranks.failed_rank(), 2);
  }
}

}  // namespace
}  // namespace occator::internal
