#include "internal/least_squares/ranks/padding.h"

#include <algorithm>

#include "internal/least_squares/problem/solver_device.h"

namespace occator::internal {
namespace {

class ZeroBatch final : public ResidualBatch {
 public:
  ZeroBatch(int64_t num_entries, int height, int size)
      : num_entries_(num_entries), height_(height), size_(size) {}

  Shape shape() const override {
    return {{/*runs_on_host=*/true, /*runs_on_gpu=*/true}, num_entries_, height_, {&size_, 1}, {}};
  }
  void EvaluateOnHost(const ResidualRange& range) const override {
    ForEachResult(range, [](double* values, int64_t count) { std::fill_n(values, count, 0.0); });
  }
  Status EvaluateOnGpu(const ResidualRange& range, Stream stream) const override {
    const Queue queue(GetDevice(DeviceOf(range.residuals)), stream, 1);
    ForEachResult(range, [&](double* values, int64_t count) { queue.Zero(values, count); });
    return {};
  }

 private:
  template <typename Visit>
  void ForEachResult(const ResidualRange& range, const Visit& visit) const {
    const int64_t count = (range.end - range.begin) * height_;
    visit(range.residuals, count);
    if (range.jacobians != nullptr) visit(static_cast<double*>(range.jacobians[0]), count * size_);
  }

  int64_t num_entries_;
  int height_;
  int size_;
};

// Sets read[i] for each index i below `count`. Invalid ones are reported later.
template <typename Index>
void MarkIndices(const IndexSpan& indices, int64_t count, int* read) {
  constexpr int64_t kPiece = 1 << 20;
  const int holder = DeviceOf(indices.data());
  Buffer<Index> copy(holder == kHost ? 0 : std::min(kPiece, indices.size()));
  for (int64_t done = 0; done < indices.size(); done += kPiece) {
    const int64_t size = std::min(kPiece, indices.size() - done);
    const Index* piece = static_cast<const Index*>(indices.data()) + done;
    if (holder != kHost) CopyAndWait(copy.data(), piece, size * sizeof(Index), holder, 1);
    for (const Index index : Span<const Index>(holder == kHost ? piece : copy.data(), size)) {
      if (index >= 0 && index < count) read[index] = 1;
    }
  }
}

bool BlockVaries(const ParameterArray& array, int64_t block) {
  const HeldMask held = array.held.empty() ? 0 : array.held[block];
  return (held & kConstantBlock) == 0 && __builtin_popcountll(held) < array.tangent_size;
}

// Kernels are faster if all rows are equally high, which is worth a few more zeros.
int PaddingHeight(const ProblemDescription& share) {
  constexpr int kTallest = 6;
  const int height = share.batches.empty() ? 1 : share.batches.front().shape.num_residuals;
  return height <= kTallest ? height : 1;
}

}  // namespace

void Padding::AddTo(Communicator& ranks, ProblemDescription& share) {
  std::vector<int64_t> firsts = {0};
  for (const ParameterArray& array : share.arrays)
    firsts.push_back(firsts.back() + array.num_replicated);
  std::vector<int> read_here(firsts.back());
  for (const Batch& batch : share.batches) {
    for (const auto& [array, indices] : batch.arguments) {
      const int64_t count = share.arrays[array].num_replicated;
      if (count == 0) continue;
      const auto mark =
          indices.index_bytes() == sizeof(int) ? MarkIndices<int> : MarkIndices<int64_t>;
      mark(indices, count, read_here.data() + firsts[array]);
    }
  }
  std::vector<int> readers = read_here;
  ranks.Sum(readers.data(), SizeOf(readers));

  indices_.assign(share.arrays.size(), {});
  bool any_varies = false;
  for (int a = 0; a < SizeOf(share.arrays); ++a) {
    for (int block = 0; block < share.arrays[a].num_replicated; ++block) {
      if (readers[firsts[a] + block] == 0 || !BlockVaries(share.arrays[a], block)) continue;
      any_varies = true;
      if (read_here[firsts[a] + block] == 0) indices_[a].push_back(block);
    }
  }
  values_.assign(any_varies ? 0 : 1, 0.0);
  if (!any_varies) {
    ParameterArray& array = share.arrays.emplace_back();
    array.values = values_;
    array.num_replicated = 1;
    if (!share.eliminable.empty()) share.eliminable.push_back(0);
    indices_.push_back({0});
  }

  const int height = PaddingHeight(share);
  for (int a = 0; a < SizeOf(indices_); ++a) {
    if (indices_[a].empty()) continue;
    Batch& batch = share.batches.emplace_back();
    batch.function = std::make_shared<ZeroBatch>(SizeOf(indices_[a]), height, share.arrays[a].size);
    batch.shape = batch.function->shape();
    batch.arguments.push_back({a, indices_[a]});
    batch.is_padding = true;
  }
}

}  // namespace occator::internal
