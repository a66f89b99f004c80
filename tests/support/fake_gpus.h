// GPUs made of host memory, for testing without hardware what CUDA would punish only sometimes:
//
//   FakeGpus machine({.count = 4, .seed = 7});
//   ... GPU ids 0 to 3 now exist, and run the kernels' host twins ...
//
// Each has memory of its own, which starts as NaNs, and which only its own queued work can touch:
// any other touch ends the process. Work runs when the host waits for it, in a random order that
// respects only streams and events. Using a stream, an event or memory with the wrong GPU fails the
// test, as does writing past an allocation, or leaving anything allocated.

#ifndef OCCATOR_TESTS_SUPPORT_FAKE_GPUS_H_
#define OCCATOR_TESTS_SUPPORT_FAKE_GPUS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

namespace occator::test {

enum class PeerCopies { kWork, kAreRefused, kAreCorrupted };

struct FakeOptions {
  int count = 1;
  uint64_t seed = 1;
  int64_t bytes_each = int64_t{8} << 30;
  PeerCopies peer_copies = PeerCopies::kWork;
  // The GPU that every thread has chosen, as if by cudaSetDevice.
  int current = 0;
  // The memory of the first GPUs, where it is not bytes_each.
  std::vector<int64_t> bytes = {};
  // Whether a fault that has struck goes on striking until it is called off.
  bool faults_last = false;
  // GPUs on which every call fails, as when another process has one for itself.
  std::vector<int> busy = {};
};

// What happened since the machine was made, or since ResetCounts.
struct FakeCounts {
  // Either side may be kHost.
  int64_t BytesCopied(int from, int to) const;

  std::map<std::pair<int, int>, int64_t> bytes_copied;
  // The calls that make the host wait: Synchronize, freeing, and copies to ordinary host memory.
  int64_t host_synchronizations = 0;
  // Of device and of pinned memory.
  int64_t allocations = 0;
  // The calls that can fail: allocations, creations, copies, kernels, records and all waiting.
  int64_t calls = 0;
  int64_t kernels = 0;
  int64_t waits = 0;
  // For each GPU.
  std::vector<int64_t> calls_on;
  std::vector<int64_t> peak_bytes;
};

class FakeMachine;

class FakeGpus {
 public:
  explicit FakeGpus(const FakeOptions& options = {});
  ~FakeGpus();

  FakeCounts counts() const;
  void ResetCounts();
  int64_t live_bytes(int gpu) const;
  // The allocations, streams and events that have not been released.
  int64_t live_objects() const;
  // The kernels and copies that are queued and have not run.
  int64_t pending_work() const;

  // Each of these strikes after `skipped` more events of its kind have gone well.
  // A negative number calls it off.
  void FailAllocation(int64_t skipped);
  void FailCall(int64_t skipped);
  // From then on, the work that should have been waited for runs as late as it can.
  void DropWait(int64_t skipped);
  // Whether the last of those has struck.
  bool fault_struck() const;
  // Whether the dropped wait was for unfinished work that its stream did not follow already.
  bool dropped_wait_ordered_work() const;

 private:
  std::unique_ptr<FakeMachine> machine_;
};

}  // namespace occator::test

#endif  // OCCATOR_TESTS_SUPPORT_FAKE_GPUS_H_
