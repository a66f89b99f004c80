#include <algorithm>
#include <array>
#include <utility>

#include "internal/base/parallel.h"
#include "internal/iterative/block_inverse.h"

namespace occator::internal {
namespace {

template <typename T>
void Invert(const BlockInversion<T>& inversion, int k) {
  const int size = inversion.block_size;
  T* block = inversion.Block(k);
  std::array<std::array<double, kMaxInvertedBlockSize * kMaxInvertedBlockSize>, 2> work;
  double* before = work[0].data();
  double* after = work[1].data();
  for (int r = 0; r < size; ++r) {
    for (int c = 0; c <= r; ++c) before[r * size + c] = before[c * size + r] = block[r * size + c];
  }
  for (int p = 0; p < size; ++p) {
    inversion.CheckPivot(k, p, before[p * size + p]);
    for (int r = 0; r < size; ++r) {
      for (int c = 0; c < size; ++c) after[r * size + c] = EliminatedEntry(before, size, p, r, c);
    }
    std::swap(before, after);
  }
  std::transform(before, before + size * size, block, [](double v) { return static_cast<T>(-v); });
}

}  // namespace

template <typename T>
void LaunchInversion(const HostQueue& queue, const BlockInversion<T>& inversion) {
  queue.Run([=, threads = queue.num_threads()] {
    ParallelFor(threads, inversion.end - inversion.begin, (1 << 13) / inversion.block_size,
                [&](int64_t k) { Invert(inversion, inversion.begin + static_cast<int>(k)); });
  });
}

template void LaunchInversion(const HostQueue&, const BlockInversion<float>&);
template void LaunchInversion(const HostQueue&, const BlockInversion<double>&);

}  // namespace occator::internal
