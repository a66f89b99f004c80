#ifndef OCCATOR_CONJUGATE_GRADIENTS_H_
#define OCCATOR_CONJUGATE_GRADIENTS_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "occator/device.h"
#include "occator/linear_operator.h"
#include "occator/status.h"
#include "occator/views.h"

namespace occator {

struct ConjugateGradientsOptions {
  // A solve succeeds when ‖b − Ax‖₂ ≤ max(relative_tolerance ‖b‖₂, absolute_tolerance).
  // The default is 1e-8 in double and 1e-5 in float.
  std::optional<double> relative_tolerance = {};
  double absolute_tolerance = 0;
  // The default is max(1000, n).
  std::optional<int64_t> max_iterations = {};
  // Starts from the x that is passed in, and not from zero.
  bool use_initial_guess = false;
  bool record_residuals = false;
  // Called after each iteration, counting from 1. Returning false stops the solve. It makes the
  // host wait for the GPU at every iteration.
  std::function<bool(int64_t iteration, double residual_norm)> callback = {};
  // The most CPU threads for the work on vectors. 0 is one for each core.
  int num_threads = 0;
};

struct ConjugateGradientsSummary {
  int device = kHost;
  int64_t iterations = 0;
  // ‖b − Ax‖₂, computed afresh from the x that is returned, and that over ‖b‖₂.
  double residual_norm = 0;
  double relative_residual = 0;
  // With record_residuals: the norm at the start, and the recurrence's after each iteration.
  std::vector<double> residual_history;
  double seconds = 0;
};

// Solves A x = b for a symmetric positive definite A, on the operator's device. T is float or
// double. An object keeps its work vectors between solves, and serves one solve at a time.
template <typename T>
class ConjugateGradients {
 public:
  ConjugateGradients();
  explicit ConjugateGradients(ConjugateGradientsOptions options);
  ConjugateGradients(ConjugateGradients&& other) noexcept;
  ConjugateGradients& operator=(ConjugateGradients&& other) noexcept;
  ~ConjugateGradients();

  // b and x are each on the host or on the operator's device, and may be the same array. Returns
  // when the solve is over. After kNotConverged or kNotPositiveDefinite, x is the last iterate.
  // All work goes on `stream`, and none on that of a matrix's context.
  Status Solve(const LinearOperator<T>& a, Span<const T> b, Span<T> x, Stream stream = nullptr);
  Status Solve(const LinearOperator<T>& a, const LinearOperator<T>& preconditioner, Span<const T> b,
               Span<T> x, Stream stream = nullptr);

  // May be changed between solves.
  ConjugateGradientsOptions& options() { return options_; }
  // Of the last solve.
  const ConjugateGradientsSummary& summary() const { return summary_; }

 private:
  class WorkVectors;
  Status Run(const LinearOperator<T>& a, const LinearOperator<T>* preconditioner, Span<const T> b,
             Span<T> x, Stream stream);

  ConjugateGradientsOptions options_;
  ConjugateGradientsSummary summary_;
  std::unique_ptr<WorkVectors> workspace_;
};

}  // namespace occator

#endif  // OCCATOR_CONJUGATE_GRADIENTS_H_
