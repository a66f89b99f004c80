#include "internal/analysis/leaf_order.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "internal/base/integers.h"

namespace occator::internal {
namespace {

// The filled graph around a leaf, with a row of bits for each of the leaf's vertices. They are
// numbered first, and then their other neighbors.
class LeafGraph {
 public:
  LeafGraph(const Graph& graph, Span<const int> leaf, int* slots)
      : size_(static_cast<int>(leaf.size())), degree_(size_), height_(size_) {
    int64_t bound = size_;
    for (const int v : leaf) bound += graph.degree(v);
    // Reserved first, so that nothing throws while slots are taken.
    std::vector<int> members;
    std::vector<int> edges;
    members.reserve(bound);
    edges.reserve(bound);
    const auto number = [&](int v) {
      if (slots[v] < 0) {
        slots[v] = static_cast<int>(members.size());
        members.push_back(v);
      }
      return slots[v];
    };
    for (const int v : leaf) number(v);
    for (const int v : leaf) {
      for (const int neighbor : graph.neighbors(v)) edges.push_back(number(neighbor));
    }
    for (const int v : members) slots[v] = -1;

    weight_.reserve(members.size());
    for (const int v : members) weight_.push_back(graph.weight(v));
    words_ = DivideUp(SizeOf(members), kBits);
    bits_.resize(size_ * words_);
    const int* edge = edges.data();
    for (int v = 0; v < size_; ++v) {
      row(v)[v / kBits] |= Bit(v);
      for (const int* end = edge + graph.degree(leaf[v]); edge < end; ++edge) {
        row(v)[*edge / kBits] |= Bit(*edge);
        degree_[v] += weight_[*edge];
      }
    }
  }

  // A little weight on the height keeps the tree shallow, at no cost in fill.
  int64_t Score(int v) const { return int64_t{degree_[v]} * 8 + height_[v]; }

  // Joins the neighbors of `pivot` to each other, and calls changed(v) for those in the leaf.
  template <typename Changed>
  void Eliminate(int pivot, const Changed& changed) {
    uint64_t* clique = row(pivot);
    clique[pivot / kBits] &= ~Bit(pivot);
    for (int word = 0; word * kBits < size_; ++word) {
      ForEachBit(word, clique[word], [&](int v) {
        if (v >= size_) return;
        uint64_t* neighbors = row(v);
        neighbors[pivot / kBits] &= ~Bit(pivot);
        int degree = degree_[v] - weight_[pivot];
        for (int k = 0; k < words_; ++k) {
          ForEachBit(k, clique[k] & ~neighbors[k], [&](int fill) { degree += weight_[fill]; });
          neighbors[k] |= clique[k];
        }
        degree_[v] = degree;
        height_[v] = std::max(height_[v], height_[pivot] + weight_[pivot]);
        changed(v);
      });
    }
  }

 private:
  static constexpr int kBits = 64;

  static uint64_t Bit(int v) { return uint64_t{1} << v % kBits; }
  template <typename Visit>
  static void ForEachBit(int word, uint64_t bits, const Visit& visit) {
    for (; bits != 0; bits &= bits - 1) visit(word * kBits + __builtin_ctzll(bits));
  }
  uint64_t* row(int v) { return &bits_[v * words_]; }

  int size_;
  int64_t words_ = 0;
  std::vector<uint64_t> bits_;
  std::vector<int> weight_;
  std::vector<int> degree_;
  // The most columns on a path of the elimination tree below each vertex.
  std::vector<int> height_;
};

}  // namespace

void OrderLeaf(const Graph& graph, Span<int> vertices, int* slots) {
  LeafGraph leaf(graph, vertices, slots);
  const std::vector<int> given(vertices.begin(), vertices.end());
  std::vector<int64_t> scores(given.size());
  const auto update = [&](int v) { scores[v] = leaf.Score(v); };
  for (int v = 0; v < SizeOf(given); ++v) update(v);
  for (int& next : vertices) {
    const auto best = std::min_element(scores.begin(), scores.end());
    const auto pivot = static_cast<int>(best - scores.begin());
    next = given[pivot];
    *best = std::numeric_limits<int64_t>::max();
    leaf.Eliminate(pivot, update);
  }
}

}  // namespace occator::internal
