#include "internal/least_squares/problem/device_problem.h"

#include <algorithm>

#include "internal/device/trace.h"
#include "internal/least_squares/problem/import_kernels.h"

namespace occator::internal {
namespace {

constexpr int64_t kDoubleBytes = sizeof(double);

// One element of an array in any device's memory.
template <typename T>
T ElementOfArray(const void* array, int64_t index) {
  T element;
  CopyAndWait(&element, static_cast<const T*>(array) + index, sizeof(T), DeviceOf(array), 1);
  return element;
}

}  // namespace

bool RunsOnGpu(const Batch& batch) {
  return batch.shape.runs_on_gpu && (!batch.loss || batch.loss->traits().runs_on_gpu);
}

DeviceProblem::DeviceProblem(const ProblemDescription& description, SolverDevice& device,
                             bool for_evaluation)
    : description_(description), arena_(device), copies_(description.batches.size()) {
  const auto room_for = [&](const std::vector<double>& bounds) {
    return bounds.empty() ? nullptr : arena_.Allocate<double>(SizeOf(bounds));
  };
  for (const ParameterArray& array : description.arrays) {
    arrays_.push_back({num_blocks_, num_values_, arena_.Upload(array.held), room_for(array.lower),
                       room_for(array.upper)});
    num_blocks_ = CheckedInt(num_blocks_ + array.num_blocks());
    num_values_ += array.values.size();
  }
  constexpr int64_t kMostRawBytes = 8 << 20;
  for (int b = 0; b < SizeOf(description.batches); ++b) {
    const Batch& batch = description.batches[b];
    const int64_t count = batch.shape.num_entries;
    Residuals& residuals = batches_.emplace_back();
    residuals.first_row = std::exchange(num_rows_, CheckedInt(num_rows_ + count));
    residuals.first_cell =
        std::exchange(num_cells_, CheckedInt(num_cells_ + count * batch.arity()));
    residuals.is_resident = device.is_host() || RunsOnGpu(batch);
    if (for_evaluation && (device.is_host() || !residuals.is_resident)) RequireHostCode(b);
    for (const Batch::Argument& argument : batch.arguments) {
      copies_[b].indices.push_back(arena_.Allocate<int>(count));
      residuals.on_device.indices.push_back(copies_[b].indices.back());
      if (DeviceOf(argument.indices.data()) == device.device().id()) continue;
      raw_bytes_ = std::clamp(count * argument.indices.index_bytes(), raw_bytes_, kMostRawBytes);
    }
  }
  if (raw_bytes_ > 0) raw_indices_ = arena_.Allocate<char>(raw_bytes_);
}

void DeviceProblem::RequireHostCode(int b) const {
  const Batch& batch = description_.batches[b];
  if (batch.shape.runs_on_host && (!batch.loss || batch.loss->traits().runs_on_host)) return;
  Fail(StatusCode::kInvalidInput, NameOfBatch(description_, b),
       " would have to be evaluated on the CPU, and cannot be",
       batch.gpu_pointer != nullptr ? ", since its functors point into a GPU's memory" : "");
}

void DeviceProblem::MoveToHost(int batch) {
  RequireHostCode(batch);
  batches_[batch].is_resident = false;
  MirrorIndices(batch);
  LoadMeasurements(batch);
}

bool DeviceProblem::LoadIndices() {
  const ScopedTrace trace("load indices");
  Tally* tally = device().StartTally();
  for (int b = 0; b < SizeOf(batches_); ++b) {
    for (int k = 0; k < description_.batches[b].arity(); ++k) LoadArgument(b, k, tally);
  }
  const Tally result = device().ReadTally();
  if (result.failed()) FailAtCell(result.failed_item());
  for (int b = 0; b < SizeOf(batches_); ++b) {
    batches_[b].is_resident = device().is_host() || RunsOnGpu(description_.batches[b]);
    if (!batches_[b].is_resident) MirrorIndices(b);
  }
  return !std::exchange(has_indices_, true) || result.maxima[0] != 0;
}

void DeviceProblem::LoadArgument(int batch, int argument, Tally* tally) {
  const auto& [array, indices] = description_.batches[batch].arguments[argument];
  const int arity = description_.batches[batch].arity();
  const int bytes = indices.index_bytes();
  const bool in_place = DeviceOf(indices.data()) == device().device().id();
  const int64_t step = in_place ? indices.size() : raw_bytes_ / bytes;
  for (int64_t done = 0; done < indices.size(); done += step) {
    const int64_t count = std::min(step, indices.size() - done);
    const char* from = static_cast<const char*>(indices.data()) + done * bytes;
    if (!in_place) device().Import(raw_indices_, from, count * bytes);
    ForEach(arena_.queue(), count,
            ImportIndices{in_place ? from : raw_indices_, copies_[batch].indices[argument] + done,
                          description_.arrays[array].num_blocks(),
                          batches_[batch].first_cell + done * arity + argument, tally, arity, bytes,
                          has_indices_});
  }
}

void DeviceProblem::MirrorIndices(int batch) {
  const std::vector<Batch::Argument>& arguments = description_.batches[batch].arguments;
  std::vector<const int*>& on_host = batches_[batch].on_host.indices;
  on_host.resize(arguments.size());
  copies_[batch].host_indices.resize(arguments.size());
  for (int k = 0; k < SizeOf(arguments); ++k) {
    const IndexSpan& indices = arguments[k].indices;
    on_host[k] = static_cast<const int*>(indices.data());
    if (indices.index_bytes() == sizeof(int) && DeviceOf(indices.data()) == kHost) continue;
    Buffer<int>& copy = copies_[batch].host_indices[k];
    copy.resize(indices.size());
    arena_.queue().Copy(copy.data(), copies_[batch].indices[k], indices.size());
    arena_.queue().Synchronize();
    on_host[k] = copy.data();
  }
}

void DeviceProblem::FailAtCell(int64_t cell) const {
  int b = static_cast<int>(batches_.size()) - 1;
  while (batches_[b].first_cell > cell) --b;
  const Batch& batch = description_.batches[b];
  const int64_t entry = (cell - batches_[b].first_cell) / batch.arity();
  const int64_t k = (cell - batches_[b].first_cell) % batch.arity();
  const auto& [array, indices] = batch.arguments[k];
  const int64_t index = indices.index_bytes() == sizeof(int)
                            ? ElementOfArray<int>(indices.data(), entry)
                            : ElementOfArray<int64_t>(indices.data(), entry);
  throw EntryError({b, entry},
                   Concat("argument ", k, " has the index ", index, ", and parameter array ", array,
                          " has ", description_.arrays[array].num_blocks(), " blocks"));
}

template <typename T>
const T* DeviceProblem::BringToDevice(Span<const T> array, int64_t capacity, T*& copy) {
  if (array.empty()) return nullptr;
  if (DeviceOf(array.data()) == device().device().id()) return array.data();
  if (copy == nullptr) copy = arena_.Allocate<T>(capacity);
  device().Import(copy, array.data(), array.size() * int64_t{sizeof(T)});
  return copy;
}

const void* DeviceProblem::BringToHost(const void* array, int64_t bytes, Array<char>& copy) {
  if (bytes == 0) return nullptr;
  const int source = DeviceOf(array);
  if (source == kHost) return array;
  GrowTo(GetDevice(kHost), bytes, &copy);
  CopyAndWait(copy.data(), array, bytes, source, 1);
  return copy.data();
}

void DeviceProblem::LoadMeasurements() {
  const ScopedTrace trace("load measurements");
  for (int b = 0; b < SizeOf(batches_); ++b) LoadMeasurements(b);
}

void DeviceProblem::LoadMeasurements(int b) {
  const Batch& batch = description_.batches[b];
  const Span<const char> measurements = batch.shape.measurements;
  Residuals& residuals = batches_[b];
  Copies& copies = copies_[b];
  const int64_t most_weights = batch.shape.num_entries * std::max(batch.shape.num_residuals, 1);
  residuals.on_device.weights = BringToDevice(batch.weights, most_weights, copies.weights);
  if (residuals.is_resident) {
    residuals.on_device.measurements =
        BringToDevice(measurements, measurements.size(), copies.measurements);
    return;
  }
  residuals.on_host.measurements =
      BringToHost(measurements.data(), measurements.size(), copies.host_measurements);
  residuals.on_host.weights = static_cast<const double*>(
      BringToHost(batch.weights.data(), batch.weights.size() * kDoubleBytes, copies.host_weights));
}

void DeviceProblem::LoadValues(Point& point) {
  const ScopedTrace trace("load values");
  point.is_mirrored = false;
  for (int a = 0; a < SizeOf(arrays_); ++a) {
    const ParameterArray& array = description_.arrays[a];
    device().Import(point.values + arrays_[a].first_value, array.values.data(),
                    array.values.size() * kDoubleBytes);
    device().Import(arrays_[a].lower, array.lower.data(), SizeOf(array.lower) * kDoubleBytes);
    device().Import(arrays_[a].upper, array.upper.data(), SizeOf(array.upper) * kDoubleBytes);
  }
  ForEach(arena_.queue(), num_values_, RequireFinite{point.values, device().StartTally()});
  const Tally result = device().ReadTally();
  if (!result.failed()) return;
  int a = static_cast<int>(arrays_.size()) - 1;
  while (arrays_[a].first_value > result.failed_item()) --a;
  const ParameterArray& array = description_.arrays[a];
  const int64_t index = result.failed_item() - arrays_[a].first_value;
  Fail(StatusCode::kInvalidInput, "parameter array ", a, ", block ", index / array.size,
       ": element ", index % array.size, " is ",
       ElementOfArray<double>(array.values.data(), index));
}

const double* DeviceProblem::OnHost(Point& point) {
  if (device().is_host()) return point.values;
  if (!point.is_mirrored) {
    if (point.mirror.size() < num_values_) {
      point.mirror = Array<double>::Pinned(device().device(), num_values_);
    }
    arena_.queue().Copy(point.mirror.data(), point.values, num_values_);
    arena_.queue().Synchronize();
    point.is_mirrored = true;
  }
  return point.mirror.data();
}

void DeviceProblem::StoreValues(Point& point) {
  const ScopedTrace trace("store values");
  const int id = device().device().id();
  const double* on_host = nullptr;
  const auto is_elsewhere = [&](const ParameterArray& array) {
    return !array.values.empty() && DeviceOf(array.values.data()) != id;
  };
  if (std::any_of(description_.arrays.begin(), description_.arrays.end(), is_elsewhere)) {
    // Whichever point has the result, one buffer serves every solve.
    const bool borrows = point.mirror.size() == 0;
    if (borrows) std::swap(point.mirror, result_);
    on_host = OnHost(point);
    if (borrows) std::swap(point.mirror, result_);
    point.is_mirrored = !borrows;
  }
  // The copies that can fail come first.
  for (const bool to_host : {false, true}) {
    for (int a = 0; a < SizeOf(arrays_); ++a) {
      const Span<double> values = description_.arrays[a].values;
      const int target = DeviceOf(values.data());
      if (values.empty() || (target == kHost) != to_host) continue;
      const double* from = (target == id ? point.values : on_host) + arrays_[a].first_value;
      if (target == id && !to_host) {
        arena_.queue().Copy(values.data(), from, values.size());
      } else {
        CopyAndWait(values.data(), from, values.size() * kDoubleBytes, target,
                    device().num_threads());
      }
    }
    if (!to_host) arena_.queue().Synchronize();
  }
}

}  // namespace occator::internal
