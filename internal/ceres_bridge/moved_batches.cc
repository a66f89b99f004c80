#include "internal/ceres_bridge/moved_batches.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <memory>
#include <new>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/device/trace.h"

namespace occator::internal {
namespace {

class MovedBatch final : public ResidualBatch {
 public:
  // `on_host` takes only the variable arguments, and `sizes` are those of all.
  MovedBatch(std::shared_ptr<const ResidualBatch> on_host, const RowKind& kind,
             std::vector<int> sizes, Span<const char> functors)
      : on_host_(std::move(on_host)), kind_(kind), sizes_(std::move(sizes)), functors_(functors) {}

  Shape shape() const override {
    Shape shape = on_host_->shape();
    shape.runs_on_gpu = shape.needs_check = true;
    shape.parameter_sizes = sizes_;
    shape.measurements = functors_;
    shape.functor_size = kind_.functor->size;
    shape.follows_host_pointers = kind_.functor->follows_host_pointers;
    return shape;
  }

  void EvaluateOnHost(const ResidualRange& all) const override {
    if (kind_.constants == 0) return on_host_->EvaluateOnHost(all);
    std::array<const double*, RowKind::kMostArguments> parameters;
    std::array<const int*, RowKind::kMostArguments> indices;
    std::array<void*, RowKind::kMostArguments> jacobians;
    for (int k = 0, kept = 0; k < SizeOf(sizes_); ++k) {
      if (kind_.IsConstant(k)) continue;
      parameters[kept] = all.parameters[k];
      indices[kept] = all.indices[k];
      jacobians[kept++] = all.jacobians != nullptr ? all.jacobians[k] : nullptr;
    }
    ResidualRange range = all;
    range.parameters = parameters.data();
    range.indices = indices.data();
    if (all.jacobians != nullptr) range.jacobians = jacobians.data();
    on_host_->EvaluateOnHost(range);
  }

  Status EvaluateOnGpu(const ResidualRange& range, Stream stream) const override {
    return kind_.functor->launch(range, stream);
  }

 private:
  std::shared_ptr<const ResidualBatch> on_host_;
  RowKind kind_;
  std::vector<int> sizes_;
  Span<const char> functors_;
};

}  // namespace

template <typename Visit>
void MovedBatches::ForEachFunctor(const Functors& functors, const Visit& visit) const {
  constexpr int64_t kGrain = 4096;
  // The cost function says where its functor is, so it is fetched earlier.
  constexpr int64_t kLead = 8;
  const int64_t count = functors.residuals.size();
  const auto cost_at = [&](int64_t entry) {
    const int residual = functors.residuals[std::min(entry, count - 1)];
    return static_cast<const FunctorCostFunction*>(blocks_.residuals[residual].cost);
  };
  ParallelFor(num_threads_, count, kGrain, [&](int64_t entry) {
    __builtin_prefetch(cost_at(entry + 2 * kLead) + 1);
    __builtin_prefetch(cost_at(entry + kLead)->functor_address());
    visit(cost_at(entry)->functor_address(), entry * functors.size);
  });
}

Batch::Argument MovedBatches::ConstantArgument(Span<const int> residuals, int argument) {
  const int size = blocks_.parameters[blocks_.ArgumentsOf(residuals[0])[argument]].size;
  auto array = std::find_if(constants_.begin(), constants_.end(),
                            [&](const Constants& it) { return it.size == size; });
  if (array == constants_.end()) array = constants_.insert(array, {size, {}, {}});
  constant_indices_.resize(blocks_.parameters.size(), -1);
  Buffer<int>& indices = argument_indices_.emplace_back(residuals.size());
  for (int64_t entry = 0; entry < residuals.size(); ++entry) {
    const int parameter = blocks_.ArgumentsOf(residuals[entry])[argument];
    if (constant_indices_[parameter] < 0) {
      constant_indices_[parameter] = static_cast<int>(array->parameters.size());
      array->parameters.push_back(parameter);
    }
    indices[entry] = constant_indices_[parameter];
  }
  return {static_cast<int>(array - constants_.begin()), indices};
}

void MovedBatches::Move(const RowKind& kind, Span<const int> residuals,
                        const ProblemDescription& description, Batch& batch) {
  const ScopedTrace trace("gather functors");
  const int64_t size = kind.functor->size;
  functors_.push_back({residuals, size, Array<char>(GetDevice(kHost), residuals.size() * size)});
  char* copies = functors_.back().copies.data();
  ForEachFunctor(functors_.back(),
                 [=](const void* functor, int64_t at) { std::memcpy(copies + at, functor, size); });

  const ProblemBlocks::Residual& first = blocks_.residuals[residuals[0]];
  const std::vector<int>& sizes = first.cost->parameter_block_sizes();
  for (int k = 0; k < SizeOf(sizes); ++k) {
    if (!kind.IsConstant(k)) continue;
    Batch::Argument argument = ConstantArgument(residuals, k);
    argument.array += static_cast<int>(description.arrays.size());
    batch.arguments.insert(batch.arguments.begin() + k, argument);
  }
  batch.function =
      std::make_unique<MovedBatch>(std::move(batch.function), kind, sizes, functors_.back().copies);
  batch.shape = batch.function->shape();
  batch.name = Concat("the batch of residual block ", residuals[0], " and those like it");
  if (kind.loss == LossType::kNone) return;
  batch.loss = MakeTwinLoss(*first.loss, kind.loss, kind.scale);
  if (!batch.loss) throw std::bad_alloc();
}

void MovedBatches::AddConstantArrays(ProblemDescription& description) {
  for (Constants& constants : constants_) {
    for (const int parameter : constants.parameters) {
      const double* values = blocks_.parameters[parameter].values;
      constants.values.insert(constants.values.end(), values, values + constants.size);
    }
    ParameterArray& array = description.arrays.emplace_back();
    array.values = constants.values;
    array.size = array.tangent_size = constants.size;
    array.held.assign(constants.parameters.size(), kConstantBlock);
  }
  if (!description.eliminable.empty()) description.eliminable.resize(description.num_blocks());
}

bool MovedBatches::AreStale() const {
  std::atomic<bool> stale = false;
  const auto compare = [&](const void* original, const void* copy, int64_t bytes) {
    if (std::memcmp(original, copy, bytes) != 0) stale.store(true, std::memory_order_relaxed);
  };
  for (const Functors& functors : functors_) {
    ForEachFunctor(functors, [&](const void* functor, int64_t at) {
      compare(functor, functors.copies.data() + at, functors.size);
    });
  }
  for (const Constants& constants : constants_) {
    for (int64_t i = 0; i < SizeOf(constants.parameters); ++i) {
      compare(blocks_.parameters[constants.parameters[i]].values,
              &constants.values[i * constants.size], constants.size * int64_t{sizeof(double)});
    }
  }
  return stale;
}

}  // namespace occator::internal
