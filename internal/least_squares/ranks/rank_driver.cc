#include "internal/least_squares/ranks/rank_driver.h"

#include <string_view>
#include <utility>

#include "internal/device/selection.h"
#include "internal/least_squares/problem/together.h"

namespace occator::internal {
namespace {

// Fails on each rank whose value is not the first one's.
template <typename T, typename... Name>
void RequireSameOnRanks(Communicator& ranks, const T& value, const Name&... name) {
  const std::vector<T> values = ranks.AllGather(value);
  Require(value == values.front(), "it differs from rank 0 in ", name...);
}

template <typename T>
size_t HashOf(Span<const T> list) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(list.data()), list.size() * sizeof(T)});
}

}  // namespace

void RankDriver::SetLocal(int array) {
  if (IsLocal(array)) return;
  Forget();
  if (array >= SizeOf(is_local_)) is_local_.resize(array + 1);
  is_local_[array] = true;
}

void RankDriver::Together(EntryId* entry, const std::function<void()>& work) {
  const auto name_rank = [&](const Status& status) {
    // That concerns the whole run.
    if (status.code() == StatusCode::kNotConverged || ranks_.size() == 1) throw Error(status);
    Fail(status.code(), "rank ", ranks_.failed_rank(), ": ", status.message());
  };
  try {
    internal::Together(&ranks_, work);
  } catch (const EntryError& error) {
    *entry = error.id();
    name_rank(error.status());
  } catch (const Error& error) {
    name_rank(error.status());
  } catch (const std::bad_alloc&) {
    name_rank(CurrentExceptionAsStatus());
  }
}

SolverOptions RankDriver::WithDefaults(const ProblemDescription& problem,
                                       SolverOptions options) const {
  if (const int gpu = DeviceOfArrays(problem);
      gpu != kHost && RequestedDevices(options.devices).empty()) {
    options.devices = {gpu};
  }
  if (defaults_) defaults_(options);
  return options;
}

SolverOptions RankDriver::AgreeOn(SolverOptions options) const {
  const auto require_same = [&](const char* name, const auto& value) {
    RequireSameOnRanks(ranks_, value, "the option ", name);
  };
  require_same("linear_solver", options.linear_solver);
  require_same("factorizer", options.factorizer);
  require_same("reuse_factor", int{options.reuse_factor});
  require_same("precision", options.precision);
  require_same("max_iterations", options.max_iterations);
  require_same("max_seconds", options.max_seconds);
  require_same("function_tolerance", options.function_tolerance);
  require_same("gradient_tolerance", options.gradient_tolerance);
  require_same("parameter_tolerance", options.parameter_tolerance);
  require_same("initial_trust_region_radius", options.initial_trust_region_radius);
  if (ranks_.Any(options.interrupted != nullptr)) {
    options.interrupted = [&ranks = ranks_, own = options.interrupted] {
      return ranks.Any(own && own());
    };
  }
  return options;
}

ProblemDescription RankDriver::CopyOf(const ProblemDescription& problem) {
  ProblemDescription share = problem;
  values_.resize(share.arrays.size());
  for (int a = 0; a < SizeOf(share.arrays); ++a) {
    ParameterArray& array = share.arrays[a];
    values_[a].resize(array.values.size());
    if (!array.values.empty()) {
      CopyAndWait(values_[a].data(), array.values.data(), array.values.size() * sizeof(double),
                  DeviceOf(array.values.data()), 1);
    }
    array.values = {values_[a].data(), SizeOf(values_[a])};
    array.num_replicated = IsLocal(a) ? 0 : array.num_blocks();
  }
  return share;
}

void RankDriver::RequireSameArrays(const ProblemDescription& share) const {
  RequireSameOnRanks(ranks_, share.arrays.size(),
                     "the number of parameter arrays; add an empty one where a rank has no blocks");
  for (int a = 0; a < SizeOf(share.arrays); ++a) {
    const ParameterArray& array = share.arrays[a];
    RequireSameOnRanks(ranks_, int{IsLocal(a)}, "whether parameter array ", a, " is local");
    RequireSameOnRanks(ranks_, std::array{array.size, array.tangent_size, array.manifold ? 1 : 0},
                       "the block size or the manifold of parameter array ", a);
    if (IsLocal(a)) continue;
    RequireSameOnRanks(ranks_, HashOf<double>(array.values), "the values of parameter array ", a,
                       "; if each rank has blocks of its own there, call SetLocal");
    std::vector<HeldMask> held = array.held;
    held.resize(array.num_blocks());
    RequireSameOnRanks(ranks_, HashOf<HeldMask>(held),
                       "what is held or constant in parameter array ", a);
    RequireSameOnRanks(ranks_, std::array{HashOf<double>(array.lower), HashOf<double>(array.upper)},
                       "the bounds of parameter array ", a);
  }
}

void RankDriver::Store(const ProblemDescription& problem) {
  // Devices of different kinds may have rounded the replicated blocks differently.
  for (int a = 0; a < SizeOf(values_); ++a) {
    if (!IsLocal(a)) ranks_.Broadcast(values_[a], /*root=*/0);
  }
  // What can fail comes first: a queue for a GPU's arrays, and then the copies to them.
  const int gpu = DeviceOfArrays(problem);
  const OwnedQueue queue(GetDevice(gpu), 1);
  for (const bool to_host : {false, true}) {
    ranks_.Barrier();
    for (int a = 0; a < SizeOf(values_); ++a) {
      const Span<double> values = problem.arrays[a].values;
      if ((DeviceOf(values.data()) == kHost) != to_host) continue;
      if (to_host) {
        std::copy(values_[a].begin(), values_[a].end(), values.data());
      } else {
        queue.Copy(values.data(), values_[a].data(), values.size());
      }
    }
    if (!to_host) queue.Synchronize();
  }
}

void RankDriver::Solve(const ProblemDescription& problem, const DriverOptions& options,
                       DriverReport& report) {
  Require(options.devices.size() == 1, "a rank takes one device, and was given ",
          options.devices.size());
  try {
    ProblemDescription share = CopyOf(problem);
    RequireSameArrays(share);
    if (!driver_) driver_ = std::make_unique<ShareDriver>(ranks_);
    driver_->Solve(std::move(share), options, report);
    if (report.has_result()) Store(problem);
  } catch (...) {
    Forget();
    throw;
  }
  if (!report.minimizer.evaluation_failed) return;
  const bool knows_cause = report.failed_entry.batch >= 0 || report.failed_block >= 0;
  if (ranks_.Any(knows_cause) && !knows_cause) ranks_.Barrier();
}

}  // namespace occator::internal
