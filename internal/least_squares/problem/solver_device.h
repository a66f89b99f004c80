#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_SOLVER_DEVICE_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_SOLVER_DEVICE_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "internal/base/integers.h"
#include "internal/device/array.h"
#include "internal/device/queue.h"
#include "internal/least_squares/problem/staging.h"
#include "internal/primitives/integer_atomics.h"
#include "internal/primitives/reduce.h"

namespace occator::internal {

class Communicator;

// The bits of a number that is not negative, which are in the same order as the numbers.
OCCATOR_HOST_DEVICE inline AtomicWord OrderedBits(double number) {
  AtomicWord bits;
  memcpy(&bits, &number, sizeof(bits));
  return bits;
}

// What the kernels of a pass tell the host. All of it starts at 0.
struct Tally {
  // Notes that an item failed. The lowest of them is kept.
  OCCATOR_HOST_DEVICE void Fail(int64_t item) {
    AtomicMax(&failure, ~static_cast<AtomicWord>(item));
  }
  // The number whose OrderedBits are maxima[0].
  double largest() const {
    double number = 0;
    std::memcpy(&number, &maxima[0], sizeof(number));
    return number;
  }
  bool failed() const { return failure != 0; }
  int64_t failed_item() const { return static_cast<int64_t>(~failure); }

  // NOLINTBEGIN(modernize-avoid-c-arrays): kernels index them.
  double sums[3];
  AtomicWord maxima[2];
  // NOLINTEND(modernize-avoid-c-arrays)
  AtomicWord failure;
};

// Moves a tally to pinned memory, and leaves 0. One launch is quicker than a copy and a fill.
struct PublishTally {
  OCCATOR_HOST_DEVICE void operator()(int64_t /*only*/) const {
    *on_host = *tally;
    *tally = {};
  }

  Tally* tally;
  Tally* on_host;
};

// The base of a Reducer's body whose sums are added to a tally.
template <int kSums>
struct TallySums {
  static constexpr int kNumSums = kSums;

  OCCATOR_HOST_DEVICE static bool Begin() { return true; }
  OCCATOR_HOST_DEVICE void Finish(const double* sums) const {
    for (int s = 0; s < kSums; ++s) tally->sums[s] += sums[s];
  }

  Tally* tally;
};

// The device on which a problem is solved: its queue, its memory, and the ways to and from it.
class SolverDevice {
 public:
  // Host kernels get `kernel_threads`, and the user's code `num_threads`. `memory_limit` bounds the
  // bytes on a GPU, unless it is 0. With `ranks`, the device has one share of a problem.
  SolverDevice(Device& device, int num_threads, int kernel_threads, int64_t memory_limit,
               Communicator* ranks = nullptr);

  const Queue& queue() const { return queue_; }
  Device& device() const { return queue_.device(); }
  bool is_host() const { return device().is_host(); }
  int num_threads() const { return num_threads_; }
  Staging& staging() { return staging_; }

  // From host memory or that of any GPU, which may be used again when this returns if it is the
  // host's.
  void Import(void* to, const void* from, int64_t bytes);

  // A tally at 0, for the kernels that are queued until ReadTally, which waits for them.
  Tally* StartTally();
  Tally ReadTally();
  template <typename Body>
  void Reduce(int64_t count, const Body& body) {
    reducer_.Run(queue_, count, body);
  }
  // Elements of the device's memory. Waits for the queue.
  template <typename... Pointers>
  std::array<int, sizeof...(Pointers)> Read(const Pointers*... elements) {
    static_assert(sizeof...(Pointers) <= kMostElements);
    int* next = mailbox_.data()->elements.data();
    (queue_.Copy(next++, elements, 1), ...);
    queue_.Synchronize();
    std::array<int, sizeof...(Pointers)> values;
    std::copy_n(mailbox_.data()->elements.begin(), values.size(), values.begin());
    return values;
  }

  // Null for a whole problem. Then the collective methods below do nothing that they need not.
  Communicator* ranks() const { return ranks_; }
  // Whether this rank adds the terms of the replicated blocks to a sum. Exactly one does.
  bool counts_replicated() const;
  // ReadTally, with the sums, the maxima and the failures of all ranks.
  Tally ReadTotal();
  // In place, in the device's memory. T is double or float.
  template <typename T>
  void SumOverRanks(T* values, int64_t count);
  double MaxOverRanks(double value) const;
  bool OnAnyRank(bool flag) const { return MaxOverRanks(flag ? 1 : 0) != 0; }

  // Counts bytes against the limit, and fails if they exceed it. They are negative when freed.
  void Count(int64_t bytes);
  // What the limit leaves. 0 if there is no limit.
  int64_t remaining_bytes() const {
    return limit_ == 0 ? 0 : std::max<int64_t>(limit_ - bytes_, 1);
  }
  int64_t peak_bytes() const { return peak_bytes_; }

 private:
  static constexpr int kMostElements = 10;
  struct Mailbox {
    Tally tally;
    std::array<int, kMostElements> elements;
  };

  OwnedQueue queue_;
  int num_threads_;
  Staging staging_;
  Reducer reducer_;
  Array<Tally> tally_;
  bool tally_is_zero_ = false;
  Array<Mailbox> mailbox_;
  int64_t limit_;
  int64_t bytes_ = 0;
  int64_t peak_bytes_ = 0;
  Communicator* ranks_;
  // What a GPU sums over the ranks passes through here.
  Array<double> pinned_terms_;
};

// Waits until the bytes have gone between the host and any device, on no queue of the solver's.
void CopyAndWait(void* to, const void* from, int64_t bytes, int device, int num_threads);

// Arrays on a SolverDevice that are freed together.
class Arena {
 public:
  // Host kernels load whole vectors, and may read this many elements past the end of an array.
  static constexpr int kPadding = 3;

  explicit Arena(SolverDevice& device) : device_(device) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { device_.Count(-bytes_); }

  SolverDevice& device() const { return device_; }
  const Queue& queue() const { return device_.queue(); }

  // Counts memory that another object is about to allocate, and frees no later than the arena.
  void Reserve(int64_t bytes) {
    device_.Count(bytes);
    bytes_ += bytes;
  }

  // Uninitialized.
  template <typename T>
  T* Allocate(int64_t count) {
    return static_cast<T*>(AllocateBytes((count + kPadding) * int64_t{sizeof(T)}));
  }
  template <typename T>
  T* AllocateZeros(int64_t count) {
    T* elements = Allocate<T>(count);
    queue().Zero(elements, count);
    return elements;
  }
  // A copy of a table on the host. Null if that is empty.
  template <typename T, typename Allocator>
  T* Upload(const std::vector<T, Allocator>& table) {
    if (table.empty()) return nullptr;
    T* copy = Allocate<T>(SizeOf(table));
    device_.staging().Upload(copy, table.data(), SizeOf(table) * int64_t{sizeof(T)});
    return copy;
  }

 private:
  void* AllocateBytes(int64_t bytes);

  SolverDevice& device_;
  int64_t bytes_ = 0;
  std::vector<Array<char>> arrays_;
  // What is left of the last array that small ones share.
  char* spare_ = nullptr;
  int64_t spare_bytes_ = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_SOLVER_DEVICE_H_
