#include "internal/least_squares/problem/solver_device.h"

#include <utility>

#include "internal/base/communicator.h"
#include "internal/base/error.h"

namespace occator::internal {

namespace {

constexpr int64_t kOwnBytes = sizeof(PartialSums) + sizeof(Tally);

// The address sanitizer checks only arrays that have an allocation to themselves.
#ifdef __SANITIZE_ADDRESS__
constexpr int64_t kSharedHostBytes = 0;
#else
constexpr int64_t kSharedHostBytes = 2 << 10;
#endif

[[noreturn]] void FailAtLimit(const Device& device, int64_t limit) {
  Fail(StatusCode::kOutOfMemory, "the problem needs more than the memory limit of ",
       FormatBytes(limit), " on ", DeviceName(device.id()));
}

Device& WithRoomForOwnBytes(Device& device, int64_t memory_limit) {
  if (!device.is_host() && memory_limit != 0 && memory_limit < kOwnBytes)
    FailAtLimit(device, memory_limit);
  return device;
}

}  // namespace

SolverDevice::SolverDevice(Device& device, int num_threads, int kernel_threads,
                           int64_t memory_limit, Communicator* ranks)
    : queue_(WithRoomForOwnBytes(device, memory_limit), kernel_threads),
      num_threads_(num_threads),
      staging_(queue_, num_threads),
      reducer_(queue_),
      tally_(device, 1),
      mailbox_(Array<Mailbox>::Pinned(device, 1)),
      limit_(device.is_host() ? 0 : memory_limit),
      ranks_(ranks) {
  Count(kOwnBytes);
}

void SolverDevice::Import(void* to, const void* from, int64_t bytes) {
  if (bytes == 0) return;
  const int source = DeviceOf(from);
  if (source == kHost) return staging_.Upload(to, from, bytes);
  if (is_host()) return CopyAndWait(to, from, bytes, source, num_threads_);
  queue_.Copy(static_cast<char*>(to), static_cast<const char*>(from), bytes);
}

Tally* SolverDevice::StartTally() {
  if (!std::exchange(tally_is_zero_, false)) queue_.Zero(tally_.data(), 1);
  return tally_.data();
}

Tally SolverDevice::ReadTally() {
  ForEach(queue_, 1, PublishTally{tally_.data(), &mailbox_.data()->tally});
  tally_is_zero_ = true;
  queue_.Synchronize();
  return mailbox_.data()->tally;
}

bool SolverDevice::counts_replicated() const { return ranks_ == nullptr || ranks_->rank() == 0; }

Tally SolverDevice::ReadTotal() {
  if (ranks_ == nullptr) return ReadTally();
  Tally total = {};
  for (const Tally& part : ranks_->AllGather(ReadTally())) {
    for (int s = 0; s < 3; ++s) total.sums[s] += part.sums[s];
    for (int m = 0; m < 2; ++m) total.maxima[m] = std::max(total.maxima[m], part.maxima[m]);
    total.failure = std::max(total.failure, part.failure);
  }
  return total;
}

template <typename T>
void SolverDevice::SumOverRanks(T* values, int64_t count) {
  if (ranks_ == nullptr) return;
  if (is_host()) return ranks_->Sum(values, count);
  if (pinned_terms_.size() < count) {
    queue_.Synchronize();
    pinned_terms_ = Array<double>::Pinned(device(), count);
  }
  auto* terms = reinterpret_cast<T*>(pinned_terms_.data());
  queue_.Copy(terms, values, count);
  queue_.Synchronize();
  ranks_->Sum(terms, count);
  queue_.Copy(values, terms, count);
}

template void SolverDevice::SumOverRanks(double*, int64_t);
template void SolverDevice::SumOverRanks(float*, int64_t);

double SolverDevice::MaxOverRanks(double value) const {
  return ranks_ != nullptr ? ranks_->Max(value) : value;
}

void SolverDevice::Count(int64_t bytes) {
  if (limit_ != 0 && bytes > limit_ - bytes_) FailAtLimit(device(), limit_);
  bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, bytes_);
}

void CopyAndWait(void* to, const void* from, int64_t bytes, int device, int num_threads) {
  if (device == kHost) return CopyOnHost(to, from, bytes, num_threads);
  const OwnedQueue queue(GetDevice(device), num_threads);
  queue.Copy(static_cast<char*>(to), static_cast<const char*>(from), bytes);
  queue.Synchronize();
}

void* Arena::AllocateBytes(int64_t bytes) {
  // Each array of a GPU's costs calls of its driver, and those of the host are much of the time of
  // a tiny problem, so small ones share one. Under a memory limit they do not, lest the unused part
  // count.
  const int64_t alignment = device_.is_host() ? 64 : 256;
  const int64_t shared_bytes = device_.is_host() ? kSharedHostBytes : 4 << 20;
  const bool may_share = device_.is_host() || device_.device().is_cuda();
  const bool shares = may_share && device_.remaining_bytes() == 0 && 2 * bytes <= shared_bytes;
  const auto allocate = [&](int64_t size) {
    Reserve(size);
    return arrays_.emplace_back(device_.device(), size).data();
  };
  if (!shares) return allocate(bytes);
  bytes = RoundUp(bytes, alignment);
  if (bytes > spare_bytes_) {
    spare_ = allocate(shared_bytes);
    spare_bytes_ = shared_bytes;
  }
  spare_bytes_ -= bytes;
  return std::exchange(spare_, spare_ + bytes);
}

}  // namespace occator::internal
