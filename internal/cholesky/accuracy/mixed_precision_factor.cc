#include "internal/cholesky/accuracy/mixed_precision_factor.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/stopwatch.h"

namespace occator::internal {

Analysis::Analysis(const SparsePatternView& pattern, SparseCholeskyOptions checked_options,
                   bool stores_float, int device_of_arrays, Stream stream, RankTeam* team)
    : options(std::move(checked_options)),
      device_of_arrays(device_of_arrays),
      input(pattern, stream, options.num_threads) {
  if (stores_float) {
    in_float = PlaceFactor<float>(input, options, device_of_arrays, team);
  } else {
    in_double = PlaceFactor<double>(input, options, device_of_arrays, team);
  }
}

template <typename T>
MixedPrecisionFactor<T>::MixedPrecisionFactor(std::shared_ptr<const Analysis> analysis)
    : analysis_(std::move(analysis)), uses_double_(analysis_->in_double != nullptr) {
  if (uses_double_) {
    in_double_.emplace(analysis_->input, *analysis_->in_double, analysis_->options);
  } else {
    in_float_.emplace(analysis_->input, *analysis_->in_float, analysis_->options);
  }
}

template <typename T>
bool MixedPrecisionFactor<T>::Reaches(int device) const {
  return uses_double_ ? in_double_->Reaches(device) : in_float_->Reaches(device);
}

template <typename T>
Span<const int> MixedPrecisionFactor<T>::named_devices() const {
  const auto named = [](const auto& placement) {
    return placement.is_explicit ? Span<const int>(placement.devices) : Span<const int>();
  };
  return in_float_ ? named(*analysis_->in_float) : named(*analysis_->in_double);
}

template <typename T>
template <typename V>
void MixedPrecisionFactor<T>::Factorize(Span<const V> values, Stream stream) {
  const Stopwatch stopwatch;
  factorize_seconds_ = 0;
  in_float_ ? FactorizeInFloatOrDouble(values, stream) : in_double_->Factorize(values, stream);
  factorize_seconds_ = stopwatch.seconds();
  CheckCapturedSolves();
}

template <typename T>
void MixedPrecisionFactor<T>::CheckCapturedSolves() {
  const auto is_stale = [](const auto& factor, bool is_used) {
    return factor && (is_used ? factor->outgrew_capture() : factor->is_captured());
  };
  if (!is_stale(in_float_, !uses_double_) && !is_stale(in_double_, uses_double_)) return;
  if (in_float_) in_float_->ForgetCaptures();
  if (in_double_) in_double_->ForgetCaptures();
  Fail(StatusCode::kNotConverged,
       "these values need more refinement, or another precision, than a solve that was captured in "
       "a CUDA graph has: discard the graph, factorize again, and solve once before the next "
       "capture");
}

template <typename T>
template <typename V>
void MixedPrecisionFactor<T>::FactorizeInFloatOrDouble(Span<const V> values, Stream stream) {
  constexpr bool kSolvesInDouble = std::is_same_v<T, double>;
  uses_double_ = false;
  const Status status = CatchAsStatus([&] { in_float_->Factorize(values, stream); });
  // Float cannot tell a matrix that is singular or indefinite from one that is ill-conditioned.
  const bool is_undecided =
      kSolvesInDouble && (status.code() == StatusCode::kNotPositiveDefinite ||
                          (status.ok() && in_float_->summary().nearly_singular));
  if (!is_undecided) ThrowIfFailed(status);
  if (!is_undecided && in_float_->keeps_promise()) return;

  if (!in_double_ && !HasRoomFor([&] { AddFactorInDouble(); })) {
    if (status.ok()) return;
    Fail(status.code(), status.message(), " in float, and there is no room for a factor in double");
  }
  uses_double_ = true;
  in_double_->Factorize(values, stream);
}

template <typename T>
void MixedPrecisionFactor<T>::AddFactorInDouble() {
  SparseCholeskyOptions& options = fallback_options_ = analysis_->options;
  options.factorize_in_float = false;
  options.devices = analysis_->in_float->devices;
  if (options.memory_limit > 0) {
    // The two factors share the limit. The first keeps what it has, and may take no more.
    int64_t taken = 0;
    for (const auto& share : in_float_->summary().shares) {
      if (share.device != kHost) taken = std::max(taken, share.peak_bytes);
    }
    options.memory_limit = std::max<int64_t>(options.memory_limit - taken, 1);
  }
  fallback_placement_ = PlaceFactor<double>(analysis_->input, options, analysis_->device_of_arrays,
                                            analysis_->in_float->team);
  in_double_.emplace(analysis_->input, *fallback_placement_, options);
  if (options.memory_limit > 0) in_float_->StopGrowing();
}

template <typename T>
void MixedPrecisionFactor<T>::Solve(DenseView<const T> b, DenseView<T> x, Stream stream) {
  uses_double_ ? in_double_->Solve(b, x, stream) : in_float_->Solve(b, x, stream);
}

template <typename T>
SparseCholeskySummary MixedPrecisionFactor<T>::summary() const {
  SparseCholeskySummary summary = uses_double_ ? in_double_->summary() : in_float_->summary();
  summary.factorize_seconds = factorize_seconds_;
  if (!in_float_ || !in_double_) return summary;
  const SparseCholeskySummary idle = uses_double_ ? in_float_->summary() : in_double_->summary();
  for (size_t k = 0; k < summary.shares.size(); ++k) {
    summary.shares[k].peak_bytes += idle.shares[k].peak_bytes;
  }
  if (uses_double_) {
    const std::vector<std::string>& placing = analysis_->in_float->summary.warnings;
    summary.warnings.insert(summary.warnings.begin(), placing.begin(), placing.end());
    summary.warnings.emplace_back(
        "a factor in float does not suffice for this matrix, so one in double is kept beside it");
  }
  return summary;
}

template class MixedPrecisionFactor<float>;
template class MixedPrecisionFactor<double>;
template void MixedPrecisionFactor<float>::Factorize(Span<const float>, Stream);
template void MixedPrecisionFactor<float>::Factorize(Span<const double>, Stream);
template void MixedPrecisionFactor<double>::Factorize(Span<const float>, Stream);
template void MixedPrecisionFactor<double>::Factorize(Span<const double>, Stream);

}  // namespace occator::internal
