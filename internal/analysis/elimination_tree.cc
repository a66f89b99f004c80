#include "internal/analysis/elimination_tree.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "internal/analysis/supernodal_tree.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

constexpr int64_t kNodeGrain = 1 << 14;

// Liu's algorithm: a node becomes the parent of the trees that hold its earlier neighbors.
//
// Ranges of nodes are linked in parallel. A node that depends on anything before its range is put
// off, as are its ancestors; in an order that is near a postorder these are few.
class ParentFinder {
 public:
  ParentFinder(const Graph& graph, EliminationTree* tree)
      : graph_(graph), tree_(*tree), ancestor_(graph.size()), waits_(graph.size()) {}

  void Run(int num_threads) {
    tree_.parent.resize(graph_.size());
    const int64_t grain = std::max<int64_t>(kNodeGrain, DivideUp(graph_.size(), num_threads));
    std::vector<std::vector<int>> put_off(DivideUp(graph_.size(), grain));
    ParallelRanges(num_threads, graph_.size(), grain, [&](int64_t begin, int64_t end, int) {
      put_off[begin / grain] = LinkRange(static_cast<int>(begin), static_cast<int>(end));
    });
    for (const std::vector<int>& nodes : put_off) {
      for (const int node : nodes) {
        for (const int neighbor : graph_.neighbors(tree_.vertex[node])) {
          if (tree_.node[neighbor] < node) Link(Root(tree_.node[neighbor]), node);
        }
      }
    }
  }

 private:
  // Returns the nodes that it puts off.
  std::vector<int> LinkRange(int begin, int end) {
    std::vector<int> put_off;
    std::vector<int> roots;
    for (int node = begin; node < end; ++node) {
      ancestor_[node] = node;
      tree_.parent[node] = kNoParent;
      bool waits = false;
      roots.clear();
      for (const int neighbor : graph_.neighbors(tree_.vertex[node])) {
        const int other = tree_.node[neighbor];
        if (other > node) continue;
        if (other >= begin) roots.push_back(Root(other));
        waits = waits || other < begin || waits_[roots.back()];
      }
      waits_[node] = waits;
      if (waits) {
        put_off.push_back(node);
        for (const int root : roots) waits_[root] = true;
      } else {
        for (const int root : roots) Link(root, node);
      }
    }
    return put_off;
  }

  int Root(int node) {
    while (ancestor_[node] != node) node = ancestor_[node] = ancestor_[ancestor_[node]];
    return node;
  }

  void Link(int root, int node) {
    if (root != node) tree_.parent[root] = ancestor_[root] = node;
  }

  const Graph& graph_;
  EliminationTree& tree_;
  Buffer<int> ancestor_;
  // For a root: whether it or its parent has been put off.
  Buffer<char> waits_;
};

Buffer<int> SubtreeSizes(const Buffer<int>& parent) {
  Buffer<int> size(parent.size(), 1);
  for (int node = 0; node < SizeOf(parent); ++node) {
    if (parent[node] != kNoParent) size[parent[node]] += size[node];
  }
  return size;
}

// The nodes' numbers in a postorder where the child of highest priority comes last.
Buffer<int> Postorder(const Buffer<int>& parent, const Buffer<int>& size,
                      const Buffer<int>& priority) {
  const auto n = static_cast<int>(parent.size());
  Buffer<int> last_child(n, -1);
  for (int node = 0; node < n; ++node) {
    if (parent[node] == kNoParent) continue;
    int& last = last_child[parent[node]];
    if (last < 0 || priority[node] >= priority[last]) last = node;
  }
  // Once a node has its number, its last_child gives way to the highest number left for the others.
  Buffer<int>& free = last_child;
  Buffer<int> number(n, -1);
  int free_for_roots = n - 1;
  for (int node = n - 1; node >= 0; --node) {
    if (number[node] < 0) {
      int& next = parent[node] == kNoParent ? free_for_roots : free[parent[node]];
      number[node] = std::exchange(next, next - size[node]);
    }
    if (const int last = last_child[node]; last >= 0) {
      number[last] = number[node] - 1;
      free[node] = number[last] - size[last];
    }
  }
  return number;
}

Buffer<int> Permuted(const Buffer<int>& values, const Buffer<int>& number, int num_threads) {
  Buffer<int> permuted(values.size());
  ParallelFor(num_threads, SizeOf(values), kNodeGrain,
              [&](int64_t node) { permuted[number[node]] = values[node]; });
  return permuted;
}

void NumberVertices(int num_threads, EliminationTree* tree) {
  tree->node.resize(tree->size());
  ParallelFor(num_threads, tree->size(), kNodeGrain,
              [&](int64_t node) { tree->node[tree->vertex[node]] = static_cast<int>(node); });
}

void Renumber(const Buffer<int>& number, int num_threads, EliminationTree* tree) {
  tree->vertex = Permuted(tree->vertex, number, num_threads);
  NumberVertices(num_threads, tree);
  ParallelFor(num_threads, tree->size(), kNodeGrain, [&](int64_t node) {
    if (int& parent = tree->parent[node]; parent != kNoParent) parent = number[parent];
  });
  tree->parent = Permuted(tree->parent, number, num_threads);
}

// In a postorder with the largest subtree last, a path to a root is made of few runs of
// consecutive numbers.
class CommonAncestors {
 public:
  explicit CommonAncestors(const Buffer<int>& parent) : parent_(parent), run_end_(parent.size()) {
    for (auto node = static_cast<int>(parent.size()) - 1; node >= 0; --node) {
      run_end_[node] = parent[node] == node + 1 ? run_end_[node + 1] : node;
    }
  }

  // Of two nodes in one tree.
  int Lowest(int earlier, int later) const {
    while (run_end_[earlier] < later) earlier = parent_[run_end_[earlier]];
    return std::max(earlier, later);
  }

 private:
  const Buffer<int>& parent_;
  Buffer<int> run_end_;
};

// Gilbert, Ng and Peyton's counts, a row at a time. A row of L covers the paths from its earlier
// neighbors up to its own node: add its weight where a path starts, take it away where one joins
// another or ends, and sum over subtrees.
Buffer<int> CountRowsBelow(const Graph& graph, const EliminationTree& tree, int num_threads) {
  const CommonAncestors ancestors(tree.parent);
  std::vector<std::atomic<int>> change(tree.size());
  const auto count_range = [&](int64_t begin, int64_t end, int /*thread*/) {
    std::vector<int> starts;
    for (auto row = static_cast<int>(begin); row < end; ++row) {
      const int vertex = tree.vertex[row];
      starts.clear();
      for (const int neighbor : graph.neighbors(vertex)) {
        if (tree.node[neighbor] < row) starts.push_back(tree.node[neighbor]);
      }
      if (starts.empty()) continue;
      std::sort(starts.begin(), starts.end());
      const auto add_path = [&, weight = graph.weight(vertex)](int from, int to) {
        change[from].fetch_add(weight, std::memory_order_relaxed);
        change[to].fetch_sub(weight, std::memory_order_relaxed);
      };
      add_path(starts[0], row);
      for (int64_t k = 1; k < SizeOf(starts); ++k) {
        const int junction = ancestors.Lowest(starts[k - 1], starts[k]);
        if (junction != starts[k]) add_path(starts[k], junction);
      }
    }
  };
  ParallelRanges(num_threads, tree.size(), VertexGrain(graph), count_range);
  // The sums fit an int, but a part of one need not.
  std::vector<unsigned> sums(tree.size());
  for (int node = 0; node < tree.size(); ++node) {
    sums[node] += change[node].load(std::memory_order_relaxed);
    if (tree.parent[node] != kNoParent) sums[tree.parent[node]] += sums[node];
  }
  return {sums.begin(), sums.end()};
}

}  // namespace

EliminationTree MakeEliminationTree(const Graph& graph, Buffer<int> order, int num_threads) {
  EliminationTree tree;
  tree.vertex = std::move(order);
  NumberVertices(num_threads, &tree);
  ParentFinder(graph, &tree).Run(num_threads);

  Buffer<int> size = SubtreeSizes(tree.parent);
  Buffer<int> number = Postorder(tree.parent, size, size);
  Renumber(number, num_threads, &tree);
  size = Permuted(size, number, num_threads);
  const Buffer<int> num_below = CountRowsBelow(graph, tree, num_threads);

  number = Postorder(tree.parent, size, num_below);
  Renumber(number, num_threads, &tree);
  tree.num_below = Permuted(num_below, number, num_threads);
  tree.width = std::move(size);
  ParallelFor(num_threads, tree.size(), kNodeGrain,
              [&](int64_t node) { tree.width[node] = graph.weight(tree.vertex[node]); });
  return tree;
}

}  // namespace occator::internal
