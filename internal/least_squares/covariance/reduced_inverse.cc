#include "internal/least_squares/covariance/reduced_inverse.h"

#include <algorithm>
#include <cmath>
#include <new>
#include <random>
#include <utility>

#include "internal/base/error.h"
#include "internal/device/trace.h"

namespace occator::internal {

ReducedInverse::ReducedInverse(SolverDevice& device, NormalEquations& equations,
                               SparseCholeskyOptions options)
    : device_(device),
      equations_(equations),
      size_(equations.layout().num_reduced_unknowns),
      matrix_(std::in_place, device, equations.layout()),
      arena_(device) {
  const ScopedTrace trace("analyze");
  options.workload = Workload::kFewSolves;
  options.block_sizes = matrix_->BlockSizes();
  options.memory_limit = device.remaining_bytes();
  cholesky_ = SparseCholesky<double>(std::move(options));
  Buffer<int> rows;
  ThrowIfFailed(cholesky_.Analyze(matrix_->Pattern(rows), device.queue().stream()));
  CountFactorBytes();
}

void ReducedInverse::CountFactorBytes() {
  const SparseCholeskySummary summary = cholesky_.summary();
  // It is empty if there was no memory for it.
  if (summary.shares.empty()) throw std::bad_alloc();
  const int64_t bytes = std::max(factor_bytes_, summary.shares.front().peak_bytes);
  arena_.Reserve(bytes - factor_bytes_);
  factor_bytes_ = bytes;
}

bool ReducedInverse::TryToFactorize() {
  const ScopedTrace trace("factorize");
  const Status status =
      cholesky_.Refactorize(matrix_->Assemble<double>(equations_), device_.queue().stream());
  // The only input that can be invalid is a value that overflowed.
  if (status.code() == StatusCode::kNotPositiveDefinite ||
      status.code() == StatusCode::kInvalidInput) {
    return false;
  }
  ThrowIfFailed(status);
  return true;
}

double ReducedInverse::Factorize() { return TryToFactorize() ? EstimateError() : INFINITY; }

// The factor is that of S̃, which has the rounding errors of forming and factorizing S. The norm of
// I − S̃⁻¹S in the energy of S bounds the error of each entry (i, j) of S̃⁻¹, relative to σᵢσⱼ. Power
// iteration finds it, with products by S that go through J and so lack those errors. Its start is
// mostly the weak directions, which they harm most.
double ReducedInverse::EstimateError() {
  const ScopedTrace trace("estimate error");
  constexpr int kIterations = 3;
  // The iteration approaches the norm from below.
  constexpr double kMargin = 2;
  Arena scratch(device_);
  const Queue& queue = device_.queue();
  double* b = RandomVector(scratch);
  auto* x = scratch.Allocate<double>(size_);
  auto* product = scratch.Allocate<double>(size_);
  double energy = SolveAndMeasure(b, x);
  double error = 0;
  for (int iteration = 0; iteration < kIterations && energy > 0; ++iteration) {
    equations_.MultiplyReduced(queue, x, product);
    const double scale = 1 / std::sqrt(energy);
    ForEach(queue, size_, CombineVectors{scale, b, -scale, product, nullptr, 0, b});
    energy = SolveAndMeasure(b, x);
    error = std::max(error, std::sqrt(energy));
  }
  return energy >= 0 ? kMargin * error : INFINITY;
}

double ReducedInverse::SolveAndMeasure(const double* b, double* x) {
  ThrowIfFailed(cholesky_.Solve(Span<const double>(b, size_), Span<double>(x, size_),
                                device_.queue().stream()));
  device_.Reduce(size_, InnerProducts{{device_.StartTally()}, b, x, /*finds_largest=*/0});
  return device_.ReadTally().sums[0];
}

// Solves may be refined, and the selected inverse is not, so it can have errors that they lack.
// This compares it with 2 xⱼ − xᵀS x for x = S̃⁻¹eⱼ, whose error is the square of theirs, where the
// weak directions are largest.
double ReducedInverse::MeasureSelectedError(const double* entries, const int* column_starts) {
  constexpr double kMargin = 2;
  Arena scratch(device_);
  const Queue& queue = device_.queue();
  double* x = RandomVector(scratch);
  auto* product = scratch.Allocate<double>(size_);
  Solve(Span<double>(x, size_));
  std::vector<double> values(size_);
  queue.Copy(values.data(), x, size_);
  queue.Synchronize();
  const auto by_size = [](double a, double b) { return std::abs(a) < std::abs(b); };
  const int64_t j = std::max_element(values.begin(), values.end(), by_size) - values.begin();
  std::fill(values.begin(), values.end(), 0);
  values[j] = 1;
  const double solved = SolveAndMeasure(scratch.Upload(values), x);
  equations_.MultiplyReduced(queue, x, product);
  device_.Reduce(size_, InnerProducts{{device_.StartTally()}, x, product, /*finds_largest=*/0});
  const double refined = 2 * solved - device_.ReadTally().sums[0];
  return kMargin * std::abs(DownloadElement(queue, entries + column_starts[j]) / refined - 1);
}

double* ReducedInverse::RandomVector(Arena& arena) const {
  std::minstd_rand random;
  std::vector<double> values(size_);
  for (double& value : values) value = static_cast<double>(random()) / random.max() - 0.5;
  return arena.Upload(values);
}

void ReducedInverse::Solve(DenseView<double> columns) {
  ThrowIfFailed(cholesky_.Solve(columns, columns, device_.queue().stream()));
  CountFactorBytes();
}

InverseBlocks ReducedInverse::SelectBlocks(double& error) {
  const ScopedTrace trace("select blocks");
  const BlockColumns matrix = matrix_->blocks();
  const std::vector<int> column_blocks(matrix.column_blocks,
                                       matrix.column_blocks + matrix.num_columns + 1);
  const std::vector<int> column_starts(matrix.column_starts,
                                       matrix.column_starts + matrix.num_unknowns() + 1);
  std::vector<InverseBlocks::Block> blocks(column_blocks.back());
  std::vector<PlaceInColumn> places(blocks.size());
  int64_t num_values = 0;
  for (int column = 0; column < matrix.num_columns; ++column) {
    for (int b = column_blocks[column], depth = 0; b < column_blocks[column + 1]; ++b) {
      const int row = matrix.RowOf(b);
      blocks[b] = {row, CheckedInt(num_values)};
      places[b] = {column, depth};
      depth += matrix.width(row);
      num_values += int64_t{matrix.width(row)} * matrix.width(column);
    }
  }
  // Its tables make room for the inverse.
  matrix_.reset();

  Arena scratch(device_);
  const Span<double> entries(scratch.Allocate<double>(column_starts.back()), column_starts.back());
  ThrowIfFailed(cholesky_.SelectedInverse(entries, device_.queue().stream()));
  CountFactorBytes();
  error = MeasureSelectedError(entries.data(), column_starts.data());
  const InverseBlocks result = {equations_.layout().column_offsets, arena_.Upload(column_blocks),
                                arena_.Upload(blocks), arena_.Allocate<double>(num_values)};
  ForEachBlock(device_.queue(), SizeOf(blocks),
               GatherInverseBlocks{result, scratch.Upload(places), scratch.Upload(column_starts),
                                   entries.data()});
  return result;
}

std::vector<double> ReducedInverse::WeakestDirection() {
  constexpr int kIterations = 4;
  if (!matrix_) matrix_.emplace(device_, equations_.layout());
  for (const double shift : {1e-13, 1e-10, 1e-6}) {
    equations_.Reduce({equations_.diagonal(), shift});
    if (!TryToFactorize()) continue;
    Arena scratch(device_);
    double* x = RandomVector(scratch);
    for (int iteration = 0; iteration < kIterations; ++iteration) Solve(Span<double>(x, size_));
    std::vector<double> direction(size_);
    device_.queue().Copy(direction.data(), x, size_);
    device_.queue().Synchronize();
    return direction;
  }
  return {};
}

}  // namespace occator::internal
