// The tasks on the tiles of a front, written once for the host and the GPU.
//
// Elimination is left-looking: a task assembles its tile, subtracts the products of the finished
// tiles to its left as they appear, and writes the tile once. Rows of the identity are eliminated
// along with the front, which leaves L11⁻ᵀ in the free half of the diagonal block.
//
// A Worker holds one tile, and on a GPU is one thread block:
//   Assemble(task)                  sets the tile to its entries of A and its contributions
//   Load(matrix), Store(matrix)     for a Rectangle or an UpdateTile
//   StoreTransposed(rectangle), Clear(rectangle), Clear()
//   BeginProducts(), SubtractProduct(a, b), EndProducts()      tile −= a bᵀ, any number of times
//   Factorize(size)                 tile = L, with the reciprocals on the diagonal
//   Invert(size, first_column)      notes the pivots, and then sets tile = L⁻ᵀ
//   Divide(lower)                   tile = tile L⁻ᵀ, for L as Factorize leaves it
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
    if (task_.kind == TaskKind::kEliminate) {
      Eliminate();
    } else if (task_.kind == TaskKind::kPackBelow) {
      PackBelow();
    } else {
      PackInverse();
    }
  }

 private:
  OCCATOR_ON_WORKER void Eliminate() {
    StartTile();
    const int end = front_.eliminate ? Least(j_, tiling_.num_pivot_blocks()) : 0;
    int done = i_ < j_ ? i_ : 0;
    const bool has_earlier = front_.earlier_width > 0 && i_ >= j_;
    if (has_earlier || done < end) {
      worker_.BeginProducts();
      if (has_earlier) worker_.SubtractProduct(EarlierRows(i_), EarlierRows(j_));
      while (done < end) {
        const int ready = Least(worker_.Await(OwnProgress(), LowerProgress(j_), done + 1), end);
        worker_.SubtractProduct(PanelPart(i_, done, ready), PanelPart(j_, done, ready));
        done = ready;
      }
      worker_.EndProducts();
    }
    FinishTile();
  }

  OCCATOR_ON_WORKER void StartTile() {
    if (i_ < j_ || front_.earlier_width == 0) return worker_.Assemble(task_);
    worker_.AwaitEarlierWaves();
    if (InUpdate()) {
      worker_.Load(OwnUpdateTile());
    } else {
      worker_.Load(PanelTile(i_, j_));
    }
  }

  OCCATOR_ON_WORKER void FinishTile() {
    if (InUpdate()) return worker_.Store(OwnUpdateTile());
    if (front_.eliminate && i_ == j_) {
      const int size = tiling_.num_rows(j_);
      worker_.Factorize(size);
      worker_.Store(DiagonalTile());
      worker_.Publish(LowerProgress(j_), j_ + 1);
      worker_.Invert(size, front_.first_column + j_ * kTile);
    } else if (front_.eliminate) {
      worker_.Await(LowerProgress(j_), LowerProgress(j_), j_ + 1);
      worker_.Divide(DiagonalTile());
    }
    worker_.Store(PanelTile(i_, j_));
    if (front_.eliminate) worker_.Publish(i_ <= j_ ? InverseProgress(i_) : OwnProgress(), j_ + 1);
  }

  OCCATOR_ON_WORKER void PackBelow() {
    worker_.Clear();
    worker_.AwaitEarlierWaves();
    worker_.BeginProducts();
    const int end = tiling_.num_pivot_blocks();
    worker_.SubtractProduct(PanelPart(i_, j_, end), PanelPart(j_, j_, end));
    worker_.EndProducts();
    // In place, the tiles to the left still read the L21 that this one replaces.
    int* packed = InverseProgress(i_);
    if (j_ > 0) worker_.Await(packed, packed, j_);
    WithPackedTile([&](const auto& tile) { worker_.Store(tile); });
    if (j_ + 1 < end) worker_.Publish(packed, j_ + 1);
  }

  OCCATOR_ON_WORKER void PackInverse() {
    worker_.AwaitEarlierWaves();
    worker_.Load(PanelTile(j_, i_));
    WithPackedTile([&](const auto& tile) { worker_.StoreTransposed(tile); });
    if (i_ > j_ && !data_.rounds_factor) worker_.Clear(PanelTile(j_, i_));
  }

  OCCATOR_ON_WORKER static int Least(int a, int b) { return a < b ? a : b; }
  OCCATOR_ON_WORKER bool InUpdate() const { return j_ >= tiling_.num_pivot_blocks(); }

  // The column of tiles up to which a block of rows is finished: in L, and in L11⁻ᵀ or, below that,
  // in −L21 L11⁻¹.
  OCCATOR_ON_WORKER int* LowerProgress(int block) const {
    return data_.counters + front_.counters + block;
  }
  OCCATOR_ON_WORKER int* InverseProgress(int block) const {
    return LowerProgress(tiling_.num_blocks() + block);
  }
  OCCATOR_ON_WORKER int* OwnProgress() const {
    return i_ < j_ ? InverseProgress(i_) : LowerProgress(i_);
  }

  OCCATOR_ON_WORKER Rectangle<Real> PanelPart(int block_row, int first_block, int end_block) const {
    const int first = first_block * kTile;
    return {data_.At(front_.panel) + int64_t{first} * front_.stride + tiling_.first_row(block_row),
            front_.stride, tiling_.num_rows(block_row),
            Least(end_block * kTile, tiling_.width) - first};
  }
  OCCATOR_ON_WORKER Rectangle<Real> PanelTile(int block_row, int block_column) const {
    return PanelPart(block_row, block_column, block_column + 1);
  }
  OCCATOR_ON_WORKER Rectangle<Real> EarlierRows(int block_row) const {
    return {data_.At(front_.earlier) + tiling_.first_row(block_row), front_.earlier_stride,
            tiling_.num_rows(block_row), front_.earlier_width};
  }
  OCCATOR_ON_WORKER Rectangle<Real> DiagonalTile() const {
    const int stride = DiagonalStride(tiling_);
    return {data_.At(front_.diagonal) + int64_t{j_} * kTile * stride, stride, tiling_.num_rows(j_),
            tiling_.num_rows(j_)};
  }
  OCCATOR_ON_WORKER UpdateTile<Real> OwnUpdateTile() const {
    return {data_.At(front_.update),
            tiling_.height - tiling_.width,
            tiling_.first_row(i_) - tiling_.width,
            tiling_.first_row(j_) - tiling_.width,
            tiling_.num_rows(i_),
            tiling_.num_rows(j_)};
  }
  template <typename Use>
  OCCATOR_ON_WORKER void WithPackedTile(const Use& use) const {
    WithPacked(data_, front_, tiling_.first_row(i_), j_ * kTile, tiling_.num_rows(i_),
               tiling_.num_rows(j_), use);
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
