#include "internal/cholesky/factor_queries.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/cholesky/accuracy/tolerances.h"
#include "internal/cholesky/explicit/block_inversion.h"
#include "internal/cholesky/explicit/export.h"
#include "internal/cholesky/storage/dense.h"

namespace occator::internal {
namespace {

// Which factor serves depends on the values, so a graph would not hold for later ones.
void RefuseCapture(const Queue& queue, const char* what) {
  Require(!queue.IsCapturing(), what, " cannot be captured in a CUDA graph");
}

// Up to t λ = 1000 (inverse/kernels.h), the errors on smooth kernels and difference operators stay
// under a tenth of kPromisedError<double> / λ. The recurrence is in double also for a T of float.
template <typename T>
std::optional<double> AmplificationLimit(std::optional<double> least_eigenvalue) {
  if (!least_eigenvalue) return std::nullopt;
  constexpr double kLimit = 1000 * (kPromisedError<T> / kPromisedError<double>);
  return kLimit / std::max(std::numeric_limits<double>::epsilon(), *least_eigenvalue);
}

// Runs `use` as one use of the factor.
template <typename F, typename Use>
void UseFactor(Factor<F>& factor, const Queue& origin, const Use& use) {
  try {
    factor.BeginUse(origin);
    use();
    factor.EndUse(origin);
  } catch (...) {
    factor.Drain(origin);
    throw;
  }
}

// Calls fill(array on the host), and brings what it wrote to `results`.
template <typename T, typename Fill>
void FillThroughHost(const Queue& owner, Span<T> results, const Fill& fill) {
  if (DeviceOf(results.data()) == kHost) return fill(results.data());
  Buffer<T> copy(results.size());
  fill(copy.data());
  owner.Copy(results.data(), copy.data(), results.size());
  owner.Synchronize();
}

template <typename T>
void SolveHalfOnHost(TriangularFactor& factor, bool is_transposed, DenseView<const T> b,
                     const Queue& b_queue, DenseView<T> x, const Queue& x_queue) {
  if constexpr (std::is_same_v<T, double>) {
    if (b_queue.device().is_host() && x_queue.device().is_host()) {
      return factor.SolveHalf(is_transposed, b, x);
    }
  }
  std::vector<T> rows = DownloadRows(b_queue, b);
  std::vector<double> wide(rows.begin(), rows.end());
  const auto view = DenseView<double>::RowMajor(wide.data(), b.num_rows, b.num_columns);
  factor.SolveHalf(is_transposed, view, view);
  std::copy(wide.begin(), wide.end(), rows.begin());
  UploadRows(x_queue, rows, x);
}

}  // namespace

template <typename T>
FactorQueries<T>::FactorQueries(MixedPrecisionFactor<T>& factor)
    : factor_(factor),
      input_(factor.analysis()->input),
      host_(GetDevice(kHost), nullptr, factor.analysis()->options.num_threads),
      host_inverse_(input_, host_.num_threads()) {}

template <typename T>
void FactorQueries<T>::ForgetValues() {
  is_host_factor_current_ = false;
  warnings_.clear();
}

template <typename T>
void FactorQueries<T>::Invert(inverse::Selection selection, Span<T> results, Stream stream) {
  factor_.WithFactor([&](auto& guarded) {
    const Queue callers = guarded.factor().QueueFor(DeviceOf(results.data()), stream);
    RefuseCapture(callers, "a selected inverse");
    const Request request = {selection, results, callers,
                             AmplificationLimit<T>(guarded.EstimateLeastEigenvalue())};
    const Outcome outcome = InvertWithOwnFactor(guarded.factor(), request);
    if (outcome != Outcome::kDone)
      InvertOnHost(guarded.factor(), request, outcome == Outcome::kUnstable);
  });
}

template <typename T>
template <typename F>
typename FactorQueries<T>::Outcome FactorQueries<T>::InvertWithOwnFactor(Factor<F>& factor,
                                                                         const Request& request) {
  if constexpr (sizeof(F) < sizeof(T)) {
    warnings_.emplace(
        "the selected inverse comes from a second factor on the CPU, since the solver's is in "
        "float");
    return Outcome::kUnavailable;
  } else {
    if (factor.inverse() == nullptr) return Outcome::kUnavailable;
    auto& selected = std::get<std::optional<inverse::SelectedInverse<T, F>>&>(
        std::tie(with_double_, with_float_));
    if (!selected) {
      selected.emplace(input_, factor.placement().layout, factor.inverse()->const_shares(),
                       factor.spare_memory());
    }
    const int device = DeviceOf(request.results.data());
    const Status status = CatchAsStatus([&] { selected->Prepare(request.selection, device); });
    const Span<const int> named = factor_.named_devices();
    const bool may_use_host = named.empty() || std::count(named.begin(), named.end(), kHost) > 0;
    if (status.code() == StatusCode::kOutOfMemory && may_use_host &&
        !factor.queue(0).device().is_host()) {
      warnings_.insert(Concat("a second factor on the CPU is used, since ", status.message()));
      return Outcome::kUnavailable;
    }
    ThrowIfFailed(status);
    const bool is_direct = selected->WritesDirectlyTo(device);
    const Queue& origin = is_direct ? request.callers : factor.queue(0);
    Outcome outcome = Outcome::kUnstable;
    UseFactor(factor, origin, [&] {
      selected->Invert(origin);
      if (request.limit && !selected->IsAmplificationWithin(origin, *request.limit,
                                                            factor.values_queue(), factor.values()))
        return;
      const auto select = [&](T* to) { selected->Select(origin, request.selection, to); };
      is_direct ? select(request.results.data())
                : FillThroughHost(request.callers, request.results, select);
      outcome = Outcome::kDone;
    });
    return outcome;
  }
}

template <typename T>
template <typename F>
void FactorQueries<T>::InvertOnHost(Factor<F>& factor, const Request& request, bool is_unstable) {
  const bool is_own = factor.triangular() != nullptr;
  const TriangularFactor& l = is_own ? *factor.triangular() : UpdateHostFactor(factor);
  const FactorLayout& layout = is_own ? factor.placement().layout : host_factor_->layout();
  const bool has_values = factor.values_queue().device().is_host();
  std::vector<double> copy;
  if (!has_values) copy = factor.values().Download(factor.values_queue());
  FillThroughHost(request.callers, request.results, [&](T* to) {
    const double* lower = has_values ? factor.values().data() : copy.data();
    if (!is_unstable && host_inverse_.Invert(l, lower, request.limit, request.selection, to))
      return;
    warnings_.emplace(
        "the selected inverse is computed on the CPU with twice the digits of double, since it "
        "would lose too many");
    host_inverse_.InvertWithMoreDigits(l, layout, request.selection, to);
  });
}

template <typename T>
template <typename F>
TriangularFactor* FactorQueries<T>::SourceOfL(GuardedFactor<T, F>& guarded) {
  Factor<F>& factor = guarded.factor();
  const bool needs_no_refinement =
      guarded.keeps_promise() && guarded.summary().refinement_steps == 0;
  if (needs_no_refinement && (std::is_same_v<T, F> || factor.triangular() != nullptr)) {
    return factor.triangular();
  }
  warnings_.emplace(
      "L and solves with it alone come from a second factor on the CPU, since the "
      "solver's own would not be accurate enough");
  return &UpdateHostFactor(factor);
}

template <typename T>
template <typename F>
TriangularFactor& FactorQueries<T>::UpdateHostFactor(Factor<F>& factor) {
  if (!host_factor_) {
    const Placement<F>& placement = factor.placement();
    host_factor_.emplace(input_.pattern(), placement.layout.tree, host_.num_threads());
  }
  if (!is_host_factor_current_) host_factor_->Factorize(factor.values_queue(), factor.values());
  is_host_factor_current_ = true;
  return host_factor_->triangular();
}

template <typename T>
CscMatrix<T> FactorQueries<T>::ExportL() {
  CscMatrix<T> l;
  factor_.WithFactor([&](auto& guarded) {
    const TriangularFactor* const source = SourceOfL(guarded);
    const auto& factor = guarded.factor();
    const FactorLayout& layout =
        source == factor.triangular() ? factor.placement().layout : host_factor_->layout();
    const auto write_blocks = [&](int k, double* blocks) {
      if (source != nullptr) return source->WriteBlocks(layout, blocks);
      InvertBlocks(layout, k, factor.inverse()->const_shares()[k], blocks);
    };
    l = ExportFactor<T>(input_.pattern(), layout, factor.placement().summary.factor_nonzeros,
                        write_blocks, host_.num_threads());
  });
  return l;
}

template <typename T>
void FactorQueries<T>::SolveHalf(bool is_transposed, DenseView<const T> b, DenseView<T> x,
                                 Stream stream) {
  const int b_device = DeviceOf(b.data);
  const int x_device = DeviceOf(x.data);
  factor_.WithFactor([&](auto& guarded) {
    auto& factor = guarded.factor();
    const Queue origin = factor.QueueFor(b_device != kHost ? b_device : x_device, stream);
    RefuseCapture(origin, "a solve with L or its transpose alone");
    if (TriangularFactor* const source = SourceOfL(guarded)) {
      const auto queue_on = [&](int device) {
        return device == origin.device().id()
                   ? origin
                   : Queue(GetDevice(device), nullptr, host_.num_threads());
      };
      return SolveHalfOnHost(*source, is_transposed, b, queue_on(b_device), x, queue_on(x_device));
    }
    if constexpr (std::is_same_v<decltype(factor), Factor<T>&>) {
      const Sweeps sweep = is_transposed ? Sweeps::kBackward : Sweeps::kForward;
      UseFactor(factor, origin, [&] { factor.SolveHalf(origin, b, x, sweep); });
    }
  });
}

template <typename T>
void FactorQueries<T>::Summarize(SparseCholeskySummary* summary) const {
  for (int k = 0; k < SizeOf(summary->shares); ++k) {
    int64_t& peak = summary->shares[k].peak_bytes;
    peak += (with_double_ ? with_double_->bytes(k) : 0) + (with_float_ ? with_float_->bytes(k) : 0);
    if (summary->shares[k].device != kHost) continue;
    if (host_factor_) peak += host_factor_->layout().share_size[0] * int64_t{sizeof(double)};
    peak += host_inverse_.peak_bytes();
  }
  summary->warnings.insert(summary->warnings.end(), warnings_.begin(), warnings_.end());
}

template class FactorQueries<float>;
template class FactorQueries<double>;

}  // namespace occator::internal
