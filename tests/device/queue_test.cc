// Links, cached launches and cached memory, and whether fake GPUs catch what they promise to.

#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>

#include <cstdlib>
#include <set>
#include <vector>

#include "internal/base/error.h"
#include "internal/device/block_cache.h"
#include "internal/device/cached_launches.h"
#include "internal/device/link.h"
#include "tests/support/backend.h"
#include "tests/support/fake_gpus.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

using internal::Array;
using internal::CatchAsStatus;
using internal::Event;
using internal::GetDevice;
using internal::HostQueue;
using internal::Link;
using internal::OwnedQueue;
using internal::Queue;
using internal::ScopedLinkRoute;
using ::testing::Each;
using ::testing::ElementsAre;

constexpr int kBytes = 1000;

// Fills an array on the first device, and brings it to the second.
struct Relay {
  Relay(int first, int second)
      : sender(GetDevice(first), 1),
        receiver(GetDevice(second), 1),
        from(sender.device(), kBytes),
        to(receiver.device(), kBytes),
        fork(receiver.device()),
        link(sender.device(), receiver.device(), kBytes) {}

  void Enqueue(const Queue& main, int byte) {
    main.Record(fork);
    sender.Wait(fork);
    sender.FillBytes(from.data(), byte, kBytes);
    link.Send(sender, to.data(), from.data(), kBytes);
    link.Wait(main);
    link.Receive(main, to.data(), kBytes);
  }
  std::vector<char> Deliver(int byte) {
    Enqueue(receiver, byte);
    return to.Download(receiver);
  }

  OwnedQueue sender;
  OwnedQueue receiver;
  Array<char> from;
  Array<char> to;
  Event fork;
  Link link;
};

class LinkTest : public BackendTest {};

TEST_P(LinkTest, DeliversByEitherRouteInCachedLaunches) {
  for (const auto route : {ScopedLinkRoute::kDirect, ScopedLinkRoute::kThroughHost}) {
    const ScopedLinkRoute forced(route);
    Relay relay(device_id(), device_id());
    EXPECT_EQ(relay.link.is_direct(), route == ScopedLinkRoute::kDirect);
    EXPECT_THAT(relay.Deliver(5), Each(5));
    internal::CachedLaunches launches;
    for (int run = 0; run < 2; ++run) {
      queue().Zero(relay.to.data(), kBytes);
      launches.Run(queue(), [&](const Queue& main) { relay.Enqueue(main, 7); });
      EXPECT_THAT(relay.to.Download(queue()), Each(7));
    }
  }
}

TEST_P(LinkTest, CachedLaunchesWorkAfterAFailureToRecordThem) {
  Relay relay(device_id(), device_id());
  internal::CachedLaunches launches;
  const Status status = CatchAsStatus([&] {
    launches.Run(queue(), [&](const Queue& main) {
      main.Record(relay.fork);
      relay.sender.Wait(relay.fork);
      internal::Fail(StatusCode::kOutOfMemory, "halfway");
    });
  });
  EXPECT_TRUE(FailedWith(status, StatusCode::kOutOfMemory, "halfway"));
  launches.Run(queue(), [&](const Queue& main) { relay.Enqueue(main, 7); });
  EXPECT_THAT(relay.to.Download(queue()), Each(7));
}

OCCATOR_ON_EVERY_BACKEND(LinkTest);

TEST(LinkBetweenGpusTest, GoesThroughTheHostUnlessPeerCopiesWork) {
  for (const auto peer : {PeerCopies::kWork, PeerCopies::kAreRefused, PeerCopies::kAreCorrupted}) {
    FakeGpus machine({.count = 3, .peer_copies = peer});
    Relay relay(2, 1);
    machine.ResetCounts();
    relay.Enqueue(relay.receiver, 9);
    EXPECT_EQ(machine.counts().host_synchronizations, 0);
    EXPECT_EQ(machine.counts().BytesCopied(2, peer == PeerCopies::kWork ? 1 : kHost), kBytes);
    EXPECT_THAT(relay.to.Download(relay.receiver), Each(9));
  }
}

TEST(LinkBetweenGpusTest, TestsEachOrderedPairOnce) {
  FakeGpus machine({.count = 2});
  const Link first(GetDevice(0), GetDevice(1), kBytes);
  machine.ResetCounts();
  const Link again(GetDevice(0), GetDevice(1), kBytes);
  const Link back(GetDevice(1), GetDevice(0), kBytes);
  EXPECT_EQ(machine.counts().BytesCopied(0, 1), 0);
  EXPECT_GT(machine.counts().BytesCopied(1, 0), 0);
}

TEST(FakeGpusTest, OrderIsRandomAcrossStreamsAndFollowsTheSeed) {
  const auto order_for = [](uint64_t seed) {
    const FakeGpus machine({.seed = seed});
    std::string order;
    const OwnedQueue first(GetDevice(0), 1);
    const OwnedQueue second(GetDevice(0), 1);
    for (const char step : {'a', 'b'}) HostQueue(first).Run([&order, step] { order += step; });
    HostQueue(second).Run([&order] { order += 'x'; });
    EXPECT_EQ(order, "");
    first.Synchronize();
    second.Synchronize();
    return order;
  };
  std::set<std::string> orders;
  for (uint64_t seed = 0; seed < 100; ++seed) orders.insert(order_for(seed));
  EXPECT_THAT(orders, ElementsAre("abx", "axb", "xab"));
  EXPECT_EQ(order_for(3), order_for(3));
}

TEST(FakeGpusTest, ReadsOrdinaryMemoryAtOnceAndPinnedMemoryLater) {
  const FakeGpus machine;
  const OwnedQueue queue(GetDevice(0), 1);
  Array<int> pinned = Array<int>::Pinned(queue.device(), 1);
  Array<int> on_gpu(queue.device(), 3);
  int ordinary = pinned.data()[0] = 1;
  queue.Copy(on_gpu.data(), &ordinary, 1);
  queue.Copy(on_gpu.data() + 1, pinned.data(), 1);
  ordinary = pinned.data()[0] = 2;
  EXPECT_THAT(on_gpu.Download(queue), ElementsAre(1, 2, -1));
}

TEST(FakeGpusTest, ADroppedWaitShowsWithEverySeed) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    FakeGpus machine({.count = 2, .seed = seed});
    Relay relay(0, 1);
    machine.DropWait(1);
    EXPECT_THAT(relay.Deliver(9), Each(static_cast<char>(-1)));
    EXPECT_TRUE(machine.dropped_wait_ordered_work());
  }
}

TEST(FakeGpusTest, FailsTheChosenAllocationOnceAndCountsThePeak) {
  FakeGpus machine({.bytes_each = 3 * kBytes});
  const auto allocate = [](int bytes) {
    return CatchAsStatus([&] { const Array<char> array(GetDevice(0), bytes); });
  };
  machine.FailAllocation(1);
  EXPECT_OK(allocate(kBytes));
  EXPECT_TRUE(FailedWith(allocate(kBytes), StatusCode::kOutOfMemory));
  EXPECT_OK(allocate(3 * kBytes));
  EXPECT_TRUE(FailedWith(allocate(4096), StatusCode::kOutOfMemory, "4.0 KiB and GPU 0 has 2.9"));
  EXPECT_THAT(machine.counts().peak_bytes, ElementsAre(3 * kBytes));
  EXPECT_EQ(machine.live_bytes(0), 0);
}

TEST(FakeGpusTest, FailsTheTestOnEachMisuse) {
  const FakeGpus machine({.count = 2});
  const OwnedQueue zero(GetDevice(0), 1);
  const Queue one(GetDevice(1), nullptr, 1);
  const Event event(zero.device());
  Array<char> memory(zero.device(), kBytes);
  char* const data = memory.data();
  const auto attempt = [](const std::function<void()>& misuse) {
    return CatchAsStatus(misuse).ok();
  };
  EXPECT_NONFATAL_FAILURE(attempt([&] { one.Record(event); }), "an event of GPU 0");
  EXPECT_NONFATAL_FAILURE(attempt([&] { one.device().Synchronize(zero.stream()); }),
                          "a stream of GPU 0");
  EXPECT_NONFATAL_FAILURE(attempt([&] { one.Copy(data, "a", 1); }), "without peer access");
  EXPECT_NONFATAL_FAILURE(attempt([&] { zero.Copy(data + kBytes, "a", 1); }), "not allocated");
  HostQueue(zero).Run([data] { data[kBytes] = 0; });
  EXPECT_NONFATAL_FAILURE(memory = {}, "past the end");
}

void TouchMemoryOfGpuZero(int toucher) {
  const FakeGpus machine({.count = 2});
  Array<char> memory(GetDevice(0), 1);
  const HostQueue queue({GetDevice(toucher), nullptr, 1});
  queue.Run([data = memory.data()] { *static_cast<volatile char*>(data) = 1; });
  queue.Synchronize();
}

TEST(FakeGpusDeathTest, OnlyAGpusOwnWorkCanTouchItsMemory) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  TouchMemoryOfGpuZero(0);
  EXPECT_DEATH(TouchMemoryOfGpuZero(1), "was touched");
  EXPECT_DEATH(TouchMemoryOfGpuZero(kHost), "was touched");
}

class BlockCacheTest : public ::testing::Test {
 protected:
  ~BlockCacheTest() override {
    cache_.Clear();
    EXPECT_TRUE(held_.empty());
  }

  size_t room_ = 100;
  int waits_ = 0;
  bool can_wait_ = true;
  std::set<void*> held_;
  internal::BlockCache cache_{
      1000,
      {[this](int64_t bytes) {
         return held_.size() < room_ ? *held_.insert(std::malloc(bytes)).first : nullptr;
       },
       [this](void* block) {
         held_.erase(block);
         std::free(block);
       },
       [this] {
         ++waits_;
         return can_wait_;
       }}};
};

TEST_F(BlockCacheTest, ReusesABlockOfAboutTheSizeAfterWaiting) {
  void* block = cache_.Allocate(100);
  cache_.Free(block);
  EXPECT_EQ(waits_, 1);
  for (const int bytes : {90, 100, 101, 50}) {
    void* next = cache_.Allocate(bytes);
    EXPECT_EQ(next == block, bytes == 90 || bytes == 100) << bytes;
    cache_.Free(next);
  }
}

TEST_F(BlockCacheTest, KeepsNoBlockThatUnknownWorkMayUse) {
  void* in_a_graph = cache_.Allocate(100);
  cache_.KeepNoneNowInUse();
  cache_.Free(in_a_graph);
  cache_.Free(cache_.Allocate(100), /*may_keep=*/false);
  can_wait_ = false;
  cache_.Free(cache_.Allocate(100));
  EXPECT_TRUE(held_.empty());
  can_wait_ = true;
  cache_.Free(cache_.Allocate(100));
  EXPECT_EQ(cache_.idle_bytes(), 100);
}

TEST_F(BlockCacheTest, StaysWithinItsLimit) {
  std::vector<void*> blocks;
  for (const int bytes : {400, 400, 400, 900}) blocks.push_back(cache_.Allocate(bytes));
  for (void* block : blocks) cache_.Free(block);
  EXPECT_EQ(cache_.idle_bytes(), 800);
  EXPECT_EQ(held_, (std::set{blocks[1], blocks[2]}));
}

TEST_F(BlockCacheTest, GivesUpWhatItKeepsBeforeItFails) {
  room_ = 1;
  cache_.Free(cache_.Allocate(10));
  void* block = cache_.Allocate(400);
  ASSERT_NE(block, nullptr);
  EXPECT_EQ(cache_.Allocate(10), nullptr);
  cache_.Free(block);
}

}  // namespace
}  // namespace occator::test
