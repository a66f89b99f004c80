#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/cholesky/accuracy/policy.h"
#include "internal/cholesky/batch/batch_factor.h"
#include "internal/cholesky/batch/interleaved_share.h"
#include "internal/cholesky/placement/memory_budget.h"
#include "internal/device/selection.h"
#include "internal/sparse/input/value_gatherer.h"

namespace occator::internal {
namespace {

// It holds L itself, in double, and adds up long sums as trees. So its solves are backward stable,
// and need no refinement.
template <typename T>
class InterleavedBatch : public BatchFactor<T> {
 public:
  InterleavedBatch(const BatchRequest& request, const SymbolicAnalysis& structure,
                   const std::vector<int>& devices, bool is_automatic,
                   std::vector<std::string> warnings)
      : input_(request.input),
        num_members_(request.num_members),
        num_threads_(request.options.num_threads),
        probes_(request.options.check_factor),
        order_(structure.tree.order) {
    summary_.factor_nonzeros = structure.nonzeros;
    summary_.ordering = structure.ordering;
    summary_.interleaved = true;
    summary_.warnings = std::move(warnings);
    if (num_members_ == 0 || order_.empty()) {
      summary_.shares = {{devices[0]}};
      return;
    }
    Place(request, structure.tree, devices, is_automatic);
    for (size_t k = 0; k < summary_.shares.size(); ++k) {
      shares_.emplace_back(input_, *plan_, GetDevice(summary_.shares[k].device),
                           first_member_[k + 1] - first_member_[k], num_columns_, num_threads_);
    }
  }

  void Factorize(Span<const float> values, Stream stream) override { Run(values, stream); }
  void Factorize(Span<const double> values, Stream stream) override { Run(values, stream); }

  void Solve(DenseView<const T> b, DenseView<T> x, Stream stream) override {
    const int b_device = DeviceOf(b.data);
    const int x_device = DeviceOf(x.data);
    const bool stream_is_bs = b_device != kHost;
    const Queue b_queue = QueueFor(b_device, stream);
    const Queue x_queue =
        QueueFor(x_device, stream_is_bs && x_device != b_device ? nullptr : stream);
    const auto copies = [&](const InterleavedShare& share) {
      return !share.Holds(b_queue) || !share.Holds(x_queue);
    };
    if (std::any_of(shares_.begin(), shares_.end(), copies)) {
      RequireNotCapturing(stream_is_bs ? b_queue : x_queue);
    }
    DrainOnFailure({b_queue, x_queue}, [&] {
      for (int64_t column = 0; column < b.num_columns; column += num_columns_) {
        const auto part = [&](auto view, size_t k) {
          return RowsOfMembers(Columns(view, column, num_columns_), SizeOf(order_),
                               first_member_[k], shares_[k].num_members());
        };
        // The copies leave first, so that they do not wait for the solves on their own device.
        for (size_t k = 0; k < shares_.size(); ++k) {
          if (copies(shares_[k])) shares_[k].StartSolve(b_queue, part(b, k));
        }
        for (size_t k = 0; k < shares_.size(); ++k) {
          if (!copies(shares_[k])) shares_[k].SolveInPlace(b_queue, part(b, k), part(x, k));
        }
        for (size_t k = 0; k < shares_.size(); ++k) {
          if (!copies(shares_[k])) continue;
          shares_[k].FinishSolve(x_queue, part(x, k));
          shares_[k].Wait();
        }
      }
    });
  }

  void Permutation(Span<int> order) const override {
    std::copy(order_.begin(), order_.end(), order.begin());
  }

  const BatchCholeskySummary& summary() const override { return summary_; }

 private:
  // If the choice is automatic: one GPU, then that one with more and more of the others, then the
  // CPU.
  void Place(const BatchRequest& request, const SupernodalTree& tree, std::vector<int> devices,
             bool is_automatic) {
    MemoryBudget budget(request.options.memory_limit, is_automatic);
    if (Fits(request, tree, devices, &budget)) return;
    if (is_automatic && devices[0] != kHost) {
      const int64_t bytes = summary_.shares[0].peak_bytes;
      const int first = devices[0];
      if (!IsWorthAdding(first, bytes)) devices.clear();
      for (int id = 0; id < NumGpus(); ++id) {
        if (id == first || !IsWorthAdding(id, bytes)) continue;
        devices.push_back(id);
        if (Fits(request, tree, devices, &budget)) return;
      }
      summary_.warnings.push_back(Concat("the CPU is used, since ", budget.shortage()));
      if (Fits(request, tree, {kHost}, &budget)) return;
    }
    Fail(StatusCode::kOutOfMemory, budget.shortage(), "; use a smaller batch");
  }

  // Deals the members out evenly. With fewer members than devices, the last devices get none.
  bool Fits(const BatchRequest& request, const SupernodalTree& tree,
            const std::vector<int>& devices, MemoryBudget* budget) {
    const int64_t num_shares = std::min(SizeOf(devices), num_members_);
    const int64_t most = DivideUp(num_members_, num_shares);
    const int num_lanes = InterleavedShare::NumLanes(GetDevice(devices[0]), most);
    plan_.emplace(input_.pattern(), tree, devices[0] == kHost ? 1 : kMostGroupThreads / num_lanes);
    num_columns_ = InterleavedShare::NumColumns(most);
    first_member_ = {0};
    summary_.shares.clear();
    for (int64_t k = 0; k < num_shares; ++k) {
      first_member_.push_back(num_members_ * (k + 1) / num_shares);
      summary_.shares.push_back(InterleavedShare::Size(
          input_, *plan_, devices[k], first_member_[k + 1] - first_member_[k], num_columns_,
          /*holds_values=*/devices[k] == request.device_of_arrays));
    }
    return budget->Fits(summary_.shares, /*is_lower_bound=*/false);
  }

  Queue QueueFor(int device, Stream stream) const {
    return {GetDevice(device), device == kHost ? nullptr : stream, num_threads_};
  }

  // After a failure no work is left that uses the caller's arrays.
  template <typename Work>
  void DrainOnFailure(std::initializer_list<Queue> holders, const Work& work) {
    try {
      for (InterleavedShare& share : shares_) share.FinishDraining();
      work();
    } catch (...) {
      for (const Queue& holder : holders) {
        static_cast<void>(CatchAsStatus([&] { holder.Synchronize(); }));
      }
      for (InterleavedShare& share : shares_) share.Drain();
      throw;
    }
  }

  template <typename V>
  void Run(Span<const V> values, Stream stream) {
    const Queue holder = QueueFor(DeviceOf(values.data()), stream);
    Require(!holder.IsCapturing(), "a factorization cannot be captured, since it waits");
    const int64_t num_values = input_.num_values();
    summary_.members.clear();
    DrainOnFailure({holder}, [&] {
      for (const bool in_place : {false, true}) {
        for (size_t k = 0; k < shares_.size(); ++k) {
          if (shares_[k].Holds(holder) != in_place) continue;
          shares_[k].Factorize(holder, values.data() + first_member_[k] * num_values,
                               /*must_fit_float=*/std::is_same_v<T, float>, probes_);
        }
      }
      // While the devices work.
      summary_.members.resize(num_members_);
      for (InterleavedShare& share : shares_) share.Wait();
    });
    for (size_t k = 0; k < shares_.size(); ++k) {
      for (int64_t member = first_member_[k]; member < first_member_[k + 1]; ++member) {
        Judge<V>(shares_[k].outcome(member - first_member_[k]), holder,
                 {values.data() + member * num_values, num_values}, &summary_.members[member]);
      }
    }
  }

  template <typename V>
  void Judge(const MemberOutcome& outcome, const Queue& holder, Span<const V> values,
             BatchCholeskySummary::Member* member) const {
    member->log_determinant = NAN;
    if (outcome.has_invalid_value != 0) {
      member->status = DescribeInvalidValue(holder, values);
    } else if (outcome.failed_row != kNoFailedRow) {
      member->failed_column = order_[outcome.failed_row];
      member->status = {StatusCode::kNotPositiveDefinite,
                        Concat("the matrix is not positive definite: column ",
                               member->failed_column, ", counting from 0, has no positive pivot")};
    } else {
      member->log_determinant = outcome.log_determinant;
      Precisions precisions = {};
      precisions.input = std::numeric_limits<V>::epsilon();
      precisions.arithmetic = std::numeric_limits<double>::epsilon();
      member->nearly_singular = probes_ && IsNearlySingular({outcome.v_w / outcome.w_w,
                                                             outcome.weighted_length / outcome.w_w},
                                                            precisions);
    }
  }

  // Gathers the member's values again, on the host, for the words that a single solver has.
  template <typename V>
  Status DescribeInvalidValue(const Queue& holder, Span<const V> values) const {
    std::vector<V> copy(values.size());
    holder.Copy(copy.data(), values.data(), values.size());
    holder.Synchronize();
    std::vector<double> lower(input_.pattern().num_entries());
    ValueGatherer gatherer(input_);
    gatherer.Gather<V>(QueueFor(kHost, nullptr), copy, std::is_same_v<T, float>, lower.data());
    const Status status = CatchAsStatus([&] { gatherer.CheckGathered(); });
    if (status.code() == StatusCode::kInvalidInput) return status;
    ThrowIfFailed(status);
    return {StatusCode::kInvalidInput, "its values changed during the factorization"};
  }

  const SymmetricInput& input_;
  int64_t num_members_;
  int num_threads_;
  bool probes_;
  std::vector<int> order_;
  std::optional<GroupPlan> plan_;
  int num_columns_ = 0;
  // Of each share, and then their number.
  std::vector<int64_t> first_member_;
  std::deque<InterleavedShare> shares_;
  BatchCholeskySummary summary_;
};

}  // namespace

template <typename T>
std::unique_ptr<BatchFactor<T>> MakeInterleavedBatch(const BatchRequest& request,
                                                     const SymbolicAnalysis& structure,
                                                     const std::vector<int>& devices,
                                                     bool is_automatic,
                                                     std::vector<std::string> warnings) {
  return std::make_unique<InterleavedBatch<T>>(request, structure, devices, is_automatic,
                                               std::move(warnings));
}

template std::unique_ptr<BatchFactor<float>> MakeInterleavedBatch(const BatchRequest&,
                                                                  const SymbolicAnalysis&,
                                                                  const std::vector<int>&, bool,
                                                                  std::vector<std::string>);
template std::unique_ptr<BatchFactor<double>> MakeInterleavedBatch(const BatchRequest&,
                                                                   const SymbolicAnalysis&,
                                                                   const std::vector<int>&, bool,
                                                                   std::vector<std::string>);

}  // namespace occator::internal
