// The tasks on the tiles of a front, written once for the host and the GPU.
//
// Elimination is left-looking: a task assembles its tile, subtracts the products of the finished
// tiles to its left as they appear, and writes the tile once. Packing solves
// M L11 = [I; −L21] in the same way, from right to left. That makes the top of M a left inverse of
// L11, without which iterative refinement does not converge on ill-conditioned matrices.
//
// A Worker holds one tile, and on a GPU is one thread block:
//   Assemble(task)                  sets the tile to its entries of A and its contributions
//   Load(matrix), Store(matrix)     for a Rectangle or an UpdateTile
//   StoreTransposed(rectangle), SetDiagonal(value)
//   BeginProducts(sign)             tile = sign · tile, and then until EndProducts():
//   SubtractProduct(a, b, direction)       tile −= a bᵀ, summed in that order
//   Factorize(size)                 tile = L, with the reciprocals on the diagonal
//   NotePivots(size, first_column)  after Factorize
//   Divide(lower, direction)        tile = tile L⁻ᵀ or, backward, tile L⁻¹, for such an L
//   AwaitEarlierWaves()             Assemble does this itself
//   Await(a, b, count)              returns the lesser of two counters, once it reaches `count`
//   Publish(counter, count)         after all that the task has read and stored

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TASKS_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TASKS_H_

#include <cstdint>

#include "internal/cholesky/multifrontal/tables.h"
#include "internal/cholesky/multifrontal/wave.h"

#ifdef __CUDACC__
#define OCCATOR_ON_WORKER __device__ __forceinline__
#else
#define OCCATOR_ON_WORKER inline
#endif

namespace occator::internal::multifrontal {

enum class Direction { kForward, kBackward };

// Part of a matrix that is stored by columns.
template <typename T>
struct Rectangle {
  OCCATOR_ON_WORKER bool Has(int row, int column) const { return row < rows && column < columns; }
  OCCATOR_ON_WORKER T& operator()(int row, int column) const {
    return data[int64_t{column} * stride + row];
  }

  T* data;
  int stride;
  int rows;
  int columns;
};

// Part of an update matrix. Entry (0, 0) is at (first_row, first_column), which may be negative.
template <typename T>
struct UpdateTile {
  OCCATOR_ON_WORKER bool Has(int row, int column) const {
    return row < rows && column < columns && first_column + column >= 0 &&
           first_row + row >= first_column + column;
  }
  OCCATOR_ON_WORKER T& operator()(int row, int column) const {
    return data[TriangleIndex(size, first_row + row, first_column + column)];
  }

  T* data;
  int size;
  int first_row;
  int first_column;
  int rows;
  int columns;
};

// Calls use(rectangle) with a part of a front's M, in the type in which the factor is stored.
template <typename Real, typename Use>
OCCATOR_ON_WORKER void WithPacked(const ShareData<Real>& data, const Front& front, int first_row,
                                  int first_column, int rows, int columns, const Use& use) {
  const int64_t offset = front.packed + int64_t{first_column} * front.stride + first_row;
  if (sizeof(Real) > sizeof(float) && data.rounds_factor) {
    use(Rectangle<float>{static_cast<float*>(data.factor) + offset, front.stride, rows, columns});
  } else {
    use(Rectangle<Real>{static_cast<Real*>(data.factor) + offset, front.stride, rows, columns});
  }
}

// The update matrix of a front of one tile, in the tile's coordinates.
template <typename Real>
OCCATOR_ON_WORKER UpdateTile<Real> WholeUpdate(const ShareData<Real>& data, const Front& front) {
  const auto [width, height] = front.tiling;
  return {data.At(front.update), height - width, -width, -width, height, height};
}

template <typename Real>
OCCATOR_ON_WORKER UpdateTile<Real> SourceOf(const ShareData<Real>& data, const Contribution& part) {
  return {data.At(part.update), part.size,     part.first_row,
          part.first_column,    part.num_rows, part.num_columns};
}

template <typename Real, typename Worker>
class TileTask {
 public:
  OCCATOR_ON_WORKER TileTask(const ShareData<Real>& data, const Task& task, const Front& front,
                             Worker& worker)
      : data_(data),
        task_(task),
        front_(front),
        tiling_(front.tiling),
        worker_(worker),
        i_(task.block_row),
        j_(task.block_column) {}

  OCCATOR_ON_WORKER void Run() {
    const bool packs = task_.kind == TaskKind::kPack;
    packs ? StartPacking() : StartEliminating();
    SubtractProducts(packs);
    packs ? FinishPacking() : FinishEliminating();
  }

 private:
  OCCATOR_ON_WORKER void StartEliminating() {
    if (front_.earlier_width == 0) return worker_.Assemble(task_);
    worker_.AwaitEarlierWaves();
    InUpdate() ? worker_.Load(OwnUpdateTile()) : worker_.Load(PanelTile());
  }

  OCCATOR_ON_WORKER void StartPacking() {
    worker_.AwaitEarlierWaves();
    IsBelow() ? worker_.Load(PanelTile()) : worker_.SetDiagonal(i_ == j_ ? -1 : 0);
  }

  // A step is the product of two finished tiles. The earlier panel, if any, comes as step −1.
  OCCATOR_ON_WORKER void SubtractProducts(bool packs) {
    const int pivots = Least(i_ + 1, tiling_.num_pivot_blocks());
    const int end = packs ? pivots - j_ - 1 : front_.eliminate ? Least(j_, pivots) : 0;
    int done = !packs && front_.earlier_width > 0 ? -1 : 0;
    if (!packs && done == end) return;
    worker_.BeginProducts(packs ? -1 : 1);
    while (done < end) {
      Rectangle<Real> a = EarlierRows(i_);
      Rectangle<Real> b = EarlierRows(j_);
      int ready = 0;
      if (done >= 0) {
        const int* own = packs ? PackedProgress() : LowerProgress(i_);
        ready = Least(worker_.Await(own, packs ? own : LowerProgress(j_), done + 1), end);
        a = packs ? PanelPart(i_, pivots - ready, pivots - done) : PanelPart(i_, done, ready);
        b = packs ? UpperPart(pivots - ready, pivots - done) : PanelPart(j_, done, ready);
      }
      worker_.SubtractProduct(a, b, packs ? Direction::kBackward : Direction::kForward);
      done = ready;
    }
    worker_.EndProducts();
  }

  OCCATOR_ON_WORKER void FinishEliminating() {
    if (InUpdate()) return worker_.Store(OwnUpdateTile());
    if (!front_.eliminate) return worker_.Store(PanelTile());
    if (i_ == j_) {
      worker_.Factorize(tiling_.num_rows(j_));
      worker_.Store(DiagonalTile());
      worker_.Publish(LowerProgress(j_), j_ + 1);
      return worker_.NotePivots(tiling_.num_rows(j_), front_.first_column + j_ * kTile);
    }
    worker_.Await(LowerProgress(j_), LowerProgress(j_), j_ + 1);
    worker_.Divide(DiagonalTile(), Direction::kForward);
    worker_.Store(PanelTile());
    worker_.Publish(LowerProgress(i_), j_ + 1);
    if (!IsBelow()) worker_.StoreTransposed(UpperPart(i_, i_ + 1));
  }

  OCCATOR_ON_WORKER void FinishPacking() {
    worker_.Divide(DiagonalTile(), Direction::kBackward);
    if (j_ > 0) {
      worker_.Store(PanelTile());
      worker_.Publish(PackedProgress(), Least(i_ + 1, tiling_.num_pivot_blocks()) - j_);
      if (!data_.rounds_factor) return;
    }
    WithPacked(data_, front_, tiling_.first_row(i_), j_ * kTile, tiling_.num_rows(i_),
               tiling_.num_rows(j_), [&](const auto& tile) { worker_.Store(tile); });
  }

  OCCATOR_ON_WORKER static int Least(int a, int b) { return a < b ? a : b; }
  OCCATOR_ON_WORKER bool InUpdate() const { return j_ >= tiling_.num_pivot_blocks(); }
  OCCATOR_ON_WORKER bool IsBelow() const { return i_ >= tiling_.num_pivot_blocks(); }

  // The number of finished tiles in a block of rows: of L from the left, and of M from the right.
  OCCATOR_ON_WORKER int* LowerProgress(int block) const {
    return data_.counters + front_.counters + block;
  }
  OCCATOR_ON_WORKER int* PackedProgress() const { return LowerProgress(tiling_.num_blocks() + i_); }

  OCCATOR_ON_WORKER Rectangle<Real> PanelPart(int block_row, int first_block, int end_block) const {
    const int first = first_block * kTile;
    return {data_.At(front_.panel) + int64_t{first} * front_.stride + tiling_.first_row(block_row),
            front_.stride, tiling_.num_rows(block_row),
            Least(end_block * kTile, tiling_.width) - first};
  }
  OCCATOR_ON_WORKER Rectangle<Real> PanelTile() const { return PanelPart(i_, j_, j_ + 1); }
  OCCATOR_ON_WORKER Rectangle<Real> EarlierRows(int block_row) const {
    return {data_.At(front_.earlier) + tiling_.first_row(block_row), front_.earlier_stride,
            tiling_.num_rows(block_row), front_.earlier_width};
  }
  // In the block of rows of L11ᵀ that is this tile's block of columns.
  OCCATOR_ON_WORKER Rectangle<Real> UpperPart(int first_block, int end_block) const {
    const int stride = UpperStride(tiling_);
    return {data_.At(front_.upper) + UpperOffset(tiling_, j_) + (first_block - j_) * kTile * stride,
            stride, tiling_.num_rows(j_),
            Least(end_block * kTile, tiling_.width) - first_block * kTile};
  }
  OCCATOR_ON_WORKER Rectangle<Real> DiagonalTile() const { return UpperPart(j_, j_ + 1); }
  OCCATOR_ON_WORKER UpdateTile<Real> OwnUpdateTile() const {
    return {data_.At(front_.update),
            tiling_.height - tiling_.width,
            tiling_.first_row(i_) - tiling_.width,
            tiling_.first_row(j_) - tiling_.width,
            tiling_.num_rows(i_),
            tiling_.num_rows(j_)};
  }

  const ShareData<Real>& data_;
  const Task& task_;
  const Front& front_;
  Tiling tiling_;
  Worker& worker_;
  int i_;
  int j_;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TASKS_H_
