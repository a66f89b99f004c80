#include "internal/sparse/matrices/entry_merger.h"

#include <utility>

#include "internal/base/error.h"
#include "internal/sparse/matrices/merge_kernels.h"
#include "internal/sparse/operands.h"

namespace occator::internal {

EntryMerger::EntryMerger(const Queue& queue, int num_rows, int num_columns, int64_t count)
    : queue_(queue), num_rows_(num_rows), num_columns_(num_columns) {
  sort_.Resize(queue.device(), CheckedCount(count, "entries"));
}

PositionWriter EntryMerger::writer() {
  return {sort_.keys.data(), sort_.items.data(), num_rows_, BitsFor(num_columns_)};
}

MergedEntries EntryMerger::Merge() && {
  Device& device = queue_.device();
  const int count = sort_.count;
  const int column_bits = BitsFor(num_columns_);
  const uint64_t dropped = static_cast<uint64_t>(num_rows_) << column_bits;
  sort_.Sort(queue_, BitsFor(num_rows_) + column_bits);

  int num_entries = 0;
  int* runs = sort_.spare_items.data();
  if (count > 0) {
    ForEach(queue_, count, MarkRuns{sort_.keys.data(), dropped, runs});
    Dispatch(queue_, [&](const auto& q) { RunningSum(q, runs, count, &sort_.scratch); });
    num_entries = DownloadElement(queue_, runs + count - 1);
  }

  MergedEntries merged = {
      {num_rows_, num_columns_, Array<int>(device, num_rows_ + 1), Array<int>(device, num_entries)},
      {Array<int>(device, num_entries), Array<int>(device, num_entries + 1),
       std::move(sort_.items)}};
  ForEach(queue_, count + 1,
          WriteRuns{sort_.keys.data(), runs, count, dropped, column_bits, merged.map.rows.data(),
                    merged.index.columns.data(), merged.map.first.data()});
  ForEach(queue_, num_rows_ + 1,
          FindRowStarts{merged.map.rows.data(), num_entries, merged.index.offsets.data()});
  queue_.Synchronize();
  return merged;
}

MergedEntries Reindex(const Queue& queue, const RowIndex& index, const Reindexing& how) {
  int num_rows = index.num_rows / how.block_size;
  int num_columns = index.num_columns / how.block_size;
  if (how.copies == Reindexing::kTransposed) std::swap(num_rows, num_columns);
  const int64_t copies = how.copies == Reindexing::kBoth ? 2 : 1;
  EntryMerger merger(queue, num_rows, num_columns, copies * index.num_entries);
  ForEach(queue, index.num_entries, PutReindexed{index, how, merger.writer()});
  return std::move(merger).Merge();
}

SharingIndex ReindexSharingValues(const Queue& queue, const RowIndex& index,
                                  const Reindexing& how) {
  MergedEntries merged = Reindex(queue, index, how);
  Array<int> sources(queue.device(), merged.index.columns.size());
  ForEach(queue, sources.size(),
          Pick<int, int>{merged.map.items.data(), merged.map.first.data(), sources.data()});
  queue.Synchronize();
  return {std::move(merged.index), std::move(sources)};
}

}  // namespace occator::internal
