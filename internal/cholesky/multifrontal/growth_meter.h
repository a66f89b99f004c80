#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_GROWTH_METER_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_GROWTH_METER_H_

#include "internal/cholesky/multifrontal/front_tiles.h"
#include "internal/cholesky/storage/growth.h"

namespace occator::internal::multifrontal {

// The sum of weight(k) entry(k)² for k in [0, count). It lies on the critical path of a front, so
// it keeps several loads in flight, and tests nothing between them.
template <typename Real, typename Entry, typename Weight>
OCCATOR_ON_WORKER Real SumOfSquares(int count, const Entry& entry, const Weight& weight) {
  constexpr int kAtOnce = 8;
  const auto add = [&](int k, Real& sum) {
    const Real value = entry(k);
    sum += value * weight(k) * value;
  };
  Real even = 0;
  Real odd = 0;
  int first = 0;
  OCCATOR_DO_NOT_UNROLL
  for (; first + kAtOnce <= count; first += kAtOnce) {
    for (int k = 0; k < kAtOnce; ++k) add(first + k, k % 2 == 0 ? even : odd);
  }
  for (int k = 0; k < kAtOnce - 1; ++k) {
    if (first + k < count) add(first + k, k % 2 == 0 ? even : odd);
  }
  return even + odd;
}

template <typename Real, typename Entry>
OCCATOR_ON_WORKER Real SumOfSquares(int count, const Entry& entry) {
  return SumOfSquares<Real>(count, entry, [](int /*k*/) { return Real{1}; });
}

// Measures the growth of a front (see growth.h) from the tiles of L and of M while a worker holds
// them, so that no pass over the factor is needed. The tiles of a block of rows are finished one
// after another, so sums along rows are kept as running sums, and always have the same order.
template <typename Real, typename Worker>
class GrowthMeter {
 public:
  OCCATOR_ON_WORKER GrowthMeter(const FrontTiles<Real>& tiles, Worker& worker)
      : tiles_(tiles), shape_(tiles.shape()), worker_(worker) {}

  // The result is tile (i, j) of L, or the panel of a front of one tile. The task must not yet have
  // told others that the tile is finished.
  OCCATOR_ON_WORKER void MeasureFactor(int i, int j) {
    if (!IsWanted()) return;
    const int rows = shape_.is_one_tile() ? shape_.height : shape_.num_rows(i);
    const int columns = shape_.num_rows(j);
    const int pivot_rows = tiles_.IsPivotBlock(i) ? shape_.num_rows(i) : 0;
    const bool finds_equal_terms = FindsEqualTerms(columns);
    const Rectangle<Real> l = worker_.result_tile();
    const auto squared_pivot = [&](int k) {
      const Real pivot = i == j ? 1 / l(k, k) : 0;
      return pivot * pivot;
    };
    const auto of_column = [&](int k) {
      Columns(i)[j * kTile + k] =
          squared_pivot(k) + worker_.ColumnSquares(k, i == j ? k + 1 : 0, rows);
    };
    const auto of_row = [&](int k) {
      const int length = i == j ? Least(k, columns) : columns;
      if (finds_equal_terms) FindEqualTerms(l, k, length);
      if (k >= pivot_rows) return;
      Real& total = Scales()[i * kTile + k];
      const Real earlier = j > 0 ? total : 0;
      const Real sum = SumOfSquares<Real>(length, [&](int n) { return l(k, n); });
      total = earlier + (squared_pivot(k) + sum);
    };
    worker_.ForLines(columns, of_column, finds_equal_terms ? rows : pivot_rows, of_row);
  }

  // The result is tile (i, j) of M, with its columns reversed. Tile (i, 0) is the last of its row.
  OCCATOR_ON_WORKER void MeasureInverse(int i, int j) {
    if (!IsWanted() || !tiles_.IsPivotBlock(i)) return;
    const int columns = shape_.num_rows(j);
    Real* const scales = worker_.norms();
    const auto nothing = [](int /*line*/) {};
    if (i > j) worker_.Await(tiles_.Measured(i), i - j);
    if (!shape_.is_one_tile()) {
      worker_.ForLines(
          columns, [&](int k) { scales[k] = Scales()[j * kTile + k]; }, 0, nothing);
    }
    const Rectangle<Real> x = worker_.result_tile();
    worker_.ForLines(0, nothing, shape_.num_rows(i), [&](int k) {
      const int row = i * kTile + k;
      const Real earlier = i > j ? InverseRows()[row] : 0;
      const Real sum =
          earlier + SumOfSquares<Real>(
                        i == j ? k + 1 : columns, [&](int n) { return x(k, columns - 1 - n); },
                        [&](int n) { return scales[n]; });
      if (j > 0) {
        InverseRows()[row] = sum;
      } else {
        Record(row, sum);
      }
    });
    if (j > 0) worker_.Advance(tiles_.Measured(i));
  }

  // The rest also serves a worker that takes the norms of a front of one tile by itself.
  OCCATOR_ON_WORKER bool IsWanted() const { return tiles_.data.wanted.growth && shape_.width > 1; }
  OCCATOR_ON_WORKER bool FindsEqualTerms(int columns) const {
    return tiles_.data.wanted.equal_terms && columns > kSamples;
  }

  // For each pivot, the squared norm of its row of L11, of its row of X D so far, and of its column
  // of L within one block of rows.
  OCCATOR_ON_WORKER Real* Scales() const {
    if (shape_.is_one_tile()) return worker_.norms();
    return tiles_.data.At(tiles_.front.upper) + UpperSize(shape_);
  }
  OCCATOR_ON_WORKER Real* InverseRows() const { return Scales() + shape_.width; }
  OCCATOR_ON_WORKER Real* Columns(int block) const {
    return Scales() + int64_t{2 + block} * shape_.width;
  }

  OCCATOR_ON_WORKER void Record(int row, Real inverse_row) const {
    if (!(inverse_row >= kLeastSquaredGrowth)) return;
    const int end = shape_.is_one_tile() ? 1 : shape_.num_blocks();
    Real column = 0;
    OCCATOR_UNROLL_TWICE
    for (int block = row / kTile; block < end; ++block) column += Columns(block)[row];
    const Real growth = SquaredGrowth(inverse_row, column, Scales(), row, shape_.width);
    if (growth >= kLeastSquaredGrowth) tiles_.data.pivots->AddSquaredGrowth(growth);
  }

  // Compares a few pairs of neighbors, spread over the first `length` entries of the row.
  template <typename Tile>
  OCCATOR_ON_WORKER void FindEqualTerms(const Tile& l, int row, int length) const {
    if (length <= kSamples) return;
    int equal = 0;
    OCCATOR_UNROLL_TWICE
    for (int sample = 0; sample < kSamples; ++sample) {
      const int column = sample * (length - 1) / kSamples;
      const Real left = l(row, column) * l(row, column);
      const Real right = l(row, column + 1) * l(row, column + 1);
      const Real margin = left * Real(1e-5);
      equal += right > left - margin && right < left + margin ? 1 : 0;
    }
    if (2 * equal >= kSamples) AtomicMax(&tiles_.data.pivots->has_equal_terms, 1);
  }

 private:
  static constexpr int kSamples = 8;

  const FrontTiles<Real>& tiles_;
  const FrontShape& shape_;
  Worker& worker_;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_GROWTH_METER_H_
