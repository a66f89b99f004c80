// The host as a device: all work is done by the time that it has been queued.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "internal/base/error.h"
#include "internal/base/host_memory.h"
#include "internal/base/lazy.h"
#include "internal/device/gpu_set.h"

namespace occator::internal {
namespace {

constexpr int64_t kAlignment = 256;
constexpr int64_t kHugePageBytes = int64_t{2} << 20;

int64_t PagesAsBytes(int name) { return int64_t{sysconf(name)} * sysconf(_SC_PAGESIZE); }

class Host final : public Device {
 public:
  Host() : Device(kHost), properties_{"CPU", PagesAsBytes(_SC_PHYS_PAGES)} {}

  bool is_cuda() const override { return false; }
  const DeviceProperties& properties() const override { return properties_; }

  int64_t FreeBytes() override { return HostMemoryLeft().bytes; }

  void Enter() override {}
  void Leave() noexcept override {}

  void* Allocate(int64_t bytes) override {
    // Filling a large array in small pages spends more time in page faults than in writing.
    const bool large = bytes >= 4 * kHugePageBytes;
    void* memory = nullptr;
    // A cgroup refuses no allocation. It kills the process that fills one.
    const bool exceeds_cgroup = bytes >= 16 * kHugePageBytes && bytes > CgroupMemoryLeft().bytes;
    if (exceeds_cgroup ||
        posix_memalign(&memory, large ? kHugePageBytes : kAlignment, bytes) != 0) {
      FailToAllocate(kHost, bytes, FreeBytes());
    }
    if (large) madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
  }
  void Free(void* memory) noexcept override { std::free(memory); }
  void* AllocatePinned(int64_t bytes) override { return Allocate(bytes); }
  void FreePinned(void* memory) noexcept override { Free(memory); }

  Stream CreateStream() override { return nullptr; }
  void DestroyStream(Stream /*stream*/) noexcept override {}
  EventHandle CreateEvent() override { return nullptr; }
  void DestroyEvent(EventHandle /*event*/) noexcept override {}

  void Copy(Stream /*stream*/, void* to, const void* from, int64_t bytes) override {
    std::memmove(to, from, bytes);
  }
  void Fill(Stream /*stream*/, void* to, int byte, int64_t bytes) override {
    std::memset(to, byte, bytes);
  }
  void Record(Stream /*stream*/, EventHandle /*event*/, bool /*across_graphs*/) override {}
  void Wait(Stream /*stream*/, EventHandle /*event*/, bool /*across_graphs*/) override {}
  void Synchronize(Stream /*stream*/) override {}
  void SynchronizeEvent(EventHandle /*event*/) override {}
  bool IsCapturing(Stream /*stream*/) override { return false; }
  void Defer(Stream /*stream*/, std::function<void()> kernel) override { kernel(); }

  GraphHandle Capture(Stream /*stream*/, const std::function<void()>& /*enqueue*/) override {
    FailWithoutGraphs();
  }
  void Launch(Stream /*stream*/, GraphHandle /*graph*/) override { FailWithoutGraphs(); }
  void DestroyGraph(GraphHandle /*graph*/) noexcept override {}

  bool EnablePeerAccess(Device& /*peer*/) override { return false; }

 private:
  [[noreturn]] static void FailWithoutGraphs() {
    Fail(StatusCode::kDeviceFailure, "the host has no graphs");
  }

  DeviceProperties properties_;
};

}  // namespace

Device& HostDevice() {
  // Never destroyed, since a user's static solver may free its memory after our statics are gone.
  static Lazy<Host> host;
  return host.Get();
}

}  // namespace occator::internal
