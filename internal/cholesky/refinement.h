#ifndef OCCATOR_INTERNAL_CHOLESKY_REFINEMENT_H_
#define OCCATOR_INTERNAL_CHOLESKY_REFINEMENT_H_

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "internal/cholesky/probe_kernels.h"
#include "internal/device/array.h"
#include "internal/sparse/lower_pattern.h"

namespace occator::internal {

// Iterative refinement with A on one device. It wins back the accuracy that the explicit inverses
// of ill-conditioned diagonal blocks lose. The number of steps is fixed for each factorization, so
// that a solve never waits for the host.
template <typename T>
class Refinement {
 public:
  // x = A⁻¹ b with the factor, for arrays on this device.
  using Solver = std::function<void(DenseView<const T> b, DenseView<T> x)>;
  struct Calibration {
    int steps = 0;
    // Of a test solve with that many.
    double backward_error = 0;
  };

  Refinement(const Queue& queue, const LowerPattern& pattern);

  // The values of the pattern, on this device. They must stay as they are while in use.
  void UseValues(const double* lower) { lower_ = lower; }
  // The same from the host, of which it keeps a copy.
  void CopyValues(const Queue& queue, Span<const double> lower);

  // The fewest steps that bring a test solve to `tolerance`, or after which it stops improving.
  // Waits for the queue.
  Calibration Calibrate(const Queue& queue, const Solver& solve, double tolerance);

  void Solve(const Queue& queue, const Solver& solve, int steps, DenseView<const T> b,
             DenseView<T> x);

  int64_t bytes() const;

 private:
  SymmetricRows matrix() const;
  // Room for a copy of b, and a correction.
  T* Scratch(const Queue& queue, int pitch);
  void Step(const Queue& queue, const Solver& solve, DenseView<const T> b, DenseView<T> x,
            T* correction);

  Array<int> offsets_;
  Array<int> rows_;
  Array<int> left_offsets_;
  Array<SymmetricRows::Entry> left_;
  Array<double> own_values_;
  const double* lower_ = nullptr;
  Array<T> test_solution_;
  Array<ErrorSample> samples_;
  // By pitch. None is freed early, since a caller's graph may refer to it.
  std::map<int, Array<T>> scratch_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_REFINEMENT_H_
