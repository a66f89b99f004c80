#include "internal/least_squares/problem/problem_builder.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "internal/base/integers.h"

namespace occator::internal {
namespace {

template <typename T>
bool IsArray(Span<T> array) {
  return array.size() == 0 || (array.size() > 0 && array.data() != nullptr);
}

bool AreSame(const FunctionTraits& a, const FunctionTraits& b) {
  return a.runs_on_host == b.runs_on_host && a.runs_on_gpu == b.runs_on_gpu &&
         a.thread_safe == b.thread_safe;
}

}  // namespace

ParameterArray& ProblemBuilder::At(ParameterArrayId array) {
  Require(array.index >= 0 && array.index < SizeOf(problem_.arrays), "there is no parameter array ",
          array.index, "; the problem has ", problem_.arrays.size());
  return problem_.arrays[array.index];
}

Batch& ProblemBuilder::At(BatchId batch) {
  Require(batch.index >= 0 && batch.index < SizeOf(problem_.batches), "there is no residual batch ",
          batch.index, "; the problem has ", problem_.batches.size());
  return problem_.batches[batch.index];
}

void ProblemBuilder::AddParameters(Span<double> values, int size,
                                   std::unique_ptr<Manifold> manifold) {
  const auto require = [&](bool condition, const auto&... complaint) {
    Require(condition, "parameter array ", problem_.arrays.size(), complaint...);
  };
  const int tangent_size = manifold ? manifold->shape().tangent_size : size;
  require(size > 0, " has blocks of ", size, " numbers");
  require(tangent_size > 0 && tangent_size <= size, " has a manifold of ", size,
          " numbers with steps of ", tangent_size);
  require(IsArray(values), " is null, or has a negative size");
  require(values.size() % size == 0, " has ", values.size(),
          " numbers, which is no whole number of blocks of ", size);
  for (size_t other = 0; other < problem_.arrays.size(); ++other) {
    const Span<double> taken = problem_.arrays[other].values;
    const std::less<> before;
    require(values.empty() || taken.empty() || !before(values.begin(), taken.end()) ||
                !before(taken.begin(), values.end()),
            " overlaps parameter array ", other);
  }
  before_change_();
  problem_.arrays.push_back({values, size, tangent_size, std::move(manifold), {}, {}, {}});
}

HeldMask ProblemBuilder::MaskOf(ParameterArrayId array, const std::vector<int>& coordinates) {
  const int count = std::min(At(array).tangent_size, kMaskedCoordinates);
  HeldMask mask = 0;
  for (const int coordinate : coordinates) {
    Require(coordinate >= 0 && coordinate < count, "parameter array ", array.index,
            " cannot hold coordinate ", coordinate, ", only those from 0 to ", count - 1);
    mask |= HeldMask{1} << coordinate;
  }
  return mask;
}

void ProblemBuilder::Hold(ParameterArrayId id, HeldMask mask, const std::vector<int64_t>* blocks) {
  ParameterArray& array = At(id);
  if (array.held.empty() && mask != 0) array.held.resize(array.num_blocks());
  const int64_t count = blocks != nullptr ? SizeOf(*blocks) : array.num_blocks();
  for (int64_t i = 0; i < count; ++i) {
    const int64_t block = blocks != nullptr ? (*blocks)[i] : i;
    Require(block >= 0 && block < array.num_blocks(), "parameter array ", id.index,
            " has no block ", block, " to hold or free; it has ", array.num_blocks());
    if (array.held.empty()) continue;
    const HeldMask held = mask == 0 ? 0 : array.held[block] | mask;
    if (held != array.held[block]) before_change_();
    array.held[block] = held;
  }
}

void ProblemBuilder::SetBounds(ParameterArrayId id, const std::vector<double>& lower,
                               const std::vector<double>& upper) {
  ParameterArray& array = At(id);
  for (const std::vector<double>* bounds : {&lower, &upper}) {
    const int64_t count = SizeOf(*bounds);
    Require(count == 0 || count == array.size || count == array.values.size(), "parameter array ",
            id.index, " has ", count, bounds == &lower ? " lower" : " upper", " bounds; give ",
            array.size, " for every block alike, or ", array.values.size());
  }
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  bool any_is_finite = false;
  for (size_t i = 0; i < std::max(lower.size(), upper.size()) && !array.values.empty(); ++i) {
    const double low = lower.empty() ? -kInfinity : lower[i % lower.size()];
    const double high = upper.empty() ? kInfinity : upper[i % upper.size()];
    Require(low < high, "parameter array ", id.index, ", block ", i / array.size, ": element ",
            i % array.size, " has the lower bound ", low, ", which is not below its upper bound ",
            high, "; to fix a number, hold it");
    any_is_finite = any_is_finite || std::isfinite(low) || std::isfinite(high);
  }
  const auto assign = [&](const std::vector<double>& given, std::vector<double>& bounds) {
    const size_t count = any_is_finite ? given.size() : 0;
    if (count != bounds.size()) before_change_();
    bounds.assign(given.data(), given.data() + count);
  };
  assign(lower, array.lower);
  assign(upper, array.upper);
}

void ProblemBuilder::AddBatch(std::unique_ptr<ResidualBatch> function,
                              const std::vector<Argument>& arguments) {
  const auto number = static_cast<int>(problem_.batches.size());
  const auto require = [&](bool condition, const auto&... complaint) {
    Require(condition, "residual batch ", number, complaint...);
  };
  require(function != nullptr, " is null, perhaps for lack of memory");
  Batch batch = {nullptr, function->shape(), {}, nullptr, {}};
  const ResidualBatch::Shape& shape = batch.shape;
  require(shape.num_entries >= 0 && shape.num_residuals > 0 && !shape.parameter_sizes.empty() &&
              IsArray(shape.measurements),
          " needs measurements that are not null, a residual and an argument");
  require(SizeOf(arguments) == shape.parameter_sizes.size(), " takes ",
          shape.parameter_sizes.size(), " arguments, and was given ", arguments.size());
  for (int k = 0; k < SizeOf(arguments); ++k) {
    const auto& [array, indices] = arguments[k];
    require(At(array).size == shape.parameter_sizes[k], " takes blocks of ",
            shape.parameter_sizes[k], " numbers as argument ", k, ", and parameter array ",
            array.index, " has blocks of ", At(array).size);
    if (indices.size() != shape.num_entries) {
      throw EntryError({number, std::clamp<int64_t>(indices.size(), 0, shape.num_entries)},
                       Concat("the batch has ", shape.num_entries, " entries, and argument ", k,
                              " has ", indices.size(), " indices"));
    }
    require(indices.data() != nullptr || indices.size() == 0, " has null indices for argument ", k);
    batch.arguments.push_back({array.index, indices});
  }
  batch.function = std::move(function);
  before_change_();
  problem_.batches.push_back(std::move(batch));
}

void ProblemBuilder::SetLoss(BatchId id, std::unique_ptr<Loss> loss) {
  Batch& batch = At(id);
  Require(!loss || loss->IsValid(), "the loss of residual batch ", id.index,
          " is not valid; a scale must be a positive number");
  // No loss is as one that runs anywhere.
  const auto traits = [](const auto& it) {
    return it ? it->traits() : FunctionTraits{true, true, true};
  };
  if (!AreSame(traits(loss), traits(batch.loss))) before_change_();
  batch.loss = std::move(loss);
}

void ProblemBuilder::SetWeights(BatchId id, Span<const double> weights) {
  Batch& batch = At(id);
  const int64_t count = batch.shape.num_entries;
  Require(IsArray(weights), "the weights of residual batch ", id.index, " are null");
  if (!weights.empty() && weights.size() != count &&
      weights.size() != count * batch.shape.num_residuals) {
    throw EntryError({id.index, std::min(weights.size(), count)},
                     Concat("the batch has ", count, " entries of ", batch.shape.num_residuals,
                            " residuals, and ", weights.size(), " weights"));
  }
  batch.weights = weights;
}

}  // namespace occator::internal
