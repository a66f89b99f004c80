#include "internal/cholesky/batch/batch_factor.h"

#include <algorithm>
#include <string>
#include <utility>

#include "internal/analysis/amalgamation.h"
#include "internal/analysis/ordering_cost.h"
#include "internal/device/selection.h"

namespace occator::internal {
namespace {

// The entries of all the lower triangles from which a GPU is worth starting.
constexpr int64_t kBatchEntriesWorthAGpu = 100'000;

// The work of an interleaved member is its flops, and this much for each entry of L.
constexpr double kWorkOfAnEntry = 30;
constexpr double kMostWorkOnGpu = 5e8;
constexpr double kMostWorkOnHost = 1e8;

// The most work of a member that is interleaved. A separate solver has the whole device for one
// member and a fixed cost for each, while a group has one multiprocessor or core. The tables of a
// group take about a third of a byte for each unit of work.
double MostInterleavedWork(int64_t num_members, bool on_gpu) {
  return std::min(static_cast<double>(num_members) * (on_gpu ? 1e7 : 3e6),
                  on_gpu ? kMostWorkOnGpu : kMostWorkOnHost);
}

double InterleavedWork(const SupernodalTree& tree) {
  double work = 0;
  for (int s = 0; s < tree.size(); ++s) {
    work += FactorizationFlops(tree.width(s), tree.num_below(s)) +
            kWorkOfAnEntry * tree.width(s) * (tree.height(s) + tree.num_below(s)) / 2;
  }
  return work;
}

SymbolicAnalysis OrderForGroups(const LowerPattern& pattern, const SparseCholeskyOptions& options,
                                Ordering ordering) {
  SymbolicOptions symbolic;
  symbolic.ordering = ordering;
  symbolic.permutation = options.permutation;
  symbolic.block_sizes = options.block_sizes;
  // This gives supernodes that are not yet amalgamated.
  symbolic.on_gpu = true;
  symbolic.num_threads = options.num_threads;
  SymbolicAnalysis structure = AnalyzeSymbolically(pattern, symbolic);
  AmalgamationCosts costs;
  costs.supernode = 4;
  costs.update_row = 1;
  costs.update_entry = 0.1;
  structure.tree = AmalgamateSupernodes(structure.tree, costs, options.num_threads);
  return structure;
}

// A thread block has a step for each level of the tree, so it prefers dissection's low trees.
SymbolicAnalysis FindGroupStructure(const LowerPattern& pattern,
                                    const SparseCholeskyOptions& options, bool on_gpu) {
  if (options.ordering != Ordering::kAuto || !options.permutation.empty()) {
    return OrderForGroups(pattern, options, options.ordering);
  }
  SymbolicAnalysis dissected = OrderForGroups(pattern, options, Ordering::kNestedDissection);
  const double work = InterleavedWork(dissected.tree);
  if (work > kMostWorkOnGpu) return dissected;
  SymbolicAnalysis by_degree = OrderForGroups(pattern, options, Ordering::kMinimumDegree);
  if ((on_gpu ? 4 : 1) * InterleavedWork(by_degree.tree) < work) return by_degree;
  return dissected;
}

}  // namespace

template <typename T>
std::unique_ptr<BatchFactor<T>> MakeBatchFactor(const BatchRequest& request) {
  const LowerPattern& pattern = request.input.pattern();
  const int64_t num_members = request.num_members;
  if (request.options.factorizer != Factorizer::kAuto && num_members > 0) {
    return MakeSeparateBatch<T>(request, nullptr);
  }

  std::vector<int> devices = RequestedShares(request.options.devices);
  const bool is_automatic = devices.empty();
  std::vector<std::string> warnings;
  if (is_automatic) {
    const bool worth_a_gpu = num_members * pattern.num_entries() >= kBatchEntriesWorthAGpu;
    devices = {AutomaticDevice(request.device_of_arrays, worth_a_gpu, &warnings)};
  }
  const bool on_gpu = devices[0] != kHost;
  const double most_work = MostInterleavedWork(num_members, on_gpu);
  if (num_members > 0 && kWorkOfAnEntry * pattern.num_entries() > most_work) {
    return MakeSeparateBatch<T>(request, nullptr);
  }
  const SymbolicAnalysis structure = FindGroupStructure(pattern, request.options, on_gpu);
  if (num_members > 0 && InterleavedWork(structure.tree) > most_work) {
    return MakeSeparateBatch<T>(request, on_gpu ? &structure : nullptr);
  }
  return MakeInterleavedBatch<T>(request, structure, devices, is_automatic, std::move(warnings));
}

template std::unique_ptr<BatchFactor<float>> MakeBatchFactor(const BatchRequest&);
template std::unique_ptr<BatchFactor<double>> MakeBatchFactor(const BatchRequest&);

}  // namespace occator::internal
