// The Cholesky factorization of a front, tile by tile. It is left-looking: a task assembles its
// tile, subtracts the products of the finished tiles to its left as they appear, and writes the
// tile once.
//
// The chain from one diagonal tile to the next is the critical path, and two things shorten it. The
// task of tile (j + 1, j) solves strip by strip, while tile (j, j) is still being factorized. And
// it goes on to factorize tile (j + 1, j + 1) itself, whose own task only "prepares" it, by
// subtracting all products but that last one.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_ELIMINATION_TASK_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_ELIMINATION_TASK_H_

#include <cstdint>

#include "internal/cholesky/multifrontal/front_tiles.h"
#include "internal/cholesky/multifrontal/growth_meter.h"

namespace occator::internal::multifrontal {

// The parts of a task that is not kInvert, in the order in which RunTileTask calls them.
template <typename Real, typename Worker>
class EliminationTask {
 public:
  OCCATOR_ON_WORKER EliminationTask(const FrontTiles<Real>& tiles, const Task& task, Worker& worker)
      : tiles_(tiles),
        front_(tiles.front),
        task_(task),
        worker_(worker),
        i_(task.block_row),
        j_(task.block_column) {}

  // The blocks that are added to A's entries: the children's contributions or, if the front was
  // assembled in an earlier launch, the tile as that launch left it.
  OCCATOR_ON_WORKER int num_addends() const {
    return Resumes() ? 1 : task_.contributions.end - task_.contributions.begin;
  }
  OCCATOR_ON_WORKER ScatteredBlock<Real> AwaitAddend(int index) {
    if (Resumes()) return tiles_.Block(i_, j_);
    return BlockOf(worker_.AwaitContribution(task_.contributions, index));
  }

  // Product k is that of tiles (i, k) and (j, k). Product −1 is that of the earlier panel.
  OCCATOR_ON_WORKER int first_product() const { return Resumes() ? -1 : 0; }
  OCCATOR_ON_WORKER int end_product() const {
    if (!front_.eliminate || IsPartialSum()) return 0;
    return Least(OnlyPrepares() ? j_ - 1 : j_, front_.shape.num_pivot_blocks());
  }
  // Hundreds of small terms would each be rounded to the size of the entry, so such a sum starts
  // from zero, and is added to the entry at the end.
  OCCATOR_ON_WORKER bool SumsProductsApart() const {
    constexpr int kLongSum = 512;
    return front_.earlier_width + end_product() * kTile >= kLongSum;
  }
  OCCATOR_ON_WORKER TileOperands<Real> AwaitOperands(int done, int end) {
    if (done < 0) return {tiles_.EarlierPanel(i_), tiles_.EarlierPanel(j_), 0};
    const int next =
        Least(worker_.AwaitBoth(tiles_.Eliminated(i_), tiles_.Eliminated(j_), done), end);
    return {tiles_.Panel(i_, done, next), tiles_.Panel(j_, done, next), next};
  }

  // Whether the sums are all that the task computes.
  OCCATOR_ON_WORKER bool EndsWithSums() const {
    return !tiles_.IsPivotBlock(j_) || !front_.eliminate || OnlyPrepares() || IsPartialSum();
  }
  OCCATOR_ON_WORKER void StoreSums() {
    ScatteredBlock<Real> to = tiles_.Block(i_, j_);
    int* counter = tiles_.IsPivotBlock(j_) ? tiles_.Prepared(i_) : tiles_.Finished();
    if (IsPartialSum()) {
      const Contribution& sum = tiles_.data.contribution(task_.runs.begin);
      to = BlockOf(sum);
      counter = tiles_.data.counters + sum.counter;
    }
    worker_.StoreSums(to);
    if (front_.eliminate || IsPartialSum()) worker_.Advance(counter);
  }

  // Below the diagonal: L(i, j) = sums L(j, j)⁻ᵀ.
  OCCATOR_ON_WORKER TriangularSolve<Real> Solve() const {
    return {tiles_.PanelTile(j_, j_),
            tiles_.Eliminated(j_),
            j_,
            tiles_.PanelTile(i_, j_),
            tiles_.IsPivotBlock(i_) ? tiles_.Upper(j_, i_, i_ + 1) : Rectangle<Real>{},
            IsOnCriticalPath() ? tiles_.Prepared(i_) : nullptr,
            tiles_.PanelTile(i_, i_)};
  }
  // Returns whether the task goes on with the diagonal tile to its right.
  OCCATOR_ON_WORKER bool FinishSolve() {
    GrowthMeter<Real, Worker> meter(tiles_, worker_);
    meter.MeasureFactor(i_, j_);
    worker_.Advance(tiles_.Eliminated(i_));
    if (IsOnCriticalPath()) {
      worker_.StartDiagonal(tiles_.PanelTile(i_, i_));
      return true;
    }
    if (tiles_.IsPivotBlock(i_)) worker_.Advance(tiles_.Finished());
    meter.FindEqualTerms(i_, j_);
    return false;
  }

  // Tile (i, i), or the whole front.
  OCCATOR_ON_WORKER void Factorize() {
    const bool is_whole = task_.kind == TaskKind::kWholeFront;
    const int width = front_.shape.num_rows(i_);
    worker_.Factorize(width, is_whole ? front_.shape.height : width, tiles_.PanelTile(i_, i_),
                      is_whole ? nullptr : tiles_.Eliminated(i_));
    if (is_whole) {
      const int height = front_.shape.height;
      const uint64_t below = FirstBits(height) & ~FirstBits(width);
      worker_.StoreComplement(
          width, {tiles_.data.At(front_.update), height - width, true, true, below, below});
    } else {
      worker_.StoreTransposed(tiles_.Upper(i_, i_, i_ + 1));
    }
    // The parent of a whole front need not wait for its measurements, but the inversion does.
    if (is_whole && front_.num_finishing > 0) worker_.Advance(tiles_.Finished());
    GrowthMeter<Real, Worker> meter(tiles_, worker_);
    meter.MeasureFactor(i_, i_);
    if (!is_whole) worker_.Advance(tiles_.Finished());
    meter.FindEqualTerms(i_, i_);
    worker_.RecordPivots(width, front_.first_column + i_ * kTile);
  }

 private:
  OCCATOR_ON_WORKER ScatteredBlock<Real> BlockOf(const Contribution& part) const {
    return {tiles_.data.At(part.first), part.stride, true, i_ == j_, part.rows, part.columns};
  }
  OCCATOR_ON_WORKER bool IsPartialSum() const { return task_.kind == TaskKind::kPartialSum; }
  OCCATOR_ON_WORKER bool Resumes() const { return front_.earlier_width > 0; }
  OCCATOR_ON_WORKER bool OnlyPrepares() const {
    return i_ == j_ && j_ > 0 && tiles_.IsPivotBlock(j_);
  }
  OCCATOR_ON_WORKER bool IsOnCriticalPath() const {
    return i_ == j_ + 1 && tiles_.IsPivotBlock(i_);
  }

  const FrontTiles<Real>& tiles_;
  const Front& front_;
  const Task& task_;
  Worker& worker_;
  int i_;
  int j_;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_ELIMINATION_TASK_H_
