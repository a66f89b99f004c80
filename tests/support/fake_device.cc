// One fake GPU, with CUDA's rules for streams, events, copies and freeing.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "internal/base/error.h"
#include "tests/support/fake_machine.h"

namespace occator::test {
namespace {

using internal::DeviceName;
using Lock = std::unique_lock<FakeMachine::Mutex>;

class FakeDevice final : public internal::Device {
 public:
  FakeDevice(FakeMachine& machine, int id, int64_t bytes)
      : Device(id),
        machine_(machine),
        arena_(machine.arenas[id]),
        default_line_(machine.AddLine(id)),
        // With so small a cache, small factors take the paths of large ones.
        properties_{"Fake GPU", bytes, 90, 16, false, 1 << 16, 228 << 10} {}

  bool is_cuda() const override { return false; }
  const internal::DeviceProperties& properties() const override { return properties_; }

  int64_t FreeBytes() override {
    const Lock lock = BeginCall();
    return arena_.free_bytes();
  }

  void Start() override { const Lock lock = BeginCall(); }

  void Enter() override { EnteredFakeGpus().push_back(id()); }
  void Leave() noexcept override { EnteredFakeGpus().pop_back(); }

  void* Allocate(int64_t bytes) override {
    const Lock lock = BeginCall();
    void* memory = AllocationFails() ? nullptr : arena_.Allocate(bytes);
    if (memory == nullptr) internal::FailToAllocate(id(), bytes, arena_.free_bytes());
    int64_t& peak = machine_.counts.peak_bytes[id()];
    peak = std::max(peak, arena_.live_bytes());
    return memory;
  }
  void Free(void* memory) noexcept override {
    const Lock lock(machine_.mutex);
    machine_.BlockHostUntil(machine_.AllWork(id()));
    arena_.Free(memory);
  }
  void* AllocatePinned(int64_t bytes) override {
    const Lock lock = BeginCall();
    if (AllocationFails()) internal::FailToAllocate(kHost, bytes, 0);
    // Staging buffers are megabytes, of which a test uses the start.
    constexpr int64_t kMostPoisoned = 256 << 10;
    void* memory = std::memset(internal::HostDevice().Allocate(bytes), kPoisonByte,
                               std::min(bytes, kMostPoisoned));
    machine_.pinned.emplace(static_cast<char*>(memory), bytes);
    return memory;
  }
  void FreePinned(void* memory) noexcept override {
    const Lock lock(machine_.mutex);
    machine_.BlockHostUntil(machine_.AllWork(kHost));
    machine_.pinned.erase(static_cast<char*>(memory));
    internal::HostDevice().Free(memory);
  }

  Stream CreateStream() override {
    const Lock lock = BeginCall();
    return static_cast<Stream>(Add(machine_.streams, {id(), machine_.AddLine(id())}));
  }
  void DestroyStream(Stream stream) noexcept override { Remove(machine_.streams, stream); }
  EventHandle CreateEvent() override {
    const Lock lock = BeginCall();
    return Add(machine_.events, {id(), {}});
  }
  void DestroyEvent(EventHandle event) noexcept override { Remove(machine_.events, event); }

  void Copy(Stream stream, void* to, const void* from, int64_t bytes) override {
    const Lock lock = BeginCall();
    if (Captures(stream, [=](Stream on) { Copy(on, to, from, bytes); })) return;
    const int line = LineOf(stream);
    const int source = CheckRange(from, bytes);
    const int target = CheckRange(to, bytes);
    machine_.counts.bytes_copied[{source, target}] += bytes;
    std::shared_ptr<std::vector<char>> staged;
    if (source == kHost && target != kHost && !Holds(machine_.pinned, from, bytes)) {
      const auto* begin = static_cast<const char*>(from);
      staged = std::make_shared<std::vector<char>>(begin, begin + bytes);
    }
    const bool corrupt = source != kHost && target != kHost && source != target &&
                         machine_.options.peer_copies == PeerCopies::kAreCorrupted;
    machine_.scheduler.Enqueue(line, [=] {
      machine_.OpenOnly(source, target);
      std::memmove(to, staged ? staged->data() : from, bytes);
      if (corrupt) std::memset(static_cast<char*>(to) + bytes / 2, 0, bytes - bytes / 2);
    });
    if (target == kHost && (source == kHost || !Holds(machine_.pinned, to, bytes))) {
      machine_.BlockHostUntil(machine_.scheduler.End(line));
    }
  }
  void Fill(Stream stream, void* to, int byte, int64_t bytes) override {
    const Lock lock = BeginCall();
    if (Captures(stream, [=](Stream on) { Fill(on, to, byte, bytes); })) return;
    if (!Holds(arena_.allocations(), to, bytes)) Misuse("filled memory that it did not allocate");
    EnqueueKernel(stream, [=] { std::memset(to, byte, bytes); });
  }
  void Defer(Stream stream, std::function<void()> kernel) override {
    const Lock lock = BeginCall();
    if (Captures(stream, [=](Stream on) { Defer(on, kernel); })) return;
    ++machine_.counts.kernels;
    EnqueueKernel(stream, std::move(kernel));
  }

  void Record(Stream stream, EventHandle event, bool across_graphs) override {
    const Lock lock = BeginCall();
    if (Captures(stream, [=](Stream on) { Record(on, event, across_graphs); })) return;
    FakeMachine::EventState& state = StateOf(event);
    if (state.gpu != id()) Misuse("recorded an event of " + DeviceName(state.gpu));
    state.recorded = machine_.scheduler.End(LineOf(stream));
  }
  void Wait(Stream stream, EventHandle event, bool across_graphs) override {
    const Lock lock = BeginCall();
    if (Captures(stream, [=](Stream on) { Wait(on, event, across_graphs); })) return;
    ++machine_.counts.waits;
    const Frontier& awaited = StateOf(event).recorded;
    if (Strikes(machine_.dropped_wait)) {
      machine_.dropped_wait_ordered_work = machine_.scheduler.Postpone(LineOf(stream), awaited);
    } else {
      machine_.scheduler.Wait(LineOf(stream), awaited);
    }
  }
  void Synchronize(Stream stream) override {
    const Lock lock = BeginCall();
    machine_.BlockHostUntil(machine_.scheduler.End(LineOf(stream)));
  }
  void SynchronizeEvent(EventHandle event) override {
    const Lock lock = BeginCall();
    machine_.BlockHostUntil(StateOf(event).recorded);
  }
  bool IsCapturing(Stream stream) override {
    const Lock lock(machine_.mutex);
    LineOf(stream);
    return captures_.count(stream) > 0;
  }

  // Unlike CUDA's, a capture does not spread to the streams that wait for this one.
  GraphHandle Capture(Stream stream, const std::function<void()>& enqueue) override {
    {
      const Lock lock = BeginCall();
      captures_.try_emplace(stream);
    }
    enqueue();
    const Lock lock = BeginCall();
    return new Graph(std::move(captures_.extract(stream).mapped()));
  }
  void Launch(Stream stream, GraphHandle graph) override {
    for (const auto& call : *static_cast<Graph*>(graph)) call(stream);
  }
  void DestroyGraph(GraphHandle graph) noexcept override { delete static_cast<Graph*>(graph); }

  bool EnablePeerAccess(Device& peer) override {
    const Lock lock = BeginCall();
    if (machine_.options.peer_copies == PeerCopies::kAreRefused) return false;
    machine_.peers.emplace(id(), peer.id());
    return true;
  }

 private:
  template <typename State>
  using Handles = std::map<const void*, std::unique_ptr<State>>;

  using Graph = std::vector<std::function<void(Stream)>>;

  template <typename Call>
  bool Captures(Stream stream, const Call& call) {
    const auto found = captures_.find(stream);
    if (found != captures_.end()) found->second.emplace_back(call);
    return found != captures_.end();
  }

  [[noreturn]] void Misuse(const std::string& deed) const {
    ADD_FAILURE() << DeviceName(id()) << " " << deed;
    internal::Fail(StatusCode::kDeviceFailure, DeviceName(id()), " ", deed);
  }

  bool Strikes(Countdown& fault) {
    if (!fault.Strikes(machine_.options.faults_last)) return false;
    machine_.fault_struck = true;
    return true;
  }

  Lock BeginCall() {
    Lock lock(machine_.mutex);
    ++machine_.counts.calls;
    ++machine_.counts.calls_on[id()];
    const std::vector<int>& busy = machine_.options.busy;
    if (std::find(busy.begin(), busy.end(), id()) != busy.end()) {
      internal::Fail(StatusCode::kDeviceUnavailable, "it is busy");
    }
    if (Strikes(machine_.failing_call)) {
      internal::Fail(StatusCode::kDeviceFailure, DeviceName(id()), " failed, as the test asked");
    }
    return lock;
  }

  bool AllocationFails() {
    ++machine_.counts.allocations;
    return Strikes(machine_.failing_allocation);
  }

  template <typename State>
  static void* Add(Handles<State>& handles, State state) {
    auto owned = std::make_unique<State>(std::move(state));
    void* handle = owned.get();
    handles.emplace(handle, std::move(owned));
    return handle;
  }

  template <typename State>
  void Remove(Handles<State>& handles, const void* handle) {
    const Lock lock(machine_.mutex);
    const auto found = handles.find(handle);
    if (found != handles.end() && found->second->gpu == id()) {
      handles.erase(found);
    } else {
      ADD_FAILURE() << DeviceName(id()) << " destroyed a stream or an event that is not its own";
    }
  }

  int LineOf(Stream stream) const {
    if (stream == nullptr) return default_line_;
    const auto found = machine_.streams.find(stream);
    if (found == machine_.streams.end()) Misuse("used a stream that does not exist");
    if (found->second->gpu != id()) Misuse("used a stream of " + DeviceName(found->second->gpu));
    return found->second->line;
  }

  FakeMachine::EventState& StateOf(EventHandle event) const {
    const auto found = machine_.events.find(event);
    if (found == machine_.events.end()) Misuse("used an event that does not exist");
    return *found->second;
  }

  // Returns the device of one side of a copy.
  int CheckRange(const void* address, int64_t bytes) const {
    const int holder = machine_.DeviceOf(address);
    if (holder == kHost) {
      if (Holds(machine_.pinned, address, 1) && !Holds(machine_.pinned, address, bytes)) {
        Misuse("copied past the end of pinned memory");
      }
    } else if (holder != id() && machine_.peers.count({id(), holder}) == 0) {
      Misuse("copied memory of " + DeviceName(holder) + " without peer access");
    } else if (!Holds(machine_.arenas[holder].allocations(), address, bytes)) {
      Misuse("copied memory that is not allocated");
    }
    return holder;
  }

  void EnqueueKernel(Stream stream, std::function<void()> kernel) {
    machine_.scheduler.Enqueue(LineOf(stream), [this, kernel = std::move(kernel)] {
      machine_.OpenOnly(id(), kHost);
      const Status status = internal::CatchAsStatus(kernel);
      EXPECT_TRUE(status.ok()) << "a kernel threw: " << status.message();
    });
  }

  FakeMachine& machine_;
  Arena& arena_;
  int default_line_;
  internal::DeviceProperties properties_;
  std::map<Stream, Graph> captures_;
};

}  // namespace

std::unique_ptr<internal::Device> MakeFakeDevice(FakeMachine& machine, int id, int64_t bytes) {
  return std::make_unique<FakeDevice>(machine, id, bytes);
}

std::vector<int>& EnteredFakeGpus() {
  thread_local std::vector<int> entered;
  return entered;
}

}  // namespace occator::test
