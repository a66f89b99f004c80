#include "internal/cholesky/multifrontal/assembly_maps.h"

#include <algorithm>
#include <climits>
#include <numeric>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/parallel.h"
#include "internal/primitives/counting_sort.h"

namespace occator::internal::multifrontal {
namespace {

constexpr int64_t kGrain = 1 << 12;

struct RowInTile {
  int block;
  int row;
};

// Finds rows of L in one front, most quickly when they come one after another.
class RowFinder {
 public:
  RowFinder(const FrontTree& tree, int s)
      : shape_(ShapeOf(tree, s)), first_column_(tree.first_column[s]), below_(tree.below(s)) {}

  RowInTile operator()(int row) {
    int index = row - first_column_;
    int first_block = 0;
    if (index >= shape_.width) {
      if (next_ >= below_.size() || below_[next_] != row) next_ = Search(row);
      index = next_++;
      if (shape_.is_one_tile()) return {0, shape_.width + index};
      first_block = shape_.num_pivot_blocks();
    }
    return {first_block + index / kTile, index % kTile};
  }

 private:
  // Without the branches of std::lower_bound, which cannot be predicted.
  int Search(int row) const {
    int first = 0;
    for (auto count = static_cast<int>(below_.size()); count > 1; count -= count / 2) {
      first += -int{below_[first + count / 2] <= row} & count / 2;
    }
    return first;
  }

  FrontShape shape_;
  int first_column_;
  Span<const int> below_;
  int next_ = 0;
};

// Where a row or column of A is in L.
struct Pivot {
  int column;
  int supernode;
};

Buffer<Pivot> FindPivots(const FrontTree& tree, int num_threads) {
  Buffer<Pivot> pivots(tree.num_rows());
  ParallelFor(num_threads, tree.size(), 2 * kGrain * tree.size() / (tree.num_rows() + 1) + 1,
              [&](int64_t s) {
                for (int k = tree.first_column[s]; k < tree.first_column[s + 1]; ++k) {
                  pivots[tree.order[k]] = {k, static_cast<int>(s)};
                }
              });
  return pivots;
}

struct LocatedRun {
  int tile;
  EntryRun run;
};

// `runs` has room for one an entry. Returns how many there are.
int LocateEntries(const LowerPattern& pattern, const FrontTree& tree, const Buffer<Pivot>& pivots,
                  const TileNumbering& tiles, IndexRange entries, LocatedRun* runs) {
  const std::vector<int>& offsets = pattern.offsets;
  int64_t j = std::upper_bound(offsets.begin(), offsets.end(), entries.begin) - offsets.begin() - 1;
  int count = 0;
  for (int entry = entries.begin; entry < entries.end;) {
    if (entry == offsets[j + 1]) ++j;
    // The permutation may take the entry above the diagonal, and then its mirror image is stored.
    const Pivot of_row = pivots[pattern.rows[entry]];
    const bool is_mirrored = of_row.column < pivots[j].column;
    const auto [column, s] = is_mirrored ? of_row : pivots[j];
    RowFinder find(tree, s);
    const RowInTile i = find(is_mirrored ? pivots[j].column : of_row.column);
    const RowInTile k = find(column);

    int longest = std::min({EntryRun::kLongest, std::min(entries.end, offsets[j + 1]) - entry,
                            kTile - (is_mirrored ? k.row : i.row)});
    if (of_row.supernode == s)
      longest = std::min(longest, tree.first_column[s + 1] - of_row.column);
    uint8_t length = 1;
    while (length < longest &&
           pivots[pattern.rows[entry + length]].column == of_row.column + length) {
      ++length;
    }
    runs[count++] = {tiles.tile(s, i.block, k.block),
                     {entry, static_cast<uint16_t>(k.row * kTile + i.row), length,
                      static_cast<uint8_t>(is_mirrored ? kTile : 1)}};
    entry += length;
  }
  return count;
}

// A child's update matrix, and a piece of the parent that takes some of its columns.
struct ExtendAdd {
  int child;
  int piece;
  // The supernode in whose front that is.
  int panel;
  // The rows of the update matrix that are in the piece start here.
  int first_row;
  // The columns that the piece takes end here.
  int end_column;
};

// The children of each node in turn, in the order in which they are likely to finish: by the length
// of the longest chain of columns that ends in them.
std::vector<int> ByReadiness(const FrontTree& tree, const AssemblyTree& nodes) {
  std::vector<int> chain(nodes.size());
  std::vector<int> order;
  order.reserve(nodes.size());
  for (int node = 0; node < nodes.size(); ++node) {
    const Span<const int> children = nodes.children(node);
    const auto first = order.insert(order.end(), children.begin(), children.end());
    std::sort(first, order.end(),
              [&](int a, int b) { return std::pair(chain[a], a) < std::pair(chain[b], b); });
    const int width =
        tree.first_column[nodes.last_panel(node) + 1] - tree.first_column[nodes.first_panel(node)];
    chain[node] = (first == order.end() ? 0 : chain[order.back()]) + DivideUp(width, 16) + 4;
  }
  return order;
}

std::vector<ExtendAdd> ListExtendAdds(const FrontTree& tree, const AssemblyTree& nodes,
                                      const UpdateSlabs& slabs) {
  std::vector<ExtendAdd> extend_adds;
  extend_adds.reserve(nodes.size());
  for (const int node : ByReadiness(tree, nodes)) {
    slabs.ForPiecesOfParent(node, [&](int piece, const IndexRange& columns) {
      extend_adds.push_back(
          {nodes.last_panel(node), piece, slabs.supernode(piece), columns.begin, columns.end});
    });
  }
  return extend_adds;
}

// Consecutive rows of an update matrix that land in one block of rows.
struct RowRun {
  int block;
  int first_row;
  uint64_t rows;
};

void FindRuns(const FrontTree& tree, const ExtendAdd& extend_add, std::vector<RowRun>& runs) {
  const Span<const int> rows = tree.below(extend_add.child);
  RowFinder find(tree, extend_add.panel);
  runs.clear();
  for (int i = extend_add.first_row; i < rows.size(); ++i) {
    const RowInTile found = find(rows[i]);
    if (runs.empty() || runs.back().block != found.block) runs.push_back({found.block, i, 0});
    runs.back().rows |= uint64_t{1} << found.row;
  }
}

}  // namespace

TileNumbering::TileNumbering(const FrontLayout& layout, const AssemblyTree& nodes,
                             const UpdateSlabs& slabs)
    : tree_(layout.tree),
      slabs_(slabs),
      first_of_piece_(slabs.num_pieces()),
      first_of_share_(layout.num_shares() + 1) {
  int64_t total = 0;
  // The piece has the tiles of these columns of a front with that many blocks.
  const auto add = [&](int piece, int blocks, const IndexRange& columns) {
    const int64_t skipped = TriangleIndex(blocks, columns.begin, columns.begin);
    const int64_t count = TriangleIndex(blocks, columns.end, columns.end) - skipped;
    total += count;
    if (total > INT_MAX) Fail(StatusCode::kOutOfMemory, "the fronts have more than 2^31 tiles");
    int& of_share = first_of_share_[slabs.owner(piece) + 1];
    first_of_piece_[piece] = of_share - static_cast<int>(skipped);
    of_share += static_cast<int>(count);
  };
  for (int node = 0; node < nodes.size(); ++node) {
    const int last = nodes.last_panel(node);
    for (int s = nodes.first_panel(node); s <= last; ++s) {
      const FrontShape shape = ShapeOf(tree_, s);
      const int blocks = shape.is_one_tile() ? 1 : shape.num_blocks();
      add(s, blocks, {0, s == last && !slabs.has_slabs(node) ? blocks : shape.num_pivot_blocks()});
    }
    for (int slab = slabs.of(node).begin; slab < slabs.of(node).end; ++slab) {
      add(slab, ShapeOf(tree_, last).num_blocks(), slabs.block_columns(slab));
    }
  }
  std::partial_sum(first_of_share_.begin(), first_of_share_.end(), first_of_share_.begin());
  for (int piece = 0; piece < slabs.num_pieces(); ++piece) {
    first_of_piece_[piece] += first_of_share_[slabs.owner(piece)];
  }
}

TileEntryMap MapEntries(const LowerPattern& pattern, const FrontTree& tree,
                        const TileNumbering& tiles, int num_threads) {
  const Buffer<Pivot> pivots = FindPivots(tree, num_threads);
  const int num_parts = DivideUp(pattern.num_entries(), kGrain);
  std::vector<Buffer<LocatedRun>> parts(num_parts);
  std::vector<Buffer<LocatedRun>> of_thread(num_threads);
  ParallelRanges(num_threads, pattern.num_entries(), kGrain,
                 [&](int64_t begin, int64_t end, int thread) {
                   Buffer<LocatedRun>& runs = of_thread[thread];
                   runs.resize(end - begin);
                   const int count =
                       LocateEntries(pattern, tree, pivots, tiles,
                                     {static_cast<int>(begin), static_cast<int>(end)}, runs.data());
                   parts[begin / kGrain].assign(runs.begin(), runs.begin() + count);
                 });
  const auto list = [&](int64_t begin, int64_t end, auto emit) {
    for (int64_t part = DivideUp(begin, kGrain); part < DivideUp(end, kGrain); ++part) {
      for (const LocatedRun& located : parts[part]) emit(located.tile, located.run);
    }
  };
  auto by_tile = CountByKey<int>(tiles.size(), pattern.num_entries(), num_threads, list);
  TileEntryMap map{{}, Buffer<EntryRun>(by_tile.num_items())};
  map.first_of_tile =
      by_tile.PlaceItems([&](int slot, const EntryRun& run) { map.runs[slot] = run; });
  return map;
}

ContributionMap MapContributions(const FrontLayout& layout, const AssemblyTree& nodes,
                                 const FrontStorage& storage, const TileNumbering& tiles,
                                 int num_threads) {
  const std::vector<ExtendAdd> extend_adds = ListExtendAdds(layout.tree, nodes, storage.slabs());
  ContributionMap map;
  // Threads divide the work by the rows of the update matrices.
  std::vector<int64_t> rows_before = {0};
  rows_before.reserve(extend_adds.size() + 1);
  for (const ExtendAdd& extend_add : extend_adds) {
    rows_before.push_back(rows_before.back() + layout.tree.num_below(extend_add.child));
  }
  const auto cut = [&](int64_t begin, int64_t end, auto emit) {
    std::vector<RowRun> runs;
    int64_t index =
        std::lower_bound(rows_before.begin(), rows_before.end(), begin) - rows_before.begin();
    for (; rows_before[index] < end; ++index) {
      const ExtendAdd& extend_add = extend_adds[index];
      FindRuns(layout.tree, extend_add, runs);
      const int64_t update = storage.UpdateReadBy(extend_add.child, extend_add.piece);
      const int size = layout.tree.num_below(extend_add.child);
      const int counter = storage.counters(extend_add.child);
      const int count = storage.AwaitedTasks(extend_add.child);
      for (auto j = runs.begin(); j != runs.end() && j->first_row < extend_add.end_column; ++j) {
        for (auto i = j; i != runs.end(); ++i) {
          emit(tiles.tile(extend_add.piece, i->block, j->block),
               Contribution{update + TriangleIndex(size, i->first_row, j->first_row),
                            size - j->first_row, counter, count, i->rows, j->rows});
        }
      }
    }
  };
  auto by_tile = CountByKey<int64_t>(tiles.size(), rows_before.back(), num_threads, cut);
  if (by_tile.num_items() > INT_MAX) {
    Fail(StatusCode::kOutOfMemory, "the update matrices have more than 2^31 tiles");
  }
  map.contributions.resize(by_tile.num_items());
  const std::vector<int64_t> first_of_tile = by_tile.PlaceItems(
      [&](int64_t slot, const Contribution& part) { map.contributions[slot] = part; });
  map.first_of_tile.assign(first_of_tile.begin(), first_of_tile.end());
  return map;
}

}  // namespace occator::internal::multifrontal
