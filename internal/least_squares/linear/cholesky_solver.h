#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_CHOLESKY_SOLVER_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_CHOLESKY_SOLVER_H_

#include <optional>
#include <tuple>

#include "internal/least_squares/linear/assembly/reduced_matrix.h"
#include "internal/least_squares/linear/envelope_cholesky.h"
#include "internal/least_squares/linear/normal_equations.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

// Solves the reduced system by forming and factorizing it, in the precision of its Jacobian.
class CholeskySolver {
 public:
  // `options` has the devices, of which the solver's is the first, the threads, the workload and
  // the factorizer. A factor gets all the memory that the solver's device has left.
  CholeskySolver(SolverDevice& device, const JacobianLayout& layout, SparseCholeskyOptions options);

  // Analyzes the matrix for that precision, unless it has been. Returns the flops of a
  // factorization.
  double Analyze(bool in_float);
  // False after a numerical failure, which more damping may cure. Other failures are thrown.
  bool Factorize(const NormalEquations& equations);
  // x = S⁻¹ b, with the last factor.
  void Solve(const Queue& queue, const double* b, double* x);

  int num_entries() const { return matrix_.num_entries(); }

 private:
  template <typename T>
  struct Factor {
    explicit Factor(SolverDevice& device) : memory(device) {}

    Arena memory;
    // The envelope factorization where that was chosen, and otherwise the sparse one.
    std::optional<EnvelopeCholesky<T>> in_envelope;
    SparseCholesky<T> cholesky;
    double flops = 0;
  };

  template <typename T>
  Factor<T>& Analyzed();
  template <typename T>
  void AnalyzeSparse(Factor<T>& factor);
  template <typename T>
  void SolveIn(const Queue& queue, const T* b, T* x);

  SolverDevice& device_;
  int size_;
  SparseCholeskyOptions options_;
  ReducedMatrix matrix_;
  // There only if the envelope factorization was chosen.
  std::optional<TileEnvelope> envelope_;
  std::tuple<std::optional<Factor<double>>, std::optional<Factor<float>>> factors_;
  bool in_float_ = false;
  float* rounded_ = nullptr;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_CHOLESKY_SOLVER_H_
