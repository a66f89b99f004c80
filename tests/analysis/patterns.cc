#include "tests/analysis/patterns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/cholesky/cholmod/cholmod_common.h"

namespace occator::test {

using internal::Concat;
using internal::kNoParent;
using internal::LowerPattern;
using internal::SizeOf;
using internal::SupernodalTree;

namespace {

// CHOLMOD's simplicial factor of the identity, stored with the entries of `pattern`. Without an
// `order` it takes METIS's.
class Reference {
 public:
  Reference(const LowerPattern& pattern, const std::vector<int>& order)
      : matrix_(cholmod_l_allocate_sparse(pattern.num_rows(), pattern.num_rows(),
                                          pattern.num_entries(), /*sorted=*/1, /*packed=*/1,
                                          /*stype=*/-1, CHOLMOD_REAL, common_.get())) {
    std::copy(pattern.offsets.begin(), pattern.offsets.end(), static_cast<int64_t*>(matrix_->p));
    std::copy(pattern.rows.begin(), pattern.rows.end(), static_cast<int64_t*>(matrix_->i));
    auto* values = static_cast<double*>(matrix_->x);
    std::fill_n(values, pattern.num_entries(), 0);
    for (int j = 0; j < pattern.num_rows(); ++j) values[pattern.offsets[j]] = 1;
    common_->supernodal = CHOLMOD_SIMPLICIAL;
    common_->postorder = 0;
    common_->nmethods = 1;
    common_->method[0].ordering = order.empty() ? CHOLMOD_METIS : CHOLMOD_GIVEN;
    std::vector<int64_t> given(order.begin(), order.end());
    factor_ = cholmod_l_analyze_p(matrix_, given.data(), nullptr, 0, common_.get());
    common_.Check("analyzing");
  }
  Reference(const Reference&) = delete;
  Reference& operator=(const Reference&) = delete;
  ~Reference() {
    cholmod_l_free_factor(&factor_, common_.get());
    cholmod_l_free_sparse(&matrix_, common_.get());
  }

  double nonzeros() { return common_->lnz; }

  std::vector<std::vector<int>> Columns() {
    cholmod_l_factorize(matrix_, factor_, common_.get());
    common_.Check("factorizing");
    std::vector<std::vector<int>> columns(factor_->n);
    for (int j = 0; j < SizeOf(columns); ++j) {
      const int64_t* rows =
          static_cast<int64_t*>(factor_->i) + static_cast<int64_t*>(factor_->p)[j];
      columns[j].assign(rows + 1, rows + static_cast<int64_t*>(factor_->nz)[j]);
    }
    return columns;
  }

 private:
  internal::CholmodCommon common_;
  cholmod_sparse* matrix_;
  cholmod_factor* factor_ = nullptr;
};

std::vector<int> FrontOf(const SupernodalTree& tree, int s) {
  std::vector<int> front(tree.width(s));
  std::iota(front.begin(), front.end(), tree.first_column[s]);
  front.insert(front.end(), tree.below(s).begin(), tree.below(s).end());
  return front;
}

template <typename Rows>
bool Holds(const std::vector<int>& front, const Rows& rows) {
  return std::includes(front.begin(), front.end(), rows.begin(), rows.end());
}

}  // namespace

LowerPattern PatternOf(int num_rows, const Edges& edges) {
  std::vector<std::vector<int>> columns(num_rows);
  for (const auto& [a, b] : edges) columns[std::min(a, b)].push_back(std::max(a, b));
  LowerPattern pattern;
  for (int j = 0; j < num_rows; ++j) {
    std::vector<int>& rows = columns[j];
    rows.push_back(j);
    std::sort(rows.begin(), rows.end());
    pattern.rows.insert(pattern.rows.end(), rows.begin(), std::unique(rows.begin(), rows.end()));
    pattern.offsets.push_back(static_cast<int>(pattern.rows.size()));
  }
  return pattern;
}

Edges EdgesOf(const LowerPattern& pattern) {
  Edges edges;
  for (int j = 0; j < pattern.num_rows(); ++j) {
    for (int k = pattern.offsets[j]; k < pattern.offsets[j + 1]; ++k) {
      edges.emplace_back(pattern.rows[k], j);
    }
  }
  return edges;
}

LowerPattern Grid(int x, int y, int z) { return PatternOf(x * y * z, GridEdges(x, y, z)); }

LowerPattern Mesh(int num_rows, unsigned seed) {
  constexpr int kReach = 1000;
  std::mt19937 random(seed);
  const auto side = static_cast<int>(kReach * std::sqrt(num_rows / 3.0));
  std::vector<std::array<int, 3>> points(num_rows);
  for (int v = 0; v < num_rows; ++v) {
    points[v] = {static_cast<int>(random() % side), static_cast<int>(random() % side), v};
  }
  std::sort(points.begin(), points.end());
  Edges edges;
  for (auto a = points.begin(); a != points.end(); ++a) {
    for (auto b = a + 1; b != points.end() && (*b)[0] - (*a)[0] < kReach; ++b) {
      const int64_t x = (*b)[0] - (*a)[0];
      const int64_t y = (*b)[1] - (*a)[1];
      if (x * x + y * y < int64_t{kReach} * kReach) edges.emplace_back((*a)[2], (*b)[2]);
    }
  }
  return PatternOf(num_rows, edges);
}

LowerPattern RandomPattern(int num_rows, int num_edges, unsigned seed) {
  std::mt19937 random(seed);
  Edges edges(num_edges);
  for (auto& edge : edges) edge = {random() % num_rows, random() % num_rows};
  return PatternOf(num_rows, edges);
}

LowerPattern Blocked(const LowerPattern& pattern, const std::vector<int>& sizes) {
  std::vector<int> first(sizes.size() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), first.begin() + 1);
  Edges edges;
  for (const auto& [a, b] : EdgesOf(pattern)) {
    for (int i = first[a]; i < first[a + 1]; ++i) {
      for (int j = first[b]; j < first[b + 1]; ++j) edges.emplace_back(i, j);
    }
  }
  return PatternOf(first.back(), edges);
}

std::vector<LowerPattern> AssortedPatterns() {
  Edges star;
  Edges two_sides;
  for (int v = 0; v < 700; ++v) star.emplace_back(v, 350);
  for (int k = 0; k < 150 * 7; ++k) two_sides.emplace_back(k % 150, 150 + k % 7);
  std::vector<LowerPattern> patterns = {
      PatternOf(0, {}),
      PatternOf(1, {}),
      PatternOf(500, {}),
      PatternOf(700, star),
      PatternOf(157, two_sides),
      Blocked(Grid(1, 1), {150}),
      Grid(900, 1),
      Grid(31, 27),
      Grid(9, 8, 7),
      Mesh(1500, 1),
      RandomPattern(250, 30000, 2),
      Blocked(Mesh(200, 3), std::vector<int>(200, 6)),
  };
  std::mt19937 random(4);
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::vector<int> sizes(1 + random() % 300);
    for (int& size : sizes) size = 1 + static_cast<int>(random() % (1 + seed % 3));
    const auto num_blocks = static_cast<int>(sizes.size());
    const auto num_edges = static_cast<int>(random() % (3 * sizes.size()));
    patterns.push_back(Blocked(RandomPattern(num_blocks, num_edges, seed), sizes));
  }
  return patterns;
}

std::vector<std::vector<int>> FactorColumns(const LowerPattern& pattern,
                                            const std::vector<int>& order) {
  if (order.empty()) return {};
  return Reference(pattern, order).Columns();
}

double MetisNonzeros(const LowerPattern& pattern) { return Reference(pattern, {}).nonzeros(); }

std::string FlawOf(const SupernodalTree& tree, const LowerPattern& pattern) {
  std::vector<int> sorted = tree.order;
  std::vector<int> rows(pattern.num_rows());
  std::sort(sorted.begin(), sorted.end());
  std::iota(rows.begin(), rows.end(), 0);
  if (sorted != rows || tree.num_rows() != pattern.num_rows()) return "no permutation";
  const std::vector<std::vector<int>> columns = FactorColumns(pattern, tree.order);
  // The roots of the subtrees seen so far. In a postorder a node's children are the last of them.
  std::vector<int> roots;
  for (int s = 0; s < tree.size(); ++s) {
    const std::vector<int> front = FrontOf(tree, s);
    const bool ascends =
        std::adjacent_find(front.begin(), front.end(), std::greater_equal<>()) == front.end();
    if (tree.width(s) <= 0 || !ascends) return Concat("supernode ", s, " has disordered rows");
    for (int j = tree.first_column[s]; j < tree.first_column[s + 1]; ++j) {
      if (!Holds(front, columns[j])) return Concat("column ", j, " lacks a row");
    }
    for (; !roots.empty() && tree.parent[roots.back()] == s; roots.pop_back()) {
      if (!Holds(front, tree.below(roots.back()))) return Concat(s, " lacks a row of a child");
    }
    roots.push_back(s);
  }
  for (const int s : roots) {
    if (tree.parent[s] != kNoParent) return Concat("supernode ", s, " is out of postorder");
    if (tree.num_below(s) > 0) return Concat("root ", s, " has rows below it");
  }
  return "";
}

int64_t StoredEntries(const SupernodalTree& tree) {
  int64_t entries = 0;
  for (int s = 0; s < tree.size(); ++s) {
    entries += int64_t{tree.width(s)} * (tree.height(s) + tree.num_below(s) + 1) / 2;
  }
  return entries;
}

int Depth(const SupernodalTree& tree) {
  std::vector<int> depth(tree.size(), 1);
  for (int s = tree.size() - 1; s >= 0; --s) {
    if (tree.parent[s] != kNoParent) depth[s] += depth[tree.parent[s]];
  }
  return depth.empty() ? 0 : *std::max_element(depth.begin(), depth.end());
}

}  // namespace occator::test
