#include "internal/least_squares/linear/cholesky_solver.h"

#include <utility>

#include "internal/base/error.h"
#include "internal/device/trace.h"

namespace occator::internal {
namespace {

// Asking how much is free takes as long as solving a small problem.
bool FitsTheHost(int64_t bytes) {
  constexpr int64_t kLittle = 16 << 20;
  return bytes <= kLittle || bytes <= GetDevice(kHost).FreeBytes();
}

}  // namespace

CholeskySolver::CholeskySolver(SolverDevice& device, const JacobianLayout& layout,
                               SparseCholeskyOptions options)
    : device_(device),
      size_(layout.num_reduced_unknowns),
      options_(std::move(options)),
      matrix_(device, layout) {
  options_.check_factor = false;
  options_.block_sizes = matrix_.BlockSizes();
  if (!device.is_host() || options_.factorizer != Factorizer::kAuto) return;
  TileEnvelope envelope(matrix_.blocks());
  const int64_t values = envelope.num_values() + matrix_.num_entries();
  if (envelope.IsBest() && FitsTheHost(values * int64_t{sizeof(double)})) {
    envelope_ = std::move(envelope);
  }
}

template <typename T>
void CholeskySolver::AnalyzeSparse(Factor<T>& factor) {
  SparseCholeskyOptions options = options_;
  options.memory_limit = device_.remaining_bytes();
  options.factorize_in_float =
      std::is_same_v<T, float> && options.factorizer != Factorizer::kCholmod;
  factor.cholesky = SparseCholesky<T>(std::move(options));
  Buffer<int> rows;
  ThrowIfFailed(factor.cholesky.Analyze(matrix_.Pattern(rows), device_.queue().stream()));
  int64_t bytes = 0;
  for (const SparseCholeskySummary::Share& share : factor.cholesky.summary().shares) {
    factor.flops += share.factorization_flops;
    if (bytes == 0) bytes = share.peak_bytes;
  }
  const int64_t room = device_.remaining_bytes();
  factor.memory.Reserve(room == 0 ? bytes : std::min(bytes, room));
}

template <typename T>
CholeskySolver::Factor<T>& CholeskySolver::Analyzed() {
  constexpr bool kInFloat = std::is_same_v<T, float>;
  auto& factor = std::get<std::optional<Factor<T>>>(factors_);
  if (factor) return *factor;
  const ScopedTrace trace("analyze");
  // Where memory is limited, the factor in the other precision makes room.
  if (device_.remaining_bytes() != 0) std::get<kInFloat ? 0 : 1>(factors_).reset();
  factor.emplace(device_);
  try {
    if (kInFloat) rounded_ = factor->memory.template Allocate<float>(size_);
    if (envelope_) {
      factor->in_envelope.emplace(*envelope_, factor->memory, options_.num_threads);
      factor->flops = envelope_->flops();
    } else {
      AnalyzeSparse(*factor);
    }
  } catch (...) {
    factor.reset();
    throw;
  }
  return *factor;
}

double CholeskySolver::Analyze(bool in_float) {
  return in_float ? Analyzed<float>().flops : Analyzed<double>().flops;
}

bool CholeskySolver::Factorize(const NormalEquations& equations) {
  in_float_ = equations.jacobian().in_float;
  Status status;
  WithScalar(in_float_, [&](auto zero) {
    using T = decltype(zero);
    Factor<T>& factor = Analyzed<T>();
    const Span<const T> values = matrix_.Assemble<T>(equations);
    if (!factor.in_envelope) {
      status = factor.cholesky.Refactorize(values, device_.queue().stream());
    } else if (!factor.in_envelope->Factorize(values.data())) {
      status = {StatusCode::kNotPositiveDefinite, ""};
    }
  });
  // The only input that can be invalid is a value that overflowed.
  if (status.code() == StatusCode::kNotPositiveDefinite ||
      status.code() == StatusCode::kInvalidInput) {
    return false;
  }
  ThrowIfFailed(status);
  return true;
}

template <typename T>
void CholeskySolver::SolveIn(const Queue& queue, const T* b, T* x) {
  Factor<T>& factor = Analyzed<T>();
  if (factor.in_envelope) return factor.in_envelope->Solve(b, x);
  ThrowIfFailed(factor.cholesky.Solve(Span<const T>(b, size_), Span<T>(x, size_), queue.stream()));
}

void CholeskySolver::Solve(const Queue& queue, const double* b, double* x) {
  if (!in_float_) return SolveIn(queue, b, x);
  ForEach(queue, size_, ScaleAndConvert<double, float>{1, b, rounded_});
  SolveIn(queue, rounded_, rounded_);
  ForEach(queue, size_, ScaleAndConvert<float, double>{1, rounded_, x});
}

}  // namespace occator::internal
