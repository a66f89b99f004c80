#include "internal/ceres_bridge/translated_problem.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <tuple>
#include <utility>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/ceres_bridge/user_functions.h"
#include "internal/device/trace.h"

namespace occator::internal {
namespace {

constexpr int64_t kItemsPerRange = 4096;

}  // namespace

TranslatedProblem::TranslatedProblem(const ceres::Problem& problem, const ProblemBlocks& blocks,
                                     const std::vector<char>& eliminable, bool may_move,
                                     int num_threads)
    : blocks_(blocks), may_move_(may_move), num_threads_(num_threads), moved_(blocks, num_threads) {
  const ScopedTrace trace("translate problem");
  GroupColumns();
  MakeArrays(problem, eliminable);
  GroupRows();
  MakeBatches();
  for (int a = 0; a < SizeOf(arrays_); ++a) {
    ParameterArray& array = description_.arrays[a];
    if (!array.manifold) continue;
    UseTwinManifold(blocks, arrays_[a].parameters, /*also_subsets=*/!moved_.empty(), array);
  }
  moved_.AddConstantArrays(description_);
  description_.arguments_are_distinct = true;
}

void TranslatedProblem::GroupColumns() {
  using Kind = std::tuple<int, int, bool>;
  std::map<Kind, int> numbers;
  places_.resize(blocks_.column_parameters.size());
  auto last = numbers.end();
  for (int64_t column = 0; column < SizeOf(places_); ++column) {
    const int index = blocks_.column_parameters[column];
    const ProblemBlocks::Parameter& parameter = blocks_.parameters[index];
    const Kind kind = {parameter.size, parameter.tangent_size, parameter.manifold != nullptr};
    if (last == numbers.end() || last->first != kind)
      last = numbers.emplace(kind, numbers.size()).first;
    if (last->second == SizeOf(arrays_)) arrays_.emplace_back().size = parameter.size;
    std::vector<int>& members = arrays_[last->second].parameters;
    places_[column] = {last->second, static_cast<int>(members.size())};
    members.push_back(index);
  }
  int64_t num_values = 0;
  int64_t num_blocks = 0;
  for (ArrayBlocks& array : arrays_) {
    array.first_value =
        std::exchange(num_values, num_values + SizeOf(array.parameters) * array.size);
    array.first_block = std::exchange(num_blocks, num_blocks + SizeOf(array.parameters));
  }
  point_.resize(num_values);
}

void TranslatedProblem::MakeArrays(const ceres::Problem& problem,
                                   const std::vector<char>& eliminable) {
  for (const ArrayBlocks& members : arrays_) {
    const ProblemBlocks::Parameter& first = blocks_.parameters[members.parameters.front()];
    ParameterArray& array = description_.arrays.emplace_back();
    array.values = {point_.data() + members.first_value, SizeOf(members.parameters) * members.size};
    array.size = members.size;
    array.tangent_size = first.tangent_size;
    if (first.manifold)
      array.manifold = std::make_unique<BlockManifolds>(blocks_, members.parameters);
    const auto is_bounded = [&](int index) { return blocks_.parameters[index].bounded; };
    if (blocks_.has_bounds &&
        std::any_of(members.parameters.begin(), members.parameters.end(), is_bounded)) {
      array.lower.assign(array.values.size(), -INFINITY);
      array.upper.assign(array.values.size(), INFINITY);
    }
  }
  description_.eliminable.resize(eliminable.size());
  ParallelFor(num_threads_, SizeOf(places_), kItemsPerRange, [&](int64_t column) {
    const ProblemBlocks::Parameter& parameter =
        blocks_.parameters[blocks_.column_parameters[column]];
    const Place place = places_[column];
    std::copy_n(parameter.values, parameter.size, &point_[OffsetOf(column)]);
    if (!eliminable.empty()) {
      description_.eliminable[arrays_[place.array].first_block + place.index] = eliminable[column];
    }
    ParameterArray& array = description_.arrays[place.array];
    for (int i = 0; parameter.bounded && i < parameter.size; ++i) {
      const int64_t at = int64_t{place.index} * parameter.size + i;
      array.lower[at] = problem.GetParameterLowerBound(parameter.values, i);
      array.upper[at] = problem.GetParameterUpperBound(parameter.values, i);
    }
  });
}

void TranslatedProblem::FindShape(int64_t row, const RowKind& kind, RowKinds& kinds,
                                  std::vector<int>& shape) const {
  const Span<const int> columns = blocks_.pattern.ColumnsOf(row);
  shape.resize(columns.size() + 3);
  int* next = shape.data();
  *next++ = kind.functor == nullptr
                ? RowKinds::kStays
                : kinds.NumberOf(kind, blocks_.residuals[blocks_.row_residuals[row]].loss);
  *next++ = blocks_.pattern.heights[row];
  *next++ = static_cast<int>(blocks_.ArgumentsOf(blocks_.row_residuals[row]).size());
  for (const int column : columns) *next++ = places_[column].array;
}

std::vector<TranslatedProblem::RangePart> TranslatedProblem::SplitRange(
    int64_t begin, int64_t end, Buffer<int>& row_parts) const {
  std::vector<RangePart> parts;
  std::map<std::vector<int>, int> numbers;
  std::vector<int> shape;
  auto found = numbers.end();
  RowKindReader reader(blocks_, may_move_);
  RowKinds kinds;
  for (int64_t row = begin; row < end; ++row) {
    const RowKind kind = reader.Read(row);
    FindShape(row, kind, kinds, shape);
    // Most rows are like the one before them.
    if (found == numbers.end() || found->first != shape) {
      found = numbers.try_emplace(shape, numbers.size()).first;
      if (found->second == SizeOf(parts)) {
        parts.push_back({static_cast<int>(row), shape[0] == RowKinds::kStays ? RowKind() : kind});
      }
    }
    row_parts[row] = found->second;
    RangePart& part = parts[found->second];
    ++part.count;
    part.has_loss = part.has_loss || blocks_.residuals[blocks_.row_residuals[row]].loss != nullptr;
  }
  return parts;
}

void TranslatedProblem::GroupRows() {
  const RowPattern& pattern = blocks_.pattern;
  const int num_rows = pattern.num_rows();
  Buffer<int> row_parts(num_rows);
  std::vector<std::vector<RangePart>> ranges(DivideUp(int64_t{num_rows}, kItemsPerRange));
  ParallelRanges(num_threads_, num_rows, kItemsPerRange, [&](int64_t begin, int64_t end, int) {
    ranges[begin / kItemsPerRange] = SplitRange(begin, end, row_parts);
  });

  std::map<std::vector<int>, int> numbers;
  std::vector<int> shape;
  for (std::vector<RangePart>& parts : ranges) {
    for (RangePart& part : parts) {
      FindShape(part.sample, part.kind, kinds_, shape);
      part.batch = numbers.try_emplace(shape, numbers.size()).first->second;
      if (part.batch == SizeOf(batches_)) batches_.emplace_back().sample = part.sample;
      BatchRows& batch = batches_[part.batch];
      batch.kind = shape[0];
      part.next_entry = std::exchange(batch.count, batch.count + part.count);
      batch.has_loss = batch.has_loss || part.has_loss;
    }
  }
  for (BatchRows& batch : batches_) {
    batch.residuals.resize(batch.count);
    batch.indices.resize(pattern.ColumnsOf(batch.sample).size());
    for (Buffer<int>& indices : batch.indices) indices.resize(batch.count);
  }

  ParallelFor(num_threads_, num_rows, kItemsPerRange, [&](int64_t row) {
    RangePart& part = ranges[row / kItemsPerRange][row_parts[row]];
    BatchRows& batch = batches_[part.batch];
    const int entry = part.next_entry++;
    batch.residuals[entry] = blocks_.row_residuals[row];
    Buffer<int>* indices = batch.indices.data();
    for (const int column : pattern.ColumnsOf(row)) (*indices++)[entry] = places_[column].index;
  });
}

void TranslatedProblem::MakeBatches() {
  for (const BatchRows& rows : batches_) {
    Batch& batch = description_.batches.emplace_back();
    std::vector<int> sizes;
    for (const int column : blocks_.pattern.ColumnsOf(rows.sample)) {
      batch.arguments.push_back({places_[column].array, rows.indices[sizes.size()]});
      sizes.push_back(arrays_[places_[column].array].size);
    }
    batch.function = std::make_unique<CostFunctionBatch>(blocks_, rows.residuals, std::move(sizes));
    batch.shape = batch.function->shape();
    if (rows.kind != RowKinds::kStays) {
      moved_.Move(kinds_[rows.kind], rows.residuals, description_, batch);
    } else if (rows.has_loss) {
      batch.loss = std::make_unique<LossFunctions>(blocks_, rows.residuals);
    }
  }
}

void TranslatedProblem::Publish(const double* x) const {
  ParallelFor(num_threads_, SizeOf(places_), kItemsPerRange, [&](int64_t column) {
    const ProblemBlocks::Parameter& parameter =
        blocks_.parameters[blocks_.column_parameters[column]];
    std::copy_n(x + OffsetOf(column), parameter.size, parameter.values);
  });
}

const double* TranslatedProblem::ValuesAt(const double* x, int index) const {
  const ProblemBlocks::Parameter& parameter = blocks_.parameters[index];
  return parameter.column == ProblemBlocks::kNotAColumn ? parameter.values
                                                        : x + OffsetOf(parameter.column);
}

}  // namespace occator::internal
