#include "internal/cholesky/refinement.h"

#include <algorithm>
#include <numeric>

#include "internal/base/integers.h"
#include "internal/cholesky/dense.h"
#include "internal/cholesky/packed_factor.h"

namespace occator::internal {

template <typename T>
Refinement<T>::Refinement(const Queue& queue, const LowerPattern& pattern)
    : offsets_(queue, pattern.offsets),
      rows_(queue, pattern.rows),
      test_solution_(queue.device(), pattern.num_rows()),
      samples_(queue.device(), std::min(pattern.num_rows(), 1 << 14)) {
  const int n = pattern.num_rows();
  std::vector<int> offsets(n + int64_t{1}, 0);
  for (const int row : pattern.rows) ++offsets[row];
  for (int row = 0; row < n; ++row) --offsets[row];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<SymmetricRows::Entry> left(offsets.back());
  for (int column = n - 1; column >= 0; --column) {
    for (int k = pattern.offsets[column] + 1; k < pattern.offsets[column + 1]; ++k) {
      left[--offsets[pattern.rows[k]]] = {column, k};
    }
  }
  left_offsets_ = Array<int>(queue, offsets);
  left_ = Array<SymmetricRows::Entry>(queue, left);
}

template <typename T>
void Refinement<T>::CopyValues(const Queue& queue, Span<const double> lower) {
  if (own_values_.size() == 0) own_values_ = Array<double>(queue.device(), lower.size());
  queue.Copy(own_values_.data(), lower.data(), lower.size());
  lower_ = own_values_.data();
}

template <typename T>
typename Refinement<T>::Calibration Refinement<T>::Calibrate(const Queue& queue,
                                                             const Solver& solve,
                                                             double tolerance) {
  constexpr int kMostSteps = 8;
  const int64_t n = test_solution_.size();
  const Span<T> b(Scratch(queue, 1), n);
  const Span<T> x(test_solution_);
  const auto backward_error = [&] {
    ForEach(queue, samples_.size(),
            SampleError<T>{matrix(), b.data(), x.data(), n, DivideUp(n, samples_.size()),
                           samples_.data()});
    ErrorSample total;
    for (const ErrorSample& sample : samples_.Download(queue)) {
      total = {Larger(total.residual, sample.residual), Larger(total.magnitude, sample.magnitude)};
    }
    return total.residual / total.magnitude;
  };
  ForEach(queue, n, ProductWithSmallSolution<T>{matrix(), b.data()});
  solve(b, x);
  Calibration best = {0, backward_error()};
  // With several ill-conditioned supernodes in a chain, one step can gain nothing and the next
  // much.
  const auto gives_up = [&](int steps) { return steps > std::min(best.steps + 2, kMostSteps); };
  for (int steps = 1; best.backward_error > tolerance && !gives_up(steps); ++steps) {
    Step(queue, solve, b, x, b.end());
    const double error = backward_error();
    if (error < best.backward_error / 2) best = {steps, error};
  }
  return best;
}

template <typename T>
void Refinement<T>::Solve(const Queue& queue, const Solver& solve, int steps, DenseView<const T> b,
                          DenseView<T> x) {
  const int pitch = PitchFor(b.num_columns);
  T* scratch = Scratch(queue, pitch);
  for (int64_t first = 0; first < b.num_columns; first += pitch) {
    const DenseView<T> part = Columns(x, first, pitch);
    // x may be b.
    const auto kept = DenseView<T>::RowMajor(scratch, part.num_rows, part.num_columns);
    Assign<T>(queue, {Columns(b, first, pitch), kept});
    solve(kept, part);
    for (int step = 0; step < steps; ++step) {
      Step(queue, solve, kept, part, scratch + b.num_rows * pitch);
    }
  }
}

template <typename T>
int64_t Refinement<T>::bytes() const {
  int64_t bytes = offsets_.bytes() + rows_.bytes() + left_offsets_.bytes() + left_.bytes() +
                  own_values_.bytes() + test_solution_.bytes() + samples_.bytes();
  for (const auto& [pitch, scratch] : scratch_) bytes += scratch.bytes();
  return bytes;
}

template <typename T>
SymmetricRows Refinement<T>::matrix() const {
  return {{offsets_.data(), lower_}, rows_.data(), left_offsets_.data(), left_.data()};
}

template <typename T>
T* Refinement<T>::Scratch(const Queue& queue, int pitch) {
  Array<T>& scratch = scratch_[pitch];
  if (scratch.size() == 0) {
    RequireNotCapturing(queue);
    scratch = Array<T>(queue.device(), 2 * test_solution_.size() * pitch);
  }
  return scratch.data();
}

template <typename T>
void Refinement<T>::Step(const Queue& queue, const Solver& solve, DenseView<const T> b,
                         DenseView<T> x, T* correction) {
  const auto r = DenseView<T>::RowMajor(correction, x.num_rows, x.num_columns);
  ForEach(queue, r.num_rows * r.num_columns, Residual<T>{matrix(), b, x, r});
  solve(r, r);
  Assign<T>(queue, {r, x, /*add=*/true});
}

template class Refinement<float>;
template class Refinement<double>;

}  // namespace occator::internal
