#include "internal/cholesky/ranks/distributed_cholesky.h"

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "internal/base/stopwatch.h"
#include "internal/cholesky/accuracy/mixed_precision_factor.h"
#include "internal/cholesky/placement/checked_options.h"
#include "internal/cholesky/placement/rank_placement.h"
#include "internal/cholesky/ranks/gathered_matrix.h"
#include "internal/cholesky/storage/dense.h"

namespace occator::internal {
namespace {

// A share of a factor in F, on a rank that does not lead.
template <typename F>
class FollowingShare {
 public:
  void Forget() {
    factor_.reset();
    placement_.reset();
  }

  void Take(const FactorStep& step, RankTeam& team) {
    if (step.kind == FactorStep::kPlace) {
      Forget();
      placement_ = JoinPlacement<F>(team);
    } else if (step.kind == FactorStep::kAllocate) {
      factor_.emplace(no_pattern_, *placement_, team.num_threads());
    } else if (step.kind == FactorStep::kFactorize) {
      factor_->Start(step.wanted);
    } else {
      const DenseView<F> columns(nullptr, 0, step.num_columns, 0, 0);
      factor_->Solve(factor_->queue(team.ranks().rank()), columns, columns);
    }
  }

 private:
  LowerPattern no_pattern_;
  std::unique_ptr<Placement<F>> placement_;
  std::optional<Factor<F>> factor_;
};

void BroadcastSummary(Communicator& ranks, SparseCholeskySummary& summary) {
  const auto broadcast = [&](auto&... fields) { ((fields = ranks.AllGather(fields)[0]), ...); };
  broadcast(summary.num_rows, summary.factor_nonzeros, summary.num_supernodes, summary.num_levels,
            summary.ordering, summary.factorizer, summary.exchanged_bytes, summary.analyze_seconds,
            summary.log_determinant, summary.failed_column, summary.refinement_steps,
            summary.factorize_seconds);
  summary.nearly_singular = ranks.Any(ranks.rank() == 0 && summary.nearly_singular);
  ranks.Broadcast(summary.shares, 0);
  summary.warnings.resize(ranks.AllGather(summary.warnings.size())[0]);
  for (std::string& warning : summary.warnings) ranks.Broadcast(warning, 0);
}

}  // namespace

template <typename T>
class DistributedCholesky<T>::Impl {
 public:
  Impl(Communicator& ranks, SparseCholeskyOptions options)
      : ranks_(ranks), options_(std::move(options)) {}

  const SparseCholeskySummary& summary() const { return summary_; }

  // `value_bytes` is the size of the caller's values, or 0.
  enum Call { kAnalyze, kFactorize, kRefactorize, kSolve };
  template <typename Work>
  void Run(Call call, int value_bytes, const Work& work) {
    if (call != kSolve) factorized_ = false;
    ranks_.Together([&] {
      const std::vector<int> calls =
          ranks_.AllGather<int>((call * 16 + value_bytes) * 16 + sizeof(T));
      for (int r = 1; r < ranks_.size(); ++r) {
        Require(calls[r] == calls[0], "ranks 0 and ", r,
                " make different calls, or use different precisions");
      }
      CheckOnRank(ranks_, [&] { FormTeam(); });
      work();
    });
    if (call == kFactorize || call == kRefactorize) factorized_ = true;
  }

  void Analyze(const SparsePatternView& own, Stream stream, bool keeps_same_pattern) {
    const Stopwatch stopwatch;
    const std::optional<int64_t> num_earlier = std::exchange(num_own_, std::nullopt);
    const GatheredPattern pattern = GatherPattern(ranks_, own, stream, options_.num_threads);
    Lead([&] {
      if (keeps_same_pattern && num_earlier && factor_ &&
          factor_->analysis()->input.HasPattern(pattern.view(), nullptr)) {
        return;
      }
      factor_.reset();
      team_->Take({FactorStep::kForget}, [] {});
      const bool stores_float = std::is_same_v<T, float> || options_.factorize_in_float;
      // One rank is free to use any factorizer.
      RankTeam* team = ranks_.size() > 1 ? &*team_ : nullptr;
      factor_.emplace(std::make_shared<const Analysis>(pattern.view(), options_, stores_float,
                                                       kHost, nullptr, team));
      analyze_seconds_ = stopwatch.seconds();
    });
    num_own_ = pattern.num_own;
  }

  template <typename V>
  void Refactorize(Span<const V> own, Stream stream) {
    Require(num_own_.has_value(), "no pattern has been analyzed");
    const Buffer<V> values = GatherValuesOfRanks(ranks_, own, *num_own_, stream);
    Lead([&] { factor_->Factorize(Span<const V>(values), nullptr); });
  }

  void Solve(DenseView<const T> b, DenseView<T> x, Stream stream) {
    Require(factorized_, "there is no factor to solve with: Factorize has not succeeded");
    const auto queue_of = [&](const void* data) {
      const int device = DeviceOf(data);
      const bool has_stream = DeviceOf(b.data) == kHost || DeviceOf(b.data) == device;
      const Queue queue(GetDevice(device), has_stream ? stream : nullptr, options_.num_threads);
      Require(!queue.IsCapturing(), "a solve across ranks cannot be captured, since it waits");
      return queue;
    };
    const int64_t num_rows = summary_.num_rows;
    const int64_t num_columns = ranks_.AllGather(b.num_columns).front();
    const bool gives_b = team_->leads() || b.num_rows != 0;
    const bool wants_x = gives_b || x.num_rows != 0;
    std::vector<T> rows;
    CheckOnRank(ranks_, [&] {
      if (!wants_x) return;
      CheckRightHandSides<T>(gives_b ? b : x, x, num_rows);
      Require(x.num_columns == num_columns, "x has ", x.num_columns,
              " columns, and rank 0's b has ", num_columns);
      queue_of(x.data);
      if (gives_b) rows = DownloadRows(queue_of(b.data), b);
    });
    if (num_rows == 0 || num_columns == 0) return;
    RequireTheSameB(gives_b, rows);
    rows.resize(num_rows * num_columns);
    const auto view = DenseView<T>::RowMajor(rows.data(), num_rows, num_columns);
    Direct([&] { factor_->Solve(view, view, nullptr); });
    ranks_.BroadcastBytes(rows.data(), SizeOf(rows) * int64_t{sizeof(T)}, 0);
    if (wants_x) UploadRows(queue_of(x.data), rows, x);
  }

 private:
  void FormTeam() {
    if (team_) return;
    Require(options_.devices.size() == 1, "a rank needs exactly one device");
    CheckAndResolve<T>(options_);
    team_.emplace(ranks_, options_.devices[0], options_.num_threads);
  }

  // A caller who gives each rank a part of b, as with the matrix, must not get an answer for rank
  // 0's part alone.
  void RequireTheSameB(bool gives_b, const std::vector<T>& rows) {
    const std::string_view bytes(reinterpret_cast<const char*>(rows.data()),
                                 rows.size() * sizeof(T));
    const size_t hash = std::hash<std::string_view>()(bytes);
    const size_t first = ranks_.AllGather(hash).front();
    Require(!gives_b || hash == first, "rank ", ranks_.rank(),
            " has another b than rank 0; give the whole of b, or on other ranks than 0 none");
  }

  // Rank 0 does the work, and the others take the steps that it announces.
  template <typename Work>
  void Direct(const Work& work) {
    if (team_->leads()) {
      work();
      return team_->Announce({FactorStep::kReturn});
    }
    for (FactorStep step; step = team_->Await(), step.kind != FactorStep::kReturn;) {
      const Status status = CatchAsStatus([&] { ranks_.Together([&] { Follow(step); }); });
      // Rank 0 has the same status, and decides whether there is a way on.
      if (!status.ok() && (step.kind == FactorStep::kPlace || step.kind == FactorStep::kAllocate)) {
        step.in_float ? in_float_.Forget() : in_double_.Forget();
      }
    }
  }

  void Follow(const FactorStep& step) {
    if (step.kind == FactorStep::kForget) {
      in_float_.Forget();
      in_double_.Forget();
    } else {
      step.in_float ? in_float_.Take(step, *team_) : in_double_.Take(step, *team_);
    }
  }

  // Direct, after which every rank has the summary, whether or not the work failed.
  template <typename Work>
  void Lead(const Work& work) {
    Status status;
    Direct([&] { status = CatchAsStatus(work); });
    if (team_->leads()) {
      summary_ = factor_ ? factor_->summary() : SparseCholeskySummary();
      summary_.analyze_seconds = factor_ ? analyze_seconds_ : 0;
    }
    BroadcastSummary(ranks_, summary_);
    ThrowIfFailed(status);
    ranks_.Barrier();
  }

  Communicator& ranks_;
  SparseCholeskyOptions options_;
  std::optional<RankTeam> team_;
  // On rank 0.
  std::optional<MixedPrecisionFactor<T>> factor_;
  double analyze_seconds_ = 0;
  // On the others.
  FollowingShare<float> in_float_;
  FollowingShare<double> in_double_;
  // This rank's entries of the analyzed pattern, if there is one.
  std::optional<int64_t> num_own_;
  bool factorized_ = false;
  SparseCholeskySummary summary_;
};

template <typename T>
DistributedCholesky<T>::DistributedCholesky(Communicator& ranks, SparseCholeskyOptions options)
    : impl_(std::make_unique<Impl>(ranks, std::move(options))) {}

template <typename T>
DistributedCholesky<T>::~DistributedCholesky() = default;

template <typename T>
void DistributedCholesky<T>::Analyze(const SparsePatternView& pattern, Stream stream) {
  impl_->Run(Impl::kAnalyze, 0,
             [&] { impl_->Analyze(pattern, stream, /*keeps_same_pattern=*/false); });
}

template <typename T>
template <typename V>
void DistributedCholesky<T>::Factorize(const SparseMatrixView<V>& matrix, Stream stream) {
  impl_->Run(Impl::kFactorize, sizeof(V), [&] {
    impl_->Analyze(matrix.pattern, stream, /*keeps_same_pattern=*/true);
    impl_->Refactorize(matrix.values, stream);
  });
}

template <typename T>
template <typename V>
void DistributedCholesky<T>::Refactorize(Span<const V> values, Stream stream) {
  impl_->Run(Impl::kRefactorize, sizeof(V), [&] { impl_->Refactorize(values, stream); });
}

template <typename T>
void DistributedCholesky<T>::Solve(DenseView<const T> b, DenseView<T> x, Stream stream) {
  impl_->Run(Impl::kSolve, 0, [&] { impl_->Solve(b, x, stream); });
}

template <typename T>
const SparseCholeskySummary& DistributedCholesky<T>::summary() const {
  return impl_->summary();
}

#define OCCATOR_INSTANTIATE(T, V)                                                      \
  template void DistributedCholesky<T>::Factorize(const SparseMatrixView<V>&, Stream); \
  template void DistributedCholesky<T>::Refactorize(Span<const V>, Stream)

template class DistributedCholesky<float>;
template class DistributedCholesky<double>;
OCCATOR_INSTANTIATE(float, float);
OCCATOR_INSTANTIATE(float, double);
OCCATOR_INSTANTIATE(double, float);
OCCATOR_INSTANTIATE(double, double);

#undef OCCATOR_INSTANTIATE

}  // namespace occator::internal
