#include "internal/least_squares/linear/assembly/summed_matrix.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "internal/base/communicator.h"
#include "internal/base/parallel.h"
#include "internal/base/partition.h"
#include "internal/device/trace.h"

namespace occator::internal {

SummedMatrix::SummedMatrix(SolverDevice& device, const JacobianLayout& layout,
                           const BlockColumns& term, bool on_first_rank, int num_threads)
    : device_(device), layout_(layout), num_threads_(num_threads) {
  const ScopedTrace trace("find owners");
  Communicator& ranks = *device.ranks();
  std::vector<int> column_offsets = NumberColumns(term);
  const int num_columns = static_cast<int>(column_offsets.size()) - 1;
  std::vector<int> cuts(ranks.size() + 1, num_columns);
  if (!on_first_rank) cuts = ChooseOwners(term, num_columns);

  const BlockKeys block_keys = BlockTriangle::KeysFor(num_columns);
  std::vector<std::vector<uint64_t>> keys(ranks.size());
  first_sent_.push_back(0);
  for (int owner = 0, column = 0; owner < ranks.size(); ++owner) {
    for (; column < term.num_columns && WholeColumn(column) < cuts[owner + 1]; ++column) {
      for (int block = term.column_blocks[column]; block < term.column_blocks[column + 1];
           ++block) {
        keys[owner].push_back(block_keys.Of(WholeColumn(column), WholeColumn(term.RowOf(block))));
      }
    }
    first_sent_.push_back(term.column_starts[term.column_offsets[column]]);
  }
  keys = ranks.AllToAll(keys);
  std::vector<uint64_t> all;
  for (const std::vector<uint64_t>& part : keys) {
    std::vector<uint64_t> merged;
    std::set_union(all.begin(), all.end(), part.begin(), part.end(), std::back_inserter(merged));
    all = std::move(merged);
  }
  triangle_ = BlockTriangle(std::move(column_offsets), std::move(all));

  int most_received = 0;
  for (int r = 0; r < ranks.size(); ++r) {
    sources_.push_back(Locate(keys[r]));
    if (r == ranks.rank()) continue;
    most_received = std::max(most_received, sources_.back().columns.back().first_value);
  }
  if (!device.is_host()) term_ = Array<double>::Pinned(device.device(), term.num_entries());
  received_ = Array<double>(GetDevice(kHost), most_received);
  sums_ = Array<double>(GetDevice(kHost), triangle_.num_entries());
  vector_.resize(triangle_.num_unknowns());
  num_entries_ = ranks.Sum<int64_t>(triangle_.num_entries());
}

std::vector<int> SummedMatrix::NumberColumns(const BlockColumns& term) {
  Communicator& ranks = *device_.ranks();
  std::vector<int> offsets(term.column_offsets, term.column_offsets + layout_.num_replicated + 1);
  std::vector<int> own_widths;
  for (int column = layout_.num_replicated; column < term.num_columns; ++column) {
    own_widths.push_back(term.width(column));
  }
  const std::vector<std::vector<int>> widths = ranks.AllGatherLists(own_widths);
  for (int r = 0; r < ranks.size(); ++r) {
    if (r == ranks.rank()) {
      first_local_column_ = static_cast<int>(offsets.size()) - 1;
      first_local_unknown_ = offsets.back();
    }
    for (const int64_t width : widths[r]) offsets.push_back(CheckedInt(offsets.back() + width));
  }
  return offsets;
}

int SummedMatrix::WholeColumn(int column) const {
  const int local = column - layout_.num_replicated;
  return local < 0 ? column : first_local_column_ + local;
}

std::vector<int> SummedMatrix::ChooseOwners(const BlockColumns& term, int num_columns) const {
  std::vector<int64_t> blocks(num_columns);
  for (int column = 0; column < term.num_columns; ++column) {
    blocks[WholeColumn(column)] = term.column_blocks[column + 1] - term.column_blocks[column];
  }
  device_.ranks()->Sum(blocks.data(), num_columns);
  const std::vector<int64_t> cuts = CutEvenly(blocks, device_.ranks()->size());
  return {cuts.begin(), cuts.end()};
}

SummedMatrix::Source SummedMatrix::Locate(const std::vector<uint64_t>& keys) const {
  const BlockColumns matrix = triangle_.blocks();
  Source source;
  int num_values = 0;
  for (size_t next = 0; next < keys.size();) {
    const int column = matrix.block_keys.column(keys[next]);
    const int width = matrix.width(column);
    source.columns.push_back({column, static_cast<int>(next), num_values});
    num_values -= width * (width - 1) / 2;
    for (int block = matrix.column_blocks[column], offset = 0;
         block < matrix.column_blocks[column + 1]; ++block) {
      const int height = matrix.width(matrix.RowOf(block));
      if (next < keys.size() && keys[next] == matrix.keys[block]) {
        source.blocks.push_back({offset, height});
        num_values += height * width;
        ++next;
      }
      offset += height;
    }
  }
  source.columns.push_back({-1, static_cast<int>(keys.size()), num_values});
  return source;
}

template <typename T>
void SummedMatrix::Add(const Source& source, const T* values, T* sums) const {
  constexpr int64_t kValuesPerRange = 1 << 16;
  const BlockColumns matrix = triangle_.blocks();
  const int64_t count = SizeOf(source.columns) - 1;
  if (count == 0) return;
  const int64_t grain = DivideUp(kValuesPerRange * count, source.columns.back().first_value);
  ParallelFor(num_threads_, count, grain, [&](int64_t index) {
    const auto [column, first_block, first_value] = source.columns[index];
    const T* from = values + first_value;
    for (int j = 0; j < matrix.width(column); ++j) {
      // The column lacks the first j rows of the block on the diagonal.
      T* to = sums + matrix.column_starts[matrix.column_offsets[column] + j];
      for (int block = first_block; block < source.columns[index + 1].first_block; ++block) {
        const auto [offset, height] = source.blocks[block];
        for (int row = std::max(offset, j); row < offset + height; ++row) to[row - j] += *from++;
      }
    }
  });
}

template <typename T>
Span<const T> SummedMatrix::AddUp(Span<const T> term) {
  const ScopedTrace trace("add up");
  constexpr int64_t kBytes = sizeof(T);
  Communicator& ranks = *device_.ranks();
  const T* own = term.data();
  auto* received = reinterpret_cast<T*>(received_.data());
  auto* sums = reinterpret_cast<T*>(sums_.data());
  if (!device_.is_host()) {
    auto* copy = reinterpret_cast<T*>(term_.data());
    device_.queue().Copy(copy, own, term.size());
    own = copy;
  }
  std::fill_n(sums, triangle_.num_entries(), T{0});
  device_.queue().Synchronize();
  Add(sources_[ranks.rank()], own + first_sent_[ranks.rank()], sums);
  // One term at a time bounds the memory, and fixes the order of the sum.
  for (int shift = 1; shift < ranks.size(); ++shift) {
    const int to = (ranks.rank() + shift) % ranks.size();
    const int from = (ranks.rank() + ranks.size() - shift) % ranks.size();
    std::vector<Communicator::Outgoing> sends(ranks.size());
    std::vector<Communicator::Incoming> receives(ranks.size());
    sends[to] = {own + first_sent_[to], (first_sent_[to + 1] - first_sent_[to]) * kBytes};
    receives[from] = {received, sources_[from].columns.back().first_value * kBytes};
    ranks.AllToAll(sends, receives);
    Add(sources_[from], received, sums);
  }
  return {sums, triangle_.num_entries()};
}

template <typename T>
Span<T> SummedMatrix::GatherVector(const T* own) {
  const int replicated = layout_.num_replicated_unknowns;
  const int size = triangle_.num_unknowns();
  auto* whole = reinterpret_cast<T*>(vector_.data());
  std::fill(whole + replicated, whole + size, T{0});
  const Queue& queue = device_.queue();
  queue.Copy(whole, own, replicated);
  queue.Copy(whole + first_local_unknown_, own + replicated,
             layout_.num_reduced_unknowns - replicated);
  queue.Synchronize();
  if (size > replicated) device_.ranks()->Sum(whole + replicated, size - replicated);
  return {whole, size};
}

template <typename T>
void SummedMatrix::TakeOwnPart(const T* whole, T* own) const {
  const int replicated = layout_.num_replicated_unknowns;
  device_.queue().Copy(own, whole, replicated);
  device_.queue().Copy(own + replicated, whole + first_local_unknown_,
                       layout_.num_reduced_unknowns - replicated);
}

template Span<const double> SummedMatrix::AddUp(Span<const double>);
template Span<const float> SummedMatrix::AddUp(Span<const float>);
template Span<double> SummedMatrix::GatherVector(const double*);
template Span<float> SummedMatrix::GatherVector(const float*);
template void SummedMatrix::TakeOwnPart(const double*, double*) const;
template void SummedMatrix::TakeOwnPart(const float*, float*) const;

}  // namespace occator::internal
