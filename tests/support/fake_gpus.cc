#include "tests/support/fake_gpus.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <string_view>

#include "internal/base/integers.h"
#include "tests/support/fake_machine.h"

namespace occator::test {
namespace {

using internal::SizeOf;

// Says why the process is about to end: on return, the access faults again, with no handler.
void ExplainFault(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  if (internal::DeviceOf(fault->si_addr) == kHost) return;
  constexpr std::string_view kMessage =
      "\nThe memory of a fake GPU was touched by the host or by another GPU.\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
}

void InstallFaultHandler() {
  struct sigaction action = {};
  action.sa_sigaction = ExplainFault;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
  sigaction(SIGSEGV, &action, nullptr);
}

}  // namespace

int64_t FakeCounts::BytesCopied(int from, int to) const {
  const auto found = bytes_copied.find({from, to});
  return found == bytes_copied.end() ? 0 : found->second;
}

FakeMachine::FakeMachine(const FakeOptions& options) : options(options), scheduler(options.seed) {
  for (int id = 0; id < options.count; ++id) {
    const int64_t bytes = id < SizeOf(options.bytes) ? options.bytes[id] : options.bytes_each;
    arenas.emplace_back(bytes);
    gpus.push_back(MakeFakeDevice(*this, id, bytes));
  }
  ResetCounts();
  InstallFaultHandler();
  replaced_ = internal::ReplaceGpus(this);
}

FakeMachine::~FakeMachine() {
  EXPECT_EQ(LiveObjects(), 0) << "memory, streams or events of fake GPUs were not released";
  internal::ReplaceGpus(replaced_);
}

int FakeMachine::Current() {
  return EnteredFakeGpus().empty() ? options.current : EnteredFakeGpus().back();
}

int FakeMachine::DeviceOf(const void* address) {
  for (int id = 0; id < options.count; ++id) {
    if (arenas[id].Contains(address)) return id;
  }
  return kHost;
}

void FakeMachine::OpenOnly(int first, int second) {
  for (int id = 0; id < options.count; ++id) arenas[id].SetOpen(id == first || id == second);
}

void FakeMachine::BlockHostUntil(const Frontier& goal) {
  ++counts.host_synchronizations;
  scheduler.Reach(goal);
  OpenOnly(kHost, kHost);
}

Frontier FakeMachine::AllWork(int gpu) const {
  Frontier all;
  for (int line = 0; line < SizeOf(gpu_of_line); ++line) {
    if ((gpu != kHost && gpu_of_line[line] != gpu) || scheduler.IsIdle(line)) continue;
    for (const auto& [other, count] : scheduler.End(line)) all[other] = std::max(all[other], count);
  }
  return all;
}

int FakeMachine::AddLine(int gpu) {
  gpu_of_line.push_back(gpu);
  return scheduler.AddStream();
}

int64_t FakeMachine::LiveObjects() const {
  int64_t count = SizeOf(streams) + SizeOf(events) + SizeOf(pinned);
  for (const Arena& arena : arenas) count += SizeOf(arena.allocations());
  return count;
}

void FakeMachine::ResetCounts() {
  counts = {};
  counts.calls_on.resize(options.count);
  for (const Arena& arena : arenas) counts.peak_bytes.push_back(arena.live_bytes());
}

FakeGpus::FakeGpus(const FakeOptions& options) : machine_(std::make_unique<FakeMachine>(options)) {}

FakeGpus::~FakeGpus() = default;

FakeCounts FakeGpus::counts() const {
  const std::lock_guard lock(machine_->mutex);
  return machine_->counts;
}

void FakeGpus::ResetCounts() {
  const std::lock_guard lock(machine_->mutex);
  machine_->ResetCounts();
}

int64_t FakeGpus::live_bytes(int gpu) const {
  const std::lock_guard lock(machine_->mutex);
  return machine_->arenas[gpu].live_bytes();
}

int64_t FakeGpus::live_objects() const {
  const std::lock_guard lock(machine_->mutex);
  return machine_->LiveObjects();
}

int64_t FakeGpus::pending_work() const {
  const std::lock_guard lock(machine_->mutex);
  return machine_->scheduler.pending_tasks();
}

void FakeGpus::FailAllocation(int64_t skipped) {
  const std::lock_guard lock(machine_->mutex);
  machine_->fault_struck = false;
  machine_->failing_allocation.Set(skipped);
}

void FakeGpus::FailCall(int64_t skipped) {
  const std::lock_guard lock(machine_->mutex);
  machine_->fault_struck = false;
  machine_->failing_call.Set(skipped);
}

void FakeGpus::DropWait(int64_t skipped) {
  const std::lock_guard lock(machine_->mutex);
  machine_->fault_struck = false;
  machine_->dropped_wait.Set(skipped);
  machine_->scheduler.BeLazy();
}

bool FakeGpus::fault_struck() const {
  const std::lock_guard lock(machine_->mutex);
  return machine_->fault_struck;
}

bool FakeGpus::dropped_wait_ordered_work() const {
  const std::lock_guard lock(machine_->mutex);
  return machine_->dropped_wait_ordered_work;
}

}  // namespace occator::test
