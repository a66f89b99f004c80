#include "internal/base/thread_ranks.h"

#include <atomic>
#include <chrono>
#include <cstring>
#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "internal/base/waiter.h"

namespace occator::internal {

// What the ranks share.
class ThreadRanks::Hub {
 public:
  struct Letter {
    int from;
    int tag;
    std::vector<char> bytes;
  };
  struct Seat {
    Waiter waiter;
    // The number of barriers that the rank has entered, and what it offers at the last.
    std::atomic<int64_t> barriers = 0;
    const void* offer = nullptr;
    std::mutex mutex;
    std::list<Letter> letters;
    std::atomic<int64_t> num_delivered = 0;
  };

  explicit Hub(int size) : seats_(size) {}

  Seat& seat(int rank) { return seats_[rank]; }

  template <typename Condition>
  void Await(int rank, const Condition& condition) {
    using std::chrono::microseconds;
    seats_[rank].waiter.Await(microseconds(2), microseconds(200), condition);
  }

  void Barrier(int rank) {
    const int64_t number = ++seats_[rank].barriers;
    for (Seat& seat : seats_) seat.waiter.Wake();
    for (const Seat& seat : seats_) Await(rank, [&] { return seat.barriers >= number; });
  }

 private:
  std::vector<Seat> seats_;
};

class ThreadRanks::Member final : public Communicator {
 public:
  Member(Hub& hub, int rank, int size) : Communicator(rank, size), hub_(hub) {}

  void Receive(int from, int tag, void* data, int64_t bytes) override {
    Hub::Seat& own = hub_.seat(rank());
    const auto has_left = [&] { return hub_.seat(from).barriers > own.barriers; };
    while (true) {
      const bool none_to_come = has_left();
      const int64_t seen = own.num_delivered;
      if (Take(from, tag, data, bytes)) return;
      // The sender had no memory for the message, and waits to say so.
      if (none_to_come) Fail(StatusCode::kOutOfMemory, "out of memory");
      hub_.Await(rank(), [&] { return own.num_delivered != seen || has_left(); });
    }
  }
  void WaitForSends() override {}

 private:
  bool Take(int from, int tag, void* data, int64_t bytes) {
    Hub::Seat& own = hub_.seat(rank());
    const std::lock_guard lock(own.mutex);
    const auto letter = std::find_if(own.letters.begin(), own.letters.end(),
                                     [&](const auto& l) { return l.from == from && l.tag == tag; });
    if (letter == own.letters.end()) return false;
    std::copy_n(letter->bytes.begin(), bytes, static_cast<char*>(data));
    own.letters.erase(letter);
    return true;
  }

  void StartSend(int to, int tag, const Outgoing& message) override {
    const char* data = static_cast<const char*>(message.data);
    Hub::Letter letter = {rank(), tag, {data, data + message.bytes}};
    Hub::Seat& seat = hub_.seat(to);
    {
      const std::lock_guard lock(seat.mutex);
      seat.letters.push_back(std::move(letter));
    }
    ++seat.num_delivered;
    seat.waiter.Wake();
  }

  // Calls read(r, the offer of rank r) for every rank.
  template <typename Read>
  void Trade(const void* offer, const Read& read) {
    hub_.seat(rank()).offer = offer;
    hub_.Barrier(rank());
    for (int r = 0; r < size(); ++r) read(r, hub_.seat(r).offer);
    hub_.Barrier(rank());
  }

  void GatherBytes(const void* own, int bytes, void* all) override {
    Trade(own, [&](int64_t r, const void* offer) {
      std::memcpy(static_cast<char*>(all) + r * bytes, offer, bytes);
    });
  }

  void ExchangeBytes(const Outgoing* sends, const Incoming* receives) override {
    Trade(sends, [&](int r, const void* offer) {
      const Outgoing& send = static_cast<const Outgoing*>(offer)[rank()];
      if (send.bytes > 0) std::memcpy(receives[r].data, send.data, send.bytes);
    });
  }

  Hub& hub_;
};

ThreadRanks::ThreadRanks(int size) : hub_(std::make_unique<Hub>(size)) {
  for (int r = 0; r < size; ++r) members_.push_back(std::make_unique<Member>(*hub_, r, size));
}

ThreadRanks::~ThreadRanks() = default;

void ThreadRanks::Run(const std::function<void(Communicator&)>& work) {
  failed_rank_ = -1;
  std::vector<std::exception_ptr> thrown(members_.size());
  const auto run = [&](size_t rank) {
    try {
      members_[rank]->Together([&] { work(*members_[rank]); });
    } catch (...) {
      thrown[rank] = std::current_exception();
    }
  };
  // No rank starts until all have a thread.
  std::promise<bool> promise;
  const std::shared_future<bool> all_started = promise.get_future();
  std::vector<std::thread> threads;
  const Status started = CatchAsStatus([&] {
    for (size_t rank = 1; rank < members_.size(); ++rank) {
      threads.emplace_back([&run, all_started, rank] {
        if (all_started.get()) run(rank);
      });
    }
  });
  promise.set_value(started.ok());
  if (started.ok()) run(0);
  for (std::thread& thread : threads) thread.join();
  if (!started.ok()) {
    Fail(StatusCode::kOutOfMemory, "cannot start a thread for each device: ", started.message());
  }
  if (!thrown.front()) return;
  for (const auto& member : members_) hub_->seat(member->rank()).letters.clear();
  failed_rank_ = members_.front()->failed_rank();
  std::rethrow_exception(thrown[failed_rank_]);
}

}  // namespace occator::internal
