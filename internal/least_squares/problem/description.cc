#include "internal/least_squares/problem/description.h"

#include <algorithm>
#include <limits>

#include "internal/base/integers.h"
#include "internal/device/device.h"

namespace occator::internal {
namespace {

template <typename Items, typename Count>
int64_t SumOver(const Items& items, const Count& count) {
  int64_t sum = 0;
  for (const auto& item : items) sum += count(item);
  return sum;
}

// Calls visit(data, parts of its name...) for each of the caller's arrays.
template <typename Visit>
void ForEachArray(const ProblemDescription& problem, const Visit& visit) {
  for (int a = 0; a < SizeOf(problem.arrays); ++a) {
    visit(problem.arrays[a].values.data(), "the values of parameter array ", a);
  }
  for (int b = 0; b < SizeOf(problem.batches); ++b) {
    const Batch& batch = problem.batches[b];
    visit(batch.shape.measurements.data(), "the measurements of residual batch ", b);
    visit(batch.weights.data(), "the weights of residual batch ", b);
    visit(batch.gpu_pointer, "the arrays behind the pointers in the functors of residual batch ",
          b);
    for (const Batch::Argument& argument : batch.arguments) {
      visit(argument.indices.data(), "the indices of residual batch ", b);
    }
  }
}

}  // namespace

bool ProblemDescription::has_bounds() const {
  return std::any_of(arrays.begin(), arrays.end(),
                     [](const ParameterArray& array) { return array.has_bounds(); });
}

bool ProblemDescription::runs_on_host() const {
  const auto batch_does = [](const Batch& batch) {
    return batch.shape.runs_on_host && (!batch.loss || batch.loss->traits().runs_on_host);
  };
  const auto array_does = [](const ParameterArray& array) {
    return !array.manifold || array.manifold->shape().runs_on_host;
  };
  return std::all_of(batches.begin(), batches.end(), batch_does) &&
         std::all_of(arrays.begin(), arrays.end(), array_does);
}

int64_t ProblemDescription::num_blocks() const {
  return SumOver(arrays, [](const ParameterArray& array) { return array.num_blocks(); });
}

int64_t ProblemDescription::num_rows() const {
  return SumOver(batches, [](const Batch& batch) { return batch.shape.num_entries; });
}

int64_t ProblemDescription::num_values() const {
  return SumOver(arrays, [](const ParameterArray& array) { return array.values.size(); });
}

int64_t ProblemDescription::num_unknowns() const {
  return SumOver(arrays, [](const auto& array) { return array.num_blocks() * array.tangent_size; });
}

int64_t ProblemDescription::num_jacobian_values() const {
  return SumOver(batches, [&](const Batch& batch) {
    return batch.shape.num_entries * batch.shape.num_residuals *
           SumOver(batch.arguments, [&](const auto& it) { return arrays[it.array].tangent_size; });
  });
}

int64_t ProblemDescription::num_residuals() const {
  return SumOver(batches, [](const Batch& batch) {
    return batch.shape.num_entries * batch.shape.num_residuals;
  });
}

EntryId EntryOfRow(const ProblemDescription& problem, int64_t row) {
  EntryId id = {0, row};
  while (id.entry >= problem.batches[id.batch].shape.num_entries) {
    id.entry -= problem.batches[id.batch++].shape.num_entries;
  }
  return id;
}

std::string NameOfBatch(const ProblemDescription& problem, int batch) {
  const std::string& name = problem.batches[batch].name;
  return name.empty() ? Concat("residual batch ", batch) : name;
}

std::string NameOf(const EntryId& id) {
  return Concat("residual batch ", id.batch, ", entry ", id.entry);
}

int CheckedInt(int64_t number) {
  // Kernels may count a little past the end of a table.
  constexpr int kMargin = 1 << 16;
  if (number > std::numeric_limits<int>::max() - kMargin) throw TooLarge();
  return static_cast<int>(number);
}

int DeviceOfArrays(const ProblemDescription& problem) {
  int gpu = kHost;
  ForEachArray(problem, [&](const void* data, const auto&... name) {
    const int device = DeviceOf(data);
    if (device == kHost) return;
    Require(gpu == kHost || gpu == device, name..., " are on ", DeviceName(device),
            ", and other arrays of the problem on ", DeviceName(gpu));
    gpu = device;
  });
  return gpu;
}

std::string NameOfArrayOn(const ProblemDescription& problem, int device) {
  std::string found;
  ForEachArray(problem, [&](const void* data, const auto&... name) {
    if (found.empty() && DeviceOf(data) == device) found = Concat(name...);
  });
  return found;
}

}  // namespace occator::internal
