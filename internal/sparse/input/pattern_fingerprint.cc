#include "internal/sparse/input/pattern_fingerprint.h"

#include <algorithm>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

template <typename Index>
IndexHash HashOnHost(Span<const Index> indices, int num_threads) {
  constexpr int64_t kGrain = 1 << 13;
  IndexHash total;
  ParallelRanges(num_threads, indices.size(), kGrain, [&](int64_t begin, int64_t end, int) {
    IndexHash hash;
    for (int64_t k = begin; k < end; ++k) hash.Add(k, indices[k]);
    hash.AddAtomicallyTo(&total);
  });
  return total;
}

IndexSpan LengthOf(Span<const int> array) {
  return {static_cast<const int*>(nullptr), array.size()};
}

}  // namespace

PatternFingerprint::PatternFingerprint(const HostPattern& pattern, Triangle triangle,
                                       int num_threads)
    : num_threads_(num_threads),
      shape_{pattern.format(),         pattern.num_rows(),          pattern.num_columns(),
             LengthOf(pattern.rows()), LengthOf(pattern.columns()), triangle},
      rows_(HashOnHost(pattern.rows(), num_threads)),
      columns_(HashOnHost(pattern.columns(), num_threads)) {}

bool PatternFingerprint::Matches(const SparsePatternView& view, Stream stream) {
  const auto has_length = [](IndexSpan array, IndexSpan expected) {
    return array.size() == expected.size() && (array.size() == 0 || array.data() != nullptr);
  };
  return view.format == shape_.format && view.triangle == shape_.triangle &&
         view.num_rows == shape_.num_rows && view.num_columns == shape_.num_columns &&
         has_length(view.rows, shape_.rows) && has_length(view.columns, shape_.columns) &&
         Hash(view.rows, stream) == rows_ && Hash(view.columns, stream) == columns_;
}

IndexHash PatternFingerprint::Hash(IndexSpan array, Stream stream) {
  if (array.index_bytes() == sizeof(int)) {
    return Hash<int>({static_cast<const int*>(array.data()), array.size()}, stream);
  }
  return Hash<int64_t>({static_cast<const int64_t*>(array.data()), array.size()}, stream);
}

template <typename Index>
IndexHash PatternFingerprint::Hash(Span<const Index> indices, Stream stream) {
  const int device = DeviceOf(indices.data());
  if (device == kHost) return HashOnHost(indices, num_threads_);
  const Queue queue(GetDevice(device), stream, num_threads_);
  if (device != total_device_) {
    total_ = Array<IndexHash>(queue.device(), 1);
    total_device_ = device;
  }
  // Enough threads to fill a GPU, and few enough that their atomic additions cost little.
  constexpr int64_t kMaxThreads = 1 << 15;
  constexpr int kMinIndicesPerThread = 32;
  const int64_t stride = std::min(DivideUp(indices.size(), kMinIndicesPerThread), kMaxThreads);
  queue.Zero(total_.data(), 1);
  ForEach(queue, stride, HashIndices<Index>{indices, stride, total_.data()});
  return total_.Download(queue).front();
}

}  // namespace occator::internal
