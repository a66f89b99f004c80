// The partitioned inverse from CHOLMOD's L: M = [I; −L21] L11⁻¹, whose rows are independent.

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/cholesky/cholmod/blas.h"
#include "internal/cholesky/cholmod/cholmod_backend.h"
#include "internal/cholesky/cholmod/cholmod_factor.h"
#include "internal/cholesky/storage/growth.h"
#include "internal/device/link.h"

namespace occator::internal {
namespace {

constexpr int kRowsAtOnce = 192;
// The entries that go to a GPU at a time, unless one supernode has more.
constexpr int64_t kChunkEntries = 1 << 22;

// Up to kRowsAtOnce rows of one supernode.
struct RowBlock {
  int supernode;
  int first_row;
};

// Supernodes that fill the entries [begin, end) of one share.
struct Chunk {
  int share;
  int64_t begin;
  int64_t end;
  std::vector<RowBlock> blocks;
};

std::vector<Chunk> CutIntoChunks(const FactorLayout& layout) {
  std::vector<Chunk> chunks;
  std::vector<int> open_chunk(layout.num_shares(), -1);
  for (int s = 0; s < layout.tree.size(); ++s) {
    const int64_t end = layout.offset[s] + layout.block_size(s);
    int& open = open_chunk[layout.owner[s]];
    if (open < 0 || end - chunks[open].begin > kChunkEntries) {
      open = static_cast<int>(chunks.size());
      chunks.push_back({layout.owner[s], layout.offset[s], end, {}});
    }
    chunks[open].end = end;
    for (int row = 0; row < layout.tree.height(s); row += kRowsAtOnce) {
      chunks[open].blocks.push_back({s, row});
    }
  }
  return chunks;
}

template <typename T>
class CholmodFactorizer final : public NumericFactorizer {
 public:
  CholmodFactorizer(const LowerPattern& pattern, const FactorLayout& layout,
                    std::vector<FactorShare<T>> shares, int num_threads)
      : layout_(layout),
        num_threads_(num_threads),
        factor_(pattern, layout.tree, num_threads),
        chunks_(CutIntoChunks(layout)),
        shares_(std::move(shares)),
        rows_(num_threads) {
    for (const FactorShare<T>& share : shares_) events_.emplace_back(share.queue.device());
  }

  void Start(const double* lower, Measurements wanted) override {
    result_ = factor_.Factorize(lower);
    if (result_.failed_column >= 0) return;
    wanted_ = wanted;
    if (wanted_.growth) MeasureFactor();
    const Queue& first = shares_[0].queue;
    for (size_t i = 1; i < shares_.size(); ++i) OrderQueues(first, events_[0], shares_[i].queue);
    for (const Chunk& chunk : chunks_) Store(chunk);
    for (size_t i = 1; i < shares_.size(); ++i) OrderQueues(shares_[i].queue, events_[i], first);
  }

  FactorizationResult Finish() override {
    result_.growth = growth_.growth();
    result_.local_growth = growth_.local_growth();
    result_.inverse_norm = growth_.inverse_norm();
    return result_;
  }

 private:
  void MeasureFactor() {
    const SupernodalTree& tree = layout_.tree;
    growth_ = {};
    scales_.assign(tree.num_rows(), 0);
    column_norms_.assign(tree.num_rows(), 0);
    ParallelFor(num_threads_, tree.size(), DivideUp(tree.size() + 1, 1024), [&](int64_t index) {
      const auto s = static_cast<int>(index);
      const int first = tree.first_column[s];
      for (int j = 0; j < tree.width(s); ++j) {
        const double* column = factor_.block(s) + int64_t{j} * tree.height(s);
        for (int i = j; i < tree.width(s); ++i) scales_[first + i] += column[i] * column[i];
        column_norms_[first + j] =
            std::inner_product(column + j, column + tree.height(s), column + j, 0.0);
      }
      for (int i = first; i < first + tree.width(s); ++i) scales_[i] = std::sqrt(scales_[i]);
    });
  }

  // `rows` has the block's rows of M, by columns.
  void MeasureInverse(const RowBlock& block, const std::vector<double>& rows) {
    const auto [s, first] = block;
    const int width = layout_.tree.width(s);
    const int count = std::min(kRowsAtOnce, layout_.tree.height(s) - first);
    const int end = std::min(width, first + count);
    const double* scales = &scales_[layout_.tree.first_column[s]];
    const double* columns = &column_norms_[layout_.tree.first_column[s]];
    const auto of_row = [&](int i) {
      const double* row = rows.data() + (i - block.first_row);
      const auto entry = [&](int64_t j) { return row[j * count] * scales[j]; };
      return PivotNorms<double>{RowNorms::Of(i + 1, entry), i + 1, columns[i],
                                scales[i] * scales[i]};
    };
    ForPivotGroups<double>(first, end, of_row,
                           [&](const auto& group) { growth_.Add(group, wanted_.hubs); });
  }

  void Store(const Chunk& chunk) {
    const FactorShare<T>& share = shares_[chunk.share];
    if (share.queue.device().is_host()) return Invert(chunk, share.values + chunk.begin);
    staging_.assign(chunk.end - chunk.begin, 0);
    Invert(chunk, staging_.data());
    share.queue.Copy(share.values + chunk.begin, staging_.data(), SizeOf(staging_));
  }

  void Invert(const Chunk& chunk, T* to) {
    const ScopedBlasThreads threads(1);
    const int64_t count = SizeOf(chunk.blocks);
    ParallelRanges(num_threads_, count, DivideUp(count, 1024),
                   [&](int64_t begin, int64_t end, int thread) {
                     for (int64_t i = begin; i < end; ++i) {
                       const RowBlock& block = chunk.blocks[i];
                       T* inverse = to + (layout_.offset[block.supernode] - chunk.begin);
                       InvertRows(block, rows_[thread], inverse);
                       if (wanted_.growth) MeasureInverse(block, rows_[thread]);
                     }
                   });
  }

  void InvertRows(const RowBlock& block, std::vector<double>& rows, T* inverse) const {
    const auto [s, first] = block;
    const int width = layout_.tree.width(s);
    const int height = layout_.tree.height(s);
    const int count = std::min(kRowsAtOnce, height - first);
    const int num_columns = std::min(width, first + count);
    const double* lower = factor_.block(s);
    if (SizeOf(rows) < int64_t{count} * num_columns) rows.resize(int64_t{count} * num_columns);
    for (int64_t j = 0; j < num_columns; ++j) {
      for (int i = first; i < first + count; ++i) {
        rows[j * count + i - first] = i < width ? (i == j ? 1.0 : 0.0) : -lower[j * height + i];
      }
    }
    SolveTriangularFromRight(count, num_columns, lower, height, rows.data(), count);
    const StoredColumns columns = layout_.columns(s);
    for (int j = 0; j < num_columns; ++j) {
      const int skipped = std::max(columns.first_row(j) - first, 0);
      std::copy_n(rows.data() + int64_t{j} * count + skipped, count - skipped,
                  inverse + columns.offset(j) + first + skipped);
    }
  }

  const FactorLayout& layout_;
  int num_threads_;
  CholmodFactor factor_;
  std::vector<Chunk> chunks_;
  std::vector<FactorShare<T>> shares_;
  std::vector<Event> events_;
  // One block of rows in double, for each thread.
  std::vector<std::vector<double>> rows_;
  GrowthRecord growth_;
  // The norms of the rows of L11, and the squared norms of the columns of L.
  std::vector<double> scales_;
  std::vector<double> column_norms_;
  Measurements wanted_;
  std::vector<T> staging_;
  FactorizationResult result_;
};

template <typename T>
class CholmodPlan final : public FactorizerPlan<T> {
 public:
  CholmodPlan(const LowerPattern& pattern, const FactorLayout& layout, int num_threads)
      : pattern_(pattern), layout_(layout), num_threads_(num_threads) {}

  int64_t workspace_bytes(int /*share*/) const override { return 0; }
  std::unique_ptr<NumericFactorizer> NewFactorizer(
      std::vector<FactorShare<T>> shares) const override {
    return std::make_unique<CholmodFactorizer<T>>(pattern_, layout_, std::move(shares),
                                                  num_threads_);
  }

 private:
  const LowerPattern& pattern_;
  const FactorLayout& layout_;
  int num_threads_;
};

}  // namespace

template <typename T>
std::unique_ptr<FactorizerPlan<T>> PlanCholmod(const LowerPattern& pattern,
                                               const FactorLayout& layout, int num_threads) {
  return std::make_unique<CholmodPlan<T>>(pattern, layout, num_threads);
}

template std::unique_ptr<FactorizerPlan<float>> PlanCholmod(const LowerPattern&,
                                                            const FactorLayout&, int);
template std::unique_ptr<FactorizerPlan<double>> PlanCholmod(const LowerPattern&,
                                                             const FactorLayout&, int);

}  // namespace occator::internal
