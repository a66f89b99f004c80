#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_GROWTH_METER_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_GROWTH_METER_H_

#include "internal/cholesky/multifrontal/front_tiles.h"
#include "internal/cholesky/storage/growth.h"

namespace occator::internal::multifrontal {

// The sum of entry(k)² for k in [0, count). It lies on the critical path of a front, so it keeps
// several loads in flight, and tests nothing between them.
template <typename Real, typename Entry>
OCCATOR_ON_WORKER Real SumOfSquares(int count, const Entry& entry) {
  constexpr int kAtOnce = 8;
  const auto add = [&](int k, Real& sum) {
    const Real value = entry(k);
    sum += value * value;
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
    const int pivot_rows = tiles_.IsInPanel(i, j) ? shape_.num_rows(i) : 0;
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
      Real& total = Scales()[i * kTile + k];
      const Real earlier = tiles_.StartsPanel(j) ? 0 : total;
      const Real sum = SumOfSquares<Real>(length, [&](int n) { return l(k, n); });
      total = earlier + (squared_pivot(k) + sum);
    };
    worker_.ForLines(columns, of_column, pivot_rows, of_row);
  }

  // Of the same tile. Nothing has to wait for this.
  OCCATOR_ON_WORKER void FindEqualTerms(int i, int j) {
    const int columns = shape_.num_rows(j);
    if (!FindsEqualTerms(columns)) return;
    const Rectangle<Real> l = worker_.result_tile();
    worker_.ForLines(
        0, [](int /*column*/) {}, shape_.is_one_tile() ? shape_.height : shape_.num_rows(i),
        [&](int k) { CountEqualTerms(l, k, i == j ? Least(k, columns) : columns); });
  }

  // The result is tile (i, j) of M, with its columns reversed. A row ends where its panel starts.
  OCCATOR_ON_WORKER void MeasureInverse(int i, int j) {
    if (!IsWanted() || !tiles_.IsInPanel(i, j)) return;
    const int columns = shape_.num_rows(j);
    Real* const scales = worker_.norms();
    if (i > j) worker_.Await(tiles_.Measured(i), i - j);
    worker_.ForLines(
        columns, [&](int k) { scales[k] = std::sqrt(Scales()[j * kTile + k]); }, 0,
        [](int /*row*/) {});
    const Rectangle<Real> x = worker_.result_tile();
    const bool ends_row = tiles_.StartsPanel(j);
    const auto of_row = [&](int k) {
      const int row = i * kTile + k;
      PivotNorms<Real> pivot;
      if (ends_row) {
        pivot = {{},
                 row + 1 - j * kTile,
                 ColumnSquares(row),
                 i == j ? scales[k] : std::sqrt(Scales()[row])};
      }
      if (i > j) pivot.row = InverseRows()[row];
      pivot.row.Add(i == j ? k + 1 : columns,
                    [&](int n) { return x(k, columns - 1 - n) * scales[n]; });
      if (!ends_row) InverseRows()[row] = pivot.row;
      return pivot;
    };
    worker_.ForPivots(shape_.num_rows(i), of_row, [&](const auto& group) {
      if (ends_row) Record(group);
    });
    if (!ends_row) worker_.Advance(tiles_.Measured(i));
  }

  // The rest also serves a worker that takes the norms of a front of one tile by itself.
  OCCATOR_ON_WORKER bool IsWanted() const { return tiles_.data.wanted.growth && shape_.width > 1; }
  OCCATOR_ON_WORKER bool FindsEqualTerms(int columns) const {
    return tiles_.data.wanted.equal_terms && columns > kFewTerms;
  }

  // For each pivot, the squared norms of its row of L11, and of its column of L within one block of
  // rows. For a front of one tile the first becomes D in place.
  OCCATOR_ON_WORKER Real* Scales() const {
    if (shape_.is_one_tile()) return worker_.norms();
    return tiles_.data.At(tiles_.front.upper) + UpperSize(shape_);
  }
  OCCATOR_ON_WORKER Real* Columns(int block) const {
    return Scales() + int64_t{1 + block} * shape_.width;
  }

  template <typename Group>
  OCCATOR_ON_WORKER void Record(const Group& group) const {
    tiles_.data.pivots->growth.Add(group, tiles_.data.wanted.hubs);
  }

  // Among the first `length` entries of the row. A few samples spare most rows the count.
  template <typename Tile>
  OCCATOR_ON_WORKER void CountEqualTerms(const Tile& l, int row, int length) const {
    if (length <= kFewTerms) return;
    const auto repeats = [&](int column) {
      return AreEqualTerms(std::fabs(l(row, column + kEqualTermsLag)), std::fabs(l(row, column)));
    };
    const int pairs = length - kEqualTermsLag;
    if (!repeats(pairs / 6) && !repeats(pairs / 2) && !repeats(pairs * 5 / 6)) return;
    AtomicWord count = kEqualTermsLag;
    OCCATOR_DO_NOT_UNROLL
    for (int column = 0; column < pairs; ++column) count += repeats(column) ? 1 : 0;
    if (count > kFewTerms) AtomicMax(&tiles_.data.pivots->equal_terms, count);
  }

 private:
  static constexpr int kFewTerms = 8;

  // Those of the rows of X D so far, in a front of several tiles.
  OCCATOR_ON_WORKER RowNorms<Real>* InverseRows() const {
    return reinterpret_cast<RowNorms<Real>*>(Columns(shape_.num_blocks()));
  }

  OCCATOR_ON_WORKER Real ColumnSquares(int pivot) const {
    const int end = shape_.is_one_tile() ? 1 : shape_.num_blocks();
    Real sum = 0;
    OCCATOR_UNROLL_TWICE
    for (int block = pivot / kTile; block < end; ++block) sum += Columns(block)[pivot];
    return sum;
  }

  const FrontTiles<Real>& tiles_;
  const FrontShape& shape_;
  Worker& worker_;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_GROWTH_METER_H_
