#ifndef OCCATOR_INTERNAL_CHOLESKY_STORAGE_DEVICE_TABLE_H_
#define OCCATOR_INTERNAL_CHOLESKY_STORAGE_DEVICE_TABLE_H_

#include "internal/device/array.h"
#include "occator/views.h"

namespace occator::internal {

// A table of an analysis, where the kernels of one device can read it: a copy on a GPU, and on the
// host the original, which must then outlive this.
template <typename T>
class DeviceTable {
 public:
  DeviceTable() = default;
  DeviceTable(const Queue& queue, Span<const T> table) : table_(table) {
    if (queue.device().is_host()) return;
    copy_ = Array<T>(queue, table);
    table_ = {copy_.data(), copy_.size()};
  }

  const T* data() const { return table_.data(); }
  int64_t size() const { return table_.size(); }

 private:
  Span<const T> table_;
  Array<T> copy_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_STORAGE_DEVICE_TABLE_H_
