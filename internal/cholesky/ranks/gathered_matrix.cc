#include "internal/cholesky/ranks/gathered_matrix.h"

#include <vector>

#include "internal/sparse/input/host_pattern.h"
#include "internal/sparse/operands.h"

namespace occator::internal {
namespace {

template <typename T>
Buffer<T> Concatenate(Communicator& ranks, Span<const T> own) {
  constexpr int64_t kBytes = sizeof(T);
  const std::vector<int64_t> sizes = ranks.AllGather(own.size());
  int64_t total = 0;
  for (const int64_t size : sizes) total += size;
  CheckedCount(total, "entries on all ranks together");
  std::vector<Communicator::Outgoing> sends(ranks.size());
  std::vector<Communicator::Incoming> receives(ranks.size());
  sends[0] = {own.data(), own.size() * kBytes};
  Buffer<T> all;
  if (ranks.rank() == 0) {
    all.resize(total);
    T* next = all.data();
    for (int r = 0; r < ranks.size(); next += sizes[r++]) receives[r] = {next, sizes[r] * kBytes};
  }
  ranks.AllToAll(sends, receives);
  return all;
}

}  // namespace

GatheredPattern GatherPattern(Communicator& ranks, const SparsePatternView& own, Stream stream,
                              int num_threads) {
  Buffer<int> rows;
  Buffer<int> columns;
  CheckOnRank(ranks, [&] {
    RequireSquare(own.num_rows, own.num_columns);
    const HostPattern pattern(own, stream, num_threads);
    rows.resize(pattern.num_entries());
    columns.resize(pattern.num_entries());
    pattern.ForEachEntry(0, pattern.num_entries(), [&](int entry, int row, int column) {
      rows[entry] = row;
      columns[entry] = column;
    });
  });

  struct Shape {
    int64_t num_rows;
    Triangle triangle;
    bool has_entries;
  };
  const std::vector<Shape> shapes =
      ranks.AllGather(Shape{own.num_rows, own.triangle, !rows.empty()});
  int sized = -1;
  int filled = -1;
  for (int r = 0; r < ranks.size(); ++r) {
    if (shapes[r].num_rows == 0) continue;
    if (sized < 0) sized = r;
    Require(shapes[r].num_rows == shapes[sized].num_rows, "the matrix has ", shapes[sized].num_rows,
            " rows on rank ", sized, " and ", shapes[r].num_rows, " on rank ", r,
            "; each rank gives entries of the whole matrix");
    if (!shapes[r].has_entries) continue;
    if (filled < 0) filled = r;
    Require(shapes[r].triangle == shapes[filled].triangle, "ranks ", filled, " and ", r,
            " name different triangles");
  }
  GatheredPattern pattern;
  if (sized >= 0) pattern.num_rows = shapes[sized].num_rows;
  if (filled >= 0) pattern.triangle = shapes[filled].triangle;
  pattern.num_own = static_cast<int64_t>(rows.size());
  pattern.rows = Concatenate<int>(ranks, rows);
  pattern.columns = Concatenate<int>(ranks, columns);
  return pattern;
}

template <typename V>
Buffer<V> GatherValuesOfRanks(Communicator& ranks, Span<const V> own, int64_t num_own,
                              Stream stream) {
  CheckOnRank(ranks, [&] { RequireValues(own, num_own); });
  Buffer<V> downloaded;
  if (const int device = DeviceOf(own.data()); device != kHost) {
    const Queue queue(GetDevice(device), stream, 1);
    Require(!queue.IsCapturing(), "a factorization cannot be captured, since it waits");
    downloaded.resize(own.size());
    queue.Copy(downloaded.data(), own.data(), own.size());
    queue.Synchronize();
    own = downloaded;
  }
  return Concatenate(ranks, own);
}

template Buffer<float> GatherValuesOfRanks(Communicator&, Span<const float>, int64_t, Stream);
template Buffer<double> GatherValuesOfRanks(Communicator&, Span<const double>, int64_t, Stream);

}  // namespace occator::internal
