#include "internal/cholesky/simplicial/simplicial_factor.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "internal/analysis/front_positions.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/cholesky/simplicial/simplicial_sweeps.h"
#include "internal/cholesky/storage/dense.h"
#include "internal/cholesky/storage/log_product.h"
#include "internal/device/array.h"
#include "internal/primitives/two_sum.h"

namespace occator::internal {
namespace {

// A sum that terms are subtracted from.
struct PlainAccumulator {
  void Subtract(double term) { sum -= term; }
  double value() const { return sum; }

  double sum;
};

struct CompensatedAccumulator {
  void Subtract(double term) { lost += TwoSum(&sum, -term); }
  double value() const { return sum + lost; }

  double sum;
  double lost = 0;
};

// Cuts the rows into parts that no entry of L joins, each worth a thread. Returns where they start,
// and then the number of rows.
std::vector<int> FindIndependentParts(const SimplicialPlan& plan) {
  constexpr int kLeastEntries = 1 << 15;
  const std::vector<int>& offsets = plan.column_offsets;
  std::vector<int> starts = {0};
  for (int k = 1; k < plan.num_rows(); ++k) {
    // Otherwise a later row has an entry in the first k columns.
    const bool is_separate = offsets[k] == plan.row_offsets[k];
    if (is_separate && offsets[k] - offsets[starts.back()] + (k - starts.back()) >= kLeastEntries)
      starts.push_back(k);
  }
  starts.push_back(plan.num_rows());
  return starts;
}

// Takahashi's recurrence, for the columns of a part. Z has the layout of L, and then its diagonal.
double InvertColumns(const SimplicialPlan& plan, const double* values, const double* reciprocals,
                     int begin, int end, const HostInversion& inversion) {
  const int* const offsets = plan.column_offsets.data();
  const int* const rows = plan.rows.data();
  double* const z = inversion.z;
  double* const diagonal = z + plan.rows.size();
  double amplification = 0;
  for (int j = end - 1; j >= begin; --j) {
    const int last = offsets[j + 1];
    std::fill(z + offsets[j], z + last, 0.0);
    CompensatedAccumulator own = {reciprocals[j]};
    double squares = 0;
    for (int p = offsets[j]; p < last; ++p) {
      const int k = rows[p];
      const double entry = values[p];
      double sum = diagonal[k] * entry;
      squares += sum * entry;
      LocateInList({rows + offsets[k], offsets[k + 1] - offsets[k]}, {rows + p + 1, last - p - 1},
                   [&](int64_t i, int place) {
                     sum += z[offsets[k] + place] * values[p + 1 + i];
                     z[p + 1 + i] -= z[offsets[k] + place] * entry;
                   });
      own.Subtract((z[p] -= sum) * entry);
    }
    diagonal[j] = own.value();
    amplification = inversion.Larger(amplification, squares, plan.order[j]);
  }
  // Where the search goes on in each column.
  Buffer<int> next(offsets + begin, offsets + end);
  for (int k = begin; k < end; ++k) {
    for (int index = plan.first_entry[k]; index < plan.first_entry[k + 1]; ++index) {
      const auto [j, source] = plan.entries[index];
      int& p = next[j - begin];
      while (j < k && rows[p] != k) ++p;
      inversion.entries[source] = j < k ? z[p++] : diagonal[k];
    }
  }
  return amplification;
}

template <typename Accumulator>
class SimplicialFactor final : public TriangularFactor {
 public:
  SimplicialFactor(const SimplicialPlan& plan, int num_threads)
      : plan_(plan),
        num_threads_(num_threads),
        parts_(FindIndependentParts(plan)),
        values_(GetDevice(kHost), SizeOf(plan.rows)),
        reciprocals_(plan.num_rows()),
        column_ends_(plan.num_rows()),
        work_(plan.num_rows()) {}

  FactorizationResult Factorize(const double* lower) override {
    std::vector<FactorizationResult> results(parts_.size() - 1);
    std::vector<double> probe_norms(results.size());
    if (probe_ != nullptr) probed_.resize(plan_.num_rows());
    ParallelFor(num_threads_, SizeOf(results), 1, [&](int64_t part) {
      results[part] =
          probe_ != nullptr
              ? FactorizeRows<true>(parts_[part], parts_[part + 1], lower, &probe_norms[part])
              : FactorizeRows<false>(parts_[part], parts_[part + 1], lower, &probe_norms[part]);
    });
    probe_norm_ = std::accumulate(probe_norms.begin(), probe_norms.end(), 0.0);
    FactorizationResult total;
    for (const FactorizationResult& result : results) {
      if (result.failed_column >= 0) return result;
      total.log_determinant += result.log_determinant;
      total.inverse_norm = std::max(total.inverse_norm, result.inverse_norm);
    }
    return total;
  }

  ProbeSquares FinishProbe(const int* weights) override {
    std::vector<ProbeSquares> of_parts(parts_.size() - 1);
    ParallelFor(num_threads_, SizeOf(of_parts), 1, [&](int64_t part) {
      ProbeSquares squares;
      for (int j = parts_[part + 1] - 1; j >= parts_[part]; --j) {
        Accumulator x = {probed_[j] * reciprocals_[j]};
        for (int p = plan_.column_offsets[j + 1] - 1; p >= plan_.column_offsets[j]; --p)
          x.Subtract(values_.data()[p] * probed_[plan_.rows[p]]);
        probed_[j] = x.value();
        squares.Add(probe_scales_[j] * probed_[j], weights[plan_.order[j]]);
      }
      of_parts[part] = squares;
    });
    ProbeSquares total;
    for (const ProbeSquares& squares : of_parts) total.Add(squares);
    return total;
  }

  void Solve(DenseView<const double> b, DenseView<double> x) override {
    SolveWith<true, true>(b, x);
  }

  void SolveHalf(bool is_transposed, DenseView<const double> b, DenseView<double> x) override {
    is_transposed ? SolveWith<false, true>(b, x) : SolveWith<true, false>(b, x);
  }

  void WriteBlocks(const FactorLayout& layout, double* blocks) const override {
    const SupernodalTree& tree = layout.tree;
    ParallelFor(num_threads_, tree.size(), 1 << 10, [&](int64_t index) {
      const auto s = static_cast<int>(index);
      for (int j = tree.first_column[s]; j < tree.first_column[s + 1]; ++j) {
        double* column = blocks + layout.column(s, j - tree.first_column[s]);
        const int first = plan_.column_offsets[j];
        const double pivot = 1 / std::sqrt(reciprocals_[j]);
        column[j - tree.first_column[s]] = pivot;
        LocateInFront(tree, s, {plan_.rows.data() + first, plan_.column_offsets[j + 1] - first},
                      [&](int64_t i, int row) { column[row] = values_.data()[first + i] * pivot; });
      }
    });
  }

  double Invert(const HostInversion& inversion) const override {
    std::vector<double> largest(parts_.size() - 1);
    ParallelFor(num_threads_, SizeOf(largest), 1, [&](int64_t part) {
      largest[part] = InvertColumns(plan_, values_.data(), reciprocals_.data(), parts_[part],
                                    parts_[part + 1], inversion);
    });
    return *std::max_element(largest.begin(), largest.end());
  }
  int64_t inverse_size() const override { return values_.size() + plan_.num_rows(); }

 private:
  // Row k of L D is the solution of a triangular system with the rows above it.
  template <bool kProbes>
  FactorizationResult FactorizeRows(int first_row, int end_row, const double* lower,
                                    double* probe_norm) {
    const int* const rows = plan_.rows.data();
    double* const values = values_.data();
    Accumulator* const x = work_.data();
    LogProduct determinant;
    double norm = 0;
    double largest = 0;
    for (int k = first_row; k < end_row; ++k) {
      x[k] = {0};
      for (int entry = plan_.first_entry[k]; entry < plan_.first_entry[k + 1]; ++entry) {
        x[plan_.entries[entry].column] = {lower[plan_.entries[entry].source]};
      }
      Accumulator pivot = std::exchange(x[k], {0});
      const double scale = kProbes ? std::sqrt(std::abs(pivot.value())) : 0;
      if (kProbes && probe_scales_ != nullptr) probe_scales_[k] = scale;
      double probed = kProbes ? scale * probe_[k] : 0;
      for (int index = plan_.row_offsets[k]; index < plan_.row_offsets[k + 1]; ++index) {
        const int j = plan_.columns[index];
        const double scaled = std::exchange(x[j], {0}).value();
        const int end = column_ends_[j]++;
        for (int p = plan_.column_offsets[j]; p < end; ++p) x[rows[p]].Subtract(values[p] * scaled);
        values[end] = scaled * reciprocals_[j];
        pivot.Subtract(values[end] * scaled);
        if (kProbes) probed -= values[end] * probed_[j];
      }
      if (!(pivot.value() >= DBL_MIN && pivot.value() <= DBL_MAX)) return {k};
      column_ends_[k] = plan_.column_offsets[k];
      reciprocals_[k] = 1 / pivot.value();
      determinant.Multiply(pivot.value());
      if (kProbes) {
        probed_[k] = probed;
        norm += probed * reciprocals_[k] * probed;
        largest = std::max(largest, scale * reciprocals_[k] * scale);
      }
    }
    *probe_norm = norm;
    FactorizationResult result = {-1, determinant.logarithm()};
    result.inverse_norm = largest;
    return result;
  }

  template <bool kForward, bool kBackward>
  void SolveWith(DenseView<const double> b, DenseView<double> x) {
    constexpr int kAtOnce = 4;
    if (b.num_columns == 1) {
      const SimplicialSweeps<Accumulator, 1, kForward, kBackward> sweeps = {
          plan_, values_.data(), reciprocals_.data(), b, x, work_.data()};
      if (plan_.cut) return sweeps.Run(*plan_.cut, num_threads_);
      return ParallelFor(num_threads_, SizeOf(parts_) - 1, 1,
                         [&](int64_t part) { sweeps.Run(parts_[part], parts_[part + 1]); });
    }
    const bool is_worth_threads = values_.size() + plan_.num_rows() > 1 << 14;
    std::vector<Buffer<Accumulator>> work(is_worth_threads ? num_threads_ : 1);
    ParallelRanges(static_cast<int>(work.size()), b.num_columns, kAtOnce,
                   [&](int64_t first, int64_t /*end*/, int thread) {
                     work[thread].resize(int64_t{kAtOnce} * plan_.num_rows());
                     SimplicialSweeps<Accumulator, kAtOnce, kForward, kBackward>{
                         plan_,
                         values_.data(),
                         reciprocals_.data(),
                         Columns(b, first, kAtOnce),
                         Columns(x, first, kAtOnce),
                         work[thread].data()}
                         .Run(0, plan_.num_rows());
                   });
  }

  const SimplicialPlan& plan_;
  int num_threads_;
  std::vector<int> parts_;
  Array<double> values_;
  // Of D.
  Buffer<double> reciprocals_;
  // Where the next entry of each column goes.
  Buffer<int> column_ends_;
  Buffer<Accumulator> work_;
  // The probe after the forward sweep, without D.
  Buffer<double> probed_;
};

}  // namespace

std::unique_ptr<TriangularFactor> NewSimplicialFactor(const SimplicialPlan& plan, int num_threads) {
  if (plan.has_long_sums)
    return std::make_unique<SimplicialFactor<CompensatedAccumulator>>(plan, num_threads);
  return std::make_unique<SimplicialFactor<PlainAccumulator>>(plan, num_threads);
}

}  // namespace occator::internal
