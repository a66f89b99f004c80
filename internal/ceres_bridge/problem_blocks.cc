#include "internal/ceres_bridge/problem_blocks.h"

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "ceres/cost_function.h"
#include "ceres/manifold.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/device/trace.h"

namespace occator::internal {
namespace {

constexpr int64_t kBlockGrain = 512;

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
  problem.GetResidualBlocks(&blocks.residual_ids);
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

void FindPattern(const Buffer<int>& heights, ProblemBlocks& blocks) {
  const ScopedTrace trace("find pattern");
  BlockPattern& pattern = blocks.pattern;
  const int64_t count = SizeOf(blocks.residuals);
  blocks.row_residuals.reserve(count);
  pattern.heights.reserve(count);
  pattern.row_cells.reserve(count + 1);
  pattern.cell_columns.reserve(blocks.arguments.size());
  pattern.row_cells.push_back(0);
  for (int residual = 0; residual < count; ++residual) {
    for (const int argument : blocks.ArgumentsOf(residual)) {
      ProblemBlocks::Parameter& parameter = blocks.parameters[argument];
      if (parameter.constant) continue;
      if (parameter.column == ProblemBlocks::kNotAColumn) {
        parameter.column = pattern.num_columns();
        pattern.widths.push_back(parameter.tangent_size);
        blocks.column_parameters.push_back(argument);
        blocks.has_bounds = blocks.has_bounds || parameter.bounded;
      }
      pattern.cell_columns.push_back(parameter.column);
    }
    const auto num_cells = static_cast<int>(pattern.cell_columns.size());
    if (num_cells == pattern.row_cells.back()) {
      blocks.fixed_residuals.push_back(residual);
    } else {
      blocks.row_residuals.push_back(residual);
      pattern.heights.push_back(heights[residual]);
      pattern.row_cells.push_back(num_cells);
    }
  }
}

}  // namespace

ProblemBlocks ReadProblem(const ceres::Problem& problem, int num_threads) {
  const ScopedTrace trace("read problem");
  ProblemBlocks blocks;
  std::vector<double*> addresses;
  problem.GetParameterBlocks(&addresses);
  blocks.parameters.resize(addresses.size());
  ParallelFor(num_threads, SizeOf(addresses), kBlockGrain / 4,
              [&](int64_t i) { blocks.parameters[i] = ReadParameter(problem, addresses[i]); });
  FindPattern(ReadResiduals(problem, AddressIndex(addresses), num_threads, blocks), blocks);
  return blocks;
}

}  // namespace occator::internal
