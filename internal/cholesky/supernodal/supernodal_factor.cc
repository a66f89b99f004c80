#include "internal/cholesky/supernodal/supernodal_factor.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/stopwatch.h"
#include "internal/cholesky/storage/dense.h"
#include "internal/cholesky/storage/log_product.h"
#include "internal/cholesky/supernodal/elimination.h"
#include "internal/cholesky/supernodal/inversion.h"
#include "internal/cholesky/supernodal/sharing_account.h"
#include "internal/cholesky/supernodal/substitution.h"
#include "internal/device/array.h"
#include "internal/primitives/two_sum.h"

namespace occator::internal {
namespace supernodal {
namespace {

// Of one panel.
struct Findings {
  // Of the product of its diagonal as it is stored.
  double logarithm;
  double probe_norm;
  double inverse_norm;
  ProbeSquares probe_squares;
};

// No array is touched before the thread that uses it gets there, so pages are taken side by side.
class SupernodalFactor final : public TriangularFactor {
 public:
  explicit SupernodalFactor(const SupernodalPlan& plan)
      : plan_(plan),
        progress_(plan.schedule),
        values_(GetDevice(kHost), plan.num_values),
        sums_(GetDevice(kHost), int64_t{plan.largest_sums} * plan.schedule.num_threads),
        rows_in_chunks_(int64_t{plan.num_rows()} * plan.schedule.num_threads),
        findings_(plan.panels.size()),
        work_(GetDevice(kHost), Substitution::WorkSize(plan, 1)) {}

  FactorizationResult Factorize(const double* lower) override {
    progress_.Eliminate([this, lower](Turn& turn) {
      turn.ForEachChunk(plan_.panels,
                        [&](int panel, int chunk) { FactorizeChunk(lower, panel, chunk, turn); });
    });
    double sum = 0;
    double lost = 0;
    FactorizationResult result;
    probe_norm_ = 0;
    for (size_t panel = 0; panel < plan_.panels.size(); ++panel) {
      if (std::isnan(findings_[panel].logarithm)) return {FirstFailure(plan_.panels[panel])};
      lost += TwoSum(&sum, -2 * findings_[panel].logarithm);
      probe_norm_ += findings_[panel].probe_norm;
      result.inverse_norm = std::max(result.inverse_norm, findings_[panel].inverse_norm);
    }
    result.log_determinant = sum + lost;
    return result;
  }

  ProbeSquares FinishProbe(const int* weights) override {
    progress_.Sweep(/*upwards=*/false, /*downwards=*/true, [this, weights](Turn& turn) {
      double* const x = work_.data();
      turn.ForEachChunk(plan_.panels, [&](int panel, int chunk) {
        SubstituteChunk(plan_, turn, values_.data(), panel, chunk, x);
      });
      turn.Publish();
      ProbeSquares squares;
      turn.ForEachChunk(plan_.panels, [&](int index, int chunk) {
        if (chunk > 0) return;
        const Panel& panel = plan_.panels[index];
        for (int k = panel.first_column; k < panel.first_column + panel.width; ++k)
          squares.Add(probe_scales_[k] * x[k], weights[plan_.order[k]]);
        findings_[index].probe_squares = std::exchange(squares, {});
      });
    });
    ProbeSquares total;
    for (const Findings& findings : findings_) total.Add(findings.probe_squares);
    return total;
  }

  void Solve(DenseView<const double> b, DenseView<double> x) override { Sweep(true, true, b, x); }

  void SolveHalf(bool is_transposed, DenseView<const double> b, DenseView<double> x) override {
    Sweep(!is_transposed, is_transposed, b, x);
  }

  void WriteBlocks(const FactorLayout& layout, double* blocks) const override {
    const int64_t grain = 1 + SizeOf(plan_.panels) * (1 << 16) / (1 + plan_.num_values);
    ParallelFor(plan_.schedule.num_threads, SizeOf(plan_.panels), grain, [&](int64_t index) {
      const Panel& panel = plan_.panels[index];
      const std::vector<int>& starts = layout.tree.first_column;
      const auto after = std::upper_bound(starts.begin(), starts.end(), panel.first_column);
      const int s = static_cast<int>(after - starts.begin()) - 1;
      const int skipped = panel.first_column - starts[s];
      for (int j = 0; j < panel.width; ++j) {
        double* column = blocks + layout.column(s, skipped + j) + skipped;
        column[j] = 1 / EntryOf(panel, j, j);
        for (int i = j + 1; i < panel.height; ++i) column[i] = EntryOf(panel, i, j);
      }
    });
  }

  double Invert(const HostInversion& inversion) const override {
    return InvertPanels(plan_, values_.data(), inversion);
  }
  int64_t inverse_size() const override { return InverseSize(plan_); }

  int64_t wide_bytes() const override {
    return work_.bytes() - Substitution::WorkSize(plan_, 1) * int64_t{sizeof(double)};
  }

 private:
  void FactorizeChunk(const double* lower, int index, int chunk, const Turn& turn) {
    const int64_t thread = turn.thread();
    double* const y = probe_ != nullptr ? work_.data() : nullptr;
    EliminateChunk(
        {plan_, turn, lower, values_.data(), y, sums_.data() + thread * plan_.largest_sums,
         &rows_in_chunks_[thread * plan_.num_rows()]},
        index, chunk);
    const Panel& panel = plan_.panels[index];
    const int end = panel.first_column + (chunk == 0 ? panel.width : 0);
    double probe_norm = 0;
    double largest = 0;
    if (y != nullptr) {
      double* const scales = probe_scales_ != nullptr ? probe_scales_ : y;
      for (int k = panel.first_column; k < end; ++k) {
        scales[k] = std::sqrt(std::abs(y[k]));
        const int j = k - panel.first_column;
        largest = std::max(largest, scales[k] * EntryOf(panel, j, j));
        y[k] = scales[k] * probe_[k];
      }
      SubstituteChunk(plan_, turn, values_.data(), index, chunk, y);
      for (int k = panel.first_column; k < end; ++k) probe_norm += y[k] * y[k];
    }
    if (chunk > 0) return;
    LogProduct reciprocals;
    for (int j = 0; j < panel.width; ++j) reciprocals.Multiply(EntryOf(panel, j, j));
    findings_[index] = {reciprocals.logarithm(), probe_norm, largest * largest, {}};
  }

  double EntryOf(const Panel& panel, int position, int column) const {
    return values_.data()[panel.values + panel.RowOffset(position) + int64_t{column} * kBlockRows];
  }

  int FirstFailure(const Panel& panel) const {
    int j = 0;
    while (!std::isnan(EntryOf(panel, j, j))) ++j;
    return panel.first_column + j;
  }

  void Sweep(bool forward, bool backward, DenseView<const double> b, DenseView<double> x) {
    const int64_t at_once = ColumnsWithRoom(std::min<int64_t>(b.num_columns, kMaxColumns));
    for (int64_t first = 0; first < b.num_columns; first += at_once) {
      const Substitution solve = {plan_,
                                  progress_,
                                  values_.data(),
                                  forward,
                                  backward,
                                  Columns(b, first, at_once),
                                  Columns(x, first, at_once),
                                  work_.data(),
                                  account_.should_share()};
      const Stopwatch stopwatch;
      solve.Run();
      const int64_t passes =
          (forward && backward ? 2 : 1) * Substitution::NumGroups(solve.b.num_columns);
      account_.Record(static_cast<double>(passes * plan_.num_values), stopwatch.seconds());
    }
  }

  // Fewer columns at a time only take longer.
  int64_t ColumnsWithRoom(int64_t count) {
    for (; count > 1; count /= 2) {
      const int64_t size = Substitution::WorkSize(plan_, count);
      if (size <= work_.size() ||
          HasRoomFor([&] { work_ = Array<double>(GetDevice(kHost), size); }))
        return count;
    }
    return 1;
  }

  const SupernodalPlan& plan_;
  Progress progress_;
  SharingAccount account_;
  Array<double> values_;
  // These two have a part for each thread.
  Array<double> sums_;
  Buffer<uint8_t> rows_in_chunks_;
  Buffer<Findings> findings_;
  Array<double> work_;
};

}  // namespace
}  // namespace supernodal

std::unique_ptr<TriangularFactor> NewSupernodalFactor(const SupernodalPlan& plan) {
  return std::make_unique<supernodal::SupernodalFactor>(plan);
}

int64_t SupernodalSolveBytes(const SupernodalPlan& plan) {
  return supernodal::Substitution::WorkSize(plan, 1) * int64_t{sizeof(double)} +
         supernodal::Progress::Bytes(plan.schedule);
}

int64_t SupernodalWorkspaceBytes(const SupernodalPlan& plan) {
  return plan.schedule.num_threads *
             (plan.largest_sums * int64_t{sizeof(double)} + plan.num_rows()) +
         SizeOf(plan.panels) * int64_t{sizeof(supernodal::Findings)};
}

}  // namespace occator::internal
