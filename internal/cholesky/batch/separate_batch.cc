#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/cholesky/batch/batch_factor.h"
#include "internal/cholesky/placement/placement.h"
#include "internal/cholesky/storage/dense.h"
#include "internal/device/array.h"
#include "internal/device/selection.h"

namespace occator::internal {
namespace {

// Each member is large enough to keep the devices busy, so they take turns.
template <typename T>
class SeparateBatch : public BatchFactor<T> {
 public:
  SeparateBatch(const BatchRequest& request, const SymbolicAnalysis* structure)
      : num_values_(request.input.num_values()), num_rows_(request.input.pattern().num_rows()) {
    SparseCholeskyOptions options = request.options;
    if (structure != nullptr) options.permutation = structure->tree.order;
    if (options.memory_limit > 0) {
      options.memory_limit = std::max<int64_t>(1, options.memory_limit / request.num_members);
    }
    const bool is_automatic = RequestedShares(options.devices).empty();
    SparseCholeskyOptions first = options;
    if (is_automatic && request.device_of_arrays != kHost &&
        !KeepsTriangularFactor(options.factorizer)) {
      first.devices = {request.device_of_arrays};
    }
    solvers_.reserve(request.num_members);
    for (int64_t member = 0; member < request.num_members; ++member) {
      SparseCholesky<T>& solver = solvers_.emplace_back(first);
      Status status = member == 0 ? solver.Analyze(request.view, request.stream)
                                  : solver.AnalyzeLike(solvers_[member - 1]);
      // Once a device is full, a new analysis finds the next one, and keeps the order of the rows.
      if (status.code() == StatusCode::kOutOfMemory && is_automatic) {
        if (member > 0) {
          options.permutation.resize(num_rows_);
          SeparateBatch::Permutation(options.permutation);
        }
        solver = SparseCholesky<T>(options);
        status = solver.Analyze(request.view, request.stream);
      }
      ThrowIfFailed(status);
    }
    const SparseCholeskySummary one = solvers_[0].summary();
    summary_.factor_nonzeros = one.factor_nonzeros;
    summary_.ordering = structure != nullptr ? structure->ordering : one.ordering;
    Summarize();
  }

  void Factorize(Span<const float> values, Stream stream) override { Run(values, stream); }
  void Factorize(Span<const double> values, Stream stream) override { Run(values, stream); }

  void Solve(DenseView<const T> b, DenseView<T> x, Stream stream) override {
    for (int64_t member = 0; member < SizeOf(solvers_); ++member) {
      const DenseView<T> rows = RowsOfMembers(x, num_rows_, member, 1);
      if (summary_.members[member].status.ok()) {
        ThrowIfFailed(solvers_[member].Solve(RowsOfMembers(b, num_rows_, member, 1), rows, stream));
        continue;
      }
      const int device = DeviceOf(x.data);
      const int b_device = DeviceOf(b.data);
      const Queue queue(GetDevice(device),
                        b_device == kHost || b_device == device ? stream : nullptr, 1);
      RequireNotCapturing(queue);
      UploadRows(queue, std::vector<T>(rows.num_rows * rows.num_columns, NAN), rows);
    }
  }

  void Permutation(Span<int> order) const override {
    ThrowIfFailed(solvers_[0].Permutation(order));
  }

  const BatchCholeskySummary& summary() const override { return summary_; }

 private:
  template <typename V>
  void Run(Span<const V> values, Stream stream) {
    const Queue holder(GetDevice(DeviceOf(values.data())), stream, 1);
    Require(!holder.IsCapturing(), "a factorization cannot be captured, since it waits");
    summary_.members.assign(solvers_.size(), {});
    for (int64_t member = 0; member < SizeOf(solvers_); ++member) {
      const Status status = solvers_[member].Refactorize(
          Span<const V>(values.data() + member * num_values_, num_values_), stream);
      const bool is_its_own = status.code() == StatusCode::kNotPositiveDefinite ||
                              status.code() == StatusCode::kInvalidInput;
      if (!is_its_own) ThrowIfFailed(status);
      summary_.members[member].status = status;
    }
    Summarize();
  }

  void Summarize() {
    summary_.shares.clear();
    summary_.warnings.clear();
    for (size_t k = 0; k < solvers_.size(); ++k) {
      const SparseCholeskySummary one = solvers_[k].summary();
      // summary() gives what it has memory for.
      if (one.shares.empty()) throw std::bad_alloc();
      AddShares(one.shares);
      for (const std::string& warning : one.warnings) {
        const bool is_in_summary =
            one.nearly_singular && warning.find("nearly singular") != warning.npos;
        if (!is_in_summary) summary_.warnings.push_back(Concat("member ", k, ": ", warning));
      }
      if (summary_.members.empty()) continue;
      BatchCholeskySummary::Member& member = summary_.members[k];
      member.log_determinant = member.status.ok() ? one.log_determinant : NAN;
      member.failed_column = one.failed_column;
      member.nearly_singular = one.nearly_singular;
    }
  }

  // A device that is listed several times has several shares.
  void AddShares(const std::vector<SparseCholeskySummary::Share>& shares) {
    std::vector<SparseCholeskySummary::Share>& sums = summary_.shares;
    size_t k = 0;
    for (const SparseCholeskySummary::Share& share : shares) {
      while (k < sums.size() && sums[k].device != share.device) ++k;
      if (k == sums.size()) sums.push_back({share.device});
      SparseCholeskySummary::Share& sum = sums[k++];
      sum.factor_bytes += share.factor_bytes;
      sum.solve_bytes += share.solve_bytes;
      sum.peak_bytes += share.peak_bytes;
      sum.factorization_flops += share.factorization_flops;
      sum.solve_flops += share.solve_flops;
    }
  }

  int64_t num_values_;
  int64_t num_rows_;
  std::vector<SparseCholesky<T>> solvers_;
  BatchCholeskySummary summary_;
};

}  // namespace

template <typename T>
std::unique_ptr<BatchFactor<T>> MakeSeparateBatch(const BatchRequest& request,
                                                  const SymbolicAnalysis* structure) {
  return std::make_unique<SeparateBatch<T>>(request, structure);
}

template std::unique_ptr<BatchFactor<float>> MakeSeparateBatch(const BatchRequest&,
                                                               const SymbolicAnalysis*);
template std::unique_ptr<BatchFactor<double>> MakeSeparateBatch(const BatchRequest&,
                                                                const SymbolicAnalysis*);

}  // namespace occator::internal
