#include "internal/cholesky/placement/placement.h"

#include <algorithm>
#include <limits>
#include <map>
#include <string>
#include <type_traits>
#include <utility>

#include "internal/analysis/amalgamation.h"
#include "internal/analysis/ordering_cost.h"
#include "internal/analysis/panels.h"
#include "internal/analysis/subtree_mapping.h"
#include "internal/analysis/symbolic_analysis.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/cholesky/accuracy/condition_probe.h"
#include "internal/cholesky/accuracy/refinement.h"
#include "internal/device/selection.h"

namespace occator::internal {
namespace {

// The entries of a lower triangle from which a GPU is worth starting.
constexpr int kEntriesWorthAGpu = 100'000;
// Wider supernodes take longer to invert than a few solves gain from it.
constexpr int kWidthForFewSolves = 2048;

MergeCosts GpuMergeCosts(Workload workload, int64_t nonzeros) {
  // Zeros cost more in a factor several times the size of the L2 cache, which is read from memory.
  constexpr int64_t kFarBeyondCache = 1 << 24;
  MergeCosts costs;
  costs.supernode = nonzeros < kFarBeyondCache ? 256 : 128;
  costs.update_row = 2;
  costs.update_entry = workload == Workload::kManySolves ? 0.02 : 0.1;
  costs.level = workload == Workload::kManySolves ? 500'000 : 100'000;
  costs.max_growth = workload == Workload::kManySolves ? 2 : 0.5;
  return costs;
}

template <typename T>
class Placer {
 public:
  Placer(const SymmetricInput& input, const SparseCholeskyOptions& options, bool is_automatic,
         int device_of_arrays)
      : input_(input),
        options_(options),
        is_automatic_(is_automatic),
        device_of_arrays_(device_of_arrays) {}

  std::unique_ptr<Placement<T>> OnHost() {
    Analyze(/*on_gpu=*/false);
    Divide({kHost}, {1});
    // Packing takes longer than a few of CHOLMOD's solves, and the sweeps are then faster.
    const bool packed = std::is_same_v<T, float> || options_.workload == Workload::kManySolves;
    const bool automatic = options_.factorizer == Factorizer::kAuto;
    if (automatic ? packed || !IsQuickerUnpacked()
                  : options_.factorizer == Factorizer::kMultifrontal) {
      if (Fits() && FitsWith(/*multifrontal=*/true)) return std::move(placement_);
      if (!automatic || packed) Fail(StatusCode::kOutOfMemory, shortage_);
      Divide({kHost}, {1});
    }
    if (Fits() && (packed ? FitsWith(/*multifrontal=*/false) : FitsUnpacked())) {
      return std::move(placement_);
    }
    Fail(StatusCode::kOutOfMemory, shortage_);
  }

  // Null if it does not fit.
  std::unique_ptr<Placement<T>> OnGpus(const std::vector<int>& devices) {
    if (!analyzed_for_gpu_) Analyze(/*on_gpu=*/true);
    // What is free differs from run to run, so it decides the shares only if their sizes do not do.
    for (const bool by_free_memory : {false, true}) {
      if (by_free_memory && devices.size() == 1) break;
      std::vector<double> capacities;
      for (const int id : devices) {
        Device& device = GetDevice(id);
        const int64_t bytes = by_free_memory ? device.FreeBytes() : device.properties().total_bytes;
        const int64_t part = bytes / std::count(devices.begin(), devices.end(), id);
        capacities.push_back(static_cast<double>(std::clamp<int64_t>(part, 1, Limit(id))));
      }
      Divide(devices, capacities);
      if (Fits() && FitsWithAFactorizer()) return std::move(placement_);
    }
    return nullptr;
  }

  // Of the last attempt.
  int64_t factor_bytes() const {
    int64_t bytes = 0;
    for (const auto& share : placement_->summary.shares) bytes += share.factor_bytes;
    return bytes;
  }

  // Why the last attempt did not fit.
  const std::string& shortage() const { return shortage_; }

 private:
  void Analyze(bool on_gpu) {
    symbolic_ = AnalyzeSymbolically(input_.pattern(),
                                    {options_.ordering, options_.workload, options_.permutation,
                                     options_.block_sizes, on_gpu, options_.num_threads});
    analyzed_for_gpu_ = on_gpu;
    if (!on_gpu) return;
    SupernodalTree& tree = symbolic_.tree;
    tree = MergeSupernodes(tree, GpuMergeCosts(options_.workload, symbolic_.nonzeros),
                           options_.num_threads);
    if (options_.workload == Workload::kFewSolves) {
      tree = LimitWidth(std::move(tree), kWidthForFewSolves);
    }
  }

  void Divide(const std::vector<int>& devices, const std::vector<double>& capacities) {
    placement_ = std::make_unique<Placement<T>>();
    placement_->plan.devices = devices;
    const FactorLayout& layout = placement_->plan.layout = DivideFactor(symbolic_.tree, capacities);
    const SupernodalTree& tree = layout.tree;
    SparseCholeskySummary& summary = placement_->summary;
    summary.num_rows = tree.num_rows();
    summary.factor_nonzeros = symbolic_.nonzeros;
    summary.num_supernodes = tree.size();
    summary.ordering = symbolic_.ordering;
    for (int k = 0; k < layout.num_shares(); ++k) {
      const int64_t bytes = layout.share_size[k] * int64_t{sizeof(T)};
      summary.shares.push_back({devices[k], bytes, bytes, bytes});
    }
    for (int s = 0; s < tree.size(); ++s) {
      SparseCholeskySummary::Share& share = summary.shares[layout.owner[s]];
      share.factorization_flops += FactorizationFlops(tree.width(s), tree.num_below(s));
      share.solve_flops += 2.0 * tree.width(s) * (tree.height(s) + tree.num_below(s) + 1.0);
    }
  }

  // Inverting large blocks doubles the flops, which only many threads make up for.
  bool IsQuickerUnpacked() const {
    constexpr double kFlopsAnEntry = 500;
    constexpr int kManyThreads = 8;
    const SparseCholeskySummary& summary = placement_->summary;
    return options_.num_threads < kManyThreads &&
           summary.shares[0].factorization_flops >
               kFlopsAnEntry * static_cast<double>(summary.factor_nonzeros);
  }

  bool FitsUnpacked() {
    SparseCholeskySummary& summary = placement_->summary;
    summary.factorizer = Factorizer::kCholmod;
    summary.num_levels = ScheduleLevels(placement_->plan.layout, WalkLimits()).num_levels;
    summary.shares[0].peak_bytes += InputBytes();
    return Fits();
  }

  bool FitsWithAFactorizer() {
    if (options_.factorizer != Factorizer::kAuto) {
      return FitsWith(options_.factorizer == Factorizer::kMultifrontal);
    }
    if (FitsWith(/*multifrontal=*/true)) return true;
    placement_->summary.warnings = {Concat("CHOLMOD factorizes on the CPU, since ", shortage_)};
    return FitsWith(/*multifrontal=*/false);
  }

  bool FitsWith(bool multifrontal) {
    FactorPlan& plan = placement_->plan;
    SparseCholeskySummary& summary = placement_->summary;
    if (plan.tilings.empty()) PlanSolve();
    placement_->factorizer =
        multifrontal
            ? MakeMultifrontalFactorizer<T>(input_.pattern(), plan.layout,
                                            {options_.factorize_in_float, options_.num_threads})
            : MakeCholmodFactorizer<T>(input_.pattern(), plan.layout, options_.num_threads);
    summary.factorizer = multifrontal ? Factorizer::kMultifrontal : Factorizer::kCholmod;
    for (int k = 0; k < plan.layout.num_shares(); ++k) {
      SparseCholeskySummary::Share& share = summary.shares[k];
      share.solve_bytes = PackedFactor<T>::SolveBytes(plan, k);
      share.peak_bytes = share.solve_bytes + placement_->factorizer->workspace_bytes(k);
      if (options_.check_factor) {
        share.peak_bytes += Refinement<T>::PassingBytes(input_.pattern().num_rows());
      }
    }
    if (multifrontal || plan.devices[0] == kHost) summary.shares[0].peak_bytes += InputBytes();
    if (multifrontal) return Fits();
    const int64_t cholmod_bytes = factor_bytes() / int64_t{sizeof(T)} * int64_t{sizeof(double)};
    if (plan.devices[0] == kHost) summary.shares[0].peak_bytes += cholmod_bytes;
    if (!Fits()) return false;
    const int64_t free = UsableBytes(kHost);
    if (cholmod_bytes <= free) return true;
    shortage_ = Concat("CHOLMOD needs ", FormatBytes(cholmod_bytes), " on the host, which has ",
                       DescribeFreeBytes(kHost, free));
    return false;
  }

  void PlanSolve() {
    FactorPlan& plan = placement_->plan;
    plan.sweeps =
        PlanSweeps(plan.layout, WalkLimitsOf(GetDevice(plan.devices[0])), options_.num_threads);
    for (int k = 0; k < plan.layout.num_shares(); ++k) {
      const TileChoices choices = TileChoicesOf(GetDevice(plan.devices[k]), sizeof(T), 1);
      plan.tilings.push_back(TileShare(plan.layout, plan.sweeps, k, choices, options_.num_threads));
    }
    placement_->summary.num_levels = plan.sweeps.schedule.num_levels;
    placement_->summary.exchanged_bytes = plan.sweeps.num_exchanged_rows() * int64_t{sizeof(T)};
  }

  // A's values, and what gathers and probes them.
  int64_t InputBytes() const {
    const LowerPattern& pattern = input_.pattern();
    // Values are expected where their pattern is, but a limit must hold wherever they come from.
    const bool values_on_that_gpu = options_.memory_limit == 0 && device_of_arrays_ != kHost &&
                                    device_of_arrays_ == placement_->plan.devices[0];
    return pattern.num_entries() * int64_t{sizeof(double)} +
           input_.GatherBytes(values_on_that_gpu) +
           (options_.check_factor ? ConditionProbe<T>::Bytes(pattern.num_rows()) : 0);
  }

  // By the peaks known so far. It is asked first with the values alone, so that a factor far too
  // large is refused before any tables are made.
  bool Fits() {
    std::map<int, int64_t> needed;
    placement_->spare_bytes.clear();
    for (const SparseCholeskySummary::Share& share : placement_->summary.shares) {
      needed[share.device] += share.peak_bytes;
      placement_->spare_bytes.push_back(Limit(share.device) - share.peak_bytes);
      if (placement_->spare_bytes.back() >= 0) continue;
      shortage_ = DescribeShortage(share.device, share.peak_bytes, Limit(share.device)) +
                  " under the memory limit";
      return false;
    }
    for (const auto& [device, bytes] : needed) {
      const int64_t free = UsableBytes(device);
      if (bytes <= free) continue;
      shortage_ = DescribeShortage(device, bytes, free);
      return false;
    }
    return true;
  }

  std::string DescribeShortage(int device, int64_t needed, int64_t free) const {
    int64_t total = 0;
    for (const auto& share : placement_->summary.shares) total += share.peak_bytes;
    return Concat("the factor needs ", placement_->plan.tilings.empty() ? "at least " : "",
                  total > needed ? FormatBytes(total) + " in all, with " : "", FormatBytes(needed),
                  " on ", DeviceName(device), ", which has ", DescribeFreeBytes(device, free));
  }

  // CUDA rounds allocations up, and takes memory for kernels and graphs. Where there is a choice,
  // a GPU is therefore not filled to the brim.
  int64_t UsableBytes(int device) const {
    constexpr int64_t kMargin = int64_t{128} << 20;
    const int64_t free = GetDevice(device).FreeBytes();
    return is_automatic_ && device != kHost ? free - std::min(free / 16, kMargin) : free;
  }

  int64_t Limit(int device) const {
    const bool limited = device != kHost && options_.memory_limit > 0;
    return limited ? options_.memory_limit : std::numeric_limits<int64_t>::max();
  }

  const SymmetricInput& input_;
  const SparseCholeskyOptions& options_;
  bool is_automatic_;
  int device_of_arrays_;
  SymbolicAnalysis symbolic_;
  bool analyzed_for_gpu_ = false;
  std::unique_ptr<Placement<T>> placement_;
  std::string shortage_;
};

// One GPU, then that one with more and more of the others, then the CPU.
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
  const std::string warning = Concat("the CPU is used, since ", placer.shortage());
  placement = placer.OnHost();
  placement->summary.warnings.push_back(warning);
  return placement;
}

}  // namespace

template <typename T>
std::unique_ptr<Placement<T>> PlaceFactor(const SymmetricInput& input,
                                          const SparseCholeskyOptions& options,
                                          int device_of_arrays) {
  const std::vector<int> requested = RequestedDevices(options.devices);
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
  auto placement = requested[0] == kHost ? placer.OnHost() : placer.OnGpus(requested);
  if (!placement) {
    Fail(StatusCode::kOutOfMemory, placer.shortage(), "; add a device",
         std::is_same_v<T, double> ? " or use single precision" : "");
  }
  placement->is_explicit = true;
  return placement;
}

template std::unique_ptr<Placement<float>> PlaceFactor(const SymmetricInput&,
                                                       const SparseCholeskyOptions&, int);
template std::unique_ptr<Placement<double>> PlaceFactor(const SymmetricInput&,
                                                        const SparseCholeskyOptions&, int);

}  // namespace occator::internal
