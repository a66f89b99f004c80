#include "internal/ceres_bridge/problem_blocks.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>

#include "ceres/cost_function.h"
#include "ceres/manifold.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/device/trace.h"
#include "internal/least_squares/problem/description.h"

namespace occator::internal {
namespace {

constexpr int64_t kBlockGrain = 512;

// Replaces each size by the sum of those before it. The last element becomes the total.
void SizesToOffsets(Buffer<int>& sizes) {
  int64_t total = 0;
  for (size_t i = 0; i + 1 < sizes.size(); ++i)
    total += std::exchange(sizes[i], static_cast<int>(total));
  sizes.back() = CheckedInt(total);
}

// Finds a parameter block's index from its address. Filling a std::unordered_map would take longer
// than an iteration.
class AddressIndex {
 public:
  explicit AddressIndex(const std::vector<double*>& addresses) : addresses_(addresses) {
    while ((int64_t{1} << bits_) < 2 * SizeOf(addresses)) ++bits_;
    slots_.assign(int64_t{1} << bits_, kEmpty);
    for (int index = 0; index < SizeOf(addresses); ++index) slots_[Slot(addresses[index])] = index;
  }

  int operator[](const double* address) const { return slots_[Slot(address)]; }

 private:
  static constexpr int kEmpty = -1;

  uint64_t Slot(const double* address) const {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    uint64_t hash = reinterpret_cast<uintptr_t>(address) * kGoldenRatio;
    // One multiplication alone piles up the addresses of an array with an unlucky stride.
    hash = (hash ^ (hash >> 32)) * kGoldenRatio;
    uint64_t slot = hash >> (64 - bits_);
    while (slots_[slot] != kEmpty && addresses_[slots_[slot]] != address) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    return slot;
  }

  const std::vector<double*>& addresses_;
  int bits_ = 1;
  std::vector<int> slots_;
};

ProblemBlocks::Parameter ReadParameter(const ceres::Problem& problem, double* values) {
  const ceres::Manifold* manifold = problem.GetManifold(values);
  const int size = problem.ParameterBlockSize(values);
  const bool constant = problem.IsParameterBlockConstant(values);
  bool bounded = false;
  for (int i = 0; i < size; ++i) {
    const double lower = problem.GetParameterLowerBound(values, i);
    const double upper = problem.GetParameterUpperBound(values, i);
    const auto require = [&](bool condition, const auto&... complaint) {
      Require(condition, "element ", i, " of the parameter block at ", values, " is ", values[i],
              complaint...);
    };
    require(std::isfinite(values[i]));
    if (constant) {
      require(!(values[i] < lower || values[i] > upper), ", constant, and outside its bounds [",
              lower, ", ", upper, "]");
    } else {
      require(!(lower >= upper), ", and its lower bound ", lower, " is not below its upper bound ",
              upper);
    }
    bounded = bounded || lower > -DBL_MAX || upper < DBL_MAX;
  }
  const int tangent_size = manifold != nullptr ? manifold->TangentSize() : size;
  return {values, manifold, size, tangent_size, ProblemBlocks::kNotAColumn, constant, bounded};
}

// Returns the number of residuals in each block.
Buffer<int> ReadResiduals(const ceres::Problem& problem, const AddressIndex& index, int num_threads,
                          ProblemBlocks& blocks) {
  const ScopedTrace trace("read residuals");
  const int64_t count = SizeOf(blocks.residual_ids);
  Buffer<int> heights(count);
  blocks.residuals.resize(count);
  blocks.argument_offsets.resize(count + 1);
  ParallelFor(num_threads, count, kBlockGrain, [&](int64_t i) {
    const ceres::CostFunction* cost =
        problem.GetCostFunctionForResidualBlock(blocks.residual_ids[i]);
    blocks.residuals[i] = {cost, problem.GetLossFunctionForResidualBlock(blocks.residual_ids[i])};
    blocks.argument_offsets[i] = static_cast<int>(cost->parameter_block_sizes().size());
    heights[i] = cost->num_residuals();
  });
  SizesToOffsets(blocks.argument_offsets);
  blocks.arguments.resize(blocks.argument_offsets.back());
  ParallelRanges(num_threads, count, kBlockGrain, [&](int64_t begin, int64_t end, int) {
    std::vector<double*> addresses;
    int* argument = blocks.arguments.data() + blocks.argument_offsets[begin];
    for (int64_t i = begin; i < end; ++i) {
      problem.GetParameterBlocksForResidualBlock(blocks.residual_ids[i], &addresses);
      for (const double* address : addresses) *argument++ = index[address];
    }
  });
  return heights;
}

// Returns the column of each parameter block.
std::vector<int> NumberColumns(int num_threads, ProblemBlocks& blocks) {
  constexpr int kUnseen = ProblemBlocks::kNotAColumn - 1;
  std::vector<int> columns(blocks.parameters.size(), kUnseen);
  blocks.column_parameters.reserve(columns.size());
  for (const int argument : blocks.arguments) {
    if (columns[argument] != kUnseen) continue;
    ProblemBlocks::Parameter& parameter = blocks.parameters[argument];
    if (!parameter.constant) {
      parameter.column = static_cast<int>(blocks.column_parameters.size());
      blocks.column_parameters.push_back(argument);
      blocks.has_bounds = blocks.has_bounds || parameter.bounded;
    }
    columns[argument] = parameter.column;
  }
  Buffer<int>& widths = blocks.pattern.widths;
  widths.resize(blocks.column_parameters.size());
  ParallelFor(num_threads, SizeOf(widths), 8 * kBlockGrain, [&](int64_t column) {
    widths[column] = blocks.parameters[blocks.column_parameters[column]].tangent_size;
  });
  return columns;
}

bool HasRepeats(const int* begin, const int* end) {
  constexpr int kFewToCompare = 64;
  if (end - begin > kFewToCompare) return SizeOf(std::set<int>(begin, end)) < end - begin;
  return std::any_of(begin, end, [&](const int& it) { return std::count(begin, &it, it) > 0; });
}

void FindPattern(const Buffer<int>& heights, int num_threads, ProblemBlocks& blocks) {
  const ScopedTrace trace("find pattern");
  constexpr int64_t kGrain = 8 * kBlockGrain;
  const std::vector<int> columns = NumberColumns(num_threads, blocks);
  const auto is_variable = [&](int argument) { return columns[argument] >= 0; };
  const int64_t count = SizeOf(blocks.residuals);
  Buffer<int> first_rows(DivideUp(count, kGrain) + 1);
  Buffer<int> first_cells(first_rows.size());
  ParallelRanges(num_threads, count, kGrain, [&](int64_t begin, int64_t end, int) {
    int rows = 0;
    int cells = 0;
    for (auto residual = static_cast<int>(begin); residual < end; ++residual) {
      const int before = cells;
      for (const int argument : blocks.ArgumentsOf(residual))
        cells += is_variable(argument) ? 1 : 0;
      rows += cells > before ? 1 : 0;
    }
    first_rows[begin / kGrain] = rows;
    first_cells[begin / kGrain] = cells;
  });
  SizesToOffsets(first_rows);
  SizesToOffsets(first_cells);

  RowPattern& pattern = blocks.pattern;
  blocks.row_residuals.resize(first_rows.back());
  blocks.fixed_residuals.resize(count - first_rows.back());
  pattern.heights.resize(first_rows.back());
  pattern.row_cells.resize(first_rows.back() + 1);
  pattern.row_cells.back() = first_cells.back();
  pattern.cell_columns.resize(first_cells.back());
  ParallelRanges(num_threads, count, kGrain, [&](int64_t begin, int64_t end, int) {
    int row = first_rows[begin / kGrain];
    int cell = first_cells[begin / kGrain];
    for (auto residual = static_cast<int>(begin); residual < end; ++residual) {
      const int first = cell;
      for (const int argument : blocks.ArgumentsOf(residual)) {
        if (is_variable(argument)) pattern.cell_columns[cell++] = columns[argument];
      }
      if (cell == first) {
        blocks.fixed_residuals[residual - row] = residual;
        continue;
      }
      // Ceres lets this pass with Problem::Options::disable_all_safety_checks.
      Require(!HasRepeats(pattern.cell_columns.data() + first, pattern.cell_columns.data() + cell),
              "residual block ", residual, " lists a variable parameter block twice");
      blocks.row_residuals[row] = residual;
      pattern.heights[row] = heights[residual];
      pattern.row_cells[row++] = first;
    }
  });
}

}  // namespace

ProblemBlocks ReadProblem(const ceres::Problem& problem, int num_threads) {
  const ScopedTrace trace("read problem");
  ProblemBlocks blocks;
  std::vector<double*> addresses;
  ParallelFor(problem.NumResidualBlocks() > kBlockGrain ? num_threads : 1, 2, 1, [&](int64_t task) {
    task == 0 ? problem.GetParameterBlocks(&addresses)
              : problem.GetResidualBlocks(&blocks.residual_ids);
  });
  blocks.parameters.resize(addresses.size());
  std::optional<AddressIndex> index;
  // One thread fills the index while the others read.
  ParallelFor(num_threads, SizeOf(addresses) + 1, kBlockGrain / 4, [&](int64_t task) {
    if (task == 0) {
      index.emplace(addresses);
    } else {
      blocks.parameters[task - 1] = ReadParameter(problem, addresses[task - 1]);
    }
  });
  FindPattern(ReadResiduals(problem, index.value(), num_threads, blocks), num_threads, blocks);
  return blocks;
}

}  // namespace occator::internal
