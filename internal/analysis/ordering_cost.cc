#include "internal/analysis/ordering_cost.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "internal/analysis/separator.h"
#include "internal/base/integers.h"

namespace occator::internal {
namespace {

struct Rates {
  double seconds_per_flop;
  // In a factorization, for moving an entry, and for a column that must wait for the one before.
  double seconds_per_entry_factorized;
  double seconds_per_path_column;
  // In a solve, which is two sweeps.
  double seconds_per_entry_solved;
  double seconds_per_level;
};

constexpr Rates kGpuRates = {1e-13, 1e-10, 3e-7, 7e-12, 4e-6};
constexpr Rates kCpuRates = {3e-11, 9e-9, 0, 2.5e-9, 0};

// AMD goes over a vertex's neighbors whenever it eliminates one of them. That is quadratic for a
// hub, unless the hub is so large that AMD sets it aside.
double HubSeconds(const Graph& graph) {
  const double set_aside = 10 * std::sqrt(graph.size());
  double steps = 0;
  for (int v = 0; v < graph.size(); ++v) {
    const int64_t degree = graph.degree(v);
    const bool is_hub = degree * graph.size() > 10 * graph.num_edges && degree <= set_aside;
    if (is_hub) steps += static_cast<double>(degree * degree);
  }
  return 1e-9 * steps;
}

// The choice must not depend on the threads, so it weighs the CPU's time on one thread and on many
// alike, by their geometric mean. This is the most that a single one may lose by that. Dissection
// gives a chain of blocks 5/3 of the entries, and a band twice as many or more.
constexpr double kMostPriceOfWaiting = 1.75;

// Whether several of the CPU's threads would factorize it. Lower columns go to the simplicial
// factorization, which has one.
bool IsForSeveralThreads(const FactorSize& size, const SymbolicOptions& options) {
  return !options.on_gpu && size.nonzeros >= std::max<int64_t>(1 << 17, int64_t{8} * size.columns);
}

// The factor by which waiting along the longest path raises that mean.
double PriceOfWaiting(const FactorSize& size) {
  constexpr double kManyThreads = 16;
  return std::sqrt(1 + kManyThreads * size.path_entries / static_cast<double>(size.nonzeros));
}

// The time of the factorizations and solves that the workload stands for, on the CPU by one thread.
double WorkSeconds(const FactorSize& size, const SymbolicOptions& options) {
  const Rates& rates = options.on_gpu ? kGpuRates : kCpuRates;
  const auto entries = static_cast<double>(size.nonzeros);
  const double factorization = rates.seconds_per_flop * size.flops +
                               rates.seconds_per_entry_factorized * entries +
                               rates.seconds_per_path_column * size.path_columns;
  const double solve =
      rates.seconds_per_entry_solved * entries + rates.seconds_per_level * size.levels;
  // Few solves for each factor are the mark of a loop that refactorizes.
  return options.workload == Workload::kFewSolves ? 15 * (factorization + solve)
                                                  : factorization + 100 * solve;
}

}  // namespace

double FactorizationFlops(int width, int num_below) {
  const auto squares_up_to = [](double k) { return k * (k + 1) * (2 * k + 1) / 6; };
  return squares_up_to(width + num_below) - squares_up_to(num_below);
}

FactorSize MeasureFactor(const EliminationTree& tree) {
  // A chain of narrow supernodes makes one level for about this many columns.
  constexpr float kAmalgamatedWidth = 32;
  // The CPU's threads share the rows of a higher column.
  constexpr int kRowsOfOneThread = 128;
  struct Path {
    int columns = 0;
    float levels = 0;
    double entries = 0;
  };
  FactorSize size;
  size.columns = tree.first_column.back();
  size.nonzeros = tree.nonzeros;
  // The ancestors of s that have had a child, each with the longest path below it so far.
  std::vector<std::pair<int, Path>> waiting = {{kNoParent, {}}};
  for (int s = 0; s < tree.size(); ++s) {
    size.flops += FactorizationFlops(tree.width(s), tree.num_below[s]);
    Path path;
    if (waiting.back().first == s) {
      path = waiting.back().second;
      waiting.pop_back();
    }
    path.columns += tree.width(s);
    path.entries += tree.width(s) * std::min<double>(tree.num_below[s] + (tree.width(s) + 1) / 2.0,
                                                     kRowsOfOneThread);
    path.levels += std::min(1.0F, static_cast<float>(tree.width(s)) / kAmalgamatedWidth);
    if (waiting.back().first != tree.parent[s]) waiting.emplace_back(tree.parent[s], path);
    Path& longest = waiting.back().second;
    longest = {std::max(longest.columns, path.columns), std::max(longest.levels, path.levels),
               std::max(longest.entries, path.entries)};
  }
  size.path_columns = waiting[0].second.columns;
  size.levels = waiting[0].second.levels;
  size.path_entries = waiting[0].second.entries;
  return size;
}

bool IsLargeAndWide(const Graph& graph) {
  constexpr int kLarge = 5000;
  if (graph.size() < kLarge) return false;
  const int start = 0;
  int last = 0;
  const int64_t width = SizeOf(GrowSeparator(graph, {&start, 1}, &last).vertices);
  return 8 * width * width > graph.size();
}

bool HasCostlyHubs(const Graph& graph) {
  return HubSeconds(graph) > OrderingSeconds(graph, Ordering::kNestedDissection);
}

double OrderingSeconds(const Graph& graph, Ordering ordering) {
  const double steps = 10.0 * graph.size() + static_cast<double>(graph.num_edges);
  if (ordering == Ordering::kMinimumDegree) return 4e-8 * steps + HubSeconds(graph);
  // Dissection is priced for a few threads, whatever their number, so that the choice is the same.
  return 6e-9 * steps * std::log2(graph.size() / 32.0 + 2);
}

double JobSeconds(const FactorSize& size, const SymbolicOptions& options) {
  const double price = IsForSeveralThreads(size, options) ? PriceOfWaiting(size) : 1;
  return std::min(price, kMostPriceOfWaiting) * WorkSeconds(size, options);
}

double MostSaving(const FactorSize& size, int64_t num_entries, const SymbolicOptions& options) {
  FactorSize least;
  least.nonzeros = num_entries;
  return JobSeconds(size, options) - WorkSeconds(least, options);
}

bool IsCheaper(const FactorSize& a, const FactorSize& b, const SymbolicOptions& options) {
  double price = 1;
  if (IsForSeveralThreads(a, options) && IsForSeveralThreads(b, options)) {
    price = std::clamp(PriceOfWaiting(a) / PriceOfWaiting(b), 1 / kMostPriceOfWaiting,
                       kMostPriceOfWaiting);
  }
  return price * WorkSeconds(a, options) < WorkSeconds(b, options);
}

}  // namespace occator::internal
