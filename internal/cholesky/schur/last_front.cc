// The update G = A21 A11⁻¹ A12 is read from an ordinary factor of [A11 A12; A21 r² I], for an r so
// large that r² I − G rounds to r² on the diagonal and its columns do not update each other. Then
// L22 has −G / r below its diagonal, with no cancellation, and G's diagonal is that of L21 L21ᵀ.

#include "internal/cholesky/schur/last_front.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

#include "internal/analysis/factor_layout.h"
#include "internal/analysis/grouping.h"
#include "internal/analysis/symbolic_analysis.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/cholesky/supernodal/supernodal_factor.h"
#include "internal/device/array.h"
#include "internal/primitives/two_sum.h"

namespace occator::internal {
namespace {

// r. With A11 and the rows of A21 scaled to about 1, G is at most n times A11's condition number.
constexpr double kBorderPivot = 0x1p128;

SupernodalTree TreeInOrder(const LowerPattern& pattern, const std::vector<int>& order,
                           int num_threads) {
  SymbolicOptions options;
  options.permutation = order;
  options.num_threads = num_threads;
  return AnalyzeSymbolically(pattern, options).tree;
}

// For each supernode of A11, the rows of L21 that have entries in its columns: those that are
// coupled to its subtree.
std::vector<int> CountBorderRows(const PartitionedMatrix& matrix, const SupernodalTree& tree) {
  std::vector<int> supernode_of(tree.num_rows());
  for (int s = 0; s < tree.size(); ++s) {
    for (int j = tree.first_column[s]; j < tree.first_column[s + 1]; ++j) {
      supernode_of[tree.order[j]] = s;
    }
  }
  std::vector<int> counts(tree.size());
  std::vector<int> last_row(tree.size(), -1);
  for (int row = 0; row < SizeOf(matrix.coupled); ++row) {
    for (int entry = matrix.a21_offsets[row]; entry < matrix.a21_offsets[row + 1]; ++entry) {
      for (int s = supernode_of[matrix.a21_columns[entry]]; s != kNoParent && last_row[s] != row;
           s = tree.parent[s]) {
        last_row[s] = row;
        ++counts[s];
      }
    }
  }
  return counts;
}

// [A11 A12; A21 r² I], with the coupled rows alone, each divided by its unit.
struct BorderedMatrix {
  explicit BorderedMatrix(const PartitionedMatrix& matrix) {
    const int n = matrix.num_eliminated();
    std::vector<int> row_of_entry;
    for (int row = 0; row < SizeOf(matrix.coupled); ++row) {
      double largest = 0;
      for (int entry = matrix.a21_offsets[row]; entry < matrix.a21_offsets[row + 1]; ++entry) {
        largest = std::max(largest, std::abs(matrix.a21_values[entry]));
        row_of_entry.push_back(row);
      }
      units.push_back(std::isnormal(largest) ? std::ldexp(1.0, std::ilogb(largest)) : 1);
    }
    const auto add = [&](int row, double value) {
      pattern.rows.push_back(row);
      values.push_back(value);
    };
    const Grouping by_column(matrix.a21_columns, n);
    for (int column = 0; column < n + SizeOf(units); ++column) {
      if (column < n) {
        for (int e = matrix.a11.offsets[column]; e < matrix.a11.offsets[column + 1]; ++e) {
          add(matrix.a11.rows[e], matrix.a11_values[e]);
        }
        for (const int e : by_column[column]) {
          add(n + row_of_entry[e], matrix.a21_values[e] / units[row_of_entry[e]]);
        }
      } else {
        add(column, kBorderPivot * kBorderPivot);
      }
      pattern.offsets.push_back(static_cast<int>(values.size()));
    }
  }

  LowerPattern pattern;
  std::vector<double> values;
  // Powers of two.
  std::vector<double> units;
};

std::vector<double> FactorizeBordered(const PartitionedMatrix& matrix,
                                      const BorderedMatrix& bordered, const FactorLayout& layout,
                                      int num_threads) {
  const SupernodalPlan plan(bordered.pattern, layout.tree, num_threads);
  const std::unique_ptr<TriangularFactor> factor = NewSupernodalFactor(plan);
  if (const int column = factor->Factorize(bordered.values.data()).failed_column; column >= 0) {
    Require(layout.tree.order[column] < matrix.num_eliminated(),
            "the Schur complement overflows; scale the matrix");
    Fail(StatusCode::kNotPositiveDefinite,
         "the block of the rows to eliminate is nearly singular; keep more rows, or add a shift");
  }
  std::vector<double> blocks(layout.share_size[0]);
  factor->WriteBlocks(layout, blocks.data());
  return blocks;
}

}  // namespace

bool PrefersLastFront(const PartitionedMatrix& matrix, const std::vector<int>& order,
                      int num_threads) {
  // In flops of a factorization: to analyze, compute and read one entry of L, and to solve with it
  // for one more column.
  constexpr double kEntryCost = 600;
  constexpr double kSolveCost = 20;
  constexpr double kMostGrowth = 4;
  const auto k = static_cast<double>(matrix.coupled.size());
  if (kSolveCost * k <= kEntryCost) return false;

  const SupernodalTree tree = TreeInOrder(matrix.a11, order, num_threads);
  const std::vector<int> border = CountBorderRows(matrix, tree);
  double own_entries = 0;
  double entries = k * k;
  double flops = k * k * k / 3;
  for (int s = 0; s < tree.size(); ++s) {
    const double width = tree.width(s);
    const double mean_height = tree.num_below(s) + (width + 1) / 2;
    own_entries += width * mean_height;
    entries += width * (mean_height + border[s]);
    flops += width * (mean_height + border[s]) * (mean_height + border[s]);
  }
  // The factor, its blocks and their padding.
  const double bytes = 3 * entries * sizeof(double);
  return flops + kEntryCost * entries < kSolveCost * k * own_entries &&
         entries <= kMostGrowth * (own_entries + k * k) &&
         bytes <= static_cast<double>(GetDevice(kHost).FreeBytes());
}

void SubtractLastFront(const PartitionedMatrix& matrix, std::vector<int> order, int num_threads,
                       DenseView<double> s) {
  const int n = matrix.num_eliminated();
  const BorderedMatrix bordered(matrix);
  order.resize(bordered.pattern.num_rows());
  std::iota(order.begin() + n, order.end(), n);
  SupernodalTree analyzed = TreeInOrder(bordered.pattern, order, num_threads);
  std::vector<int> owners(analyzed.size(), 0);
  const FactorLayout layout = LayOutFactor(std::move(analyzed), std::move(owners), 1);
  const std::vector<double> blocks = FactorizeBordered(matrix, bordered, layout, num_threads);

  const auto subtract = [&](int i, int j, double update) {
    const auto at = [&](int row, int column) -> double& {
      return s.data[matrix.coupled[row] * s.row_stride + matrix.coupled[column] * s.column_stride];
    };
    at(i, j) -= update * (bordered.units[i] * bordered.units[j]);
    at(j, i) = at(i, j);
  };
  std::vector<double> diagonal(bordered.units.size());
  std::vector<double> lost(diagonal.size());
  // The tree is in a postorder, so rows of the border can come before unrelated ones of A11.
  const SupernodalTree& tree = layout.tree;
  // A position in the front, and its row of the border.
  std::vector<std::pair<int, int>> border;
  for (int node = 0; node < tree.size(); ++node) {
    const int first = tree.first_column[node];
    const int width = tree.width(node);
    border.clear();
    for (int p = 0; p < tree.height(node); ++p) {
      const int row = tree.order[p < width ? first + p : tree.below(node)[p - width]];
      if (row >= n) border.emplace_back(p, row - n);
    }
    for (int c = 0; c < width; ++c) {
      const double* column = blocks.data() + layout.column(node, c);
      const int j = tree.order[first + c] - n;
      for (const auto& [p, i] : border) {
        if (p <= c) continue;
        if (j >= 0) {
          subtract(i, j, -kBorderPivot * column[p]);
        } else {
          lost[i] += TwoSum(&diagonal[i], column[p] * column[p]);
        }
      }
    }
  }
  for (int i = 0; i < SizeOf(diagonal); ++i) subtract(i, i, diagonal[i] + lost[i]);
}

}  // namespace occator::internal
