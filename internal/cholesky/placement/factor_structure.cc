#include "internal/cholesky/placement/factor_structure.h"

#include <algorithm>
#include <utility>

#include "internal/analysis/amalgamation.h"
#include "internal/analysis/ordering_cost.h"
#include "internal/analysis/panels.h"
#include "internal/base/integers.h"
#include "internal/cholesky/multifrontal/tables.h"

namespace occator::internal {
namespace {

// Each panel lists its rows. More would delay the refusal of a factor that no machine holds.
constexpr int kMostPanels = 64;

// Inverting a wide supernode takes as long as eliminating it, and its growth rises with its width.
// Panels spare most of both. Each costs the solves a level, which only a large factor hides.
int PanelWidth(Workload workload, int64_t nonzeros) {
  constexpr int64_t kLarge = 1 << 26;
  return workload == Workload::kManySolves && nonzeros < kLarge ? 2048 : 512;
}

AmalgamationCosts GpuAmalgamationCosts(Workload workload, int64_t nonzeros) {
  // Zeros cost more in a factor several times the size of the L2 cache, which is read from memory.
  constexpr int64_t kFarBeyondCache = 1 << 24;
  AmalgamationCosts costs;
  costs.supernode = nonzeros < kFarBeyondCache ? 256 : 128;
  costs.update_row = 2;
  costs.update_entry = workload == Workload::kManySolves ? 0.02 : 0.1;
  costs.level = workload == Workload::kManySolves ? 500'000 : 100'000;
  costs.max_growth = workload == Workload::kManySolves ? 2 : 0.5;
  return costs;
}

}  // namespace

SymbolicAnalysis FindStructure(const LowerPattern& pattern, const SparseCholeskyOptions& options,
                               bool on_gpu) {
  SymbolicAnalysis structure =
      AnalyzeSymbolically(pattern, {options.ordering, options.workload, options.permutation,
                                    options.block_sizes, on_gpu, options.num_threads});
  if (!on_gpu) return structure;
  SupernodalTree& tree = structure.tree;
  tree = AmalgamateSupernodes(tree, GpuAmalgamationCosts(options.workload, structure.nonzeros),
                              options.num_threads);
  int panel_width = PanelWidth(options.workload, structure.nonzeros);
  for (int s = 0; s < tree.size(); ++s) {
    panel_width = std::max(panel_width, RoundUp(tree.width(s) / kMostPanels, multifrontal::kTile));
  }
  tree = LimitWidth(std::move(tree), panel_width);
  return structure;
}

template <typename T>
std::unique_ptr<Placement<T>> StartPlacement(const SymbolicAnalysis& structure,
                                             const std::vector<int>& devices, FactorLayout mapped) {
  auto placement = std::make_unique<Placement<T>>();
  placement->devices = devices;
  const FactorLayout& layout = placement->layout = std::move(mapped);
  const SupernodalTree& tree = layout.tree;
  SparseCholeskySummary& summary = placement->summary;
  summary.num_rows = tree.num_rows();
  summary.factor_nonzeros = structure.nonzeros;
  summary.num_supernodes = tree.size();
  summary.ordering = structure.ordering;
  for (int k = 0; k < layout.num_shares(); ++k) {
    const int64_t bytes = layout.share_size[k] * int64_t{sizeof(T)};
    summary.shares.push_back({devices[k], bytes, bytes, bytes});
  }
  for (int s = 0; s < tree.size(); ++s) {
    SparseCholeskySummary::Share& share = summary.shares[layout.owner[s]];
    share.factorization_flops += FactorizationFlops(tree.width(s), tree.num_below(s));
    share.solve_flops += 2.0 * tree.width(s) * (tree.height(s) + tree.num_below(s) + 1.0);
  }
  return placement;
}

template std::unique_ptr<Placement<float>> StartPlacement(const SymbolicAnalysis&,
                                                          const std::vector<int>&, FactorLayout);
template std::unique_ptr<Placement<double>> StartPlacement(const SymbolicAnalysis&,
                                                           const std::vector<int>&, FactorLayout);

}  // namespace occator::internal
