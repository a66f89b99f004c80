#include "internal/analysis/nested_dissection.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "internal/analysis/chain_reduction.h"
#include "internal/analysis/leaf_order.h"
#include "internal/analysis/minimum_degree.h"
#include "internal/analysis/neighbor_batches.h"
#include "internal/analysis/separator_search.h"
#include "internal/analysis/subgraph.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/base/task_group.h"

namespace occator::internal {
namespace {

constexpr int64_t kLabelGrain = 1 << 14;

// Numbers the vertices in the order of a breadth-first search, which puts neighbors near each other
// in memory. Returns where each connected component starts, and then where the dense rows do: they
// belong in the first separator, and would hide the structure of the rest from the search for it.
std::vector<int> NumberByDistance(const Graph& graph, int num_threads, Numbering* numbering) {
  enum State : uint8_t { kReached, kUnreached, kDense };
  const double limit =
      10 * std::max(std::sqrt(graph.size()), static_cast<double>(graph.num_edges) / graph.size());
  Buffer<State> states(graph.size());
  State* const state = states.data();
  ParallelFor(num_threads, graph.size(), kLabelGrain, [&](int64_t v) {
    state[v] = graph.vertices[v].degree > limit ? kDense : kUnreached;
  });
  numbering->vertex.resize(graph.size() + 1);
  int* const queue = numbering->vertex.data();
  std::vector<int> first;
  int tail = 0;
  for (int start = 0; start < graph.size() && tail < graph.size(); ++start) {
    if (state[start] != kUnreached) continue;
    first.push_back(tail);
    state[start] = kReached;
    queue[tail++] = start;
    for (int head = first.back(); head < tail;) {
      const Span<const int> front(queue + head, tail - head);
      head = std::exchange(tail, ReachNeighbors(graph, front, state, queue, tail));
    }
  }
  first.push_back(tail);
  for (int v = 0; tail < graph.size(); ++v) {
    if (state[v] == kDense) queue[tail++] = v;
  }
  numbering->vertex.pop_back();
  numbering->number.resize(graph.size());
  ParallelFor(num_threads, graph.size(), kLabelGrain,
              [&](int64_t k) { numbering->number[queue[k]] = static_cast<int>(k); });
  return first;
}

// Minimum degree does as well as dissection on so few rows, or so few blocks.
constexpr int kMostInALeaf = 100;
bool IsLeaf(int size, int weight) { return size <= 64 || (size <= kMostInALeaf && weight <= 200); }
static_assert(kMostInALeaf <= kLargestLeaf);

// A part of the whole graph, once its separator is known.
struct Dissected {
  std::shared_ptr<const Graph> graph;
  SearchResult found;
  Numbering by_side;
  std::array<int, 3> sizes = {};
};

// In each call `labels` names the vertices of a part of the whole graph, and is sorted in place
// into their order of elimination.
class Dissector {
 public:
  Dissector(const Graph& whole, int num_threads, TaskGroup& tasks)
      : whole_(whole), num_threads_(num_threads), tasks_(tasks) {}

  // `identity` is needed unless the component is the whole graph.
  void OrderComponent(int begin, int end, const Numbering& identity, int* labels) const {
    const int size = end - begin;
    int weight = 0;
    for (int v = begin; v < end && size <= kMostInALeaf; ++v) weight += whole_.weight(v);
    if (IsLeaf(size, weight)) return OrderLeaf(whole_, {labels, size});
    Order(size == whole_.size()
              ? std::shared_ptr<const Graph>(std::shared_ptr<void>(), &whole_)
              : std::make_shared<Graph>(Subgraph(whole_, identity, begin, end, num_threads_)),
          {}, labels, 0);
  }

 private:
  void Order(std::shared_ptr<const Graph> graph, SearchHistory history, int* labels,
             int depth) const {
    // Deeper than any separators that are worth the name lead.
    constexpr int kMaxDepth = 64;
    if (graph->num_edges == 0) return;
    auto part = std::make_shared<Dissected>();
    part->found = FindSeparator(*graph, whole_, std::move(history), num_threads_);
    if (!std::isfinite(part->found.separator.cost()) || depth >= kMaxDepth) {
      return Relabel(OrderByMinimumDegree(*graph), labels);
    }
    part->graph = std::move(graph);
    part->by_side = NumberBySide(part->found.separator, &part->sizes, num_threads_);
    Relabel(part->by_side.vertex, labels);
    const int middle = part->sizes[kLeft];
    if (middle > std::max(whole_.size() / 256, 48)) {
      tasks_.Spawn([*this, part, labels, depth]() mutable {
        OrderSide(std::move(part), kLeft, labels, depth + 1);
      });
    } else {
      OrderSide(part, kLeft, labels, depth + 1);
    }
    OrderSide(std::move(part), kRight, labels + middle, depth + 1);
  }

  // The parent is let go as soon as it has been read.
  void OrderSide(std::shared_ptr<const Dissected> parent, Side side, int* labels, int depth) const {
    const Separator& separator = parent->found.separator;
    const int size = parent->sizes[side];
    if (IsLeaf(size, separator.weights[side])) return OrderLeaf(whole_, {labels, size});
    const int begin = side == kLeft ? 0 : parent->sizes[kLeft];
    const int num_threads = size > whole_.size() / 24 ? num_threads_ : 1;
    auto graph = std::make_shared<const Graph>(
        Subgraph(*parent->graph, parent->by_side, begin, begin + size, num_threads));
    SearchHistory history;
    history.streak = parent->found.streak;
    history.parent_size = static_cast<int>(separator.vertices.size());
    history.rim.reserve(4 * separator.vertices.size());
    for (const int v : separator.vertices) {
      for (const int u : parent->graph->neighbors(v)) {
        if (separator.side[u] == side) history.rim.push_back(parent->by_side.number[u] - begin);
      }
    }
    if (!parent->found.hierarchy.empty()) {
      history.hierarchy = [parent, graph, begin, num_threads] {
        return Restrict(parent->found.hierarchy, *graph, parent->by_side.vertex.data() + begin,
                        num_threads);
      };
    }
    parent.reset();
    Order(std::move(graph), std::move(history), labels, depth);
  }

  void Relabel(const Buffer<int>& order, int* labels) const {
    Buffer<int> sorted(order.size());
    ParallelFor(num_threads_, SizeOf(order), kLabelGrain,
                [&](int64_t k) { sorted[k] = labels[order[k]]; });
    ParallelFor(num_threads_, SizeOf(order), kLabelGrain,
                [&](int64_t k) { labels[k] = sorted[k]; });
  }

  const Graph& whole_;
  int num_threads_;
  TaskGroup& tasks_;
};

}  // namespace

Buffer<int> OrderByNestedDissection(const Graph& graph, int num_threads) {
  if (graph.size() == 0) return {};
  if (graph.size() > kMostInALeaf && ChainReduction::Pays(graph, num_threads)) {
    const ChainReduction reduction(graph);
    return reduction.Expand(OrderByNestedDissection(reduction.core(), num_threads));
  }
  // Waking a team can take longer than all of a small graph.
  constexpr int kEdgesWorthATeam = 3000;
  if (graph.num_edges + graph.size() < kEdgesWorthATeam) num_threads = 1;
  Numbering numbering;
  const std::vector<int> first = NumberByDistance(graph, num_threads, &numbering);
  const Graph whole = Subgraph(graph, numbering, 0, graph.size(), num_threads);
  Buffer<int> order(graph.size());
  ParallelFor(num_threads, graph.size(), kLabelGrain,
              [&](int64_t v) { order[v] = static_cast<int>(v); });
  Numbering identity;
  if (first.size() > 2 || first.back() < graph.size()) identity = {order, order};
  TaskGroup::Run(num_threads, [&](TaskGroup& tasks) {
    const Dissector dissector(whole, num_threads, tasks);
    const int64_t num_components = SizeOf(first) - 1;
    ParallelFor(num_threads, num_components, num_components / 256 + 1, [&](int64_t k) {
      dissector.OrderComponent(first[k], first[k + 1], identity, order.data() + first[k]);
    });
  });
  ParallelFor(num_threads, graph.size(), kLabelGrain,
              [&](int64_t k) { order[k] = numbering.vertex[order[k]]; });
  return order;
}

}  // namespace occator::internal
