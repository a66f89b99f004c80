// A Worker does the dense algebra of one task. It is a CPU thread (launch_host.cc) or a thread
// block (launch_cuda.cu), and holds two tiles, `sums` and `result`. Its operations are:
//
// Assembly
//   Start(runs, ones)         sums = those entries of A. If `ones` is not 0, sums = the identity of
//                             that size, with its columns reversed
//   Add(block, sign)          sums += sign · block (an extend-add)
//   SubtractProduct(a, b)     sums −= a bᵀ (GEMM)
//   StoreSums(block)
//   Carry(is_first)           result += sums, and sums = the rounding error of that addition. The
//                             first call takes result to be zero
//   AddCarried()              sums += result
//   SetAside()                aside 0 = sums, and sums = 0
//   AddAside(n)               sums += aside n
//
// A PairWorker holds the sums of two tiles side by side, and leaves them to the next two Workers
//   StartPair()               pair = 0
//   AddProductOfPair(a, b)    pair += a bᵀ
//   SetPairAside(is_first)    asides 0 and 1 −= pair. The first call takes them to be zero
//
// Factorization. A diagonal tile of L always holds the reciprocals of its pivots.
//   SolveTriangular(solve)    result = sums L⁻ᵀ (TRSM), which is also stored
//   StartDiagonal(rectangle)  sums = rectangle − result resultᵀ (SYRK)
//   Factorize(width, height, to, progress)
//                             result = the first `width` columns of the Cholesky factor of sums
//                             (POTRF). Given a counter, it stores and counts each strip
//   RecordPivots(width, first_column)   adds those of result to the PivotRecord
//
// For a front of one tile, after Factorize
//   StoreComplement(width, block)   stores the Schur complement of the first `width` columns
//   Invert(width, height)     result = M, with its columns reversed
//   StorePacked(width, height, block)   stores that M
//
// Stores
//   Store(rectangle)            of result
//   StoreTransposed(rectangle)  of resultᵀ, with its rows reversed
//
// Measuring
//   StoreDiagonal(count, to)  of sums
//   AwaitResult()             until all of it is there, as it is after Factorize and Advance
//   result_tile()             as a Rectangle
//   ForLines(count, of_line)  calls of_line(k), side by side
//   ColumnSquares(j, first, end)   for of_line: the sum of the squares of those rows of column j
//   Product(count, factor)    of factor(k), for up to kTile
//   ForPivots(rows, of_row, of_group)   gives of_group the PivotNorms of_row(i), a group at a time
//   norms()                   room for 3 · kMostPivots numbers
//
// Synchronization between tasks
//   AwaitEarlierLaunches()
//   AwaitContribution(list, index)   returns it once it can be read. Takes each index in turn
//   Await(counter, count)     until the counter reaches `count`
//   AwaitLong(counter, count)   the same, where many tasks wait long for that counter
//   AwaitAll(a, b, c, done)   until the counters exceed `done`. Returns a count that all reached
//   Advance(counter, count)   adds that, or 1, after all that the task has read and stored

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_WORKER_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_WORKER_H_

#include <cstdint>

#ifdef __CUDACC__
#define OCCATOR_ON_WORKER __device__ __forceinline__
// Before a loop that nvcc would unroll, at the cost of the instruction cache.
#define OCCATOR_DO_NOT_UNROLL _Pragma("unroll 1")
#else
#define OCCATOR_ON_WORKER inline
#define OCCATOR_DO_NOT_UNROLL
#endif

namespace occator::internal::multifrontal {

// Part of a matrix that is stored by columns.
template <typename T>
struct Rectangle {
  OCCATOR_ON_WORKER T& operator()(int row, int column) const {
    return data[int64_t{column} * stride + row];
  }
  // The same entries, from the last column to the first.
  OCCATOR_ON_WORKER Rectangle Reversed() const {
    return {&(*this)(0, columns - 1), -stride, rows, columns};
  }

  T* data;
  int stride;
  int rows;
  int columns;
};

// Consecutive rows and columns of a matrix in memory, and where they belong in a tile: the k-th row
// is the row of the k-th set bit of `rows`, and likewise for columns.
template <typename T>
struct ScatteredBlock {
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

// The operands of one SubtractProduct, which may cover several consecutive tiles of each.
template <typename T>
struct TileOperands {
  Rectangle<T> a;
  Rectangle<T> b;
  // How many of the task's products of two tiles are done after it.
  int done;
};

template <typename T>
struct TriangularSolve {
  Rectangle<T> lower;
  // If not null, `lower` is still being factorized, and its strip s is there once this counter
  // exceeds first_strip + s.
  const int* progress;
  int first_strip;
  // Where the result is stored. It is also stored as StoreTransposed would, if that has rows.
  Rectangle<T> to;
  Rectangle<T> transposed;
  // If not null, StartDiagonal follows, and `diagonal` is there for it once this counter is 1.
  const int* prepared;
  Rectangle<T> diagonal;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_TILE_WORKER_H_
