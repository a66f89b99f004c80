#ifndef OCCATOR_INTERNAL_CHOLESKY_STORAGE_TRANSFER_H_
#define OCCATOR_INTERNAL_CHOLESKY_STORAGE_TRANSFER_H_

#include <cstdint>
#include <map>
#include <utility>

#include "internal/device/array.h"
#include "internal/device/link.h"
#include "occator/views.h"

namespace occator::internal {

// Copies blocks of right-hand sides between any two devices. Work queued on the receiver afterwards
// runs once the block has arrived. The host waits only if it is the receiver. The caller gives each
// device one queue, and orders each use of a pair of devices after the one before.
template <typename T>
class Transfer {
 public:
  explicit Transfer(int64_t max_entries) : max_entries_(max_entries) {}

  // Room for one block on that device, which Fetch and Deliver pass through.
  T* BufferOn(const Queue& queue);

  // From a caller's view to consecutive rows.
  void Fetch(const Queue& sender, DenseView<const T> from, const Queue& receiver, T* to);
  // From BufferOn(sender) to a caller's view on another device.
  void Deliver(const Queue& sender, const Queue& receiver, DenseView<T> to);
  // Only orders the queues.
  void Signal(const Queue& sender, const Queue& receiver) {
    Send(sender, nullptr, receiver, nullptr, 0);
  }

 private:
  void Send(const Queue& sender, const T* from, const Queue& receiver, T* to, int64_t count);

  int64_t max_entries_;
  // By device, and by sender and receiver. Each is made at its first use.
  std::map<int, Array<T>> buffers_;
  std::map<std::pair<int, int>, Link> links_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_STORAGE_TRANSFER_H_
