#include "internal/cholesky/inverse/host_inverse.h"

#include <algorithm>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/cholesky/inverse/double_double.h"

namespace occator::internal::inverse {

template <typename T>
double* HostInverse<T>::Reserve(int64_t size) {
  if (memory_.size() >= size) return memory_.data();
  memory_ = {};
  Device& host = GetDevice(kHost);
  const int64_t bytes = size * int64_t{sizeof(double)};
  if (bytes > host.FreeBytes()) {
    Fail(StatusCode::kOutOfMemory, "the selected inverse needs at least ", FormatBytes(bytes),
         " beside the factor, and ", DeviceName(kHost), " has no room for that");
  }
  memory_ = Array<double>(host, size);
  return memory_.data();
}

template <typename T>
bool HostInverse<T>::Invert(const TriangularFactor& l, const double* lower,
                            std::optional<double> limit, Selection selection, T* results) {
  constexpr int64_t kGrain = 1 << 13;
  const CanonicalPattern& canonical = input_.canonical();
  const LowerPattern& pattern = canonical.lower;
  const int64_t z_size = l.inverse_size();
  double* const z = Reserve(z_size + pattern.num_entries());
  double* const entries = z + z_size;
  const double amplification = l.Invert({pattern, lower, entries, z});
  if (limit && !(amplification <= *limit)) return false;

  if (selection == Selection::kDiagonal) {
    ParallelFor(num_threads_, pattern.num_rows(), kGrain,
                [&](int64_t row) { results[row] = static_cast<T>(entries[pattern.offsets[row]]); });
    return true;
  }
  // Entries of a triangle that does not count get 0.
  if (!canonical.is_identity() && SizeOf(canonical.sources) < input_.num_values())
    std::fill_n(results, input_.num_values(), T{0});
  const int* const first = canonical.first_source.empty() ? nullptr : canonical.first_source.data();
  const int* const sources = canonical.sources.empty() ? nullptr : canonical.sources.data();
  ParallelFor(num_threads_, pattern.num_entries(), kGrain, [=](int64_t entry) {
    const int64_t end = first != nullptr ? first[entry + 1] : entry + 1;
    for (int64_t k = first != nullptr ? first[entry] : entry; k < end; ++k) {
      const int64_t source = sources != nullptr ? sources[k] : k;
      results[source < 0 ? ~source : source] = static_cast<T>(entries[entry]);
    }
  });
  return true;
}

template <typename T>
void HostInverse<T>::InvertWithMoreDigits(const TriangularFactor& l, const FactorLayout& layout,
                                          Selection selection, T* results) {
  const int64_t size = layout.share_size[0];
  double* const blocks = Reserve(2 * size);
  std::fill_n(blocks, 2 * size, 0.0);
  l.WriteBlocks(layout, blocks);
  InvertInDoubleDouble(layout, blocks, blocks + size, num_threads_);
  const std::vector<SelectedEntries> selected =
      PlanSelection(input_, layout, selection, num_threads_);
  ParallelFor(num_threads_, SizeOf(selected[0].sources), 1 << 14,
              SelectEntries<T>{blocks + size, selected[0].sources.data(), results});
}

template class HostInverse<float>;
template class HostInverse<double>;

}  // namespace occator::internal::inverse
