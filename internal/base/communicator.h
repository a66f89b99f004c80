// What the ranks of one computation exchange. A rank is an MPI process, or a thread that drives one
// device. A subclass only moves bytes; sums and the handling of failures are written once, here.

#ifndef OCCATOR_INTERNAL_BASE_COMMUNICATOR_H_
#define OCCATOR_INTERNAL_BASE_COMMUNICATOR_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <exception>
#include <type_traits>
#include <utility>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/base/error.h"

namespace occator::internal {

// One rank's end. All data is in host memory. Every rank makes the same collective calls in the
// same order, inside Together.
class Communicator {
 public:
  struct Outgoing {
    const void* data = nullptr;
    int64_t bytes = 0;
  };
  struct Incoming {
    void* data = nullptr;
    int64_t bytes = 0;
  };

  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }
  // The same number on the ranks that share a machine.
  virtual int node() const { return 0; }
  // What this rank has sent to others so far.
  int64_t bytes_sent() const { return bytes_sent_; }

  // Runs `work`, and returns on every rank or throws on every rank. A rank may throw anywhere
  // between collectives: each of those first asks whether one has, so nobody waits for it. The
  // lowest rank that failed gets its own exception, and the others an Error with the same status.
  // Calls may nest, and the ranks may go on after catching what an inner one threw.
  template <typename Work>
  void Together(const Work& work) {
    ++depth_;
    std::exception_ptr thrown;
    try {
      work();
    } catch (...) {
      thrown = std::current_exception();
    }
    Conclude(thrown);
  }
  // Whose failure Together threw last.
  int failed_rank() const { return failed_rank_; }

  // Collectives. Each throws if a rank has failed.

  void Barrier() { CheckAndGather(nullptr, 0, nullptr); }
  // Each rank's value, by rank. For a few numbers.
  template <typename T>
  std::vector<T> AllGather(const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= kInlineBytes);
    std::vector<T> values(size_);
    CheckAndGather(&value, sizeof(T), values.data());
    return values;
  }
  template <typename T>
  T Max(const T& value) {
    const std::vector<T> values = AllGather(value);
    return *std::max_element(values.begin(), values.end());
  }
  bool Any(bool flag) { return Max<int>(flag ? 1 : 0) != 0; }
  template <typename T>
  T Sum(const T& value) {
    T sum = {};
    for (const T& term : AllGather(value)) sum += term;
    return sum;
  }
  // In place, adding in the order of the ranks, so all get the same bits in every run. A rank sends
  // less than twice the array. T is double, float, int or int64_t.
  template <typename T>
  void Sum(T* values, int64_t count);

  // `sends` and `receives` have an element for each rank, this one included. Both ends know the
  // size, which may be 0.
  void AllToAll(const std::vector<Outgoing>& sends, const std::vector<Incoming>& receives);
  // Sends lists[r] to rank r, and returns the list from each rank.
  template <typename T>
  std::vector<std::vector<T>> AllToAll(const std::vector<std::vector<T>>& lists) {
    std::vector<Outgoing> sends;
    sends.reserve(size_);
    for (const std::vector<T>& list : lists) sends.push_back(OutgoingOf(list));
    return ExchangeLists<T>(sends);
  }
  // Each rank's list, on `root`. The other ranks get empty ones.
  template <typename T>
  std::vector<std::vector<T>> Gather(const std::vector<T>& list, int root) {
    std::vector<Outgoing> sends(size_);
    sends[root] = OutgoingOf(list);
    return ExchangeLists<T>(sends);
  }
  template <typename T>
  std::vector<std::vector<T>> AllGatherLists(const std::vector<T>& list) {
    return ExchangeLists<T>(std::vector<Outgoing>(size_, OutgoingOf(list)));
  }
  void BroadcastBytes(void* data, int64_t bytes, int root);
  // A vector or a string, which is resized to the root's.
  template <typename List>
  void Broadcast(List& list, int root) {
    list.resize(AllGather(list.size())[root]);
    BroadcastBytes(list.data(), OutgoingOf(list).bytes, root);
  }

  // Messages between two ranks. Those with one tag arrive in order. They ask about no failure, so a
  // rank must send and receive all of a schedule's messages before it throws.

  // Does not wait for the receiver. The data must stay as it is until WaitForSends.
  void Send(int to, int tag, const void* data, int64_t bytes) {
    bytes_sent_ += bytes;
    StartSend(to, tag, {data, bytes});
  }
  virtual void Receive(int from, int tag, void* data, int64_t bytes) = 0;
  virtual void WaitForSends() = 0;
  // Makes room for that many sends before a WaitForSends.
  virtual void ReserveSends(int64_t /*count*/) {}
  // Whether these messages may be in a GPU's memory too.
  virtual bool ReachesGpuMemory() const { return false; }

 protected:
  Communicator(int rank, int size);

  // As MPI_Allgather. Neither this nor the next may fail for a lack of memory.
  virtual void GatherBytes(const void* own, int bytes, void* all) = 0;
  // As MPI_Alltoallw, with size() elements in each list. This rank's own are empty.
  virtual void ExchangeBytes(const Outgoing* sends, const Incoming* receives) = 0;
  virtual void StartSend(int to, int tag, const Outgoing& message) = 0;

 private:
  static constexpr int kInlineBytes = 56;
  // What each rank tells all at the start of a collective.
  struct Header {
    // The depth of the Together in which the rank has failed, or 0.
    int failed_depth = 0;
    // Whether it only passes on another rank's failure, from an inner Together.
    int is_echo = 0;
    std::array<char, kInlineBytes> payload = {};
  };
  struct Failure {
    StatusCode code = StatusCode::kSuccess;
    std::array<char, 4096> message = {};
  };

  template <typename List>
  static Outgoing OutgoingOf(const List& list) {
    static_assert(std::is_trivially_copyable_v<typename List::value_type>);
    return {list.data(), static_cast<int64_t>(list.size() * sizeof(typename List::value_type))};
  }
  template <typename T>
  std::vector<std::vector<T>> ExchangeLists(const std::vector<Outgoing>& sends) {
    const std::vector<int64_t> sizes = ExchangeSizes(sends);
    std::vector<std::vector<T>> lists(size_);
    std::vector<Incoming> receives(size_);
    for (int r = 0; r < size_; ++r) {
      lists[r].resize(sizes[r] / sizeof(T));
      receives[r] = {lists[r].data(), sizes[r]};
    }
    AllToAll(sends, receives);
    return lists;
  }
  std::vector<int64_t> ExchangeSizes(const std::vector<Outgoing>& sends);

  void CheckAndGather(const void* own, int bytes, void* all);
  // Exchanges the headers. If any tells of a failure, every rank notes the same one.
  void Agree(const Header& own);
  void Conclude(const std::exception_ptr& thrown);
  // These two move sends_ and receives_.
  void Exchange();
  void Spread(void* data, int64_t bytes, int root);

  int rank_;
  int size_;
  int64_t bytes_sent_ = 0;
  int depth_ = 0;
  // Not 0 from the agreement on a failure until the Together of that depth has thrown it.
  int failed_depth_ = 0;
  int failed_rank_ = -1;
  Failure failure_;
  // Allocated beforehand, so that a rank without memory can still tell the others.
  std::vector<Header> headers_;
  std::vector<Outgoing> sends_;
  std::vector<Incoming> receives_;
  Buffer<char> terms_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_COMMUNICATOR_H_
