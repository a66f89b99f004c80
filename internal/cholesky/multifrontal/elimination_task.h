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

  OCCATOR_ON_WORKER void FinishAssembly() {
    if (i_ == j_ && tiles_.IsPivotBlock(j_) && front_.eliminate && !IsPartialSum())
      GrowthMeter<Real, Worker>(tiles_, worker_).MeasureFront(i_);
  }

  // Product k is that of tiles (i, k) and (j, k). Those of Front::earlier have negative numbers.
  OCCATOR_ON_WORKER int first_product() const { return -front_.earlier_shape.num_pivot_blocks(); }
  OCCATOR_ON_WORKER int end_product() const { return EndProduct(OnlyPrepares() ? j_ - 1 : j_); }
  OCCATOR_ON_WORKER bool IsPaired() const {
    return task_.kind == TaskKind::kFirstOfPair || task_.kind == TaskKind::kSecondOfPair;
  }
  OCCATOR_ON_WORKER int place_in_pair() const {
    return task_.kind == TaskKind::kSecondOfPair ? 1 : 0;
  }
  // The first that was not summed for both tiles of a pair.
  OCCATOR_ON_WORKER int first_own_product() const {
    return IsPaired() ? EndProduct(j_ - place_in_pair()) : first_product();
  }
  // Hundreds of small terms would each be rounded to the size of the entry, so such a sum starts
  // from zero, and is added to the entry at its end. Thousands are summed in several parts.
  OCCATOR_ON_WORKER static bool IsLongSum(int num_products) { return num_products >= 8; }
  OCCATOR_ON_WORKER static int EndOfSum(int done, int end) {
    constexpr int kLongest = 32;
    return Least(done < 0 ? kLongest : done + kLongest, end);
  }
  // For the first of a pair, `b` has the rows of both tiles' columns.
  OCCATOR_ON_WORKER TileOperands<Real> AwaitOperands(int done, int end, bool of_pair = false) {
    TileOperands<Real> operands;
    if (done < 0) {
      const int block = done - first_product();
      operands = {tiles_.EarlierPanel(i_, block), tiles_.EarlierPanel(j_, block),
                  Least(done + front_.earlier_shape.panel_blocks, 0)};
    } else {
      if (ready_ <= done) {
        ready_ = worker_.AwaitAll(tiles_.Eliminated(i_), tiles_.Eliminated(j_),
                                  tiles_.Eliminated(of_pair ? j_ + 1 : j_), done);
      }
      const int next = Least(Least(ready_, end), front_.shape.panel_end(done));
      operands = {tiles_.Panel(i_, done, next), tiles_.Panel(j_, done, next), next};
    }
    if (of_pair) operands.b.rows += front_.shape.num_rows(j_ + 1);
    return operands;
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
    if (task_.kind == TaskKind::kFirstOfPair) return;
    if (front_.eliminate || IsPartialSum()) worker_.Advance(counter, 1 + place_in_pair());
  }

  // Below the diagonal: L(i, j) = sums L(j, j)⁻ᵀ.
  OCCATOR_ON_WORKER TriangularSolve<Real> Solve() const {
    return {tiles_.PanelTile(j_, j_),
            tiles_.Eliminated(j_),
            j_,
            tiles_.PanelTile(i_, j_),
            tiles_.IsInPanel(i_, j_) ? tiles_.Upper(j_, i_, i_ + 1) : Rectangle<Real>{},
            IsOnCriticalPath() ? tiles_.Prepared(i_) : nullptr,
            tiles_.PanelTile(i_, i_)};
  }
  // Returns whether the task goes on with the diagonal tile to its right.
  OCCATOR_ON_WORKER bool FinishSolve() {
    GrowthMeter<Real, Worker> meter(tiles_, worker_);
    // The inversion waits for a pivot block's Finished, so there the measuring overlaps the
    // release.
    const bool is_pivot_block = tiles_.IsPivotBlock(i_);
    is_pivot_block ? worker_.Advance(tiles_.Eliminated(i_)) : worker_.AwaitResult();
    meter.MeasureFactor(i_, j_);
    if (IsOnCriticalPath()) {
      worker_.StartDiagonal(tiles_.PanelTile(i_, i_));
      return true;
    }
    worker_.Advance(is_pivot_block ? tiles_.Finished() : tiles_.Eliminated(i_));
    meter.FindEqualTerms(i_, j_);
    return false;
  }

  // Tile (i, i), or the whole front. Returns whether its growth is being measured.
  OCCATOR_ON_WORKER bool Factorize() {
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
    const bool is_measured = meter.MeasureFactor(i_, i_);
    if (!is_whole) worker_.Advance(tiles_.Finished());
    meter.FindEqualTerms(i_, i_);
    worker_.RecordPivots(width, front_.first_column + i_ * kTile);
    return is_measured;
  }

 private:
  OCCATOR_ON_WORKER ScatteredBlock<Real> BlockOf(const Contribution& part) const {
    return {tiles_.data.At(part.first), part.stride, true, i_ == j_, part.rows, part.columns};
  }
  OCCATOR_ON_WORKER bool IsPartialSum() const { return task_.kind == TaskKind::kPartialSum; }
  OCCATOR_ON_WORKER bool Resumes() const { return front_.earlier_shape.width > 0; }
  OCCATOR_ON_WORKER int EndProduct(int block_column) const {
    if (!front_.eliminate || IsPartialSum()) return 0;
    return Least(block_column, front_.shape.num_pivot_blocks());
  }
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
  // The products whose operands are known to be finished.
  int ready_ = 0;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_ELIMINATION_TASK_H_
