#include "internal/cholesky/placement/placement.h"

#include <algorithm>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "internal/analysis/subtree_mapping.h"
#include "internal/base/error.h"
#include "internal/base/page_release.h"
#include "internal/cholesky/placement/factor_structure.h"
#include "internal/cholesky/placement/factorizer_choice.h"
#include "internal/cholesky/placement/host_share.h"
#include "internal/cholesky/placement/memory_budget.h"
#include "internal/cholesky/placement/rank_placement.h"
#include "internal/device/selection.h"

namespace occator::internal {
namespace {

// The entries of a lower triangle from which a GPU is worth starting.
constexpr int kEntriesWorthAGpu = 100'000;
// Those from which the analysis leaves megabytes behind.
constexpr int kEntriesWorthTrimming = 100'000;

// Tries one matrix on one list of devices after another.
template <typename T>
class Placer {
 public:
  Placer(const SymmetricInput& input, const SparseCholeskyOptions& options, bool is_automatic,
         int device_of_arrays)
      : input_(input),
        options_(options),
        device_of_arrays_(device_of_arrays),
        budget_(options.memory_limit, is_automatic) {}

  // The last attempt, if any.
  std::unique_ptr<Placement<T>> OnHost() {
    std::optional<ScopedPageRelease> release;
    if (input_.pattern().num_entries() >= kEntriesWorthTrimming) release.emplace();
    auto placement = Try(std::move(HostStructure()), {kHost}, {1});
    if (!placement) Fail(StatusCode::kOutOfMemory, shortage());
    return placement;
  }

  // Null if it does not fit.
  std::unique_ptr<Placement<T>> OnGpus(const std::vector<int>& devices) {
    if (!gpu_structure_)
      gpu_structure_ = FindStructure(input_.pattern(), options_, /*on_gpu=*/true);
    // Free memory differs from run to run, so it decides the shares only if shares in proportion to
    // the total memory do not fit.
    auto placement = Try(*gpu_structure_, devices, Capacities(devices, /*by_free_memory=*/false));
    if (placement || devices.size() == 1) return placement;
    return Try(*gpu_structure_, devices, Capacities(devices, /*by_free_memory=*/true));
  }

  // The GPUs take as much of the factor as fits, and the host the rest. Null if nothing fits.
  std::unique_ptr<Placement<T>> OnGpusAndHost(std::vector<int> devices) {
    const std::vector<double> capacities = Capacities(devices, /*by_free_memory=*/true);
    devices.push_back(kHost);
    return PlaceWithHost<T>(HostStructure(), devices, capacities, options_,
                            [&](const SparseCholeskyOptions& options, Placement<T>* placement) {
                              return ChooseFactorizer(input_, options, device_of_arrays_, &budget_,
                                                      placement);
                            });
  }

  // Of the last attempt on GPUs alone.
  int64_t factor_bytes() const { return factor_bytes_; }
  // Why the last attempt did not fit.
  const std::string& shortage() const { return budget_.shortage(); }

 private:
  SymbolicAnalysis& HostStructure() {
    gpu_structure_.reset();
    if (!host_structure_) {
      host_structure_ = FindStructure(input_.pattern(), options_, /*on_gpu=*/false);
    }
    return *host_structure_;
  }

  std::vector<double> Capacities(const std::vector<int>& devices, bool by_free_memory) const {
    std::vector<double> capacities;
    for (const int id : devices) {
      Device& device = GetDevice(id);
      const int64_t bytes = by_free_memory ? device.FreeBytes() : device.properties().total_bytes;
      const int64_t part = bytes / std::count(devices.begin(), devices.end(), id);
      capacities.push_back(static_cast<double>(std::clamp<int64_t>(part, 1, budget_.Limit(id))));
    }
    return capacities;
  }

  std::unique_ptr<Placement<T>> Try(SymbolicAnalysis structure, const std::vector<int>& devices,
                                    const std::vector<double>& capacities) {
    FactorLayout layout = MapSubtrees(std::move(structure.tree), capacities);
    std::unique_ptr<Placement<T>> placement =
        StartPlacement<T>(structure, devices, std::move(layout));
    factor_bytes_ = 0;
    for (const auto& share : placement->summary.shares) factor_bytes_ += share.factor_bytes;
    if (!ChooseFactorizer(input_, options_, device_of_arrays_, &budget_, placement.get()))
      return nullptr;
    return placement;
  }

  const SymmetricInput& input_;
  const SparseCholeskyOptions& options_;
  int device_of_arrays_;
  MemoryBudget budget_;
  std::optional<SymbolicAnalysis> gpu_structure_;
  std::optional<SymbolicAnalysis> host_structure_;
  int64_t factor_bytes_ = 0;
};

// Whether the GPUs take enough work off the host to repay the messages between them.
bool GpusHelpTheHost(const SparseCholeskySummary& summary) {
  constexpr double kMostOnHost = 0.9;
  double flops = 0;
  for (const auto& share : summary.shares) flops += share.factorization_flops;
  return summary.shares.back().factorization_flops <= kMostOnHost * flops;
}

// One GPU, then that one with more and more of the others, then those with the host, then the CPU.
template <typename T>
std::unique_ptr<Placement<T>> PlaceAutomatically(Placer<T>& placer, int first) {
  if (first == kHost) return placer.OnHost();
  std::unique_ptr<Placement<T>> placement = placer.OnGpus({first});
  std::vector<int> devices;
  if (!placement && IsWorthAdding(first, placer.factor_bytes())) devices.push_back(first);
  for (int id = 0; !placement && id < NumGpus(); ++id) {
    if (id == first || !IsWorthAdding(id, placer.factor_bytes())) continue;
    devices.push_back(id);
    placement = placer.OnGpus(devices);
  }
  if (placement) return placement;
  const std::string reason = placer.shortage();
  if (!devices.empty()) placement = placer.OnGpusAndHost(devices);
  const bool shares = placement && GpusHelpTheHost(placement->summary);
  if (!shares) placement = placer.OnHost();
  placement->summary.warnings.push_back(Concat(
      shares ? "the host holds a share of the factor" : "the CPU is used", ", since ", reason));
  return placement;
}

}  // namespace

template <typename T>
std::unique_ptr<Placement<T>> PlaceFactor(const SymmetricInput& input,
                                          const SparseCholeskyOptions& options,
                                          int device_of_arrays, RankTeam* team) {
  if (team != nullptr) return PlaceOnRanks<T>(input, options, *team);
  std::vector<int> requested = RequestedShares(options.devices);
  const bool is_named = !requested.empty();
  if (KeepsTriangularFactor(options.factorizer)) {
    Require(std::is_same_v<T, double> && (!is_named || requested[0] == kHost),
            "Factorizer::kSimplicial and kSupernodal keep their factors on the CPU, in double");
    requested = {kHost};
  }
  Placer<T> placer(input, options, /*is_automatic=*/requested.empty(), device_of_arrays);
  if (requested.empty()) {
    const bool worth_a_gpu = input.pattern().num_entries() >= kEntriesWorthAGpu;
    std::vector<std::string> passed_over;
    auto placement =
        PlaceAutomatically(placer, AutomaticDevice(device_of_arrays, worth_a_gpu, &passed_over));
    std::vector<std::string>& warnings = placement->summary.warnings;
    warnings.insert(warnings.begin(), passed_over.begin(), passed_over.end());
    return placement;
  }
  const bool has_host = requested.back() == kHost;
  if (has_host) requested.pop_back();
  auto placement = requested.empty() ? placer.OnHost()
                   : has_host        ? placer.OnGpusAndHost(requested)
                                     : placer.OnGpus(requested);
  if (!placement) {
    Fail(StatusCode::kOutOfMemory, placer.shortage(), "; add a device",
         std::is_same_v<T, double> ? " or use single precision" : "");
  }
  placement->is_explicit = is_named;
  return placement;
}

template std::unique_ptr<Placement<float>> PlaceFactor(const SymmetricInput&,
                                                       const SparseCholeskyOptions&, int,
                                                       RankTeam*);
template std::unique_ptr<Placement<double>> PlaceFactor(const SymmetricInput&,
                                                        const SparseCholeskyOptions&, int,
                                                        RankTeam*);

}  // namespace occator::internal
