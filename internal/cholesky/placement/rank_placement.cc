#include "internal/cholesky/placement/rank_placement.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "internal/analysis/subtree_mapping.h"
#include "internal/base/error.h"
#include "internal/cholesky/accuracy/condition_probe.h"
#include "internal/cholesky/multifrontal/factorizer.h"
#include "internal/cholesky/placement/factor_structure.h"
#include "internal/cholesky/placement/memory_budget.h"
#include "internal/sparse/input/value_gatherer.h"

namespace occator::internal {
namespace {

// What rank 0 knows, and the plans of all depend on.
struct RankSettings {
  int64_t memory_limit = 0;
  bool factorize_in_float = false;
  // What rank 0 holds for the matrix.
  int64_t input_bytes = 0;
};

struct RankSeat {
  int node;
  int device;
  int64_t free_bytes;
  FusionLimits fusion;
};

template <typename T>
class RankPlacer {
 public:
  // Collective.
  RankPlacer(RankTeam& team, const RankSettings& settings)
      : team_(team),
        ranks_(team.ranks()),
        settings_(ranks_.AllGather(settings).front()),
        budget_(settings_.memory_limit, /*devices_are_automatic=*/false) {
    Device& device = GetDevice(team.device());
    device.Start();
    const std::vector<RankSeat> own = {
        {ranks_.node(), device.id(), device.FreeBytes(), FusionLimitsOf(device)}};
    for (const std::vector<RankSeat>& seat : ranks_.AllGatherLists(own)) seats_.push_back(seat[0]);
  }

  bool has_gpus() const { return FirstGpu().device != kHost; }

  // Collective. Only rank 0 has the arguments.
  std::unique_ptr<Placement<T>> Place(const LowerPattern* given, SymbolicAnalysis structure) {
    LowerPattern received;
    if (team_.leads()) received = *given;
    SupernodalTree& tree = structure.tree;
    const auto broadcast = [&](auto&... lists) { (ranks_.Broadcast(lists, 0), ...); };
    broadcast(received.offsets, received.rows, tree.order, tree.parent, tree.first_column,
              tree.first_below, tree.rows_below);

    // A wider panel makes fewer rounds of messages, and a narrower one less serial work.
    const int panel_width = has_gpus() ? 1024 : 256;
    auto placement = Try(received, structure, MapSideBySide(tree, ranks_.size(), panel_width));
    if (!placement) placement = Try(received, structure, MapSubtrees(tree, FreeCapacities()));
    if (!placement) Fail(StatusCode::kOutOfMemory, shortage_, "; add ranks on other devices");
    return placement;
  }

 private:
  // Or rank 0, if there is none.
  const RankSeat& FirstGpu() const {
    const auto on_gpu = std::find_if(seats_.begin(), seats_.end(),
                                     [](const RankSeat& seat) { return seat.device != kHost; });
    return on_gpu != seats_.end() ? *on_gpu : seats_.front();
  }

  static bool ShareMemory(const RankSeat& a, const RankSeat& b) {
    return a.node == b.node && a.device == b.device;
  }

  std::vector<double> FreeCapacities() const {
    std::vector<double> capacities;
    for (const RankSeat& seat : seats_) {
      const int64_t users = std::count_if(seats_.begin(), seats_.end(), [&](const auto& other) {
        return ShareMemory(seat, other);
      });
      const int64_t bytes =
          std::clamp<int64_t>(seat.free_bytes / users, 1, budget_.Limit(seat.device));
      capacities.push_back(static_cast<double>(bytes));
    }
    return capacities;
  }

  std::unique_ptr<Placement<T>> Try(const LowerPattern& pattern, const SymbolicAnalysis& structure,
                                    FactorLayout layout) {
    std::unique_ptr<Placement<T>> placement = StartPlacement<T>(
        structure, std::vector<int>(ranks_.size(), team_.device()), std::move(layout));
    placement->team = &team_;
    std::vector<SparseCholeskySummary::Share>& shares = placement->summary.shares;
    for (int rank = 0; rank < ranks_.size(); ++rank) shares[rank].device = seats_[rank].device;
    if (!AllFit(shares, /*is_lower_bound=*/true)) return nullptr;
    MakePlans(pattern, placement.get());
    shares = ranks_.AllGather(shares[ranks_.rank()]);
    if (!AllFit(shares, /*is_lower_bound=*/false)) return nullptr;
    for (const SparseCholeskySummary::Share& share : shares) {
      placement->spare_bytes.push_back(budget_.Limit(share.device) - share.peak_bytes);
    }
    return placement;
  }

  // Also counts the bytes of this rank's share.
  void MakePlans(const LowerPattern& pattern, Placement<T>* placement) const {
    const int rank = ranks_.rank();
    const int num_threads = team_.num_threads();
    const FactorLayout& layout = placement->layout;
    SolvePlan& solve = placement->solve;
    solve.sweeps = PlanSweeps(layout, FirstGpu().fusion, num_threads);
    solve.tilings.resize(ranks_.size());
    solve.tilings[rank] =
        TileShare(layout, solve.sweeps, rank,
                  TileChoicesOf(GetDevice(team_.device()), sizeof(T), /*pitch=*/1), num_threads);
    MultifrontalOptions options = {settings_.factorize_in_float, num_threads};
    if (!has_gpus()) options.least_workspace = MultifrontalOptions::kWorkspaceForThreads;
    placement->factorizer = PlanMultifrontal<T>(pattern, layout, options);

    SparseCholeskySummary& summary = placement->summary;
    summary.factorizer = Factorizer::kMultifrontal;
    summary.num_levels = solve.sweeps.schedule.num_levels;
    summary.exchanged_bytes = solve.sweeps.num_exchanged_rows() * int64_t{sizeof(T)};
    SparseCholeskySummary::Share& share = summary.shares[rank];
    share.solve_bytes = share.factor_bytes + SolveBytes(solve, rank, sizeof(T));
    share.peak_bytes = share.solve_bytes + placement->factorizer->workspace_bytes(rank) +
                       (team_.leads() ? settings_.input_bytes : 0);
  }

  // Each rank judges its own device, with the shares of the other ranks that use it.
  bool AllFit(const std::vector<SparseCholeskySummary::Share>& shares, bool is_lower_bound) {
    std::vector<SparseCholeskySummary::Share> here;
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      if (ShareMemory(seats_[rank], seats_[ranks_.rank()])) here.push_back(shares[rank]);
    }
    const std::vector<int> fits = ranks_.AllGather(budget_.Fits(here, is_lower_bound) ? 1 : 0);
    const auto rank = static_cast<int>(std::find(fits.begin(), fits.end(), 0) - fits.begin());
    if (rank == ranks_.size()) return true;
    shortage_ = Concat("rank ", rank, ": ", budget_.shortage());
    ranks_.Broadcast(shortage_, rank);
    return false;
  }

  RankTeam& team_;
  Communicator& ranks_;
  RankSettings settings_;
  MemoryBudget budget_;
  std::vector<RankSeat> seats_;
  std::string shortage_;
};

}  // namespace

template <typename T>
std::unique_ptr<Placement<T>> PlaceOnRanks(const SymmetricInput& input,
                                           const SparseCholeskyOptions& options, RankTeam& team) {
  Require(
      options.factorizer == Factorizer::kAuto || options.factorizer == Factorizer::kMultifrontal,
      "of the factorizers, only multifrontal runs across ranks; use that or auto");
  const LowerPattern& pattern = input.pattern();
  // A's values, what gathers and probes them, and one right-hand side on its way from the host.
  const int64_t input_bytes =
      (int64_t{pattern.num_entries()} + pattern.num_rows()) * int64_t{sizeof(double)} +
      ValueGatherer::Bytes(input, /*values_on_that_gpu=*/false) +
      (options.check_factor ? ConditionProbe<T>::Bytes(pattern.num_rows()) : 0);
  std::unique_ptr<Placement<T>> placement;
  team.Take({FactorStep::kPlace, sizeof(T) == sizeof(float)}, [&] {
    RankPlacer<T> placer(team, {options.memory_limit, options.factorize_in_float, input_bytes});
    placement = placer.Place(&pattern, FindStructure(pattern, options, placer.has_gpus()));
  });
  return placement;
}

template <typename T>
std::unique_ptr<Placement<T>> JoinPlacement(RankTeam& team) {
  return RankPlacer<T>(team, {}).Place(nullptr, {});
}

template std::unique_ptr<Placement<float>> PlaceOnRanks(const SymmetricInput&,
                                                        const SparseCholeskyOptions&, RankTeam&);
template std::unique_ptr<Placement<double>> PlaceOnRanks(const SymmetricInput&,
                                                         const SparseCholeskyOptions&, RankTeam&);
template std::unique_ptr<Placement<float>> JoinPlacement(RankTeam&);
template std::unique_ptr<Placement<double>> JoinPlacement(RankTeam&);

}  // namespace occator::internal
