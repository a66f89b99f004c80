// For an entry's cell Fⱼ, and a partner Fᵢ (see partner_lists.h) in the same group, WᵢᵀWⱼ = Fᵢᵀ (Eᵢ
// G), where G = L⁻ᵀWⱼ = V⁻¹EⱼᵀFⱼ. That takes no more flops than the product of two cells of W
// would, and so W need not be stored. All sums are in double.

#include "internal/least_squares/linear/assembly/column_strip.h"

#include <algorithm>
#include <cstring>

#include "internal/base/simd.h"
#include "internal/device/device.h"

namespace occator::internal {
namespace {

constexpr int kStripLanes = 4;
constexpr int kStripVectors = 3;
// The rows of a cell of F that are converted at a time.
constexpr int kStripRows = 48;

// NOLINTBEGIN(modernize-avoid-c-arrays, modernize-use-using): vectors are no template arguments.
typedef double StripVector __attribute__((vector_size(kStripLanes * sizeof(double))));

// The last vector of a row may run on into whatever follows. Those lanes are never stored.
template <int kVectors>
struct StripRow {
  template <typename T>
  void Load(const T* from) {
    typedef T Stored __attribute__((vector_size(kStripLanes * sizeof(T))));
    for (int64_t v = 0; v < kVectors; ++v) {
      Stored stored;
      std::memcpy(&stored, from + v * kStripLanes, sizeof(stored));
      vectors[v] = __builtin_convertvector(stored, StripVector);
    }
  }
  void Store(double* to) const {
    for (int64_t v = 0; v < kVectors; ++v) {
      std::memcpy(to + v * kStripLanes, &vectors[v], sizeof(StripVector));
    }
  }
  void Add(double factor, const StripRow& other) {
    for (int v = 0; v < kVectors; ++v) vectors[v] += factor * other.vectors[v];
  }
  template <typename T>
  void Add(double factor, const T* from) {
    StripRow other;
    other.Load(from);
    Add(factor, other);
  }

  StripVector vectors[kVectors] = {};
};

template <int kVectors, typename T>
class StripSum {
 public:
  static constexpr int64_t kStride = int64_t{kVectors} * kStripLanes;

  // For the unknowns of the column from `first` on. `height` is the rows of all its blocks.
  StripSum(const StripOperands<T>& operands, StripWorkspace& workspace, int column, int first,
           int height)
      : operands_(operands),
        slots_(workspace.slots.data()),
        width_(operands.matrix.width(column)),
        first_(first),
        height_(height),
        sums_(workspace.values.data()),
        w_(sums_ + height * kStride),
        g_(w_ + operands.widest_group * kStride),
        rows_(g_ + operands.widest_group * kStride) {}

  void Run(const ColumnRange& entries, T* column) const {
    std::fill_n(sums_, height_ * kStride, 0.0);
    for (int entry = entries.first; operands_.in_groups.ranges && entry < entries.end; ++entry) {
      PrefetchGroups(entry, entries.end - 1);
      AddGroup(entry);
    }
    for (int entry = entries.first; operands_.in_rows.ranges && entry < entries.end; ++entry) {
      AddRow(entry);
    }
    for (int64_t j = first_; j < std::min<int64_t>(first_ + kStride, width_); ++j) {
      T* values = column + j * height_ - j * (j + 1) / 2;
      for (int64_t i = j; i < height_; ++i) {
        values[i] += static_cast<T>(sums_[i * kStride + j - first_]);
      }
    }
  }

 private:
  using Row = StripRow<kVectors>;

  // Adds cellᵀ · rows to the block of a partner.
  template <int kRows>
  void AddProduct(const StripWorkspace::Slot slot, const T* cell, const Row* rows) const {
    double* sums = sums_ + slot.first * kStride;
    for (int i = 0; i < slot.count; ++i, sums += kStride) {
      Row sum;
      sum.Load(sums);
      for (int k = 0; k < kRows; ++k) sum.Add(cell[k * slot.count + i], rows[k]);
      sum.Store(sums);
    }
  }
  template <int kRows>
  void AddStoredProduct(const StripWorkspace::Slot slot, const T* cell, const double* from) const {
    Row rows[kRows];
    for (int k = 0; k < kRows; ++k) rows[k].Load(from + k * kStride);
    AddProduct<kRows>(slot, cell, rows);
  }
  void AddStoredProduct(int column, const T* cell, int depth, const double* rows) const {
    const StripWorkspace::Slot slot = slots_[column];
    for (; depth >= 3; depth -= 3, cell += int64_t{3} * slot.count, rows += 3 * kStride) {
      AddStoredProduct<3>(slot, cell, rows);
    }
    if (depth == 2) AddStoredProduct<2>(slot, cell, rows);
    if (depth == 1) AddStoredProduct<1>(slot, cell, rows);
  }

  void AddRow(int entry) const {
    const PartnerLists::Range range = operands_.in_rows.ranges[entry];
    if (range.end - range.first < 2) return;
    const Partner* cells = operands_.in_rows.cells;
    const Partner own = cells[range.first];
    const T* values = operands_.coupling.values;
    for (int top = 0; top < own.depth; top += kStripRows) {
      const int depth = std::min(kStripRows, own.depth - top);
      for (int64_t k = 0; k < depth; ++k) {
        Row row;
        row.Load(values + own.values + (top + k) * width_ + first_);
        row.Store(rows_ + k * kStride);
      }
      for (const Partner* cell = cells + range.first + 1; cell < cells + range.end; ++cell) {
        const int64_t skipped = int64_t{top} * slots_[cell->column].count;
        AddStoredProduct(cell->column, values + cell->values + skipped, depth, rows_);
      }
    }
  }

  // Sets w_ to −Wⱼ, and g_ to −G.
  template <typename Width>
  void Eliminate(const Partner& own, Width n, const double* inverse) const {
    const T* values = operands_.coupling.values;
    for (int q = 0; q < n; ++q) {
      Row row;
      if (own.e == Partner::kCellOfW) {
        row.Add(-1, operands_.w + own.values + q * width_ + first_);
      } else {
        for (int k = 0; k < own.depth; ++k) {
          row.Add(-small::Dot(q + 1, values + own.e + k * n, inverse + Packed(q, 0)),
                  values + own.values + k * width_ + first_);
        }
      }
      row.Store(w_ + q * kStride);
    }
    for (int q = 0; q < n; ++q) {
      Row row;
      for (int p = q; p < n; ++p) row.Add(inverse[Packed(p, q)], w_ + p * kStride);
      row.Store(g_ + q * kStride);
    }
  }

  template <typename Width>
  void AddPartner(const Partner& cell, Width n) const {
    if (cell.e == Partner::kCellOfW) {
      return AddStoredProduct(cell.column, operands_.w + cell.values, n, w_);
    }
    const T* e = operands_.coupling.values + cell.e;
    const T* f = operands_.coupling.values + cell.values;
    // An observation in an image.
    if (cell.depth == 2) {
      Row rows[2];
      for (int q = 0; q < n; ++q) {
        for (int k = 0; k < 2; ++k) rows[k].Add(e[k * n + q], g_ + q * kStride);
      }
      return AddProduct<2>(slots_[cell.column], f, rows);
    }
    for (int k = 0; k < cell.depth; ++k) {
      Row row;
      for (int q = 0; q < n; ++q) row.Add(e[k * n + q], g_ + q * kStride);
      row.Store(rows_ + k * kStride);
    }
    AddStoredProduct(cell.column, f, cell.depth, rows_);
  }

  void AddGroup(int entry) const {
    const PartnerLists::Range range = operands_.in_groups.ranges[entry];
    if (range.first == range.end) return;
    const Coupling<T>& coupling = operands_.coupling;
    int rank = 0;
    while (coupling.entry_groups[entry - rank] == JacobianLayout::kSameGroup) ++rank;
    const JacobianLayout::Group* group = coupling.groups + coupling.entry_groups[entry - rank];
    const Partner* cells = operands_.in_groups.cells;
    WithWidth<3>(group[1].first_unknown - group->first_unknown, [&](auto n) {
      Eliminate(cells[range.first + rank], n, coupling.inverses + group->diagonal_block);
      for (int cell = range.first; cell < range.end; ++cell) AddPartner(cells[cell], n);
    });
  }

  // The groups of consecutive entries lie far apart. First come the tables, and then the values.
  void PrefetchGroups(int entry, int last) const {
    constexpr int kLead = 2;
    constexpr int kMostCells = 6;
    constexpr int kLine = 64 / sizeof(T);
    const Coupling<T>& coupling = operands_.coupling;
    const PartnerLists& lists = operands_.in_groups;
    const int later = std::min(entry + 2 * kLead, last);
    __builtin_prefetch(lists.cells + lists.ranges[later].first);
    __builtin_prefetch(lists.cells + lists.ranges[later].end);
    __builtin_prefetch(coupling.groups + std::max(coupling.entry_groups[later], 0));
    const int soon = std::min(entry + kLead, last);
    if (coupling.entry_groups[soon] < 0) return;
    __builtin_prefetch(coupling.inverses +
                       coupling.groups[coupling.entry_groups[soon]].diagonal_block);
    const PartnerLists::Range range = lists.ranges[soon];
    for (int c = range.first; c < std::min(range.end, range.first + kMostCells); ++c) {
      const Partner& cell = lists.cells[c];
      const bool coupled = cell.e == Partner::kCellOfW;
      const T* values = (coupled ? operands_.w : coupling.values) + cell.values;
      for (int64_t line = 0; line < 3; ++line) __builtin_prefetch(values + line * kLine);
      __builtin_prefetch(coupling.values + (coupled ? 0 : cell.e));
    }
  }

  const StripOperands<T> operands_;
  const StripWorkspace::Slot* slots_;
  int width_;
  int first_;
  int height_;
  // Each has kStride values in a row.
  double* sums_;
  double* w_;
  double* g_;
  double* rows_;
};
// NOLINTEND(modernize-avoid-c-arrays, modernize-use-using)

template <int kVectors, typename T>
void SumStrip(const StripOperands<T>& operands, const ColumnRange& entries,
              StripWorkspace& workspace, int first, int height, T* column) {
  RunWithWideVectors([&] {
    StripSum<kVectors, T>(operands, workspace, entries.column, first, height).Run(entries, column);
  });
}

}  // namespace

template <typename T>
void AddColumnProducts(const StripOperands<T>& operands, const ColumnRange& entries,
                       StripWorkspace& workspace, T* column) {
  constexpr int kWidest = kStripVectors * kStripLanes;
  const BlockColumns& matrix = operands.matrix;
  workspace.slots.resize(matrix.num_columns);
  int height = 0;
  for (int block = matrix.column_blocks[entries.column];
       block < matrix.column_blocks[entries.column + 1]; ++block) {
    const int row = matrix.RowOf(block);
    workspace.slots[row] = {height, matrix.width(row)};
    height += matrix.width(row);
  }
  const int64_t rows = height + int64_t{3} * operands.widest_group + kStripRows;
  GrowTo(GetDevice(kHost), rows * kWidest, &workspace.values);
  const int width = matrix.width(entries.column);
  for (int first = 0; first < width; first += kWidest) {
    if (width - first <= kStripLanes) {
      SumStrip<1>(operands, entries, workspace, first, height, column);
    } else if (width - first <= 2 * kStripLanes) {
      SumStrip<2>(operands, entries, workspace, first, height, column);
    } else {
      SumStrip<kStripVectors>(operands, entries, workspace, first, height, column);
    }
  }
}

template void AddColumnProducts(const StripOperands<double>&, const ColumnRange&, StripWorkspace&,
                                double*);
template void AddColumnProducts(const StripOperands<float>&, const ColumnRange&, StripWorkspace&,
                                float*);

}  // namespace occator::internal
