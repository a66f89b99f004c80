#ifndef OCCATOR_INTERNAL_CHOLESKY_SIMPLICIAL_SIMPLICIAL_SWEEPS_H_
#define OCCATOR_INTERNAL_CHOLESKY_SIMPLICIAL_SIMPLICIAL_SWEEPS_H_

#include <array>
#include <cmath>
#include <cstdint>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/cholesky/simplicial/simplicial_plan.h"
#include "internal/cholesky/storage/dense.h"

namespace occator::internal {

// Substitution with L D Lᵀ for up to kWidth right-hand sides, which lie side by side in `y`. One
// sweep alone is with L √D, and does not permute.
template <typename Accumulator, int kWidth, bool kForward, bool kBackward>
struct SimplicialSweeps {
  // For columns that no entry joins to others.
  void Run(int begin, int end) const {
    Load(begin, end);
    for (int64_t j = begin; j < end; ++j) Forward(j, offsets[j], offsets[j + 1]);
    for (int64_t j = end - 1; j >= begin; --j) Backward(j);
  }

  // For all, with the same bits.
  void Run(const SubtreeCut& cut, int num_threads) const {
    ParallelFor(num_threads, SizeOf(cut.parts) - 1, 1, [&](int64_t part) {
      Load(cut.parts[part], cut.parts[part + 1]);
      for (int64_t j = cut.parts[part]; j < cut.parts[part + 1]; ++j)
        Forward(j, offsets[j], cut.first_in_top[j]);
    });
    for (const int j : cut.border) Forward(j, cut.first_in_top[j], offsets[j + 1]);
    for (auto j = cut.border.rbegin(); j != cut.border.rend(); ++j) {
      if (cut.is_top[*j] != 0) Backward(*j);
    }
    ParallelFor(num_threads, SizeOf(cut.parts) - 1, 1, [&](int64_t part) {
      for (int64_t j = cut.parts[part + 1] - 1; j >= cut.parts[part]; --j) {
        if (cut.is_top[j] == 0) Backward(j);
      }
    });
  }

  Accumulator* row(int64_t k) const { return y + k * kWidth; }
  int64_t CallersRow(int64_t k) const { return kForward && kBackward ? order[k] : k; }

  void Load(int begin, int end) const {
    for (int64_t k = begin; k < end; ++k) {
      for (int c = 0; c < kWidth; ++c)
        row(k)[c] = {kWidth == 1 || c < b.num_columns ? At(b, CallersRow(k), c) : 0};
    }
  }

  // With those entries of column j.
  [[gnu::always_inline]] void Forward(int64_t j, int begin, int end) const {
    if (!kForward) return;
    std::array<double, kWidth> known;
    for (int c = 0; c < kWidth; ++c) known[c] = row(j)[c].value();
    for (int p = begin; p < end; ++p) {
      const double entry = values[p];
      for (int c = 0; c < kWidth; ++c) row(rows[p])[c].Subtract(entry * known[c]);
    }
  }

  // Also scales and stores, and so ends a forward sweep too.
  [[gnu::always_inline]] void Backward(int64_t j) const {
    const double scale = kForward && kBackward ? reciprocals[j] : std::sqrt(reciprocals[j]);
    std::array<Accumulator, kWidth> sums;
    for (int c = 0; c < kWidth; ++c) sums[c] = {row(j)[c].value() * scale};
    // The nearest row, which was solved last, comes last.
    for (int p = offsets[j + 1] - 1; kBackward && p >= offsets[j]; --p) {
      for (int c = 0; c < kWidth; ++c) sums[c].Subtract(values[p] * row(rows[p])[c].sum);
    }
    for (int c = 0; c < kWidth; ++c) {
      row(j)[c] = {sums[c].value()};
      if (kWidth == 1 || c < x.num_columns) At(x, CallersRow(j), c) = sums[c].value();
    }
  }

  const SimplicialPlan& plan;
  const double* values;
  // Of D.
  const double* reciprocals;
  DenseView<const double> b;
  DenseView<double> x;
  Accumulator* y;
  const int* offsets = plan.column_offsets.data();
  const int* rows = plan.rows.data();
  const int* order = plan.order.data();
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SIMPLICIAL_SIMPLICIAL_SWEEPS_H_
