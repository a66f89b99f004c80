#include "internal/least_squares/linear/assembly/pair_sums.h"

#include <algorithm>
#include <iterator>

#include "internal/device/trace.h"

namespace occator::internal {

PairSums::PairSums(SolverDevice& device, const JacobianLayout& layout, const CellMatrix& matrix,
                   bool with_squares, bool by_slabs)
    : device_(device), layout_(layout), matrix_(matrix), with_squares_(with_squares ? 1 : 0) {
  if (matrix.num_cells > 0) CutIntoSlabs(by_slabs);
}

void PairSums::CutIntoSlabs(bool by_slabs) {
  // Sorting takes 40 bytes a pair.
  const int64_t cells = matrix_.num_cells;
  const int64_t wanted = std::clamp<int64_t>(4 * cells, 1 << 22, 1 << 24);
  // The partial sums of a slab must fit 32-bit offsets.
  const int64_t most_pairs = std::min<int64_t>(wanted, (1 << 30) / layout_.widest_kept);
  Array<int> copy = Array<int>::Pinned(device_.device(), matrix_.num_rows + 1);
  device_.queue().Copy(copy.data(), matrix_.row_cells, copy.size());
  device_.queue().Synchronize();
  const int* row_cells = copy.data();
  Slab slab;
  const auto finish = [&] {
    if (by_slabs && slab.num_pairs > 0) {
      const CellMatrix::Cell* first = matrix_.cells + slab.first_cell;
      const auto [begin, end] = device_.Read(&first->values, &first[slab.num_cells].values);
      slab.first_value = begin;
      slab.num_values = end - begin;
    }
    if (slab.num_pairs > 0) slabs_.push_back(slab);
    slab = {slab.first_row + slab.num_rows, 0, slab.first_cell + slab.num_cells};
  };
  for (int row = 0; row < matrix_.num_rows; ++row) {
    const int64_t count = row_cells[row + 1] - row_cells[row];
    const int64_t pairs = count * (count - 1) / 2 + count * with_squares_;
    if (slab.num_pairs + pairs > most_pairs) finish();
    ++slab.num_rows;
    slab.num_cells += static_cast<int>(count);
    slab.num_pairs = CheckedInt(slab.num_pairs + pairs);
    num_pairs_ += pairs;
  }
  finish();
}

std::unique_ptr<PairSums::List> PairSums::MakeList(const Slab& slab) const {
  const ScopedTrace trace("list pairs");
  const Queue& queue = device_.queue();
  auto list = std::make_unique<List>(device_);
  TableBuilder builder(device_);
  const PairedRows rows = {matrix_.row_cells + slab.first_row, matrix_.cells, slab.first_cell,
                           with_squares_};
  int* cell_pairs = builder.Allocate<int>(slab.num_cells + 1);
  ForEach(queue, slab.num_rows, CountPairs{rows, cell_pairs});
  builder.SizesToOffsets(cell_pairs, slab.num_cells);

  const BlockKeys block_keys = BlockKeys::For(layout_);
  KeySort& sort = builder.StartSort(slab.num_pairs);
  auto* unsorted = builder.Allocate<ProductTerm>(slab.num_pairs);
  ForEachBlock(queue, slab.num_cells,
               KeyPairs{rows, cell_pairs, layout_.column_offsets, block_keys, sort.keys.data(),
                        sort.items.data(), unsorted, slab.first_value});
  sort.Sort(queue, 2 * static_cast<int>(block_keys.bits));

  auto* terms = list->arena.Allocate<ProductTerm>(slab.num_pairs);
  int* blocks_before = builder.Allocate<int>(slab.num_pairs + 1);
  ForEach(queue, slab.num_pairs,
          GatherPairs{sort.keys.data(), sort.items.data(), unsorted, terms, blocks_before});
  builder.SizesToOffsets(blocks_before, slab.num_pairs);
  const auto [num_blocks] = device_.Read(blocks_before + slab.num_pairs);
  int* starts = list->until_located->Allocate<int>(num_blocks + 1);
  auto* keys = list->until_located->Allocate<uint64_t>(num_blocks);
  ForEach(queue, slab.num_pairs,
          FindPairedBlocks{sort.keys.data(), blocks_before, starts, keys, slab.num_pairs});
  list->keys = keys;
  list->terms = {nullptr, starts, terms, num_blocks, slab.num_pairs};
  return list;
}

void PairSums::FindBlocks(std::vector<uint64_t>& keys) {
  constexpr int64_t kKeptPairsPerCell = 16;
  constexpr int64_t kFewPairs = 1 << 16;
  int64_t room = kKeptPairsPerCell * matrix_.num_cells + kFewPairs;
  std::vector<uint64_t> found;
  std::vector<uint64_t> merged;
  for (const Slab& slab : slabs_) {
    std::unique_ptr<List> list = MakeList(slab);
    found.resize(list->terms.num_blocks);
    device_.queue().Copy(found.data(), list->keys, SizeOf(found));
    device_.queue().Synchronize();
    merged.clear();
    merged.reserve(keys.size() + found.size());
    std::set_union(keys.begin(), keys.end(), found.begin(), found.end(),
                   std::back_inserter(merged));
    keys.swap(merged);
    room -= slab.num_pairs;
    if (room >= 0) lists_.push_back(std::move(list));
  }
}

void PairSums::Locate(List& list) const {
  auto* blocks = list.arena.Allocate<ProductBlock>(list.terms.num_blocks);
  ForEach(
      device_.queue(), list.terms.num_blocks,
      LocateBlocks{list.keys, BlockKeys::For(layout_), directory_, layout_.column_offsets, blocks});
  list.terms.blocks = blocks;
  TableBuilder builder(device_);
  list.sums = ProductSums(list.terms, list.arena, builder);
  list.until_located.reset();
}

void PairSums::Locate(const BlockDirectory& directory) {
  directory_ = directory;
  for (const std::unique_ptr<List>& list : lists_) Locate(*list);
}

void PairSums::ForEachSlab(const std::function<void(const Slab&, const ProductSums&)>& sum) {
  for (size_t index = 0; index < slabs_.size(); ++index) {
    if (index < lists_.size()) {
      sum(slabs_[index], lists_[index]->sums);
      continue;
    }
    const std::unique_ptr<List> list = MakeList(slabs_[index]);
    Locate(*list);
    sum(slabs_[index], list->sums);
  }
}

int PairSums::largest_slab_values() const {
  int largest = 0;
  for (const Slab& slab : slabs_) largest = std::max(largest, slab.num_values);
  return largest;
}

}  // namespace occator::internal
