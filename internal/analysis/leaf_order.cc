#include "internal/analysis/leaf_order.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <cstring>
#include <vector>

#include "internal/base/integers.h"

namespace occator::internal {
namespace {

constexpr int kWordBits = 64;

uint64_t BitOf(unsigned v) { return uint64_t{1} << v % kWordBits; }

template <typename Visit>
void ForEachBit(int word, uint64_t bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(word * kWordBits + __builtin_ctzll(bits));
}

// A leaf's vertices, numbered first, and then their other neighbors.
struct LeafGraph {
  LeafGraph(const Graph& graph, Span<const int> leaf) : size(static_cast<int>(leaf.size())) {
    int64_t num_edges = 0;
    for (const int v : leaf) num_edges += graph.degree(v);
    const int64_t bound = std::min<int64_t>(size + num_edges, graph.size());
    // A hash table of their numbers, which always has an empty slot.
    const int shift = __builtin_clzll(bound + bound / 4);
    std::vector<int> slots(uint64_t{1} << (64 - shift), -1);
    members.reserve(bound);
    const auto number = [&](int v) {
      uint64_t slot = v * uint64_t{0x9e3779b97f4a7c15} >> shift;
      for (; slots[slot] >= 0; slot = (slot + 1) & (slots.size() - 1)) {
        if (members[slots[slot]] == v) return slots[slot];
      }
      members.push_back(v);
      return slots[slot] = static_cast<int>(members.size()) - 1;
    };
    for (const int v : leaf) number(v);
    edges.resize(num_edges);
    int* edge = edges.data();
    for (int v = 0; v < size; ++v) {
      for (const int neighbor : graph.neighbors(leaf[v])) *edge++ = number(neighbor);
    }
  }

  int size;
  Buffer<int> members;
  // Those of each of the leaf's vertices in turn.
  Buffer<int> edges;
};

// The filled graph around a leaf, with a row of bits for each of its vertices. A row has kWords
// words, or any number if that is 0.
template <int kWords>
class LeafElimination {
 public:
  LeafElimination(const Graph& graph, const LeafGraph& leaf)
      : size_(leaf.size),
        words_(DivideUp(SizeOf(leaf.members), kWordBits)),
        bits_(size_ * words()),
        weight_(leaf.members.size()) {
    for (int v = 0; v < SizeOf(weight_); ++v) weight_[v] = graph.weight(leaf.members[v]);
    is_uniform_ = std::equal(weight_.begin() + 1, weight_.end(), weight_.begin());
    const int* edge = leaf.edges.data();
    for (int v = 0; v < size_; ++v) {
      row(v)[v / kWordBits] |= BitOf(v);
      int degree = 0;
      for (const int* end = edge + graph.degree(leaf.members[v]); edge < end; ++edge) {
        row(v)[*edge / kWordBits] |= BitOf(*edge);
        degree += weight_[*edge];
      }
      degree_[v] = degree;
      Score(v, 0);
    }
  }

  // Calls eliminated(v) for each vertex in turn.
  template <typename Eliminated>
  void Run(const Eliminated& eliminated) {
    const int padded = RoundUp(size_, 8);
    std::fill(score_.begin() + size_, score_.begin() + padded, kGone);
    int left = size_;
    while (left > 0) {
      int best = kGone;
#pragma omp simd reduction(min : best)
      for (int v = 0; v < padded; ++v) best = best < score_[v] ? best : score_[v];
      Eliminate(best % kLargestLeaf, [&](int v) {
        eliminated(v);
        --left;
      });
    }
  }

 private:
  static constexpr int kGone = INT_MAX;

  // The fill that eliminating v would cause, given that `clique` of its neighbors' weight is joined
  // already. A little weight on the height keeps the tree shallow. Positive floats are ordered
  // as their bits are, and the last of those name the vertex.
  void Score(int v, int clique) {
    const float degree = static_cast<float>(degree_[v]) + static_cast<float>(height_[v]) / 8;
    const auto joined = static_cast<float>(clique);
    const float score = 1 + (degree - joined) * (degree + joined);
    std::memcpy(&score_[v], &score, sizeof(score));
    score_[v] = (score_[v] & -kLargestLeaf) | v;
  }

  template <typename Eliminated>
  void Eliminate(int pivot, const Eliminated& eliminated) {
    uint64_t* clique = row(pivot);
    const int total = degree_[pivot] + weight_[pivot];
    std::array<int, kLargestLeaf> changed;
    int num_changed = 0;
    int gone = weight_[pivot];
    std::array<uint64_t, kLargestLeaf / kWordBits> gone_bits = {};
    gone_bits[pivot / kWordBits] = BitOf(pivot);
    score_[pivot] = kGone;
    eliminated(pivot);
    const int leaf_words = DivideUp(size_, kWordBits);
    for (int word = 0; word < leaf_words; ++word) {
      const int beyond = std::max((word + 1) * kWordBits - size_, 0);
      ForEachBit(word, clique[word] & ~gone_bits[word] & ~uint64_t{0} >> beyond, [&](int v) {
        uint64_t* neighbors = row(v);
        int degree = degree_[v];
        for (int k = 0; k < words(); ++k) {
          const uint64_t fill = clique[k] & ~neighbors[k];
          neighbors[k] |= fill;
          if (is_uniform_) {
            degree += CountBits(fill) * weight_[0];
          } else {
            ForEachBit(k, fill, [&](int u) { degree += weight_[u]; });
          }
        }
        degree_[v] = degree;
        if (degree + weight_[v] > total) {
          changed[num_changed++] = v;
          return;
        }
        // It has no neighbor but the pivot's, so it follows at once, without fill.
        gone += weight_[v];
        gone_bits[word] |= BitOf(v);
        height_[pivot] = std::max(height_[pivot], height_[v]);
        score_[v] = kGone;
        eliminated(v);
      });
    }
    for (int k = 0; k < num_changed; ++k) {
      const int v = changed[k];
      for (int word = 0; word < leaf_words; ++word) row(v)[word] &= ~gone_bits[word];
      degree_[v] -= gone;
      height_[v] = std::max(height_[v], height_[pivot] + gone);
      Score(v, total - gone - weight_[v]);
    }
  }

  // Without the call that __builtin_popcountll is on a plain x86-64.
  static int CountBits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return static_cast<int>(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
  }
  int64_t words() const { return kWords > 0 ? kWords : words_; }
  uint64_t* row(int v) { return &bits_[v * words()]; }

  int size_;
  int64_t words_;
  std::vector<uint64_t> bits_;
  Buffer<int> weight_;
  bool is_uniform_ = false;
  std::array<int, kLargestLeaf> degree_;
  // The most columns on a path of the elimination tree below each vertex.
  std::array<int, kLargestLeaf> height_ = {};
  std::array<int, kLargestLeaf> score_;
};

}  // namespace

void OrderLeaf(const Graph& graph, Span<int> vertices) {
  if (vertices.size() <= 1) return;
  const LeafGraph leaf(graph, vertices);
  int* next = vertices.data();
  const auto append = [&](int v) { *next++ = leaf.members[v]; };
  switch (DivideUp(SizeOf(leaf.members), kWordBits)) {
    case 1:
      return LeafElimination<1>(graph, leaf).Run(append);
    case 2:
      return LeafElimination<2>(graph, leaf).Run(append);
    default:
      return LeafElimination<0>(graph, leaf).Run(append);
  }
}

}  // namespace occator::internal
