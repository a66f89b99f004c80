#include "internal/cholesky/supernodal/elimination.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "internal/base/simd.h"
#include "internal/primitives/two_sum.h"

namespace occator::internal::supernodal {
namespace {

// The product of some rows of a panel with the transpose of others, and where its terms go.
struct ScatteredProduct {
  // The entry of that position in the first column.
  const double* At(int position) const {
    return first_block + int64_t{position & -kBlockRows} * depth + (position & (kBlockRows - 1));
  }

  // Positions count from this block, from which on all have `depth` columns.
  const double* first_block;
  int depth;
  // The positions of the left factor and of the right one.
  int begin;
  int end;
  int first_column;
  int end_column;
  // The chunk's row for each of the first, and its column for each of the second. These start and
  // end with whole blocks.
  const uint8_t* rows;
  const uint8_t* columns;
  int64_t stride;
};

// Subtracts a ScatteredProduct from a chunk, with the sums of up to three vectors of rows by
// kColumns in registers. Each term is summed in the same order whatever the shape.
template <int kLanes, int kColumns>
class ProductKernel {
 public:
  static void Subtract(const ScatteredProduct& product, double* sums) {
    int row = product.begin & -kLanes;
    for (; row + 2 * kLanes < product.end; row += 3 * kLanes) SubtractRows<3>(product, row, sums);
    if (row + kLanes < product.end) {
      SubtractRows<2>(product, row, sums);
    } else if (row < product.end) {
      SubtractRows<1>(product, row, sums);
    }
  }

 private:
  using Lanes = Simd<double, kLanes>;
  using Vector = typename Lanes::Vector;

  template <int kVectors>
  static void SubtractRows(const ScatteredProduct& product, int row, double* sums) {
    std::array<const double*, kVectors> left;
    for (int v = 0; v < kVectors; ++v) left[v] = product.At(row + v * kLanes);
    const uint8_t* rows = product.rows + (row - (product.begin & -kBlockRows));
    // What is above the diagonal is not needed.
    const int end = std::min(product.end_column, row + kVectors * kLanes);
    // The first few groups of columns each fetch a block of the next rows.
    int ahead = (row + kVectors * kLanes) & -kBlockRows;
    const int farthest = std::min(ahead + 2 * kBlockRows, (product.end - 1) & -kBlockRows);
    for (int column = product.first_column & -kColumns; column < end; column += kColumns) {
      const double* right = product.At(column);
      const double* next = product.At(std::min(ahead, farthest));
      ahead += kBlockRows;
      Vector terms[kVectors][kColumns] = {};  // NOLINT(*-c-arrays): std::array drops attributes.
      for (int k = 0; k < product.depth * kBlockRows; k += kBlockRows) {
        __builtin_prefetch(next + k, 0, 2);
#pragma GCC unroll 8
        for (int c = 0; c < kColumns; ++c) {
#pragma GCC unroll 3
          for (int v = 0; v < kVectors; ++v) terms[v][c] += Lanes::At(left[v] + k) * right[k + c];
        }
      }
      const uint8_t* columns = product.columns + (column - (product.first_column & -kBlockRows));
      std::array<double*, kColumns> targets;
#pragma GCC unroll 8
      for (int c = 0; c < kColumns; ++c) targets[c] = sums + columns[c] * product.stride;
#pragma GCC unroll 3
      for (int v = 0; v < kVectors; ++v) Scatter(terms[v], rows + v * kLanes, targets);
    }
  }

  static void Scatter(const Vector* terms, const uint8_t* rows,
                      const std::array<double*, kColumns>& targets) {
    if (rows[kLanes - 1] - rows[0] == kLanes - 1) {
#pragma GCC unroll 8
      for (int c = 0; c < kColumns; ++c) Lanes::At(targets[c] + rows[0]) -= terms[c];
      return;
    }
    alignas(64) std::array<double, size_t{kColumns} * kLanes> apart;
#pragma GCC unroll 8
    for (int c = 0; c < kColumns; ++c) Lanes::At(&apart[c * kLanes]) = terms[c];
#pragma GCC unroll 1
    for (int lane = 0; lane < kLanes; ++lane) {
      const int row = rows[lane];
#pragma GCC unroll 8
      for (int c = 0; c < kColumns; ++c) targets[c][row] -= apart[c * kLanes + lane];
    }
  }
};

// For vectors of up to kBytes.
template <int kBytes>
class ChunkEliminator {
 public:
  ChunkEliminator(const Elimination& elimination, int panel, int chunk)
      : elimination_(elimination),
        index_(panel),
        panel_(elimination.plan.panels[panel]),
        chunk_(chunk),
        begin_(panel_.chunk_begin(chunk)),
        end_(panel_.chunk_end(chunk)),
        shape_{end_ - begin_, panel_.width},
        stride_(shape_.stride()),
        values_(elimination.values + panel_.values),
        sums_(elimination.sums) {}

  void Run() {
    Assemble();
    for (const Update& update : elimination_.plan.updates_of(index_)) SubtractUpdate(update);
    for (int j = 0; j < panel_.width; ++j) {
      if (!has_carried_[j]) continue;
      ForCarried(j, [](double* recent, const double* total) {
        for (int i = 0; i < kBlockRows; ++i) recent[i] += total[i];
      });
    }
    if (chunk_ > 0) elimination_.turn.Await(panel_, 0, 1);
    for (int j = 0; j < panel_.width; j += kBlockRows) EliminateColumns(j);
  }

 private:
  static constexpr int kWideLanes = kBytes / sizeof(double);
  static constexpr int kLanes = std::min(kWideLanes, 4);
  using Lanes = Simd<double, kLanes>;
  using Vector = typename Lanes::Vector;
  // A sum of n equal terms can lose n ε / 4, and a hub's column can have a million.
  static constexpr int kTermsBeforeCarrying = 32;

  double* column(int j) const { return sums_ + j * stride_; }

  // So that no sum gets long, it is now and then moved to where its entry of L will be. Calls
  // visit(sums, those places) for each block of a column.
  template <typename Visit>
  void ForCarried(int j, const Visit& visit) const {
    for (int k = std::max(begin_, j & -kBlockRows); k < end_; k += kBlockRows)
      visit(column(j) + (k - begin_), values_ + panel_.BlockOffset(k) + j * kBlockRows);
  }

  void Assemble() {
    std::fill_n(sums_, panel_.width * stride_, 0.0);
    const int number = panel_.first_chunk + chunk_;

    for (const EntryRun& run : elimination_.plan.runs_of(number)) {
      const EntryRun::Place place = run.place;
      const int64_t step = place.shape.is_along_row ? stride_ : 1;
      const int length = place.shape.is_along_row
                             ? place.shape.length
                             : std::min<int>(place.shape.length, shape_.rows - place.row);
      double* to = column(place.column) + place.row;
      const double* from = elimination_.lower + run.source;
#pragma GCC unroll 1
      for (int k = 0; k < length; ++k, to += step) *to = from[k];
    }
    if (chunk_ > 0) {
      const Span<const EntryRun> earlier = elimination_.plan.runs_of(number - 1);
      const int num_rows = begin_ - panel_.chunk_begin(chunk_ - 1);
      for (int64_t k = earlier.size() - 1; k >= 0 && earlier[k].place.end_row() > num_rows; --k) {
        const EntryRun::Place place = earlier[k].place;
        std::copy_n(elimination_.lower + earlier[k].source + (num_rows - place.row),
                    place.end_row() - num_rows, column(place.column));
      }
    }
    if (chunk_ == 0 && elimination_.diagonal != nullptr) {
      for (int j = 0; j < panel_.width; ++j)
        elimination_.diagonal[panel_.first_column + j] = column(j)[j];
    }
    for (int k = begin_; k < end_; ++k)
      elimination_.row_in_chunk[panel_.row(k)] = static_cast<uint8_t>(k - begin_);
  }

  void SubtractUpdate(const Update& update) {
    const Panel& from = elimination_.plan.panels[update.panel];
    const auto find = [&](int first, int row) {
      const int* rows = from.below + (first - from.width);
      return first +
             static_cast<int>(std::lower_bound(rows, rows + (from.height - first), row) - rows);
    };
    const int begin = chunk_ == 0 ? update.begin : find(update.end, panel_.row(begin_));
    const int end = end_ == panel_.height ? from.height : find(begin, panel_.row(end_));
    if (begin == end) return;

    const int first_row = begin & -kBlockRows;
    std::fill_n(rows_.begin(), kBlockRows, shape_.spare_row());
    std::fill_n(&rows_[end - first_row], kBlockRows, shape_.spare_row());
    for (int k = begin; k < end; ++k)
      rows_[k - first_row] = elimination_.row_in_chunk[from.below[k - from.width]];
    const int first_column = update.begin & -kBlockRows;
    std::fill_n(columns_.begin(), kBlockRows, shape_.spare_column());
    std::fill_n(&columns_[update.end - first_column], kBlockRows, shape_.spare_column());
    for (int k = update.begin; k < update.end; ++k) {
      const int j = from.below[k - from.width] - panel_.first_column;
      columns_[k - first_column] = static_cast<uint8_t>(j);
      if (++num_terms_[j] == kTermsBeforeCarrying) Carry(j);
    }

    elimination_.turn.Await(from, update.begin, update.end);
    elimination_.turn.Await(from, begin, end);
    const int origin = from.first_full_block();
    Subtract({elimination_.values + from.values + from.BlockOffset(origin), from.width,
              begin - origin, end - origin, update.begin - origin, update.end - origin,
              rows_.data(), columns_.data(), stride_});
  }

  void Subtract(const ScatteredProduct& product) {
    if constexpr (kWideLanes > kLanes) {
      // Wide vectors waste more lanes at the edges, and fewer of them have consecutive rows.
      constexpr int kWorthWideVectors = 16;
      if (product.depth >= kWorthWideVectors && product.end_column - product.first_column > 6)
        return ProductKernel<kWideLanes, 8>::Subtract(product, sums_);
    }
    ProductKernel<kLanes, 4>::Subtract(product, sums_);
  }

  // Leaves only the rounding errors of that addition behind.
  void Carry(int j) {
    ForCarried(j, [is_first = !has_carried_[j]](double* recent, double* total) {
      if (is_first) std::fill_n(total, kBlockRows, 0.0);
#pragma omp simd
      for (int i = 0; i < kBlockRows; ++i) recent[i] = TwoSum(&total[i], recent[i]);
    });
    has_carried_[j] = true;
    num_terms_[j] = 0;
  }

  // Finishes the columns of one diagonal block.
  void EliminateColumns(int first) {
    const int count = std::min(kBlockRows, panel_.width - first);
    if (first > 0) SubtractEarlierColumns(first);
    double* diagonal = values_ + panel_.BlockOffset(first) + first * kBlockRows;
    if (chunk_ == 0) FactorizeDiagonal(column(first) + first, count, diagonal);
    for (int k = std::max(begin_, first + kBlockRows); k < end_; k += kBlockRows) {
      DivideBlock(column(first) + (k - begin_), count, diagonal,
                  values_ + panel_.BlockOffset(k) + first * kBlockRows);
    }
  }

  // From the columns of one diagonal block. Sums beyond the panel's width are never read.
  void SubtractEarlierColumns(int first) {
    using Wide = Simd<double, kWideLanes>;
    constexpr int kVectors = kBlockRows / kWideLanes;
    constexpr int kColumns = kBlockRows / kVectors;
    const double* pivot_rows = values_ + panel_.BlockOffset(first);
    const int count = std::min(kBlockRows, panel_.width - first);
    for (int row = std::max(begin_, first); row < end_; row += kBlockRows) {
      const double* left = values_ + panel_.BlockOffset(row);
      for (int j = 0; j < count; j += kColumns) {
        typename Wide::Vector terms[kVectors][kColumns] = {};  // NOLINT(*-c-arrays): as above.
        for (int k = 0; k < first * kBlockRows; k += kBlockRows) {
#pragma GCC unroll 8
          for (int n = 0; n < kBlockRows; ++n) {
            terms[n % kVectors][n / kVectors] +=
                Wide::At(left + k + n % kVectors * kWideLanes) * pivot_rows[k + j + n / kVectors];
          }
        }
#pragma GCC unroll 8
        for (int n = 0; n < kBlockRows; ++n) {
          Wide::At(column(first + j + n / kVectors) + (row - begin_) + n % kVectors * kWideLanes) -=
              terms[n % kVectors][n / kVectors];
        }
      }
    }
  }

  void FactorizeDiagonal(const double* sums, int count, double* block) const {
#pragma GCC unroll 8
    for (int j = 0; j < kBlockRows; ++j) {
      if (j == count) return;
      std::array<double, kBlockRows> entries;
#pragma GCC unroll 8
      for (int i = j; i < kBlockRows; ++i) {
        entries[i] = sums[j * stride_ + i];
#pragma GCC unroll 8
        for (int k = 0; k < j; ++k)
          entries[i] -= block[k * kBlockRows + i] * block[k * kBlockRows + j];
      }
      const double pivot = entries[j];
      const double reciprocal = pivot > 0 && pivot <= DBL_MAX ? 1 / std::sqrt(pivot) : NAN;
#pragma GCC unroll 8
      for (int i = 0; i < kBlockRows; ++i)
        block[j * kBlockRows + i] = i < j ? 0 : (i == j ? reciprocal : entries[i] * reciprocal);
    }
  }

  // block = sums diagonal⁻ᵀ.
  void DivideBlock(const double* sums, int count, const double* diagonal, double* block) const {
    for (int row = 0; row < kBlockRows; row += kLanes) {
      Vector solved[kBlockRows];  // NOLINT(*-c-arrays): as above.
#pragma GCC unroll 8
      for (int j = 0; j < kBlockRows; ++j) {
        if (j == count) break;
        solved[j] = Lanes::At(sums + j * stride_ + row);
#pragma GCC unroll 8
        for (int k = 0; k < j; ++k) solved[j] -= solved[k] * diagonal[k * kBlockRows + j];
        solved[j] *= diagonal[j * kBlockRows + j];
        Lanes::At(block + j * kBlockRows + row) = solved[j];
      }
    }
  }

  const Elimination& elimination_;
  int index_;
  const Panel panel_;
  int chunk_;
  // The chunk's positions.
  int begin_;
  int end_;
  ChunkSums shape_;
  int64_t stride_;
  double* values_;
  double* sums_;
  // For each column, the products that it has got since it was last carried.
  std::array<uint8_t, kMaxWidth> num_terms_ = {};
  std::array<bool, kMaxWidth> has_carried_ = {};
  // See ScatteredProduct.
  std::array<uint8_t, kChunkRows + 2 * kBlockRows> rows_;
  std::array<uint8_t, kMaxWidth + 2 * kBlockRows> columns_;
};

}  // namespace

void EliminateChunk(const Elimination& elimination, int panel, int chunk) {
  RunWithWidestVectors([&](auto bytes) {
    ChunkEliminator<decltype(bytes)::value>(elimination, panel, chunk).Run();
  });
}

}  // namespace occator::internal::supernodal
