#include "internal/cholesky/placement/factorizer_choice.h"

#include <type_traits>

#include "internal/base/error.h"
#include "internal/cholesky/accuracy/condition_probe.h"
#include "internal/cholesky/accuracy/refinement.h"
#include "internal/cholesky/cholmod/cholmod_backend.h"
#include "internal/cholesky/multifrontal/factorizer.h"
#include "internal/sparse/input/value_gatherer.h"

namespace occator::internal {
namespace {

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
    // With the values alone, so that a factor far too large is refused before any table is made.
    if (!budget_.Fits(summary_.shares, /*is_lower_bound=*/true)) return false;
    const bool on_host = placement_.devices[0] == kHost;
    // Inverting CHOLMOD's factor takes longer than a few of its solves.
    const bool keeps_cholmods_factor =
        on_host && std::is_same_v<T, double> && options_.workload == Workload::kFewSolves;
    const auto try_cholmod = [&] {
      return keeps_cholmods_factor ? TryCholmodsOwnFactor() : TryInverse(Factorizer::kCholmod);
    };
    if (options_.factorizer == Factorizer::kCholmod) return try_cholmod();
    if (options_.factorizer == Factorizer::kMultifrontal || !HasCholmod()) {
      return TryInverse(Factorizer::kMultifrontal);
    }
    if (keeps_cholmods_factor && IsCholmodQuicker()) return try_cholmod();
    if (TryInverse(Factorizer::kMultifrontal)) return true;
    if (on_host) return keeps_cholmods_factor && try_cholmod();
    summary_.warnings = {Concat("CHOLMOD factorizes on the CPU, since ", budget_.shortage())};
    return try_cholmod();
  }

 private:
  // Inverting large blocks doubles the flops, which only many threads make up for.
  bool IsCholmodQuicker() const {
    constexpr double kFlopsAnEntry = 500;
    constexpr int kManyThreads = 8;
    return options_.num_threads < kManyThreads &&
           summary_.shares[0].factorization_flops >
               kFlopsAnEntry * static_cast<double>(summary_.factor_nonzeros);
  }

  bool TryCholmodsOwnFactor() {
    placement_.factorizer = nullptr;
    placement_.solve = {};
    summary_.factorizer = Factorizer::kCholmod;
    summary_.num_levels = ScheduleLevels(placement_.layout, FusionLimits()).num_levels;
    SparseCholeskySummary::Share& share = summary_.shares[0];
    share.solve_bytes = share.factor_bytes;
    share.peak_bytes = share.factor_bytes + InputBytes();
    return budget_.Fits(summary_.shares, /*is_lower_bound=*/true);
  }

  bool TryInverse(Factorizer factorizer) {
    const FactorLayout& layout = placement_.layout;
    const bool multifrontal = factorizer == Factorizer::kMultifrontal;
    if (placement_.solve.tilings.empty()) {
      placement_.solve = PlanSolve(layout, placement_.devices, sizeof(T), options_.num_threads);
    }
    placement_.factorizer =
        multifrontal ? PlanMultifrontal<T>(input_.pattern(), layout,
                                           {options_.factorize_in_float, options_.num_threads})
                     : PlanCholmod<T>(input_.pattern(), layout, options_.num_threads);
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
    if (multifrontal || on_host) summary_.shares[0].peak_bytes += InputBytes();
    if (on_host) summary_.shares[0].peak_bytes += cholmod_bytes;
    return budget_.Fits(summary_.shares, /*is_lower_bound=*/false) &&
           (multifrontal || budget_.FitsCholmod(cholmod_bytes));
  }

  // A's values, and what gathers and probes them.
  int64_t InputBytes() const {
    const LowerPattern& pattern = input_.pattern();
    // Values are expected where their pattern is, but a limit must hold wherever they come from.
    const bool values_on_that_gpu = options_.memory_limit == 0 && device_of_arrays_ != kHost &&
                                    device_of_arrays_ == placement_.devices[0];
    return pattern.num_entries() * int64_t{sizeof(double)} +
           ValueGatherer::Bytes(input_, values_on_that_gpu) +
           (options_.check_factor ? ConditionProbe<T>::Bytes(pattern.num_rows()) : 0);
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
