#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_WORKSPACE_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_WORKSPACE_H_

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/device/array.h"
#include "internal/device/queue.h"
#include "internal/least_squares/staging.h"

namespace occator::internal {

// The queue of one minimization, and the arrays that it has on the queue's device. They all last
// as long as the workspace.
class Workspace {
 public:
  // Host kernels load whole vectors, and may read this far past the last value of an array.
  static constexpr int kPadding = 3;

  // `memory_limit` bounds the bytes on a GPU, unless it is 0.
  Workspace(Device& device, int num_threads, int64_t memory_limit)
      : queue_(device, num_threads),
        staging_(queue_),
        limit_(device.is_host() ? 0 : memory_limit) {}

  const Queue& queue() const { return queue_; }
  Staging& staging() { return staging_; }
  int num_threads() const { return queue_.num_threads(); }
  // What the limit leaves for others. 0 if there is no limit.
  int64_t remaining_bytes() const { return limit_ == 0 ? 0 : limit_ - bytes_; }

  // Counts memory that is about to be allocated on the device against the limit.
  void Reserve(int64_t bytes) {
    if (limit_ != 0 && bytes >= remaining_bytes()) {
      Fail(StatusCode::kOutOfMemory, "the linear step needs more than the memory limit of ",
           FormatBytes(limit_), " on ", DeviceName(queue_.device().id()));
    }
    bytes_ += bytes;
  }

  template <typename T>
  T* Allocate(int64_t count) {
    const int64_t bytes = (count + kPadding) * int64_t{sizeof(T)};
    Reserve(bytes);
    return reinterpret_cast<T*>(arrays_.emplace_back(queue_.device(), bytes).data());
  }

  // The table, for kernels to read. The host reads it in place, so it must outlive the workspace.
  template <typename T, typename Allocator>
  const T* Mirror(const std::vector<T, Allocator>& table) {
    if (queue_.device().is_host()) return table.data();
    T* copy = Allocate<T>(SizeOf(table));
    staging_.Upload(copy, table.data(), SizeOf(table) * int64_t{sizeof(T)});
    return copy;
  }

  // The same for a table that the caller has no more use for.
  template <typename T>
  const T* Adopt(Buffer<T> table) {
    if (!queue_.device().is_host()) return Mirror(table);
    const auto kept = std::make_shared<Buffer<T>>(std::move(table));
    adopted_.push_back(kept);
    return kept->data();
  }

 private:
  OwnedQueue queue_;
  Staging staging_;
  int64_t limit_;
  int64_t bytes_ = 0;
  std::vector<Array<char>> arrays_;
  std::vector<std::shared_ptr<void>> adopted_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_WORKSPACE_H_
