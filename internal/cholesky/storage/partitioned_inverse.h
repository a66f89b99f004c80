#ifndef OCCATOR_INTERNAL_CHOLESKY_STORAGE_PARTITIONED_INVERSE_H_
#define OCCATOR_INTERNAL_CHOLESKY_STORAGE_PARTITIONED_INVERSE_H_

#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/storage/numeric_factorizer.h"
#include "internal/device/array.h"
#include "internal/device/rank_channel.h"

namespace occator::internal {

// The values of a factor on its devices, as a FactorLayout describes them, and a queue for each
// share. A NumericFactorizer writes them, and a SweepSolver reads them.
template <typename T>
class PartitionedInverse {
 public:
  // There is one device for each share. The values start as zeros. With a channel, only this
  // rank's share has any.
  PartitionedInverse(const FactorLayout& layout, const std::vector<int>& devices, int num_threads,
                     RankChannel* channel = nullptr)
      : channel_(channel) {
    for (int k = 0; k < layout.num_shares(); ++k) {
      const Queue& queue = queues_.emplace_back(GetDevice(devices[k]), num_threads);
      Array<T>& values =
          values_.emplace_back(queue.device(), IsHere(channel, k) ? layout.share_size[k] : 0);
      queue.Zero(values.data(), values.size());
    }
  }

  int num_shares() const { return static_cast<int>(values_.size()); }
  RankChannel* channel() const { return channel_; }
  const Queue& queue(int share) const { return queues_[share]; }
  const T* values(int share) const { return values_[share].data(); }

  std::vector<FactorShare<T>> shares() {
    std::vector<FactorShare<T>> result;
    result.reserve(values_.size());
    for (int k = 0; k < num_shares(); ++k)
      result.push_back({queues_[k], values_[k].data(), channel_});
    return result;
  }
  std::vector<FactorShare<const T>> const_shares() const {
    std::vector<FactorShare<const T>> result;
    result.reserve(values_.size());
    for (int k = 0; k < num_shares(); ++k) result.push_back({queue(k), values(k)});
    return result;
  }

 private:
  RankChannel* channel_;
  std::vector<OwnedQueue> queues_;
  std::vector<Array<T>> values_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_STORAGE_PARTITIONED_INVERSE_H_
