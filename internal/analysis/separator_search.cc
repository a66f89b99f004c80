#include "internal/analysis/separator_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

#include "internal/analysis/minimum_cut.h"
#include "internal/analysis/multilevel_separator.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

// On a regular mesh, that is a corner.
int VertexOfLeastDegree(const Graph& graph) {
  const auto has_fewer = [](const Graph::Vertex& a, const Graph::Vertex& b) {
    return a.degree < b.degree;
  };
  return static_cast<int>(
      std::min_element(graph.vertices.begin(), graph.vertices.end(), has_fewer) -
      graph.vertices.begin());
}

// Whether a separator adds little to the fill of a graph, however well it is chosen.
bool IsThin(int64_t separator_size, int graph_size) {
  return 16 * separator_size * separator_size < graph_size;
}

void KeepCheaper(Separator other, Separator* best) {
  if (other.cost() < best->cost()) *best = std::move(other);
}

class Search {
 public:
  Search(const Graph& graph, const Graph& whole, SearchHistory history, int num_threads)
      : graph_(graph),
        whole_(whole),
        history_(std::move(history)),
        near_root_(graph.total_weight > whole.total_weight / 6),
        // Further down, there are enough parts to keep the threads busy.
        num_threads_(graph.total_weight > whole.total_weight / 24 ? num_threads : 1) {}

  SearchResult Run() {
    // Below this, coarsening and minimum cuts save little fill for their time.
    constexpr int kSmall = 200;
    result_.streak = history_.streak;
    if (history_.streak > 0 && IsThin(history_.parent_size, graph_.size()) && TryRim()) {
      return std::move(result_);
    }
    if (!near_root_ && graph_.size() < kSmall) {
      result_.separator = Refined(Front(/*from_corner=*/false, /*from_far_end=*/false));
    } else if (near_root_ || history_.streak < kStreak || !TryFrontsAlone()) {
      if (history_.streak <= -kStreak) {
        result_.separator = Multilevel();
      } else {
        TryBoth();
      }
      if (std::isfinite(result_.separator.cost())) Cut();
    }
    return std::move(result_);
  }

 private:
  static constexpr int kStreak = 2;

  // Fronts may have won only at the necks between irregular parts. On a regular mesh, refinement
  // gains little, and a separator is not much larger than its parent's.
  bool TryFrontsAlone() {
    const bool is_large = graph_.size() >= 1000;
    Separator& separator = result_.separator;
    separator = Front(/*from_corner=*/is_large, /*from_far_end=*/is_large && IsSolid());
    const double unrefined = separator.cost();
    RefineSeparator(graph_, &separator);
    if (!is_large ||
        (separator.cost() > 0.9 * unrefined &&
         static_cast<double>(separator.vertices.size()) < 1.5 * history_.parent_size)) {
      return true;
    }
    history_.streak = 0;
    return false;
  }

  // A surface has few directions to be cut in, and a solid many.
  bool IsSolid() const {
    return int64_t{history_.parent_size} * history_.parent_size > int64_t{8} * graph_.size();
  }

  // In a chain or a band, the front from the rim is as good as any.
  bool TryRim() {
    if (history_.rim.empty()) return false;
    int last = 0;
    result_.separator = GrowSeparator(graph_, history_.rim, &last);
    const SideWeights& weights = result_.separator.weights;
    const int size = static_cast<int>(result_.separator.vertices.size());
    return size > 0 && size <= history_.parent_size &&
           std::min(weights[kLeft], weights[kRight]) > 0.45 * graph_.total_weight;
  }

  void TryBoth() {
    constexpr double kClearlyWorse = 1.15;
    Separator front;
    ParallelFor(num_threads_, 2, 1, [&](int64_t k) {
      if (k == 0) {
        result_.separator = Multilevel();
      } else {
        front =
            Refined(Front(/*from_corner=*/near_root_, /*from_far_end=*/near_root_ && IsSolid()));
      }
    });
    const double cost = result_.separator.cost();
    if (front.cost() <= cost) {
      result_.streak = std::max(history_.streak, 0) + 1;
      result_.separator = std::move(front);
    } else {
      result_.streak = front.cost() > kClearlyWorse * cost ? std::min(history_.streak, 0) - 1 : 0;
    }
  }

  Separator Multilevel() {
    constexpr int kTriesNearRoot = 4;
    if (history_.hierarchy) result_.hierarchy = std::exchange(history_.hierarchy, nullptr)();
    if (result_.hierarchy.empty())
      result_.hierarchy = Coarsen(graph_, Coarsening::kInherited, graph_.size(), num_threads_);
    return SeparateByLevels(graph_, result_.hierarchy, near_root_ ? kTriesNearRoot : 1,
                            num_threads_);
  }

  // The best of the fronts that run parallel to the parent's separator, of those around a corner,
  // and perhaps of those around the vertex that is farthest from that corner.
  Separator Front(bool from_corner, bool from_far_end) const {
    std::array<Separator, 2> found;
    ParallelFor(num_threads_, 2, 1, [&](int64_t k) {
      int last = graph_.size() - 1;
      const auto around = [&](int start) { return GrowSeparator(graph_, {&start, 1}, &last); };
      // A part without a rim is a whole component, numbered by the distance from its first vertex.
      const bool has_rim = !history_.rim.empty();
      if (k == 1) {
        found[1] = has_rim ? GrowSeparator(graph_, history_.rim, &last) : around(last);
        return;
      }
      found[0] = around(from_corner ? VertexOfLeastDegree(graph_) : 0);
      if (from_far_end && has_rim) KeepCheaper(around(last), found.data());
    });
    KeepCheaper(std::move(found[1]), found.data());
    return std::move(found[0]);
  }

  Separator Refined(Separator separator) const {
    RefineSeparator(graph_, &separator);
    return separator;
  }

  // The band is too narrow to upset the balance, and to hold up the threads that wait for it.
  void Cut() {
    constexpr int kMostLayers = 8;
    const SideWeights& weights = result_.separator.weights;
    const double smaller_side = static_cast<double>(graph_.size()) / graph_.total_weight *
                                std::min(weights[kLeft], weights[kRight]);
    const double vertices = std::min(0.2 * smaller_side, 0.02 * whole_.size() + 100);
    // It is tried again around the better cut while that takes little time, as on a large surface.
    const double degree = static_cast<double>(graph_.num_edges) / graph_.size();
    for (double edges = 0; edges < graph_.size();) {
      const int band =
          CutWithinBand(graph_, kMostLayers, static_cast<int>(vertices), &result_.separator);
      if (band == 0) break;
      edges += band * degree + graph_.size() / 4.0;
    }
  }

  const Graph& graph_;
  const Graph& whole_;
  SearchHistory history_;
  // These separators decide most of the fill.
  bool near_root_;
  int num_threads_;
  SearchResult result_;
};

}  // namespace

SearchResult FindSeparator(const Graph& part, const Graph& whole, SearchHistory history,
                           int num_threads) {
  return Search(part, whole, std::move(history), num_threads).Run();
}

}  // namespace occator::internal
