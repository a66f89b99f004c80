#include "internal/ceres_bridge/problem_blocks.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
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

ProblemBlocks::Parameter ReadParameter(const ceres::Problem& problem, double* values,
                                       bool heeds_bounds) {
  const ceres::Manifold* manifold = problem.GetManifold(values);
  const int size = problem.ParameterBlockSize(values);
  const bool constant = problem.IsParameterBlockConstant(values);
  bool bounded = false;
  for (int i = 0; i < size; ++i) {
    const double lower = heeds_bounds ? problem.GetParameterLowerBound(values, i) : -DBL_MAX;
    const double upper = heeds_bounds ? problem.GetParameterUpperBound(values, i) : DBL_MAX;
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

bool HasRepeats(const int* begin, const int* end) {
  constexpr int kFewToCompare = 64;
  if (end - begin > kFewToCompare) return SizeOf(std::set<int>(begin, end)) < end - begin;
  for (const int* later = begin + 1; later < end; ++later) {
    for (const int* earlier = begin; earlier < later; ++earlier) {
      if (*earlier == *later) return true;
    }
  }
  return false;
}

// Runs `task` on one thread, while the others start on body(begin, end) for ranges of `grain`.
template <typename Task, typename Body>
void RunBesideLoop(int num_threads, const Task& task, int64_t count, int64_t grain,
                   const Body& body) {
  ParallelFor(count > grain ? num_threads : 1, DivideUp(count, grain) + 1, 1, [&](int64_t range) {
    range == 0 ? task() : body((range - 1) * grain, std::min(range * grain, count));
  });
}

class ProblemReader {
 public:
  ProblemReader(const ceres::Problem& problem, int num_threads, bool heeds_bounds)
      : problem_(problem), num_threads_(num_threads), heeds_bounds_(heeds_bounds) {}

  ProblemBlocks Read() {
    problem_.GetResidualBlocks(&ids_);
    ReadResiduals();
    ReadParameters();
    IndexArguments();
    const ScopedTrace trace("find pattern");
    CountPattern();
    NumberColumns();
    ListRows();
    return std::move(blocks_);
  }

 private:
  static constexpr int64_t kGrain = 8 * kBlockGrain;
  static constexpr int kConstant = -1;
  static constexpr int kUnused = std::numeric_limits<int>::max();

  // Calls body(range, begin, end) for each range of the residual blocks.
  template <typename Body>
  void ForEachRange(const Body& body) const {
    ParallelRanges(num_threads_, SizeOf(ids_), kGrain, [&](int64_t begin, int64_t end, int) {
      body(begin / kGrain, static_cast<int>(begin), static_cast<int>(end));
    });
  }

  // Ceres's objects lie all over the heap, so this is the only pass over them.
  void ReadResiduals() {
    const ScopedTrace trace("read residuals");
    heights_.resize(ids_.size());
    blocks_.residuals.resize(ids_.size());
    blocks_.argument_offsets.resize(ids_.size() + 1);
    listed_.resize(DivideUp(SizeOf(ids_), kBlockGrain));
    std::atomic<int> num_residuals = 0;
    const auto read = [&](int64_t begin, int64_t end) {
      constexpr int kLead = 8;
      std::vector<double*> listed;
      std::vector<double*> addresses;
      listed.reserve(2 * (end - begin));
      for (int64_t i = begin; i < end; ++i) {
        __builtin_prefetch(ids_[std::min(i + 2 * kLead, end - 1)]);
        __builtin_prefetch(
            problem_.GetCostFunctionForResidualBlock(ids_[std::min(i + kLead, end - 1)]));
        const ceres::CostFunction* cost = problem_.GetCostFunctionForResidualBlock(ids_[i]);
        blocks_.residuals[i] = {cost, problem_.GetLossFunctionForResidualBlock(ids_[i])};
        heights_[i] = cost->num_residuals();
        problem_.GetParameterBlocksForResidualBlock(ids_[i], &addresses);
        blocks_.argument_offsets[i] = static_cast<int>(addresses.size());
        for (double* address : addresses) listed.push_back(address);
      }
      num_residuals += std::accumulate(heights_.begin() + begin, heights_.begin() + end, 0);
      listed_[begin / kBlockGrain] = std::move(listed);
    };
    const auto list_parameters = [&] { problem_.GetParameterBlocks(&addresses_); };
    RunBesideLoop(num_threads_, list_parameters, SizeOf(ids_), kBlockGrain, read);
    blocks_.num_residuals = num_residuals;
  }

  void ReadParameters() {
    const ScopedTrace trace("read parameters");
    blocks_.parameters.resize(addresses_.size());
    first_uses_.resize(addresses_.size());
    const auto make_indices = [&] {
      index_.emplace(addresses_);
      SizesToOffsets(blocks_.argument_offsets);
    };
    const auto read = [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        blocks_.parameters[i] = ReadParameter(problem_, addresses_[i], heeds_bounds_);
        first_uses_[i] = blocks_.parameters[i].constant ? kConstant : kUnused;
      }
    };
    RunBesideLoop(num_threads_, make_indices, SizeOf(addresses_), kBlockGrain / 4, read);
  }

  void IndexArguments() {
    const ScopedTrace trace("index arguments");
    blocks_.arguments.resize(blocks_.argument_offsets.back());
    ParallelFor(num_threads_, SizeOf(listed_), 2, [&](int64_t range) {
      int place = blocks_.argument_offsets[range * kBlockGrain];
      for (const double* address : listed_[range]) {
        blocks_.arguments[place] = (*index_)[address];
        NoteUse(place++);
      }
    });
    listed_.clear();
  }

  void NoteUse(int place) {
    int* first = &first_uses_[blocks_.arguments[place]];
    int seen = __atomic_load_n(first, __ATOMIC_RELAXED);
    while (place < seen && !__atomic_compare_exchange_n(first, &seen, place, /*weak=*/true,
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
  }

  void CountPattern() {
    const std::array tables = {&first_rows_, &first_cells_, &first_columns_};
    for (Buffer<int>* firsts : tables) firsts->resize(DivideUp(SizeOf(ids_), kGrain) + 1);
    ForEachRange([&](int64_t range, int begin, int end) {
      int rows = 0;
      int cells = 0;
      int columns = 0;
      int place = blocks_.argument_offsets[begin];
      for (int residual = begin; residual < end; ++residual) {
        const int before = cells;
        for (const int argument : blocks_.ArgumentsOf(residual)) {
          cells += first_uses_[argument] != kConstant ? 1 : 0;
          columns += first_uses_[argument] == place++ ? 1 : 0;
        }
        rows += cells > before ? 1 : 0;
      }
      first_rows_[range] = rows;
      first_cells_[range] = cells;
      first_columns_[range] = columns;
    });
    for (Buffer<int>* firsts : tables) SizesToOffsets(*firsts);
  }

  void NumberColumns() {
    blocks_.column_parameters.resize(first_columns_.back());
    blocks_.pattern.widths.resize(first_columns_.back());
    std::atomic<bool> has_bounds = false;
    ForEachRange([&](int64_t range, int begin, int /*end*/) {
      bool bounded = false;
      int column = first_columns_[range];
      for (int place = blocks_.argument_offsets[begin]; column < first_columns_[range + 1];
           ++place) {
        const int argument = blocks_.arguments[place];
        if (first_uses_[argument] != place) continue;
        ProblemBlocks::Parameter& parameter = blocks_.parameters[argument];
        blocks_.column_parameters[column] = argument;
        blocks_.pattern.widths[column] = parameter.tangent_size;
        parameter.column = column++;
        bounded = bounded || parameter.bounded;
      }
      if (bounded) has_bounds = true;
    });
    blocks_.has_bounds = has_bounds;
  }

  void ListRows() {
    RowPattern& pattern = blocks_.pattern;
    blocks_.row_residuals.resize(first_rows_.back());
    blocks_.fixed_residuals.resize(ids_.size() - first_rows_.back());
    pattern.heights.resize(first_rows_.back());
    pattern.row_cells.resize(first_rows_.back() + 1);
    pattern.row_cells.back() = first_cells_.back();
    pattern.cell_columns.resize(first_cells_.back());
    ForEachRange([&](int64_t range, int begin, int end) {
      int* const cells = pattern.cell_columns.data();
      int row = first_rows_[range];
      int cell = first_cells_[range];
      for (int residual = begin; residual < end; ++residual) {
        const int first = cell;
        for (const int argument : blocks_.ArgumentsOf(residual)) {
          const int column = blocks_.parameters[argument].column;
          if (column != ProblemBlocks::kNotAColumn) cells[cell++] = column;
        }
        if (cell == first) {
          blocks_.fixed_residuals[residual - row] = residual;
          continue;
        }
        // Ceres lets this pass with Problem::Options::disable_all_safety_checks.
        Require(!HasRepeats(cells + first, cells + cell), "residual block ", residual,
                " lists a variable parameter block twice");
        blocks_.row_residuals[row] = residual;
        pattern.heights[row] = heights_[residual];
        pattern.row_cells[row++] = first;
      }
    });
  }

  const ceres::Problem& problem_;
  int num_threads_;
  bool heeds_bounds_;
  ProblemBlocks blocks_;
  // For each residual block.
  std::vector<ceres::ResidualBlockId> ids_;
  Buffer<int> heights_;
  // The arguments of each kBlockGrain of them.
  std::vector<std::vector<double*>> listed_;
  // For each parameter block. A use is a place in ProblemBlocks::arguments.
  std::vector<double*> addresses_;
  Buffer<int> first_uses_;
  std::optional<AddressIndex> index_;
  // For each range of residual blocks: what those before it have, and then the total.
  Buffer<int> first_rows_;
  Buffer<int> first_cells_;
  Buffer<int> first_columns_;
};

}  // namespace

ProblemBlocks ReadProblem(const ceres::Problem& problem, int num_threads, bool heeds_bounds) {
  const ScopedTrace trace("read problem");
  return ProblemReader(problem, num_threads, heeds_bounds).Read();
}

}  // namespace occator::internal
