#include "internal/cholesky/placement/factorizer_choice.h"

#include <algorithm>
#include <climits>
#include <type_traits>
#include <utility>
#include <vector>

#include "internal/analysis/ordering_cost.h"
#include "internal/base/error.h"
#include "internal/base/parallel.h"
#include "internal/cholesky/accuracy/condition_probe.h"
#include "internal/cholesky/accuracy/refinement.h"
#include "internal/cholesky/cholmod/cholmod_backend.h"
#include "internal/cholesky/multifrontal/factorizer.h"
#include "internal/cholesky/supernodal/supernodal_factor.h"
#include "internal/sparse/input/value_gatherer.h"

namespace occator::internal {
namespace {

// Compares estimates of the time of a factorization and its solves, from fixed rates in
// nanoseconds. Both are priced for a few threads, whatever their number, so that the bits are the
// same. The simplicial factorization has a thread for each tree at most.
bool IsSimplicialQuicker(const SupernodalTree& tree, int64_t nonzeros, Workload workload) {
  const double solves = workload == Workload::kManySolves ? 20 : 2;
  // A wider supernode has few explicit zeros.
  constexpr int kNarrow = 16;
  double wide_flops = 0;
  double narrow_flops = 0;
  double entries = 0;
  double supernodal = 0;
  double critical_path = 0;
  int largest_tree = 0;
  int first_of_tree = 0;
  // For each supernode, the longest path below it, and the time to add up its children's updates.
  std::vector<float> longest_below(tree.size(), 0);
  std::vector<float> assembly(tree.size(), 0);
  for (int s = 0; s < tree.size(); ++s) {
    const double own_flops = FactorizationFlops(tree.width(s), tree.num_below(s));
    const double padded = tree.width(s) * (tree.height(s) + 4.0);
    const double time = 300 + 4 * padded + 0.03 * own_flops + solves * (60 + 1.2 * padded);
    (tree.width(s) > kNarrow ? wide_flops : narrow_flops) += own_flops;
    entries += tree.width(s) * (tree.height(s) - (tree.width(s) - 1.0) / 2);
    supernodal += time;
    const double path = longest_below[s] + assembly[s] + time;
    critical_path = std::max(critical_path, path);
    if (const int parent = tree.parent[s]; parent != kNoParent) {
      longest_below[parent] = std::max(longest_below[parent], static_cast<float>(path));
      assembly[parent] += static_cast<float>(100 + solves * 10);
    } else {
      largest_tree = std::max(largest_tree, tree.first_column[s + 1] - first_of_tree);
      first_of_tree = tree.first_column[s + 1];
    }
  }
  // The supernodes count their explicit zeros, which a simplicial factor does not have.
  const auto kept = static_cast<double>(nonzeros);
  const double flops =
      wide_flops + (entries > 0 ? narrow_flops * kept * kept / (entries * entries) : 0);
  if (nonzeros >= INT_MAX) return false;
  const double simplicial = 20.0 * tree.num_rows() + 5 * kept + 0.6 * flops +
                            solves * (3.5 * tree.num_rows() + 1.5 * kept);
  // A thread needs some work to be worth waking. A single one loses no more than this by the
  // choice.
  constexpr double kFewThreads = 1.75;
  const double threads = std::clamp(kept / (1 << 16), 1.0, kFewThreads);
  const double largest_part = static_cast<double>(largest_tree) / std::max(tree.num_rows(), 1);
  return simplicial * std::max(largest_part, 1 / threads) <=
         std::max(critical_path, supernodal / threads);
}

template <typename T>
class FactorizerChooser {
 public:
  FactorizerChooser(const SymmetricInput& input, const SparseCholeskyOptions& options,
                    int device_of_arrays, MemoryBudget* budget, Placement<T>* placement)
      : input_(input),
        options_(options),
        device_of_arrays_(device_of_arrays),
        budget_(*budget),
        placement_(*placement),
        summary_(placement->summary) {}

  bool Choose() {
    const Factorizer asked = options_.factorizer;
    const bool on_host = placement_.devices[0] == kHost;
    if (asked == Factorizer::kSimplicial) return TrySimplicial();
    if (asked == Factorizer::kSupernodal) return TrySupernodal();
    if (asked == Factorizer::kAuto && on_host && placement_.devices.size() == 1 &&
        std::is_same_v<T, double>) {
      return (IsSimplicialQuicker(placement_.layout.tree, summary_.factor_nonzeros,
                                  options_.workload) &&
              TrySimplicial()) ||
             TrySupernodal();
    }
    // With the values alone, so that a factor far too large is refused before any table is made.
    if (!budget_.Fits(summary_.shares, /*is_lower_bound=*/true)) return false;
    if (asked != Factorizer::kAuto) return TryInverse(asked);
    if (TryInverse(Factorizer::kMultifrontal)) return true;
    if (on_host || !HasCholmod()) return false;
    summary_.warnings = {Concat("CHOLMOD factorizes on the CPU, since ", budget_.shortage())};
    return TryInverse(Factorizer::kCholmod);
  }

 private:
  bool TrySimplicial() {
    const int64_t nonzeros = summary_.factor_nonzeros;
    Require(nonzeros < INT_MAX, "the factor has ", nonzeros,
            " entries, too many for Factorizer::kSimplicial");
    std::vector<SparseCholeskySummary::Share> shares = summary_.shares;
    shares[0].factor_bytes = nonzeros * int64_t{sizeof(double)};
    const auto fits = [&](bool has_long_sums, int64_t cut_bytes) {
      shares[0].solve_bytes =
          SimplicialPlan::Bytes(input_.pattern(), nonzeros, has_long_sums) + cut_bytes;
      const int64_t probed =
          options_.check_factor ? summary_.num_rows * int64_t{sizeof(double)} : 0;
      shares[0].peak_bytes = shares[0].solve_bytes + probed + InputBytes(/*is_triangular=*/true);
      return budget_.Fits(shares, /*is_lower_bound=*/false);
    };
    if (!fits(/*has_long_sums=*/false, /*cut_bytes=*/0)) return false;
    auto plan = std::make_unique<SimplicialPlan>(input_.pattern(), placement_.layout.tree.order,
                                                 options_.num_threads);
    if (!fits(plan->has_long_sums, plan->cut ? plan->cut->bytes() : 0)) return false;
    placement_.simplicial = std::move(plan);
    summary_.shares = std::move(shares);
    summary_.factorizer = Factorizer::kSimplicial;
    // One thread goes through the whole tree, as through a fused subtree.
    summary_.num_levels = summary_.num_rows > 0 ? 1 : 0;
    return true;
  }

  bool TrySupernodal() {
    const SupernodalTree& tree = placement_.layout.tree;
    SparseCholeskySummary::Share& share = summary_.shares[0];
    share.factor_bytes = share.peak_bytes =
        SupernodalPlan::CountValues(tree) * int64_t{sizeof(double)};
    if (!budget_.Fits(summary_.shares, /*is_lower_bound=*/true)) return false;
    auto plan = std::make_unique<SupernodalPlan>(input_.pattern(), tree, options_.num_threads);
    share.solve_bytes = share.factor_bytes + plan->bytes() + SupernodalSolveBytes(*plan);
    share.peak_bytes =
        share.solve_bytes + SupernodalWorkspaceBytes(*plan) + InputBytes(/*is_triangular=*/true);
    summary_.factorizer = Factorizer::kSupernodal;
    summary_.num_levels = plan->CountLevels();
    placement_.supernodal = std::move(plan);
    return budget_.Fits(summary_.shares, /*is_lower_bound=*/false);
  }

  bool TryInverse(Factorizer factorizer) {
    const FactorLayout& layout = placement_.layout;
    const bool multifrontal = factorizer == Factorizer::kMultifrontal;
    MultifrontalOptions plan = {options_.factorize_in_float, options_.num_threads};
    // Fewer batches of subtrees save a system of middling size up to a quarter of its time.
    if (options_.memory_limit == 0) plan.least_workspace *= 2;
    // GPUs that share with the host are short of memory.
    if (placement_.devices.back() == kHost) {
      plan.least_workspace = MultifrontalOptions::kWorkspaceForThreads;
    }
    plan.out_of_core_workspace = placement_.out_of_core_workspace;
    // Each plan has steps that one thread does alone.
    ParallelFor(options_.num_threads, 2, 1, [&](int64_t which) {
      if (which == 0) {
        placement_.factorizer =
            multifrontal ? PlanMultifrontal<T>(input_.pattern(), layout, plan)
                         : PlanCholmod<T>(input_.pattern(), layout, options_.num_threads);
      } else if (placement_.solve.tilings.empty()) {
        placement_.solve = PlanSolve(layout, placement_.devices, sizeof(T), options_.num_threads);
      }
    });
    summary_.factorizer = factorizer;
    summary_.num_levels = placement_.solve.sweeps.schedule.num_levels;
    summary_.exchanged_bytes = placement_.solve.sweeps.num_exchanged_rows() * int64_t{sizeof(T)};

    int64_t cholmod_bytes = 0;
    for (int k = 0; k < layout.num_shares(); ++k) {
      SparseCholeskySummary::Share& share = summary_.shares[k];
      share.solve_bytes = share.factor_bytes + SolveBytes(placement_.solve, k, sizeof(T));
      share.peak_bytes = share.solve_bytes + placement_.factorizer->workspace_bytes(k);
      if (options_.check_factor) {
        share.peak_bytes += PassingBytes(input_.pattern().num_rows());
      }
      if (!multifrontal) cholmod_bytes += layout.share_size[k] * int64_t{sizeof(double)};
    }
    const bool on_host = placement_.devices[0] == kHost;
    if (multifrontal || on_host)
      summary_.shares[0].peak_bytes += InputBytes(/*is_triangular=*/false);
    if (on_host) summary_.shares[0].peak_bytes += cholmod_bytes;
    return budget_.Fits(summary_.shares, /*is_lower_bound=*/false) &&
           (multifrontal || budget_.FitsCholmod(cholmod_bytes));
  }

  // A's values, and what gathers and probes them. On the host, also the pattern and the tree.
  int64_t InputBytes(bool is_triangular) const {
    const LowerPattern& pattern = input_.pattern();
    // Values are expected where their pattern is, but a limit must hold wherever they come from.
    const bool on_host = placement_.devices[0] == kHost;
    const bool values_on_that_gpu = options_.memory_limit == 0 && device_of_arrays_ != kHost &&
                                    device_of_arrays_ == placement_.devices[0];
    const SupernodalTree& tree = placement_.layout.tree;
    constexpr int64_t kIndicesOfASupernode = 8;
    const int64_t indices = pattern.num_entries() + int64_t{2} * pattern.num_rows() +
                            kIndicesOfASupernode * tree.size() + tree.first_below.back();
    return (on_host ? indices * int64_t{sizeof(int)} : 0) +
           pattern.num_entries() * int64_t{sizeof(double)} +
           ValueGatherer::Bytes(input_, on_host || values_on_that_gpu) +
           (options_.check_factor ? ConditionProbe<T>::Bytes(pattern.num_rows(), is_triangular)
                                  : 0);
  }

  const SymmetricInput& input_;
  const SparseCholeskyOptions& options_;
  int device_of_arrays_;
  MemoryBudget& budget_;
  Placement<T>& placement_;
  SparseCholeskySummary& summary_;
};

}  // namespace

template <typename T>
bool ChooseFactorizer(const SymmetricInput& input, const SparseCholeskyOptions& options,
                      int device_of_arrays, MemoryBudget* budget, Placement<T>* placement) {
  if (!FactorizerChooser<T>(input, options, device_of_arrays, budget, placement).Choose())
    return false;
  for (const SparseCholeskySummary::Share& share : placement->summary.shares) {
    placement->spare_bytes.push_back(budget->Limit(share.device) - share.peak_bytes);
  }
  return true;
}

template bool ChooseFactorizer(const SymmetricInput&, const SparseCholeskyOptions&, int,
                               MemoryBudget*, Placement<float>*);
template bool ChooseFactorizer(const SymmetricInput&, const SparseCholeskyOptions&, int,
                               MemoryBudget*, Placement<double>*);

}  // namespace occator::internal
