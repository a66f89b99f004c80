#include "internal/cholesky/cholmod/cholmod_factor.h"

#include <cholmod.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/cholesky/cholmod/blas.h"
#include "internal/cholesky/cholmod/cholmod_backend.h"
#include "internal/cholesky/cholmod/cholmod_common.h"
#include "internal/device/array.h"

namespace occator::internal {
namespace {

constexpr int64_t kCopyGrain = 1 << 17;

// The lower triangle of P A Pᵀ by columns, unsorted.
struct PermutedPattern {
  std::vector<int64_t> offsets;
  std::vector<int64_t> rows;
  // Where each entry is in A's pattern.
  std::vector<int> source;
};

PermutedPattern PermutePattern(const LowerPattern& pattern, const std::vector<int>& order) {
  const int n = pattern.num_rows();
  std::vector<int> position(n);
  for (int k = 0; k < n; ++k) position[order[k]] = k;
  const auto for_each_entry = [&](const auto& visit) {
    for (int j = 0; j < n; ++j) {
      for (int entry = pattern.offsets[j]; entry < pattern.offsets[j + 1]; ++entry) {
        const auto [column, row] = std::minmax(position[j], position[pattern.rows[entry]]);
        visit(row, column, entry);
      }
    }
  };
  PermutedPattern permuted{std::vector<int64_t>(n + 2), std::vector<int64_t>(pattern.num_entries()),
                           std::vector<int>(pattern.num_entries())};
  for_each_entry([&](int /*row*/, int column, int /*entry*/) { ++permuted.offsets[column + 2]; });
  std::partial_sum(permuted.offsets.begin(), permuted.offsets.end(), permuted.offsets.begin());
  for_each_entry([&](int row, int column, int entry) {
    const int64_t slot = permuted.offsets[column + 1]++;
    permuted.rows[slot] = row;
    permuted.source[slot] = entry;
  });
  permuted.offsets.pop_back();
  return permuted;
}

// The most entries in the update of one supernode by another, which CHOLMOD needs room for.
int64_t LargestUpdate(const SupernodalTree& tree) {
  std::vector<int> supernode_of(tree.num_rows());
  for (int s = 0; s < tree.size(); ++s) {
    std::fill_n(supernode_of.begin() + tree.first_column[s], tree.width(s), s);
  }
  int64_t largest = 1;
  for (int s = 0; s < tree.size(); ++s) {
    const Span<const int> below = tree.below(s);
    for (const int* row = below.begin(); row != below.end();) {
      const int* end =
          std::lower_bound(row, below.end(), tree.first_column[supernode_of[*row] + 1]);
      largest = std::max<int64_t>(largest, (end - row) * (below.end() - row));
      row = end;
    }
  }
  return largest;
}

// BLAS's threads cost more than they save unless most of the work is in large blocks.
int BlasThreadsFor(const SupernodalTree& tree, int num_threads) {
  constexpr double kFlopsAnEntry = 300;
  double entries = 0;
  double flops = 0;
  for (int s = 0; s < tree.size(); ++s) {
    const double column = tree.num_below(s) + 0.5 * tree.width(s);
    entries += column * tree.width(s);
    flops += column * column * tree.width(s);
  }
  return flops > kFlopsAnEntry * entries ? num_threads : 1;
}

}  // namespace

// CHOLMOD's structs only point into this object's arrays.
class CholmodFactor::Impl {
 public:
  Impl(const LowerPattern& pattern, const SupernodalTree& tree, int num_threads)
      : tree_(tree),
        num_threads_(num_threads),
        blas_threads_(BlasThreadsFor(tree, num_threads)),
        permuted_(PermutePattern(pattern, tree.order)) {
    common_->quick_return_if_not_posdef = 1;
    DescribeFactor();
  }

  FactorizationResult Factorize(const double* lower) {
    if (tree_.num_rows() == 0) return {};
    if (values_.size() == 0) AllocateValues();
    ParallelFor(num_threads_, permuted_values_.size(), kCopyGrain, [&](int64_t entry) {
      permuted_values_.data()[entry] = lower[permuted_.source[entry]];
    });
    cholmod_sparse matrix = PermutedMatrix();
    double shift[2] = {0, 0};
    const ScopedBlasThreads threads(blas_threads_);
    cholmod_l_super_numeric(&matrix, nullptr, shift, &factor_, common_.get());
    common_.Check("factorizing");
    return ReadPivots();
  }

  const double* block(int s) const { return values_.data() + first_value_[s]; }

 private:
  void DescribeFactor() {
    first_column_.assign(tree_.first_column.begin(), tree_.first_column.end());
    rows_.reserve(tree_.num_rows() + tree_.rows_below.size());
    int most_below = 1;
    for (int s = 0; s < tree_.size(); ++s) {
      for (int j = tree_.first_column[s]; j < tree_.first_column[s + 1]; ++j) rows_.push_back(j);
      rows_.insert(rows_.end(), tree_.below(s).begin(), tree_.below(s).end());
      first_row_.push_back(SizeOf(rows_));
      first_value_.push_back(first_value_.back() + int64_t{tree_.height(s)} * tree_.width(s));
      most_below = std::max(most_below, tree_.num_below(s));
    }
    factor_.n = factor_.minor = tree_.num_rows();
    factor_.nsuper = tree_.size();
    factor_.ssize = rows_.size();
    factor_.xsize = first_value_.back();
    factor_.maxcsize = LargestUpdate(tree_);
    factor_.maxesize = most_below;
    factor_.super = first_column_.data();
    factor_.pi = first_row_.data();
    factor_.px = first_value_.data();
    factor_.s = rows_.data();
    factor_.is_ll = factor_.is_super = factor_.is_monotonic = 1;
    factor_.itype = CHOLMOD_LONG;
    factor_.xtype = CHOLMOD_REAL;
    factor_.dtype = CHOLMOD_DOUBLE;
  }

  void AllocateValues() {
    constexpr int64_t kPage = 512;
    permuted_values_ = Array<double>(GetDevice(kHost), SizeOf(permuted_.rows));
    values_ = Array<double>(GetDevice(kHost), first_value_.back());
    factor_.x = values_.data();
    // CHOLMOD would take these page faults on one thread.
    ParallelFor(num_threads_, DivideUp(values_.size(), kPage), kCopyGrain / kPage,
                [&](int64_t page) { values_.data()[page * kPage] = 0; });
  }

  cholmod_sparse PermutedMatrix() {
    cholmod_sparse matrix = {};
    matrix.nrow = matrix.ncol = tree_.num_rows();
    matrix.nzmax = permuted_.rows.size();
    matrix.p = permuted_.offsets.data();
    matrix.i = permuted_.rows.data();
    matrix.x = permuted_values_.data();
    matrix.stype = -1;
    matrix.itype = CHOLMOD_LONG;
    matrix.xtype = CHOLMOD_REAL;
    matrix.dtype = CHOLMOD_DOUBLE;
    matrix.packed = 1;
    return matrix;
  }

  // CHOLMOD takes NaN for a positive pivot, so every pivot is looked at again.
  FactorizationResult ReadPivots() const {
    const auto minor = static_cast<int>(factor_.minor);
    double sum = 0;
    for (int s = 0; s < tree_.size(); ++s) {
      // It clears the whole supernode in which it stops.
      if (minor < tree_.first_column[s + 1]) return {minor, 0};
      for (int j = 0; j < tree_.width(s); ++j) {
        const double pivot = block(s)[int64_t{j} * (tree_.height(s) + 1)];
        if (!(pivot > 0)) return {tree_.first_column[s] + j, 0};
        sum += std::log(pivot);
      }
    }
    return {-1, 2 * sum};
  }

  const SupernodalTree& tree_;
  int num_threads_;
  int blas_threads_;
  CholmodCommon common_;
  PermutedPattern permuted_;
  Array<double> permuted_values_;

  cholmod_factor factor_ = {};
  std::vector<int64_t> first_column_;
  std::vector<int64_t> first_row_ = {0};
  std::vector<int64_t> first_value_ = {0};
  std::vector<int64_t> rows_;
  Array<double> values_;
};

CholmodFactor::CholmodFactor(const LowerPattern& pattern, const SupernodalTree& tree,
                             int num_threads)
    : impl_(std::make_unique<Impl>(pattern, tree, num_threads)) {}

CholmodFactor::~CholmodFactor() = default;

FactorizationResult CholmodFactor::Factorize(const double* lower) {
  return impl_->Factorize(lower);
}

const double* CholmodFactor::block(int supernode) const { return impl_->block(supernode); }

bool HasCholmod() { return true; }

void RequireCholmod() {}

}  // namespace occator::internal
