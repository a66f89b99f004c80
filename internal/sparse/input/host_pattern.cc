#include "internal/sparse/input/host_pattern.h"

#include <type_traits>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/parallel.h"
#include "internal/device/queue.h"
#include "internal/sparse/operands.h"

namespace occator::internal {
namespace {

constexpr int64_t kGrain = 1 << 15;

// What one of a view's two arrays must hold.
struct ArrayRule {
  // "row" or "column".
  const char* name;
  int64_t dimension;
  bool holds_offsets;
  int64_t num_entries;
};

void CheckLength(IndexSpan array, const ArrayRule& rule) {
  Require(array.size() >= 0 && (array.size() == 0 || array.data() != nullptr), "the array of ",
          rule.name, "s has a length of ", array.size(), " and no data");
  if (rule.holds_offsets) {
    const bool empty = rule.dimension == 0 && array.size() == 0 && rule.num_entries == 0;
    Require(empty || array.size() == rule.dimension + 1, "there are ", array.size(), " ", rule.name,
            " offsets; ", rule.dimension, " ", rule.name, "s need ", rule.dimension + 1);
  } else {
    Require(array.size() == rule.num_entries, "there are ", rule.num_entries, " row indices and ",
            array.size(), " column indices");
  }
}

template <typename Index>
void CheckOffsets(Span<const Index> offsets, const ArrayRule& rule, int num_threads) {
  if (offsets.empty()) return;
  Require(offsets[0] == 0, "the first ", rule.name, " offset is ", offsets[0],
          "; offsets count from 0");
  ParallelFor(num_threads, rule.dimension, kGrain, [&](int64_t k) {
    Require(offsets[k] <= offsets[k + 1], "the ", rule.name, " offsets decrease from ", offsets[k],
            " to ", offsets[k + 1], " at ", rule.name, " ", k);
  });
  Require(offsets[rule.dimension] == rule.num_entries, "the last ", rule.name, " offset is ",
          offsets[rule.dimension], ", but there are ", rule.num_entries, " entries");
}

template <typename Index>
void CheckIndices(Span<const Index> indices, const ArrayRule& rule, int num_threads) {
  using Unsigned = std::make_unsigned_t<Index>;
  const auto out_of_range = [limit = static_cast<Unsigned>(rule.dimension)](Index index) {
    return static_cast<Unsigned>(index) >= limit;
  };
  ParallelRanges(num_threads, indices.size(), kGrain, [&](int64_t begin, int64_t end, int) {
    // Counting vectorizes, and searching does not.
    if (std::count_if(&indices[begin], indices.data() + end, out_of_range) == 0) return;
    const Index* bad = std::find_if(&indices[begin], indices.data() + end, out_of_range);
    Fail(StatusCode::kInvalidInput, "entry ", bad - indices.data(), " has ", rule.name, " index ",
         *bad, ", out of range for ", rule.dimension, " ", rule.name, "s that count from 0");
  });
}

// The checked array: the caller's own, or `copy`.
template <typename Index>
Span<const int> Read(IndexSpan array, const ArrayRule& rule, Stream stream, int num_threads,
                     Buffer<int>* copy) {
  Span<const Index> indices(static_cast<const Index*>(array.data()), array.size());
  Buffer<Index> downloaded;
  if (const int device = DeviceOf(array.data()); device != kHost) {
    const Queue queue(GetDevice(device), stream, num_threads);
    downloaded.resize(indices.size());
    queue.Copy(downloaded.data(), indices.data(), indices.size());
    queue.Synchronize();
    indices = downloaded;
  }
  if (rule.holds_offsets) {
    CheckOffsets(indices, rule, num_threads);
  } else {
    CheckIndices(indices, rule, num_threads);
  }
  if constexpr (std::is_same_v<Index, int>) {
    *copy = std::move(downloaded);
    return indices;
  } else {
    copy->resize(indices.size());
    ParallelFor(num_threads, indices.size(), kGrain,
                [&](int64_t k) { (*copy)[k] = static_cast<int>(indices[k]); });
    return *copy;
  }
}

}  // namespace

HostPattern::HostPattern(const SparsePatternView& view, Stream stream, int num_threads)
    : format_(view.format) {
  const bool csr = view.format == SparseFormat::kCsr;
  const bool csc = view.format == SparseFormat::kCsc;
  Require(csr || csc || view.format == SparseFormat::kCoo, "the format is not COO, CSR or CSC");
  num_rows_ = CheckedCount(view.num_rows, "rows");
  num_columns_ = CheckedCount(view.num_columns, "columns");
  const int num_entries = CheckedCount((csr ? view.columns : view.rows).size(), "entries");
  const ArrayRule row_rule = {"row", view.num_rows, csr, num_entries};
  const ArrayRule column_rule = {"column", view.num_columns, csc, num_entries};
  CheckLength(view.rows, row_rule);
  CheckLength(view.columns, column_rule);

  const auto read = [&](IndexSpan array, const ArrayRule& rule, Buffer<int>* copy) {
    return array.index_bytes() == sizeof(int)
               ? Read<int>(array, rule, stream, num_threads, copy)
               : Read<int64_t>(array, rule, stream, num_threads, copy);
  };
  rows_ = read(view.rows, row_rule, &copied_rows_);
  columns_ = read(view.columns, column_rule, &copied_columns_);
}

}  // namespace occator::internal
