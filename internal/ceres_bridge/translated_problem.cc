#include "internal/ceres_bridge/translated_problem.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <tuple>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/ceres_bridge/user_functions.h"
#include "internal/device/trace.h"

namespace occator::internal {
namespace {

constexpr int64_t kItemsPerRange = 4096;

}  // namespace

TranslatedProblem::TranslatedProblem(const ceres::Problem& problem, const ProblemBlocks& blocks,
                                     const std::vector<char>& eliminable, int num_threads)
    : blocks_(blocks), num_threads_(num_threads) {
  const ScopedTrace trace("translate problem");
  GroupColumns();
  MakeArrays(problem, eliminable);
  MakeBatches(GroupRows());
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

bool TranslatedProblem::HaveSameShape(int64_t row, int64_t other) const {
  const RowPattern& pattern = blocks_.pattern;
  const Span<const int> columns = pattern.ColumnsOf(row);
  const Span<const int> others = pattern.ColumnsOf(other);
  return pattern.heights[row] == pattern.heights[other] &&
         blocks_.ArgumentsOf(blocks_.row_residuals[row]).size() ==
             blocks_.ArgumentsOf(blocks_.row_residuals[other]).size() &&
         std::equal(columns.begin(), columns.end(), others.begin(), others.end(),
                    [&](int a, int b) { return places_[a].array == places_[b].array; });
}

std::vector<int> TranslatedProblem::GroupRows() {
  const RowPattern& pattern = blocks_.pattern;
  // A row's place is its batch and its entry there. Most rows are like the one before them.
  constexpr int kAsBefore = -1;
  Buffer<Place> rows(pattern.num_rows());
  ParallelFor(num_threads_, SizeOf(rows), kItemsPerRange, [&](int64_t row) {
    rows[row].array = row > 0 && HaveSameShape(row, row - 1) ? kAsBefore : 0;
  });
  std::map<std::vector<int>, int> numbers;
  std::vector<int> shape;
  std::vector<int> samples;
  std::vector<int> counts;
  for (int row = 0, batch = 0; row < SizeOf(rows); ++row) {
    if (rows[row].array != kAsBefore) {
      shape = {pattern.heights[row],
               static_cast<int>(blocks_.ArgumentsOf(blocks_.row_residuals[row]).size())};
      for (const int column : pattern.ColumnsOf(row)) shape.push_back(places_[column].array);
      batch = numbers.try_emplace(shape, numbers.size()).first->second;
      if (batch == SizeOf(samples)) samples.push_back(row);
      counts.resize(samples.size());
    }
    rows[row] = {batch, counts[batch]++};
  }

  batches_.resize(samples.size());
  for (int batch = 0; batch < SizeOf(samples); ++batch) {
    batches_[batch].residuals.resize(counts[batch]);
    batches_[batch].indices.resize(pattern.ColumnsOf(samples[batch]).size());
    for (Buffer<int>& indices : batches_[batch].indices) indices.resize(counts[batch]);
  }
  ParallelFor(num_threads_, SizeOf(rows), kItemsPerRange, [&](int64_t row) {
    BatchRows& batch = batches_[rows[row].array];
    batch.residuals[rows[row].index] = blocks_.row_residuals[row];
    Buffer<int>* indices = batch.indices.data();
    for (const int column : pattern.ColumnsOf(row))
      (*indices++)[rows[row].index] = places_[column].index;
  });
  return samples;
}

void TranslatedProblem::MakeBatches(const std::vector<int>& samples) {
  for (int b = 0; b < SizeOf(samples); ++b) {
    const BatchRows& rows = batches_[b];
    Batch& batch = description_.batches.emplace_back();
    std::vector<int> sizes;
    for (const int column : blocks_.pattern.ColumnsOf(samples[b])) {
      batch.arguments.push_back({places_[column].array, rows.indices[sizes.size()]});
      sizes.push_back(arrays_[places_[column].array].size);
    }
    batch.function = std::make_unique<CostFunctionBatch>(blocks_, rows.residuals, std::move(sizes));
    batch.shape = batch.function->shape();
    const auto has_loss = [&](int residual) { return blocks_.residuals[residual].loss != nullptr; };
    if (std::any_of(rows.residuals.begin(), rows.residuals.end(), has_loss)) {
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
