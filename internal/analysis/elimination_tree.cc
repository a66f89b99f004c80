// Symbolic factorization by columns: the rows below a node are its later neighbors and those below
// its children, and the first of them is its parent. A node that adds none to those of a child
// shares that child's list, and its supernode. Where most nodes add a few, as in a wide band, the
// lists would be as large as L, which may be far too large. There a list grows in place instead.
//
// Ranges of nodes are eliminated in parallel. A node that depends on anything before its range is
// put off, as are its ancestors; in an order that is near a postorder these are few.

#include "internal/analysis/elimination_tree.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "internal/analysis/sorted_union.h"
#include "internal/analysis/supernodal_tree.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

constexpr int kNoNode = -1;

// Whether the lists of a subtree take so much memory that new ones get room to grow.
bool HasLongLists(float listed, int columns) { return listed > 64.0 * columns + (1 << 16); }
// That room is this part of a list, which bounds the explicit zeros of its supernode.
constexpr int kNodesForAFreePlace = 32;

// Merges values that it lacks into an ascending list, which has room for them.
void InsertInPlace(Span<const int> values, int* begin, int* end) {
  for (int64_t count = values.size(); count > 0; --count) {
    int* const place = std::lower_bound(begin, end, values[count - 1]);
    std::copy_backward(place, end, end + count);
    place[count - 1] = values[count - 1];
    end = place;
  }
}

struct Node {
  Span<const int> ancestors() const { return {list, size}; }

  // The nodes below it in L, and their rows.
  int* list;
  int size;
  int num_below;
  // The free places after the list.
  int room;
  // The length of all lists in its subtree.
  float listed;
  int first_child;
  // Its next sibling, until its parent is eliminated; then its parent.
  int link;
  // At first these count the columns and supernodes of its subtree. Its parent makes them the
  // distances from its own end to the parent's, and Number makes them those ends.
  int columns;
  int supernodes;
};

// What one thread needs to eliminate nodes, and what it leaves to be done.
struct alignas(64) NodeRange {
  // Gives the node a copy of the list.
  void Keep(Span<const int> list, bool may_grow, Node& node) {
    node.size = static_cast<int>(list.size());
    node.room = may_grow ? node.size / kNodesForAFreePlace : 0;
    node.listed += static_cast<float>(node.size);
    const int64_t needed = list.size() + node.room;
    if (needed > room) {
      room = std::max(needed, block_size);
      block_size += block_size / 2;
      free = storage.emplace_back(room).data();
    }
    room -= needed;
    node.list = std::exchange(free, free + needed);
    std::copy(list.begin(), list.end(), node.list);
  }

  std::vector<Buffer<int>> storage;
  int64_t block_size = 0;
  int* free = nullptr;
  int64_t room = 0;

  int64_t nonzeros = 0;
  SortedUnion rows;
  Buffer<int> neighbors;
  std::vector<int> children;

  Buffer<int> put_off;
  // The nodes whose parents are beyond the range, and those that have none.
  Buffer<int> orphans;
  std::vector<int> roots;
};

class Eliminator {
 public:
  Eliminator(const Graph& graph, int num_threads, EliminationTree* tree)
      : graph_(graph),
        num_threads_(num_threads),
        tree_(*tree),
        grain_(std::max<int64_t>(VertexGrain(graph) / 2 + 1, DivideUp(graph.size(), num_threads))),
        ranges_(DivideUp(graph.size(), grain_) + 1),
        node_of_(graph.size()),
        nodes_(graph.size()),
        waits_(graph.size()) {}

  void Run() {
    tree_.node_width.resize(graph_.size());
    ForRanges([&](int begin, int end, NodeRange&) {
      for (int node = begin; node < end; ++node) {
        node_of_[tree_.vertex[node]] = node;
        tree_.node_width[node] = graph_.weight(tree_.vertex[node]);
        nodes_[node].first_child = kNoNode;
        waits_[node] = 0;
      }
    });
    ForRanges([&](int begin, int end, NodeRange& range) { EliminateRange(begin, end, range); });
    NodeRange& last = ranges_.back();
    size_t num_put_off = 0;
    for (const NodeRange& range : ranges_) num_put_off += range.put_off.size();
    last.put_off.reserve(num_put_off);
    for (NodeRange& range : Span<NodeRange>(ranges_.data(), SizeOf(ranges_) - 1)) {
      for (const int node : std::exchange(range.orphans, {})) Adopt(node);
      for (const int node : std::exchange(range.put_off, {})) last.put_off.push_back(node);
    }
    last.block_size = 4 * SizeOf(last.put_off);
    for (const int node : last.put_off) {
      int earliest = 0;
      Eliminate(node, LaterNeighbors(node, last, &earliest), graph_.size(), last);
    }
    NumberAll();
    for (NodeRange& range : ranges_) {
      tree_.nonzeros += range.nonzeros;
      tree_.storage.push_back(std::move(range.storage));
    }
  }

 private:
  template <typename Body>
  void ForRanges(const Body& body) {
    ParallelRanges(num_threads_, graph_.size(), grain_, [&](int64_t begin, int64_t end, int) {
      body(static_cast<int>(begin), static_cast<int>(end), ranges_[begin / grain_]);
    });
  }

  void EliminateRange(int begin, int end, NodeRange& range) {
    constexpr int kAhead = 8;
    range.block_size = int64_t{8} * (end - begin);
    const auto make_wait = [&](Span<const int> later) {
      for (const int other : later) {
        if (other < end) waits_[other] = 1;
      }
    };
    for (int node = begin; node < end; ++node) {
      if (end - node > 2 * kAhead) {
        __builtin_prefetch(&graph_.vertices[tree_.vertex[node + 2 * kAhead]]);
        __builtin_prefetch(graph_.neighbors(tree_.vertex[node + kAhead]).data());
      }
      int earliest = node;
      const Span<const int> later = LaterNeighbors(node, range, &earliest);
      if (earliest >= begin && waits_[node] == 0) {
        Eliminate(node, later, end, range);
        continue;
      }
      waits_[node] = 1;
      range.put_off.push_back(node);
      make_wait(later);
      for (int child = nodes_[node].first_child; child != kNoNode; child = nodes_[child].link) {
        make_wait(nodes_[child].ancestors());
      }
    }
  }

  Span<const int> LaterNeighbors(int node, NodeRange& range, int* earliest) const {
    const Span<const int> neighbors = graph_.neighbors(tree_.vertex[node]);
    if (SizeOf(range.neighbors) < neighbors.size()) range.neighbors.resize(neighbors.size());
    int* const later = range.neighbors.data();
    int count = 0;
    int least = *earliest;
    for (const int neighbor : neighbors) {
      const int other = node_of_[neighbor];
      later[count] = other;
      count += other > node;
      least = std::min(least, other);
    }
    *earliest = least;
    return {later, count};
  }

  // Returns whether it shares the list of its last child.
  bool FindList(int node, int last_child, Span<const int> later, NodeRange& range) {
    Node& self = nodes_[node];
    const int room = last_child == kNoNode ? 0 : nodes_[last_child].room;
    const auto inherited = [&](int child) {
      return Span<const int>(nodes_[child].list + 1, nodes_[child].size - 1);
    };
    range.rows.Start(last_child == kNoNode ? Span<const int>() : inherited(last_child));
    int columns = 0;
    self.listed = 0;
    for (const int child : range.children) {
      columns += nodes_[child].columns;
      self.listed += nodes_[child].listed;
      if (child == last_child) continue;
      room > 0 ? range.rows.AddInAnyOrder(inherited(child)) : range.rows.Add(inherited(child));
    }
    range.rows.AddInAnyOrder(later);
    const Span<const int> added = room > 0 ? range.rows.Additions() : Span<const int>();
    if (room == 0 || added.size() > room) {
      const Span<const int> below = range.rows.Finish();
      if (last_child == kNoNode || below.size() > inherited(last_child).size()) {
        range.Keep(below, HasLongLists(self.listed, columns), self);
        self.num_below = CountRows(below);
        return false;
      }
    }
    const Node& child = nodes_[last_child];
    InsertInPlace(added, child.list + 1, child.list + child.size);
    self.list = child.list + 1;
    self.size = child.size - 1 + static_cast<int>(added.size());
    self.room = room - static_cast<int>(added.size());
    self.num_below = child.num_below - tree_.node_width[node] + CountRows(added);
    return true;
  }

  void Eliminate(int node, Span<const int> later, int end, NodeRange& range) {
    Node& self = nodes_[node];
    const int width = tree_.node_width[node];
    const int last_child = ListChildren(self, &range.children);
    const bool continues = FindList(node, last_child, later, range);
    range.nonzeros += int64_t{width} * (width + 1) / 2 + int64_t{width} * self.num_below;

    int columns = width;
    int supernodes = continues ? 0 : 1;
    const auto place = [&](Node& child) {
      child.link = node;
      columns += std::exchange(child.columns, columns);
      supernodes += std::exchange(child.supernodes, supernodes);
    };
    if (last_child != kNoNode) place(nodes_[last_child]);
    for (const int child : range.children) {
      if (child != last_child) place(nodes_[child]);
    }
    self.columns = columns;
    self.supernodes = supernodes;

    if (self.size == 0) {
      self.link = kNoNode;
      range.roots.push_back(node);
    } else if (self.list[0] < end) {
      Adopt(node);
    } else {
      range.orphans.push_back(node);
    }
  }

  // Lists them in descending order, and returns the first with the most rows below it.
  int ListChildren(const Node& parent, std::vector<int>* children) const {
    children->clear();
    for (int child = parent.first_child; child != kNoNode; child = nodes_[child].link) {
      children->push_back(child);
    }
    if (children->size() < 2) return parent.first_child;
    if (!std::is_sorted(children->rbegin(), children->rend())) {
      std::sort(children->rbegin(), children->rend());
    }
    return *std::max_element(children->begin(), children->end(), [&](int a, int b) {
      return nodes_[a].num_below < nodes_[b].num_below;
    });
  }

  int CountRows(Span<const int> nodes) const {
    if (graph_.total_weight == graph_.size()) return static_cast<int>(nodes.size());
    int rows = 0;
    for (const int node : nodes) rows += tree_.node_width[node];
    return rows;
  }

  void Adopt(int child) {
    nodes_[child].link = std::exchange(nodes_[nodes_[child].list[0]].first_child, child);
  }

  void NumberAll() {
    std::vector<int> roots;
    for (const NodeRange& range : ranges_) {
      const auto added = roots.insert(roots.end(), range.roots.begin(), range.roots.end());
      if (&range == &ranges_.back()) std::inplace_merge(roots.begin(), added, roots.end());
    }
    int columns = 0;
    int supernodes = 0;
    for (const int root : roots) {
      nodes_[root].columns = columns += nodes_[root].columns;
      nodes_[root].supernodes = supernodes += nodes_[root].supernodes;
    }
    // Its memory serves again.
    tree_.node_column = std::move(node_of_);
    tree_.parent.resize(supernodes);
    tree_.first_column.resize(supernodes + 1);
    tree_.first_column[0] = 0;
    tree_.num_below.resize(supernodes);
    tree_.below.resize(supernodes);
    const Buffer<int>& put_off = ranges_.back().put_off;
    std::for_each(put_off.rbegin(), put_off.rend(), [&](int node) { Number(node); });
    ForRanges([&](int begin, int end, NodeRange&) {
      for (int node = end - 1; node >= begin; --node) {
        if (waits_[node] == 0) Number(node);
      }
    });
  }

  // After its parent.
  void Number(int node) {
    Node& self = nodes_[node];
    int parent = kNoParent;
    if (self.link != kNoNode) {
      const Node& above = nodes_[self.link];
      self.columns = above.columns - self.columns;
      self.supernodes = above.supernodes - self.supernodes;
      parent = above.supernodes - 1;
    }
    tree_.node_column[node] = self.columns - tree_.node_width[node];
    const int s = self.supernodes - 1;
    if (s == parent) return;
    tree_.parent[s] = parent;
    tree_.first_column[s + 1] = self.columns;
    tree_.num_below[s] = self.num_below;
    tree_.below[s] = {self.list, self.size};
  }

  const Graph& graph_;
  int num_threads_;
  EliminationTree& tree_;
  int64_t grain_;
  // The last is for the nodes that the others put off.
  std::vector<NodeRange> ranges_;
  Buffer<int> node_of_;
  Buffer<Node> nodes_;
  Buffer<uint8_t> waits_;
};

}  // namespace

EliminationTree MakeEliminationTree(const Graph& graph, Buffer<int> order, int num_threads) {
  EliminationTree tree;
  tree.vertex = std::move(order);
  Eliminator(graph, num_threads, &tree).Run();
  return tree;
}

}  // namespace occator::internal
