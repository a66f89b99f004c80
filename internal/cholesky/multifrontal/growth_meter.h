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
// them, so that no pass over the factor is needed. The tiles of M in a block of rows are finished
// one after another, so sums along rows are kept as running sums, and always have the same order.
template <typename Real, typename Worker>
class GrowthMeter {
 public:
  OCCATOR_ON_WORKER GrowthMeter(const FrontTiles<Real>& tiles, Worker& worker)
      : tiles_(tiles), shape_(tiles.shape()), worker_(worker) {}

  // The sums are the diagonal tile i of the assembled front. Its diagonal is D².
  OCCATOR_ON_WORKER void MeasureFront(int i) {
    if (IsWanted()) worker_.StoreDiagonal(shape_.num_rows(i), Scales() + i * kTile);
  }

  // The result is tile (i, j) of L, or the panel of a front of one tile, and all of it is there.
  // Returns false if the front needs no measuring. The inversion must wait for this.
  OCCATOR_ON_WORKER bool MeasureFactor(int i, int j) {
    const Rectangle<Real> l = worker_.result_tile();
    if (!IsWanted() || (shape_.is_one_tile() && IsHarmless(l))) return false;
    const int rows = shape_.is_one_tile() ? shape_.height : shape_.num_rows(i);
    worker_.ForLines(shape_.num_rows(j), [&](int k) {
      const Real pivot = i == j ? 1 / l(k, k) : 0;
      if (shape_.is_one_tile()) HeldRoots()[k] = std::sqrt(HeldScales()[k]);
      Columns(i)[j * kTile + k] =
          pivot * pivot + worker_.ColumnSquares(k, i == j ? k + 1 : 0, rows);
    });
    return true;
  }

  // Of the same tile. Nothing has to wait for this.
  OCCATOR_ON_WORKER void FindEqualTerms(int i, int j) {
    const int columns = shape_.num_rows(j);
    if (!FindsEqualTerms(columns)) return;
    const Rectangle<Real> l = worker_.result_tile();
    worker_.ForLines(shape_.is_one_tile() ? shape_.height : shape_.num_rows(i), [&](int k) {
      CountEqualTerms(l, k, i == j ? Least(k, columns) : columns,
                      shape_.first_row(i) + k >= shape_.width);
    });
  }

  // Fetches what MeasureInverse(i, j) needs of L, before the task waits for the rest of its row.
  OCCATOR_ON_WORKER void PrepareInverse(int i, int j) {
    if (!IsWanted() || !tiles_.IsInPanel(i, j)) return;
    worker_.ForLines(kTile, [&](int k) {
      const Real scale = k < shape_.num_rows(j) ? Scales()[j * kTile + k] : 1;
      if (tiles_.StartsPanel(j) && k < shape_.num_rows(i)) {
        const Real own = Scales()[i * kTile + k];
        HeldColumns()[k] = ColumnSquares(i * kTile + k);
        HeldScales()[k] = own;
      }
      HeldRoots()[k] = std::sqrt(scale);
    });
  }

  // The result is tile (i, j) of M, with its columns reversed. A row ends where its panel starts.
  OCCATOR_ON_WORKER void MeasureInverse(int i, int j) {
    if (!IsWanted() || !tiles_.IsInPanel(i, j)) return;
    const int columns = shape_.num_rows(j);
    const Real* const roots = HeldRoots();
    const Rectangle<Real> x = worker_.result_tile();
    const bool ends_row = tiles_.StartsPanel(j);
    if (i > j) worker_.Await(tiles_.Measured(i), i - j);
    const auto of_row = [&](int k) {
      const int row = i * kTile + k;
      const RowNorms earlier = i > j ? InverseRows()[row] : RowNorms();
      const RowNorms norms = earlier + RowNorms::Of(i == j ? k + 1 : columns, [&](int n) {
                               return x(k, columns - 1 - n) * roots[n];
                             });
      if (ends_row)
        return PivotNorms<Real>{norms, row + 1 - j * kTile, HeldColumns()[k], HeldScales()[k]};
      InverseRows()[row] = norms;
      return PivotNorms<Real>();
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
  // `l` is the panel of a front of one tile.
  template <typename Tile>
  OCCATOR_ON_WORKER bool IsHarmless(const Tile& l) const {
    const float product = worker_.Product(shape_.width, [&](int k) {
      return static_cast<float>(l(k, k) * HeldScales()[k] * l(k, k));
    });
    return internal::IsHarmless(product, shape_.width, tiles_.data.wanted.hubs);
  }

  // What the worker holds for the pivots of a block: D², the squares of the columns of L, and D.
  OCCATOR_ON_WORKER Real* HeldScales() const { return worker_.norms(); }
  OCCATOR_ON_WORKER Real* HeldColumns() const { return HeldScales() + Worker::kMostPivots; }
  OCCATOR_ON_WORKER Real* HeldRoots() const { return HeldColumns() + Worker::kMostPivots; }

  template <typename Group>
  OCCATOR_ON_WORKER void Record(const Group& group) const {
    tiles_.data.pivots->growth.Add(group, tiles_.data.wanted.hubs);
  }

  // Among the first `length` entries of the row. A few samples spare most rows the count.
  template <typename Tile>
  OCCATOR_ON_WORKER void CountEqualTerms(const Tile& l, int row, int length, bool is_below) const {
    if (length <= kFewTerms) return;
    const auto repeats = [&](int column) {
      return AreEqualTerms(std::fabs(l(row, column + kEqualTermsLag)), std::fabs(l(row, column)));
    };
    const int pairs = length - kEqualTermsLag;
    if (!repeats(pairs / 6) && !repeats(pairs / 2) && !repeats(pairs * 5 / 6)) return;
    AtomicWord count = kEqualTermsLag;
    OCCATOR_DO_NOT_UNROLL
    for (int column = 0; column < pairs; ++column) count += repeats(column) ? 1 : 0;
    if (count <= kFewTerms) return;
    AtomicMax(&tiles_.data.pivots->equal_terms, count);
    if (is_below) AtomicMax(&tiles_.data.pivots->equal_terms_below, count);
  }

 private:
  static constexpr int kFewTerms = 8;

  // For each pivot of the front: D², the square of its column of L within one block of rows, and
  // the norms of its row of X D so far.
  OCCATOR_ON_WORKER Real* Scales() const {
    if (shape_.is_one_tile()) return HeldScales();
    return tiles_.data.At(tiles_.front.upper) + UpperSize(shape_);
  }
  OCCATOR_ON_WORKER Real* Columns(int block) const {
    return shape_.is_one_tile() ? HeldColumns() : Scales() + int64_t{1 + block} * shape_.width;
  }
  OCCATOR_ON_WORKER RowNorms* InverseRows() const {
    return reinterpret_cast<RowNorms*>(Columns(shape_.num_blocks()));
  }

  OCCATOR_ON_WORKER Real ColumnSquares(int pivot) const {
    constexpr int kAtOnce = 8;
    const Real* column = Scales() + shape_.width + pivot;
    const int end = shape_.num_blocks();
    Real sum = 0;
    OCCATOR_DO_NOT_UNROLL
    for (int first = pivot / kTile; first < end; first += kAtOnce) {
      for (int block = 0; block < kAtOnce; ++block) {
        const Real part = column[int64_t{Least(first + block, end - 1)} * shape_.width];
        sum += first + block < end ? part : 0;
      }
    }
    return sum;
  }

  const FrontTiles<Real>& tiles_;
  const FrontShape& shape_;
  Worker& worker_;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_GROWTH_METER_H_
