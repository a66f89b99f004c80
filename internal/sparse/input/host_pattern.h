#ifndef OCCATOR_INTERNAL_SPARSE_INPUT_HOST_PATTERN_H_
#define OCCATOR_INTERNAL_SPARSE_INPUT_HOST_PATTERN_H_

#include <algorithm>
#include <cstdint>

#include "internal/base/buffer.h"
#include "occator/device.h"
#include "occator/views.h"

namespace occator::internal {

// A caller's pattern of any shape, checked, with 32-bit indices that the host can read. Host arrays
// of 32-bit indices are not copied, and must outlive it.
class HostPattern {
 public:
  // Fails with the first thing that is wrong with the view. Device arrays are read in the order of
  // `stream`.
  HostPattern(const SparsePatternView& view, Stream stream, int num_threads);
  HostPattern(const HostPattern&) = delete;
  HostPattern& operator=(const HostPattern&) = delete;

  SparseFormat format() const { return format_; }
  int num_rows() const { return num_rows_; }
  int num_columns() const { return num_columns_; }
  int num_entries() const {
    return static_cast<int>((format_ == SparseFormat::kCsr ? columns_ : rows_).size());
  }
  // Offsets or indices, as in SparsePatternView.
  Span<const int> rows() const { return rows_; }
  Span<const int> columns() const { return columns_; }

  // Calls visit(entry, row, column) for the entries in [begin, end), in order.
  template <typename Visit>
  void ForEachEntry(int64_t begin, int64_t end, const Visit& visit) const {
    if (format_ == SparseFormat::kCoo) {
      for (auto k = static_cast<int>(begin); k < end; ++k) visit(k, rows_[k], columns_[k]);
    } else if (format_ == SparseFormat::kCsr) {
      ForEachCompressed(rows_, begin, end, [&](int k, int row) { visit(k, row, columns_[k]); });
    } else {
      ForEachCompressed(columns_, begin, end,
                        [&](int k, int column) { visit(k, rows_[k], column); });
    }
  }

 private:
  template <typename Visit>
  static void ForEachCompressed(Span<const int> offsets, int64_t begin, int64_t end,
                                const Visit& visit) {
    const int* after = std::upper_bound(offsets.begin(), offsets.end(), begin);
    auto outer = static_cast<int>(after - offsets.begin()) - 1;
    for (auto k = static_cast<int>(begin); k < end; ++outer) {
      const int64_t stop = std::min<int64_t>(offsets[outer + 1], end);
      for (; k < stop; ++k) visit(k, outer);
    }
  }

  SparseFormat format_;
  int num_rows_ = 0;
  int num_columns_ = 0;
  Span<const int> rows_;
  Span<const int> columns_;
  Buffer<int> copied_rows_;
  Buffer<int> copied_columns_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_INPUT_HOST_PATTERN_H_
