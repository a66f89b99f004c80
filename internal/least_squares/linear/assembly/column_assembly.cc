#include "internal/least_squares/linear/assembly/column_assembly.h"

#include <algorithm>
#include <utility>

#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

int FirstValueOf(const BlockColumns& matrix, int column) {
  return matrix.column_starts[matrix.column_offsets[column]];
}

int CountValuesOf(const BlockColumns& matrix, int column) {
  return FirstValueOf(matrix, column + 1) - FirstValueOf(matrix, column);
}

}  // namespace

ColumnAssembly::ColumnAssembly(SolverDevice& device, const JacobianLayout& layout)
    : layout_(layout),
      arena_(device),
      in_rows_(ListRowPartners(layout, arena_)),
      in_groups_(ListGroupPartners(layout, arena_, coupled_)),
      coupled_values_(arena_.Allocate<double>(coupled_.num_values)),
      workspaces_(device.queue().num_threads()) {}

int64_t ColumnAssembly::GrainFor(int64_t count) const {
  constexpr int64_t kEntriesPerRange = 256;
  return std::max<int64_t>(kEntriesPerRange * count / layout_.f.num_cells, 1);
}

std::vector<uint64_t> ColumnAssembly::FindBlocks(const BlockKeys& block_keys) const {
  const int num_columns = layout_.num_kept;
  const int64_t grain = 4 * GrainFor(num_columns);
  std::vector<std::vector<uint64_t>> found(DivideUp(num_columns, grain));
  std::vector<std::vector<int>> last_seen(workspaces_.size());
  const auto find = [&](int64_t begin, int64_t end, int thread) {
    std::vector<uint64_t> keys;
    last_seen[thread].resize(num_columns, -1);
    int* const seen_by = last_seen[thread].data();
    for (auto column = static_cast<int>(begin); column < end; ++column) {
      const int64_t first = SizeOf(keys);
      const auto see = [&](int row) {
        if (seen_by[row] == column) return;
        seen_by[row] = column;
        keys.push_back(block_keys.Of(column, row));
      };
      see(column);
      for (const PartnerLists& lists : {in_groups_, in_rows_}) {
        for (int entry = layout_.column_entries[column];
             lists.ranges != nullptr && entry < layout_.column_entries[column + 1] &&
             SizeOf(keys) - first < num_columns - column;
             ++entry) {
          const PartnerLists::Range range = lists.ranges[entry];
          for (int cell = range.first; cell < range.end; ++cell) see(lists.cells[cell].column);
        }
      }
      std::sort(keys.begin() + first, keys.end());
    }
    found[begin / grain] = std::move(keys);
  };
  ParallelRanges(arena_.queue().num_threads(), num_columns, grain, find);

  size_t count = 0;
  for (const std::vector<uint64_t>& part : found) count += part.size();
  std::vector<uint64_t> keys;
  keys.reserve(count);
  for (const std::vector<uint64_t>& part : found) keys.insert(keys.end(), part.begin(), part.end());
  return keys;
}

void ColumnAssembly::Locate(const BlockColumns& matrix) {
  constexpr int kUsualPieces = 128;
  constexpr int kShortestPiece = 256;
  // This keeps the copies smaller than the Jacobian.
  constexpr int kEntriesPerUnknown = 2;
  matrix_ = matrix;
  int64_t num_copied = 0;
  for (int column = 0; column < matrix.num_columns; ++column) {
    const bool is_alone = matrix.column_blocks[column + 1] - matrix.column_blocks[column] == 1;
    if (is_alone && layout_.num_groups == 0) continue;
    const int size = CountValuesOf(matrix, column);
    const auto length =
        std::max<int64_t>({layout_.f.num_cells / kUsualPieces, kShortestPiece,
                           int64_t{kEntriesPerUnknown} * size / matrix.width(column)});
    const int first = layout_.column_entries[column];
    const int64_t count = layout_.column_entries[column + 1] - first;
    const int64_t pieces = std::max<int64_t>(count / length, 1);
    for (int64_t p = 0; p < pieces; ++p) {
      pieces_.push_back({{column, static_cast<int>(first + count * p / pieces),
                          static_cast<int>(first + count * (p + 1) / pieces)},
                         p == 0 ? Piece::kInPlace : std::exchange(num_copied, num_copied + size)});
    }
  }
  copies_ = arena_.Allocate<double>(num_copied);
}

template <typename T>
void ColumnAssembly::Add(const NormalEquations& equations, T* values) {
  auto* w = static_cast<T*>(coupled_values_);
  auto* copies = static_cast<T*>(copies_);
  ForEachTeam(arena_.queue(), SizeOf(coupled_.cells), 1,
              ComputeCoupling<T>{equations.coupling<T>(), coupled_.cells.data(),
                                 coupled_.entries.data(), layout_.column_offsets, w, 0});
  const StripOperands<T> operands = {matrix_,    equations.coupling<T>(), w, in_rows_,
                                     in_groups_, layout_.widest_group};
  const auto sum = [&](int64_t begin, int64_t end, int thread) {
    for (const Piece& piece : Span<const Piece>(pieces_.data() + begin, end - begin)) {
      T* target = values + FirstValueOf(matrix_, piece.entries.column);
      if (piece.copy != Piece::kInPlace) {
        target = copies + piece.copy;
        std::fill_n(target, CountValuesOf(matrix_, piece.entries.column), T{0});
      }
      AddColumnProducts(operands, piece.entries, workspaces_[thread], target);
    }
  };
  ParallelRanges(arena_.queue().num_threads(), SizeOf(pieces_), GrainFor(SizeOf(pieces_)), sum);
  for (const Piece& piece : pieces_) {
    if (piece.copy == Piece::kInPlace) continue;
    T* target = values + FirstValueOf(matrix_, piece.entries.column);
    const int count = CountValuesOf(matrix_, piece.entries.column);
    for (int i = 0; i < count; ++i) target[i] += copies[piece.copy + i];
  }
}

template void ColumnAssembly::Add(const NormalEquations&, double*);
template void ColumnAssembly::Add(const NormalEquations&, float*);

}  // namespace occator::internal
