#include "internal/least_squares/covariance/column_covariances.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "internal/device/trace.h"
#include "internal/least_squares/linear/assembly/pair_assembly.h"

namespace occator::internal {
namespace {

int64_t NumMarginalValues(const JacobianLayout& layout) {
  return MarginalOffset(layout, layout.num_diagonal_values, layout.num_unknowns);
}

}  // namespace

ColumnCovariances::ColumnCovariances(SolverDevice& device, const JacobianLayout& layout)
    : layout_(layout),
      num_columns_(layout.num_kept + layout.num_groups),
      arena_(device),
      jacobian_{arena_.Allocate<double>(layout.num_residuals),
                arena_.Allocate<double>(layout.num_values)},
      equations_(device, layout) {}

template <typename T>
std::vector<T> ColumnCovariances::Download(const T* table, int64_t count) const {
  std::vector<T> copy(count);
  arena_.queue().Copy(copy.data(), table, count);
  arena_.queue().Synchronize();
  return copy;
}

const std::vector<int>& ColumnCovariances::column_offsets() {
  if (column_offsets_.empty()) column_offsets_ = Download(layout_.column_offsets, num_columns_ + 1);
  return column_offsets_;
}

ColumnCovariances::Verdict ColumnCovariances::Invert(const SparseCholeskyOptions& options,
                                                     double tolerance) {
  whitening_ = WhitenBlocks(jacobian_, equations_, arena_);
  if (!whitening_.undetermined.empty()) return {INFINITY, whitening_.undetermined, false};
  double error = 0;
  if (layout_.num_kept > 0) {
    inverse_.emplace(arena_.device(), equations_, options);
    error = inverse_->Factorize();
    if (!(error <= tolerance)) {
      return {error, {UnknownMovedMost(inverse_->WeakestDirection())}, true};
    }
    double selected_error = 0;
    z_ = inverse_->SelectBlocks(selected_error);
    error += selected_error;
  }

  const ScopedTrace trace("marginals");
  ComputeSensitivities();
  const Queue& queue = arena_.queue();
  marginal_pairs_ = arena_.Allocate<ColumnPair>(num_columns_);
  unknown_columns_ = arena_.Allocate<int>(layout_.num_unknowns);
  marginals_ = arena_.Allocate<double>(NumMarginalValues(layout_));
  ForEach(queue, num_columns_, ListMarginals{layout_, marginal_pairs_, unknown_columns_});
  ReadFromInverse(marginal_pairs_, num_columns_, marginals_, nullptr);
  // Two errors that the factor's estimate does not see. A small variance may be the difference of
  // several large ones, in Z or in the products with it; and J itself is rounded.
  constexpr double kTermsThatCancel = 4;
  error +=
      kTermsThatCancel * DBL_EPSILON * LargestInflation(equations_.diagonal(), layout_.num_kept);
  ForEachBlock(queue, num_columns_,
               UnwhitenPairs{layout_, whitening_.transforms, marginal_pairs_, marginals_});
  error += DBL_EPSILON * std::sqrt(LargestInflation(whitening_.squared_norms, num_columns_));
  if (error <= tolerance) return {error, {}, false};
  return {
      error, {FindLargestVariance(Download(whitening_.squared_norms, layout_.num_unknowns))}, true};
}

void ColumnCovariances::ComputeSensitivities() {
  g_ = {layout_.column_offsets, {}, nullptr, layout_.num_kept};
  if (layout_.num_kept == 0) {
    g_.w.row_cells = arena_.AllocateZeros<int>(layout_.num_groups + 1);
    return;
  }
  const CouplingLayout w = LayOutCoupling(layout_, arena_);
  auto* values = arena_.Allocate<double>(w.num_values);
  constexpr int kLanesPerCell = 4;
  ForEachTeam(arena_.queue(), w.cells.num_cells, kLanesPerCell,
              ComputeCoupling<double>{equations_.coupling<double>(), w.cells.cells, w.entries,
                                      layout_.column_offsets, values, 0});
  g_.w = w.cells;
  g_.w_values = values;
}

void ColumnCovariances::ReadFromInverse(const ColumnPair* pairs, int64_t count, double* values,
                                        char* missing) const {
  // Each lane takes some of a group's pairs of cells.
  int lanes = 1;
  while (lanes < 32 && 1.0 * lanes * layout_.num_groups < layout_.num_pairs) lanes *= 2;
  ForEachTeam(arena_.queue(), count, lanes, PairsFromInverse{g_, z_, pairs, values, missing});
}

double ColumnCovariances::LargestInflation(const double* squared_norms,
                                           int num_scaled_columns) const {
  SolverDevice& device = arena_.device();
  ForEach(device.queue(), num_columns_,
          MeasureInflation{layout_, marginal_pairs_, marginals_, squared_norms, num_scaled_columns,
                           device.StartTally()});
  return device.ReadTally().largest();
}

double ColumnCovariances::LargestColumnNorm() const {
  SolverDevice& device = arena_.device();
  const double* norms = whitening_.squared_norms;
  device.Reduce(layout_.num_unknowns,
                InnerProducts{{device.StartTally()}, norms, norms, /*finds_largest=*/1});
  return std::sqrt(device.ReadTally().largest());
}

std::optional<int> ColumnCovariances::FindVarianceAbove(double limit) {
  if (LargestInflation(whitening_.squared_norms, 0) <= limit) return std::nullopt;
  return FindLargestVariance(std::vector<double>(layout_.num_unknowns, 1));
}

int ColumnCovariances::FindLargestVariance(std::vector<double> weights) {
  const std::vector<double> blocks = Download(marginals_, NumMarginalValues(layout_));
  const std::vector<int>& offsets = column_offsets();
  const double* block = blocks.data();
  for (int column = 0; column < num_columns_; ++column) {
    const int64_t n = offsets[column + 1] - offsets[column];
    for (int j = 0; j < n; ++j) weights[offsets[column] + j] *= std::abs(block[j * n + j]);
    block += n * n;
  }
  return static_cast<int>(std::max_element(weights.begin(), weights.end()) - weights.begin());
}

// `direction` is in the whitened kept columns. Each unknown is measured by the norm of its column.
int ColumnCovariances::UnknownMovedMost(const std::vector<double>& direction) {
  const std::vector<double> norms = Download(whitening_.squared_norms, SizeOf(direction));
  const std::vector<int> starts = Download(layout_.diagonal_offsets, layout_.num_kept);
  const std::vector<int>& offsets = column_offsets();
  // The block comes first, since the whitened variables are what compares blocks fairly.
  const auto by_size = [](double a, double b) { return std::abs(a) < std::abs(b); };
  const auto peak = std::max_element(direction.begin(), direction.end(), by_size);
  if (peak == direction.end()) return 0;
  const auto next = std::upper_bound(offsets.begin(), offsets.end(), peak - direction.begin());
  const int first = next[-1];
  const int n = *next - first;
  const std::vector<double> t =
      Download(whitening_.transforms + starts[next - offsets.begin() - 1], Packed(n, 0));
  std::vector<double> moves(n);
  for (int j = 0; j < n; ++j) {
    for (int k = j; k < n; ++k) moves[j] += t[Packed(k, j)] * direction[first + k];
    moves[j] *= std::sqrt(norms[first + j]);
  }
  return first +
         static_cast<int>(std::max_element(moves.begin(), moves.end(), by_size) - moves.begin());
}

StoreMarginals ColumnCovariances::marginals() const {
  StoreMarginals kernel = {};
  kernel.pairs = marginal_pairs_;
  kernel.unknown_columns = unknown_columns_;
  kernel.values = marginals_;
  return kernel;
}

void ColumnCovariances::ComputePairs(std::vector<ColumnPair>& pairs, int64_t num_values,
                                     double* values) {
  const ScopedTrace trace("pairs");
  const Queue& queue = arena_.queue();
  const int64_t count = SizeOf(pairs);
  Arena scratch(arena_.device());
  double* results = arena_.device().is_host() ? values : scratch.Allocate<double>(num_values);
  auto* flags = scratch.Allocate<char>(count);
  const ColumnPair* listed = scratch.Upload(pairs);
  ReadFromInverse(listed, count, results, flags);
  const std::vector<char> missing = Download(flags, count);

  // A solve serves all the pairs of its column, so it is for the one that has more of them.
  std::vector<int64_t> degrees(num_columns_);
  for (int64_t i = 0; i < count; ++i) {
    degrees[pairs[i].a] += missing[i];
    degrees[pairs[i].b] += missing[i];
  }
  std::vector<SolvedPair> solved;
  for (int64_t i = 0; i < count; ++i) {
    if (!missing[i]) continue;
    if (degrees[pairs[i].a] > degrees[pairs[i].b]) std::swap(pairs[i].a, pairs[i].b);
    solved.push_back({pairs[i], 0});
  }
  if (!solved.empty()) {
    SolveForPairs(solved, results);
    listed = scratch.Upload(pairs);
  }
  ForEachBlock(queue, count, UnwhitenPairs{layout_, whitening_.transforms, listed, results});
  if (results != values) queue.Copy(values, results, num_values);
  queue.Synchronize();
}

void ColumnCovariances::SolveForPairs(std::vector<SolvedPair>& pairs, double* values) {
  const ScopedTrace trace("solve for pairs");
  // The right-hand sides of one solve, unless a block is wider.
  constexpr int kSolveWidth = 64;
  std::stable_sort(pairs.begin(), pairs.end(),
                   [](const SolvedPair& x, const SolvedPair& y) { return x.b < y.b; });
  struct Round {
    int64_t first_pair;
    int64_t first_source;
    int64_t width;
  };
  const std::vector<int>& offsets = column_offsets();
  std::vector<Round> rounds;
  std::vector<SolvedPair> sources;
  int64_t widest = 0;
  for (int64_t i = 0; i < SizeOf(pairs); ++i) {
    SolvedPair& pair = pairs[i];
    if (sources.empty() || sources.back().b != pair.b) {
      const int width = offsets[pair.b + 1] - offsets[pair.b];
      if (rounds.empty() || rounds.back().width + width > kSolveWidth) {
        rounds.push_back({i, SizeOf(sources), 0});
      }
      sources.push_back({pair, rounds.back().width});
      rounds.back().width += width;
      widest = std::max(widest, rounds.back().width);
    }
    pair.slot = sources.back().slot;
  }
  rounds.push_back({SizeOf(pairs), SizeOf(sources), 0});

  const Queue& queue = arena_.queue();
  const int64_t size = layout_.num_reduced_unknowns;
  Arena scratch(arena_.device());
  auto* y = scratch.Allocate<double>(size * widest);
  const SolvedPair* listed_pairs = scratch.Upload(pairs);
  const SolvedPair* listed_sources = scratch.Upload(sources);
  for (auto round = rounds.begin(); round + 1 != rounds.end(); ++round) {
    queue.Zero(y, size * round->width);
    ForEach(queue, round[1].first_source - round->first_source,
            SetRightHandSides{g_, listed_sources + round->first_source, y, round->width});
    inverse_->Solve(DenseView<double>::RowMajor(y, size, round->width));
    ForEachBlock(queue, round[1].first_pair - round->first_pair,
                 PairsFromSolutions{g_, listed_pairs + round->first_pair, y, round->width, values});
  }
}

}  // namespace occator::internal
