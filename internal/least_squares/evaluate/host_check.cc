#include "internal/least_squares/evaluate/host_check.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "internal/device/trace.h"

namespace occator::internal {
namespace {

constexpr int64_t kCheckedEntries = 16;
// Functors may compute in float, and a GPU fuses multiplications with additions.
constexpr double kCheckTolerance = 1e-5;

bool AreClose(double on_gpu, double on_host, double scale) {
  if (!std::isfinite(on_host)) return !std::isfinite(on_gpu);
  return std::abs(on_gpu - on_host) <= kCheckTolerance * (scale + std::abs(on_host));
}

// The same numbers on the host and on the GPU, for a function to read and write on each.
class TwinValues {
 public:
  TwinValues(const Queue& queue, std::vector<double> values)
      : queue_(queue), host_(std::move(values)), gpu_(queue, host_) {}

  double* host() { return host_.data(); }
  double* gpu() { return gpu_.data(); }

  // Returns the numbers as they are on the GPU afterwards.
  template <typename Function, typename Range>
  std::vector<double> RunOnGpu(const Function& function, const std::vector<Range>& ranges,
                               const std::string& name) {
    for (const Range& range : ranges) {
      if (!queue_.device().is_cuda()) {
        HostQueue(queue_).Run([&function, range] { function.EvaluateOnHost(range); });
        queue_.Synchronize();
        continue;
      }
      const ScopedDevice current(queue_.device());
      const ScopedWork work(queue_);
      const Status status = function.EvaluateOnGpu(range, queue_.stream());
      if (!status.ok()) Fail(status.code(), name, ": ", status.message());
    }
    return gpu_.Download(queue_);
  }

  // For the ranges that ranges_at(numbers) gives.
  template <typename Function, typename RangesAt>
  bool Agree(const Function& function, const RangesAt& ranges_at, const std::string& name) {
    const std::vector<double> on_gpu = RunOnGpu(function, ranges_at(gpu()), name);
    for (const auto& range : ranges_at(host())) function.EvaluateOnHost(range);
    return std::equal(on_gpu.begin(), on_gpu.end(), host_.begin(),
                      [](double a, double b) { return AreClose(a, b, kCheckTolerance); });
  }

 private:
  const Queue& queue_;
  std::vector<double> host_;
  Array<double> gpu_;
};

// From an array of the caller's, which is on the host or on the queue's device.
template <typename T>
void FetchElements(const Queue& queue, T* to, const T* from, int64_t count) {
  if (DeviceOf(from) == kHost) {
    std::copy_n(from, count, to);
  } else {
    queue.Copy(to, from, count);
  }
}

// The first entries of a batch, evaluated with and without Jacobians. The numbers are the residuals
// of both, and then each argument's Jacobians.
class BatchCheck {
 public:
  BatchCheck(const DeviceProblem& problem, int batch)
      : problem_(problem),
        queue_(problem.device().queue()),
        number_(batch),
        batch_(problem.description().batches[batch]),
        sizes_(batch_.shape.parameter_sizes),
        count_(std::min(kCheckedEntries, batch_.shape.num_entries)),
        rows_(count_ * batch_.shape.num_residuals) {}

  bool Agrees(const Point& start) {
    TwinValues values(
        queue_, std::vector<double>(rows_ * std::accumulate(sizes_.begin(), sizes_.end(), 2), NAN));
    const DeviceProblem::Inputs& inputs = problem_.batches()[number_].on_device;
    for (const Batch::Argument& argument : batch_.arguments) {
      parameters_.push_back(start.values + problem_.arrays()[argument.array].first_value);
    }
    const std::vector<double> on_gpu =
        values.RunOnGpu(*batch_.function, RangesAt(values.gpu(), inputs),
                        NameOfBatch(problem_.description(), number_));
    for (const ResidualRange& range : RangesAt(values.host(), FetchInputs(inputs))) {
      batch_.function->EvaluateOnHost(range);
    }
    for (int64_t row = 0; row < rows_; ++row) {
      if (!RowAgrees(row, on_gpu.data(), values.host())) return false;
    }
    return true;
  }

 private:
  std::vector<ResidualRange> RangesAt(double* values, const DeviceProblem::Inputs& inputs) {
    jacobians_.clear();
    double* next = values + 2 * rows_;
    for (const int size : sizes_) jacobians_.push_back(std::exchange(next, next + rows_ * size));
    indices_ = inputs.indices;
    std::vector<ResidualRange> ranges(2, {0, count_, inputs.measurements, parameters_.data(),
                                          indices_.data(), nullptr, false, values});
    ranges[1].jacobians = jacobians_.data();
    ranges[1].residuals += rows_;
    return ranges;
  }

  // Copies the entries' blocks to the host, one after another, and points parameters_ to them.
  DeviceProblem::Inputs FetchInputs(const DeviceProblem::Inputs& on_gpu) {
    std::vector<int> indices(count_);
    blocks_.resize(batch_.arity());
    for (int k = 0; k < batch_.arity(); ++k) {
      queue_.Copy(indices.data(), on_gpu.indices[k], count_);
      queue_.Synchronize();
      const double* array = problem_.description().arrays[batch_.arguments[k].array].values.data();
      blocks_[k].resize(count_ * sizes_[k]);
      for (int64_t i = 0; i < count_; ++i) {
        FetchElements(queue_, &blocks_[k][i * sizes_[k]], array + int64_t{indices[i]} * sizes_[k],
                      sizes_[k]);
      }
      parameters_[k] = blocks_[k].data();
    }
    Span<const char> measurements = batch_.shape.measurements;
    if (DeviceOf(measurements.data()) != kHost) {
      const int64_t size = batch_.shape.functor_size;
      functors_ = Array<char>(GetDevice(kHost), size > 0 ? count_ * size : measurements.size());
      queue_.Copy(functors_.data(), measurements.data(), functors_.size());
      measurements = functors_;
    }
    queue_.Synchronize();
    in_order_.resize(count_);
    std::iota(in_order_.begin(), in_order_.end(), 0);
    return {std::vector<const int*>(batch_.arity(), in_order_.data()), measurements.data()};
  }

  // Calls visit(place among the numbers, parameter) for each derivative of a residual.
  template <typename Visit>
  void ForEachDerivative(int64_t row, const Visit& visit) const {
    const int64_t entry = row / batch_.shape.num_residuals;
    int64_t first = 2 * rows_;
    for (int k = 0; k < batch_.arity(); first += rows_ * sizes_[k++]) {
      for (int j = 0; j < sizes_[k]; ++j) {
        visit(first + row * sizes_[k] + j, blocks_[k][entry * sizes_[k] + j]);
      }
    }
  }

  // A residual may be a small difference of large terms, whose size its derivatives tell. The host
  // may leave out those by constant blocks.
  bool RowAgrees(int64_t row, const double* on_gpu, const double* on_host) const {
    double slope = 0;
    double terms = 0;
    ForEachDerivative(row, [&](int64_t at, double parameter) {
      if (!std::isfinite(on_host[at])) return;
      slope += std::abs(on_host[at]);
      terms += std::abs(on_host[at] * parameter);
    });
    const double scale = kCheckTolerance * (1 + terms) + slope / 100;
    bool agrees = AreClose(on_gpu[row], on_host[row], scale) &&
                  AreClose(on_gpu[rows_ + row], on_host[rows_ + row], scale);
    if (!std::isfinite(on_host[rows_ + row])) return agrees;
    ForEachDerivative(row, [&](int64_t at, double /*parameter*/) {
      agrees = agrees && (!std::isfinite(on_host[at]) ||
                          AreClose(on_gpu[at], on_host[at], slope + kCheckTolerance));
    });
    return agrees;
  }

  const DeviceProblem& problem_;
  const Queue& queue_;
  int number_;
  const Batch& batch_;
  Span<const int> sizes_;
  int64_t count_;
  int64_t rows_;
  // The lists of the last ranges.
  std::vector<const double*> parameters_;
  std::vector<const int*> indices_;
  std::vector<void*> jacobians_;
  std::vector<std::vector<double>> blocks_;
  std::vector<int> in_order_;
  Array<char> functors_;
};

// At squared norms from about 1e-6 to 1e8, none of them round.
bool LossAgrees(const Queue& queue, const Batch& batch, const std::string& name) {
  const int64_t count = std::min(kCheckedEntries, batch.shape.num_entries);
  std::vector<double> rho(3 * count, NAN);
  for (int64_t i = 0; i < count; ++i)
    rho[3 * i] = 1.1e-6 * std::pow(8.7, (i + 8) % kCheckedEntries);
  const auto ranges_at = [&](double* at) { return std::vector<LossRange>{{0, count, at}}; };
  return TwinValues(queue, std::move(rho)).Agree(*batch.loss, ranges_at, name);
}

// At the first block. The numbers are x, a step, x ⊞ step and the derivative.
bool ManifoldAgrees(const Queue& queue, const ParameterArray& array, const std::string& name) {
  const int size = array.size;
  std::vector<double> values(2 * size + array.tangent_size * (size + 1), NAN);
  FetchElements(queue, values.data(), static_cast<const double*>(array.values.data()), size);
  queue.Synchronize();
  for (int j = 0; j < array.tangent_size; ++j) values[size + j] = 0.013 / (j + 1);
  const auto ranges_at = [&](double* x) {
    double* moved = x + size + array.tangent_size;
    return std::vector<ManifoldRange>{{0, 1, x, x + size, moved}, {0, 1, x, nullptr, moved + size}};
  };
  return TwinValues(queue, std::move(values)).Agree(*array.manifold, ranges_at, name);
}

bool IsChecked(const FunctionTraits& traits) {
  return traits.needs_check && traits.runs_on_host && traits.runs_on_gpu;
}

}  // namespace

void CheckAgainstHost(DeviceProblem& problem, const Point& start,
                      std::vector<std::string>& warnings) {
  const ScopedTrace trace("check against the host");
  constexpr const char* kDiffers =
      " other results on the GPU than on the CPU, as happens if host code is called there";
  const ProblemDescription& description = problem.description();
  const Queue& queue = problem.device().queue();
  for (int b = 0; b < SizeOf(description.batches); ++b) {
    const Batch& batch = description.batches[b];
    const auto warn = [&](const auto&... reason) {
      warnings.push_back(
          Concat(NameOfBatch(description, b), " was evaluated on the CPU, since ", reason...));
    };
    const FunctionTraits loss = batch.loss ? batch.loss->traits() : FunctionTraits();
    if (batch.host_pointer != nullptr) {
      warn("its functors hold a pointer or a reference to host memory");
    } else if (batch.shape.runs_on_gpu && loss.needs_check && !loss.runs_on_gpu) {
      warn("its loss holds a pointer or a reference to host memory");
    }
    if (!problem.batches()[b].is_resident || batch.shape.num_entries == 0) continue;
    const bool differs = IsChecked(batch.shape) && !BatchCheck(problem, b).Agrees(start);
    if (differs || (IsChecked(loss) && !LossAgrees(queue, batch, NameOfBatch(description, b)))) {
      problem.MoveToHost(b);
      warn(differs ? "its functors give" : "its loss gives", kDiffers);
    }
  }
  for (int a = 0; a < SizeOf(description.arrays); ++a) {
    const ParameterArray& array = description.arrays[a];
    if (!array.manifold || array.values.empty() || !IsChecked(array.manifold->shape())) continue;
    const std::string name = Concat("the manifold of parameter array ", a);
    Require(ManifoldAgrees(queue, array, name), name, " gives", kDiffers,
            "; kRunsOnGpu = false keeps it on the CPU");
  }
}

}  // namespace occator::internal
