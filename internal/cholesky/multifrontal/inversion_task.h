// Overwrites a panel's columns of L with those of M = [L11⁻¹; −L21 L11⁻¹], by solving
// M L11 = [I; −L21]. Each block of rows is solved by itself, from the last tile to the first. With
// the order of the columns reversed, that is the same triangular solve as in the elimination.
//
// Solving this way makes the top of M a left inverse of L11, without which iterative refinement
// does not converge on ill-conditioned matrices.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_INVERSION_TASK_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_INVERSION_TASK_H_

#include "internal/cholesky/multifrontal/front_tiles.h"
#include "internal/cholesky/multifrontal/growth_meter.h"

namespace occator::internal::multifrontal {

// The parts of a kInvert task, in the order in which RunTileTask calls them.
template <typename Real, typename Worker>
class InversionTask {
 public:
  OCCATOR_ON_WORKER InversionTask(const FrontTiles<Real>& tiles, const Task& task, Worker& worker)
      : tiles_(tiles), worker_(worker), i_(task.block_row), j_(task.block_column) {}

  // The right-hand side is a tile of I on the diagonal, a tile of −L21 below L11, and else zero.
  OCCATOR_ON_WORKER int identity_size() const { return i_ == j_ ? tiles_.shape().num_rows(j_) : 0; }
  OCCATOR_ON_WORKER void AwaitElimination() {
    worker_.AwaitLong(tiles_.Finished(), tiles_.front.num_finishing);
    GrowthMeter<Real, Worker>(tiles_, worker_).PrepareInverse(i_, j_);
  }
  OCCATOR_ON_WORKER int num_addends() const { return tiles_.IsInPanel(i_, j_) ? 0 : 1; }
  OCCATOR_ON_WORKER ScatteredBlock<Real> Addend() const {
    return tiles_.Block(i_, j_, /*reversed=*/true);
  }

  // The products are M(i, k) L(k, j), from the last k down to j + 1.
  OCCATOR_ON_WORKER int end_product() const { return EndOfRow() - j_ - 1; }
  OCCATOR_ON_WORKER TileOperands<Real> AwaitOperands(int done, int end) {
    const int* inverted = tiles_.Inverted(i_, j_);
    const int ready = worker_.AwaitAll(inverted, inverted, inverted, done);
    // The last tile of the row may be narrow. It is then a product of its own, so that the order of
    // the additions does not depend on how many other tiles happen to be ready.
    const int last = EndOfRow();
    const int next = done == 0 && tiles_.shape().num_rows(last - 1) < kTile ? 1 : Least(ready, end);
    return {tiles_.Panel(i_, last - next, last - done).Reversed(),
            tiles_.Upper(j_, last - next, last - done).Reversed(), next};
  }

  // M(i, j) = sums L(j, j)⁻¹.
  OCCATOR_ON_WORKER TriangularSolve<Real> Solve() const {
    return {tiles_.Upper(j_, j_, j_ + 1).Reversed(),
            nullptr,
            j_,
            tiles_.PanelTile(i_, j_).Reversed(),
            {},
            nullptr,
            {}};
  }
  OCCATOR_ON_WORKER void FinishSolve() {
    if (!tiles_.StartsPanel(j_)) worker_.Advance(tiles_.Inverted(i_, j_));
    GrowthMeter<Real, Worker>(tiles_, worker_).MeasureInverse(i_, j_);
    if (!tiles_.RoundsFactor()) return;
    const FrontShape& shape = tiles_.shape();
    worker_.Store(tiles_.template Inverse<float>(shape.first_row(i_), shape.num_rows(i_), j_));
  }

  // All of the above for a front of one tile, whose L the worker still holds.
  OCCATOR_ON_WORKER void InvertWholeFront(bool is_measured) {
    const int width = tiles_.shape().width;
    const int height = tiles_.shape().height;
    worker_.Invert(width, height);
    void* const factor = tiles_.data.factor;
    const int64_t offset = tiles_.front.inverse;
    tiles_.RoundsFactor() ? worker_.StorePacked(width, height, static_cast<float*>(factor) + offset)
                          : worker_.StorePacked(width, height, static_cast<Real*>(factor) + offset);
    if (is_measured) GrowthMeter<Real, Worker>(tiles_, worker_).MeasureInverse(0, 0);
  }

 private:
  OCCATOR_ON_WORKER int EndOfRow() const { return Least(i_ + 1, tiles_.shape().panel_end(j_)); }

  const FrontTiles<Real>& tiles_;
  Worker& worker_;
  int i_;
  int j_;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_INVERSION_TASK_H_
