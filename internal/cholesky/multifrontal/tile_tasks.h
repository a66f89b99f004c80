// The tasks on the tiles of a front, written once for the host and the GPU.
//
// Elimination is left-looking: a task assembles its tile, subtracts the products of the finished
// tiles to its left as they appear, and writes the tile once. The chain from one diagonal tile to
// the next bounds the time, so the task just left of a diagonal tile goes on to factorize that.
// It divides strip by strip, while the diagonal tile above it is still being factorized.
//
// Packing solves M L11 = [I; −L21] by the same steps, with the order of the columns reversed. That
// makes the top of M a left inverse of L11, without which iterative refinement does not converge on
// ill-conditioned matrices.
//
// A Worker, which on a GPU is one thread block, holds two tiles, `sums` and `result`:
//   Start(runs, ones)            sums = those entries of A, or ones at the end of that many rows
//   Add(scattered, sign)         sums += sign · scattered
//   SubtractProduct(a, b)        sums −= a bᵀ
//   StoreSums(scattered)
//   Divide(division)             result = sums L⁻ᵀ, for L as Factorize leaves it
//   StartDiagonal(rectangle)     sums = rectangle − result resultᵀ
//   Factorize(width, height, to, progress)   result = the first columns of L, with reciprocals on
//                                the diagonal. With a counter it stores and counts each strip
//   StoreComplement(width, scattered)   the Schur complement of those columns
//   NotePivots(width, first_column)
//   Invert(width, height)        result = M, with its columns reversed, after Factorize
//   Store(rectangle)             of result
//   StoreMirrored(rectangle)     of resultᵀ, with its rows reversed
//   AwaitEarlierWaves()
//   Await(counter, count)        until the counter reaches `count`
//   AwaitBoth(a, b, done)        returns a count above `done` that both have reached
//   Advance(counter)             adds 1, after all that the task has read and stored

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TASKS_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TASKS_H_

#include <cstdint>

#include "internal/cholesky/multifrontal/launch.h"
#include "internal/cholesky/multifrontal/tables.h"

#ifdef __CUDACC__
#define OCCATOR_ON_WORKER __device__ __forceinline__
#else
#define OCCATOR_ON_WORKER inline
#endif

namespace occator::internal::multifrontal {

// Part of a matrix that is stored by columns.
template <typename T>
struct Rectangle {
  OCCATOR_ON_WORKER T& operator()(int row, int column) const {
    return data[int64_t{column} * stride + row];
  }
  OCCATOR_ON_WORKER Rectangle Reversed() const {
    return {&(*this)(0, columns - 1), -stride, rows, columns};
  }

  T* data;
  int stride;
  int rows;
  int columns;
};

// Consecutive rows and columns of a matrix, which belong in those of a tile whose bits are set.
template <typename T>
struct Scattered {
  OCCATOR_ON_WORKER int ColumnOffset(int column) const {
    return column * stride - (is_triangle ? column * (column + 1) / 2 : 0);
  }

  T* data;
  int stride;
  // Whether each column is one shorter than the last, as in an update matrix.
  bool is_triangle;
  // Whether to leave out what is above the diagonal of the tile.
  bool is_diagonal;
  uint64_t rows;
  uint64_t columns;
};

template <typename T>
struct Division {
  Rectangle<T> lower;
  // If not null, strip s of `lower` is there once this exceeds first_strip + s.
  const int* progress;
  int first_strip;
  // Where the result is stored and, if that has rows, its mirror image.
  Rectangle<T> to;
  Rectangle<T> mirrored;
  // If not null, StartDiagonal follows, and its rectangle is there once this is 1.
  const int* prepared;
};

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
    Assemble();
    const bool is_whole = task_.kind == TaskKind::kWholeFront;
    if (!is_whole) {
      SubtractProducts();
      if (!Packs() && (InUpdate() || !front_.eliminate || (i_ == j_ && j_ > 0))) return StoreSums();
      if ((Packs() || i_ > j_) && !Divide()) return;
    }
    const int width = tiling_.num_rows(i_);
    worker_.Factorize(width, is_whole ? tiling_.height : width, PanelTile(i_, i_),
                      is_whole ? nullptr : Eliminated(i_));
    is_whole ? FinishWholeFront() : FinishDiagonal();
  }

 private:
  OCCATOR_ON_WORKER void Assemble() {
    worker_.Start(task_.runs, Packs() && i_ == j_ ? tiling_.num_rows(j_) : 0);
    worker_.AwaitEarlierWaves();
    if (Packs()) worker_.Await(Finished(), front_.num_finishing);
    const bool resumes = Packs() ? IsBelow() : front_.earlier_width > 0;
    const int end = task_.contributions.end + (resumes ? 1 : 0);
    for (int index = task_.contributions.begin; index < end; ++index) {
      worker_.Add(resumes ? OwnTile() : AwaitContribution(index), Packs() ? -1 : 1);
    }
  }

  OCCATOR_ON_WORKER Scattered<Real> AwaitContribution(int index) {
    const Contribution part = data_.contributions[index];
    if (part.count > 0) worker_.Await(data_.counters + part.counter, part.count);
    return {data_.At(part.first), part.stride, true, i_ == j_, part.rows, part.columns};
  }

  // A step is the product of two finished tiles. The earlier panel, if any, comes as step −1.
  OCCATOR_ON_WORKER void SubtractProducts() {
    const int pivots = Least(i_ + 1, tiling_.num_pivot_blocks());
    int end = front_.eliminate ? Least(i_ == j_ && !InUpdate() && j_ > 0 ? j_ - 1 : j_, pivots) : 0;
    if (Packs()) end = pivots - j_ - 1;
    // Thousands of small terms would each be rounded to the size of the entry, so they are summed
    // apart from it.
    constexpr int kLongSum = 512;
    const bool sums_apart = !Packs() && front_.earlier_width + end * kTile >= kLongSum;
    if (sums_apart) {
      worker_.StoreSums(OwnTile());
      worker_.Start({0, 0}, 0);
    }
    for (int done = !Packs() && front_.earlier_width > 0 ? -1 : 0; done < end;) {
      Rectangle<Real> a;
      Rectangle<Real> b;
      if (done < 0) {
        a = EarlierRows(i_);
        b = EarlierRows(j_);
        done = 0;
      } else if (Packs()) {
        const int ready = worker_.AwaitBoth(Packed(), Packed(), done);
        // The last block may be short. Alone, it is summed alike however far the others are.
        const int next = done == 0 ? 1 : Least(ready, end);
        a = PanelPart(i_, pivots - next, pivots - done).Reversed();
        b = UpperPart(j_, pivots - next, pivots - done).Reversed();
        done = next;
      } else {
        const int next = Least(worker_.AwaitBoth(Eliminated(i_), Eliminated(j_), done), end);
        a = PanelPart(i_, done, next);
        b = PanelPart(j_, done, next);
        done = next;
      }
      worker_.SubtractProduct(a, b);
    }
    if (sums_apart) worker_.Add(OwnTile(), 1);
  }

  OCCATOR_ON_WORKER void StoreSums() {
    worker_.StoreSums(OwnTile());
    if (front_.eliminate) worker_.Advance(InUpdate() ? Finished() : Prepared());
  }

  // Returns whether the task goes on with the diagonal tile in its block of rows.
  OCCATOR_ON_WORKER bool Divide() {
    const bool goes_on = !Packs() && !IsBelow() && i_ == j_ + 1;
    Division<Real> division = {PanelTile(j_, j_),
                               Eliminated(j_),
                               j_,
                               PanelTile(i_, j_),
                               {},
                               goes_on ? Prepared() : nullptr};
    if (Packs()) {
      division.lower = UpperPart(j_, j_, j_ + 1).Reversed();
      division.progress = nullptr;
      division.to = division.to.Reversed();
    } else if (!IsBelow()) {
      division.mirrored = UpperPart(j_, i_, i_ + 1);
    }
    worker_.Divide(division);
    if (!Packs() || j_ > 0) worker_.Advance(Packs() ? Packed() : Eliminated(i_));
    if (Packs()) {
      if (Rounds()) worker_.Store(PartOfM<float>(tiling_.first_row(i_), tiling_.num_rows(i_)));
      return false;
    }
    if (IsBelow()) return false;
    goes_on ? worker_.StartDiagonal(PanelTile(i_, i_)) : worker_.Advance(Finished());
    return goes_on;
  }

  OCCATOR_ON_WORKER void FinishDiagonal() {
    worker_.StoreMirrored(UpperPart(i_, i_, i_ + 1));
    worker_.Advance(Finished());
    worker_.NotePivots(tiling_.num_rows(i_), front_.first_column + i_ * kTile);
  }

  OCCATOR_ON_WORKER void FinishWholeFront() {
    const auto [width, height] = tiling_;
    const uint64_t below = FirstBits(height) & ~FirstBits(width);
    worker_.StoreComplement(width,
                            {data_.At(front_.update), height - width, true, true, below, below});
    if (front_.num_finishing > 0) worker_.Advance(Finished());
    worker_.NotePivots(width, front_.first_column);
    worker_.Invert(width, height);
    Rounds() ? worker_.Store(PartOfM<float>(0, height)) : worker_.Store(PartOfM<Real>(0, height));
  }

  OCCATOR_ON_WORKER static int Least(int a, int b) { return a < b ? a : b; }
  OCCATOR_ON_WORKER static uint64_t FirstBits(int count) { return ~uint64_t{0} >> (64 - count); }
  OCCATOR_ON_WORKER bool Packs() const { return task_.kind == TaskKind::kPack; }
  OCCATOR_ON_WORKER bool Rounds() const { return sizeof(Real) > 4 && data_.rounds_factor; }
  OCCATOR_ON_WORKER bool InUpdate() const { return j_ >= tiling_.num_pivot_blocks(); }
  OCCATOR_ON_WORKER bool IsBelow() const { return i_ >= tiling_.num_pivot_blocks(); }

  // See NumCounters.
  OCCATOR_ON_WORKER int* Finished() const { return data_.counters + front_.counters; }
  OCCATOR_ON_WORKER int* Eliminated(int block) const { return Finished() + 1 + block; }
  OCCATOR_ON_WORKER int* Packed() const { return Eliminated(tiling_.num_blocks() + i_); }
  OCCATOR_ON_WORKER int* Prepared() const { return Packed() + tiling_.num_blocks(); }

  OCCATOR_ON_WORKER int NumColumns(int first_block, int end_block) const {
    return Least(end_block * kTile, tiling_.width) - first_block * kTile;
  }
  OCCATOR_ON_WORKER Rectangle<Real> PanelPart(int block_row, int first_block, int end_block) const {
    const int64_t offset = int64_t{first_block * kTile} * front_.stride;
    return {data_.At(front_.panel) + offset + tiling_.first_row(block_row), front_.stride,
            tiling_.num_rows(block_row), NumColumns(first_block, end_block)};
  }
  OCCATOR_ON_WORKER Rectangle<Real> PanelTile(int block_row, int block_column) const {
    return PanelPart(block_row, block_column, block_column + 1);
  }
  OCCATOR_ON_WORKER Rectangle<Real> EarlierRows(int block_row) const {
    return {data_.At(front_.earlier) + tiling_.first_row(block_row), front_.earlier_stride,
            tiling_.num_rows(block_row), front_.earlier_width};
  }
  OCCATOR_ON_WORKER Rectangle<Real> UpperPart(int block_row, int first_block, int end_block) const {
    const int stride = UpperStride(tiling_);
    const int offset = (first_block - block_row) * kTile * stride;
    return {data_.At(front_.upper) + UpperOffset(tiling_, block_row) + offset, stride,
            tiling_.num_rows(block_row), NumColumns(first_block, end_block)};
  }
  // In this task's columns, reversed.
  template <typename T>
  OCCATOR_ON_WORKER Rectangle<T> PartOfM(int first_row, int rows) const {
    const int64_t offset = front_.packed + int64_t{j_ * kTile} * front_.stride + first_row;
    return Rectangle<T>{static_cast<T*>(data_.factor) + offset, front_.stride, rows,
                        tiling_.num_rows(j_)}
        .Reversed();
  }
  OCCATOR_ON_WORKER Scattered<Real> OwnTile() const {
    Scattered<Real> tile = {nullptr,
                            0,
                            InUpdate(),
                            i_ == j_,
                            FirstBits(tiling_.num_rows(i_)),
                            FirstBits(tiling_.num_rows(j_))};
    if (InUpdate()) {
      const int size = tiling_.height - tiling_.width;
      const int row = tiling_.first_row(i_) - tiling_.width;
      const int column = tiling_.first_row(j_) - tiling_.width;
      tile.data = data_.At(front_.update) + TriangleIndex(size, row, column);
      tile.stride = size - column;
    } else {
      const Rectangle<Real> part = Packs() ? PanelTile(i_, j_).Reversed() : PanelTile(i_, j_);
      tile.data = part.data;
      tile.stride = part.stride;
    }
    return tile;
  }

  const ShareData<Real>& data_;
  const Task& task_;
  const Front& front_;
  const Tiling& tiling_;
  Worker& worker_;
  int i_;
  int j_;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_TASKS_H_
