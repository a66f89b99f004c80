#include "internal/least_squares/linear/cholesky_solver.h"

#include <utility>

#include "internal/base/error.h"
#include "internal/device/trace.h"

namespace occator::internal {

CholeskySolver::CholeskySolver(SolverDevice& device, const JacobianLayout& layout,
                               SparseCholeskyOptions options)
    : device_(device),
      size_(layout.num_reduced_unknowns),
      options_(std::move(options)),
      matrix_(device, layout) {
  options_.check_factor = false;
  options_.block_sizes = matrix_.BlockSizes();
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
    SparseCholeskyOptions options = options_;
    options.memory_limit = device_.remaining_bytes();
    options.factorize_in_float = kInFloat && options.factorizer != Factorizer::kCholmod;
    factor->cholesky = SparseCholesky<T>(std::move(options));
    Buffer<int> rows;
    ThrowIfFailed(factor->cholesky.Analyze(matrix_.Pattern(rows), device_.queue().stream()));
    int64_t bytes = 0;
    for (const SparseCholeskySummary::Share& share : factor->cholesky.summary().shares) {
      factor->flops += share.factorization_flops;
      if (bytes == 0) bytes = share.peak_bytes;
    }
    const int64_t room = device_.remaining_bytes();
    factor->memory.Reserve(room == 0 ? bytes : std::min(bytes, room));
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
    SparseCholesky<T>& cholesky = Analyzed<T>().cholesky;
    status = cholesky.Refactorize(matrix_.Assemble<T>(equations), device_.queue().stream());
  });
  // The only input that can be invalid is a value that overflowed.
  if (status.code() == StatusCode::kNotPositiveDefinite ||
      status.code() == StatusCode::kInvalidInput) {
    return false;
  }
  ThrowIfFailed(status);
  return true;
}

void CholeskySolver::Solve(const Queue& queue, const double* b, double* x) {
  if (!in_float_) {
    return ThrowIfFailed(Analyzed<double>().cholesky.Solve(Span<const double>(b, size_),
                                                           Span<double>(x, size_), queue.stream()));
  }
  ForEach(queue, size_, ScaleAndConvert<double, float>{1, b, rounded_});
  ThrowIfFailed(Analyzed<float>().cholesky.Solve(Span<const float>(rounded_, size_),
                                                 Span<float>(rounded_, size_), queue.stream()));
  ForEach(queue, size_, ScaleAndConvert<float, double>{1, rounded_, x});
}

}  // namespace occator::internal
