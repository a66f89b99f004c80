#include "internal/sparse/input/canonical_pattern.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/primitives/counting_sort.h"
#include "internal/sparse/operands.h"

namespace occator::internal {
namespace {

constexpr int64_t kEntryGrain = 1 << 15;

bool Counts(Triangle triangle, int row, int column) {
  return triangle == Triangle::kAsGiven ||
         (triangle == Triangle::kLower ? row >= column : row <= column);
}

// Nothing may be allocated for each row before this has passed.
void RefuseNearlyEmptyDiagonal(const HostPattern& pattern) {
  constexpr int64_t kHarmlessRows = 1 << 16;
  if (pattern.num_rows() <= 2 * int64_t{pattern.num_entries()} + kHarmlessRows) return;
  std::vector<bool> present(pattern.num_entries() + 1);
  pattern.ForEachEntry(0, pattern.num_entries(), [&](int, int row, int column) {
    if (row == column && row < SizeOf(present)) present[row] = true;
  });
  Fail(StatusCode::kNotPositiveDefinite, "the matrix is not positive definite: column ",
       std::find(present.begin(), present.end(), false) - present.begin(),
       " has no diagonal entry");
}

struct Survey {
  std::atomic<int> num_below = 0;
  std::atomic<int> num_above = 0;
  // Whether the entries, once mirrored into the lower triangle, ascend without repeats: by column
  // and then by row, or by row and then by column.
  std::atomic<bool> by_columns = true;
  std::atomic<bool> by_rows = true;
};

void SurveyCompressed(const HostPattern& pattern, int num_threads, Survey* survey) {
  const bool csr = pattern.format() == SparseFormat::kCsr;
  const Span<const int> offsets = csr ? pattern.rows() : pattern.columns();
  const Span<const int> indices = csr ? pattern.columns() : pattern.rows();
  const auto survey_range = [&](int64_t begin, int64_t end, int /*thread*/) {
    int before = 0;
    int after = 0;
    int descents = 0;
    // Without these, the triangle before the diagonal is bidiagonal, and ascends both ways.
    int far_before = 0;
    auto outer =
        static_cast<int>(std::lower_bound(offsets.begin(), offsets.end(), begin) - offsets.begin());
    for (; offsets[outer] < end; ++outer) {
      const int* first = indices.data() + offsets[outer];
      const int size = offsets[outer + 1] - offsets[outer];
      if (size == 0) continue;
      far_before += first[0] < outer - 1;
      before += first[0] < outer;
      after += first[0] > outer;
#pragma omp simd reduction(+ : before, after, descents)
      for (int k = 1; k < size; ++k) {
        before += first[k] < outer;
        after += first[k] > outer;
        descents += first[k] <= first[k - 1];
      }
    }
    survey->num_below += csr ? before : after;
    survey->num_above += csr ? after : before;
    if (descents + far_before > 0) survey->by_columns = false;
    if (descents + after > 0) survey->by_rows = false;
  };
  ParallelRanges(num_threads, pattern.num_entries(), kEntryGrain, survey_range);
}

void SurveyCoordinates(const HostPattern& pattern, int num_threads, Survey* survey) {
  const auto survey_range = [&](int64_t begin, int64_t end, int /*thread*/) {
    std::pair<int, int> previous(-1, -1);
    if (begin > 0) previous = std::minmax(pattern.rows()[begin - 1], pattern.columns()[begin - 1]);
    const auto key = [](int64_t major, int minor) { return major * (int64_t{1} << 32) + minor; };
    int below = 0;
    int above = 0;
    int column_descents = 0;
    int row_descents = 0;
    pattern.ForEachEntry(begin, end, [&](int, int row, int column) {
      below += row > column;
      above += row < column;
      const int low = std::min(row, column);
      const int high = std::max(row, column);
      column_descents += key(low, high) <= key(previous.first, previous.second);
      row_descents += key(high, low) <= key(previous.second, previous.first);
      previous = {low, high};
    });
    survey->num_below += below;
    survey->num_above += above;
    if (column_descents > 0) survey->by_columns = false;
    if (row_descents > 0) survey->by_rows = false;
  };
  ParallelRanges(num_threads, pattern.num_entries(), kEntryGrain, survey_range);
}

// For entries that already are in the order of the result, with the whole diagonal.
LowerPattern CopyEntries(const HostPattern& pattern, int num_threads) {
  LowerPattern lower;
  ReserveHugePages(pattern.num_rows() + 1, &lower.offsets);
  lower.offsets.resize(pattern.num_rows() + 1);
  lower.offsets.back() = pattern.num_entries();
  lower.rows.resize(pattern.num_entries());
  ParallelRanges(num_threads, pattern.num_entries(), kEntryGrain,
                 [&](int64_t begin, int64_t end, int /*thread*/) {
                   pattern.ForEachEntry(begin, end, [&](int entry, int row, int column) {
                     lower.rows[entry] = std::max(row, column);
                     if (row == column) lower.offsets[column] = entry;
                   });
                 });
  return lower;
}

// Leaves the columns of `canonical->lower` unsorted, with repeats, and perhaps without a diagonal.
void GroupByColumn(const HostPattern& pattern, Triangle triangle, int num_threads,
                   CanonicalPattern* canonical) {
  const auto produce = [&](int64_t begin, int64_t end, const auto& emit) {
    pattern.ForEachEntry(begin, end, [&](int entry, int row, int column) {
      if (!Counts(triangle, row, column)) return;
      emit(std::min(row, column), std::max(row, column), row < column ? ~entry : entry);
    });
  };
  auto sort = CountByKey<int>(pattern.num_rows(), pattern.num_entries(), num_threads, produce);
  canonical->lower.rows.resize(sort.num_items());
  canonical->sources.resize(sort.num_items());
  int* const rows = canonical->lower.rows.data();
  int* const sources = canonical->sources.data();
  canonical->lower.offsets = sort.PlaceItems([=](int position, int row, int source) {
    rows[position] = row;
    sources[position] = source;
  });
}

int64_t ColumnGrain(const LowerPattern& lower) {
  return kEntryGrain * lower.num_rows() / (lower.num_entries() + int64_t{1}) + 1;
}

// Repeats keep their order. `scratch` holds pairs of a row and a source.
void SortColumn(int size, int* rows, int* sources, std::vector<std::pair<int, int>>* scratch) {
  const int* run_end = std::is_sorted_until(rows, rows + size);
  if (run_end == rows + size) return;
  scratch->resize(size);
  for (int k = 0; k < size; ++k) (*scratch)[k] = {rows[k], sources[k]};
  const auto by_row = [](const auto& a, const auto& b) { return a.first < b.first; };
  // A sorted matrix with both triangles gives two runs.
  const auto second_run = scratch->begin() + (run_end - rows);
  if (!std::is_sorted(second_run, scratch->end(), by_row)) {
    std::stable_sort(second_run, scratch->end(), by_row);
  }
  std::inplace_merge(scratch->begin(), second_run, scratch->end(), by_row);
  for (int k = 0; k < size; ++k) {
    rows[k] = (*scratch)[k].first;
    sources[k] = (*scratch)[k].second;
  }
}

// Returns the offsets that the columns will have with their diagonals and without repeats.
std::vector<int> SortColumns(int num_threads, CanonicalPattern* canonical) {
  LowerPattern& lower = canonical->lower;
  std::vector<int> offsets(lower.offsets.size());
  const auto sort_range = [&](int64_t begin, int64_t end, int /*thread*/) {
    std::vector<std::pair<int, int>> scratch;
    for (int64_t column = begin; column < end; ++column) {
      const int first = lower.offsets[column];
      const int size = lower.offsets[column + 1] - first;
      int* rows = lower.rows.data() + first;
      SortColumn(size, rows, canonical->sources.data() + first, &scratch);
      int distinct = size > 0 && rows[0] != column ? 2 : 1;
      for (int k = 1; k < size; ++k) distinct += rows[k] != rows[k - 1];
      offsets[column + 1] = distinct;
    }
  };
  ParallelRanges(num_threads, lower.num_rows(), ColumnGrain(lower), sort_range);
  const int64_t total = std::accumulate(offsets.begin(), offsets.end(), int64_t{0});
  Require(total <= kMaxSize, "with its diagonal the matrix has ", total, " entries; the limit is ",
          kMaxSize);
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

// With the diagonal there, equal offsets leave no room for repeats.
bool HasOneSourceEach(const LowerPattern& sorted, const std::vector<int>& merged_offsets) {
  if (sorted.offsets != merged_offsets) return false;
  for (int column = 0; column < sorted.num_rows(); ++column) {
    if (sorted.rows[sorted.offsets[column]] != column) return false;
  }
  return true;
}

void MergeRepeats(std::vector<int> offsets, int num_threads, CanonicalPattern* canonical) {
  const LowerPattern& sorted = canonical->lower;
  LowerPattern merged;
  merged.offsets = std::move(offsets);
  merged.rows.resize(merged.num_entries());
  canonical->first_source.resize(merged.num_entries() + 1);
  canonical->first_source.back() = sorted.num_entries();
  ParallelFor(num_threads, sorted.num_rows(), ColumnGrain(sorted), [&](int64_t column) {
    int entry = merged.offsets[column];
    merged.rows[entry] = static_cast<int>(column);
    canonical->first_source[entry] = sorted.offsets[column];
    for (int k = sorted.offsets[column]; k < sorted.offsets[column + 1]; ++k) {
      if (sorted.rows[k] == merged.rows[entry]) continue;
      merged.rows[++entry] = sorted.rows[k];
      canonical->first_source[entry] = k;
    }
  });
  canonical->lower = std::move(merged);
}

}  // namespace

CanonicalPattern Canonicalize(const HostPattern& pattern, Triangle triangle, int num_threads) {
  RefuseNearlyEmptyDiagonal(pattern);
  Survey survey;
  if (pattern.format() == SparseFormat::kCoo) {
    SurveyCoordinates(pattern, num_threads, &survey);
  } else {
    SurveyCompressed(pattern, num_threads, &survey);
  }
  CanonicalPattern canonical;
  canonical.has_below = survey.num_below > 0 && triangle != Triangle::kUpper;
  canonical.has_above = survey.num_above > 0 && triangle != Triangle::kLower;

  const int off_diagonal = canonical.has_below   ? survey.num_below.load()
                           : canonical.has_above ? survey.num_above.load()
                                                 : 0;
  const bool one_side = off_diagonal == survey.num_below + survey.num_above;
  const bool one_triangle = one_side && pattern.num_entries() - off_diagonal == pattern.num_rows();
  if (one_triangle && survey.by_columns) {
    canonical.lower = CopyEntries(pattern, num_threads);
    return canonical;
  }
  GroupByColumn(pattern, triangle, num_threads, &canonical);
  // The grouping is stable, so it has sorted the columns.
  if (one_triangle && survey.by_rows) return canonical;
  std::vector<int> offsets = SortColumns(num_threads, &canonical);
  if (!HasOneSourceEach(canonical.lower, offsets)) {
    MergeRepeats(std::move(offsets), num_threads, &canonical);
  }
  return canonical;
}

}  // namespace occator::internal
