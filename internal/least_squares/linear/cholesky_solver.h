#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_CHOLESKY_SOLVER_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_CHOLESKY_SOLVER_H_

#include <optional>
#include <tuple>

#include "internal/cholesky/ranks/distributed_cholesky.h"
#include "internal/least_squares/linear/assembly/reduced_matrix.h"
#include "internal/least_squares/linear/assembly/summed_matrix.h"
#include "internal/least_squares/linear/envelope_cholesky.h"
#include "internal/least_squares/linear/normal_equations.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

// Solves the reduced system by forming and factorizing it, in the precision of its Jacobian.
//
// For a share of a problem the methods are collective. Ranks in separate processes each hold a
// share of the factor, unless it is small. Otherwise the first rank has a SparseCholesky, on all
// the devices of its process.
class CholeskySolver {
 public:
  // `options` has the devices, of which the solver's is the first, the threads, the workload and
  // the factorizer. A factor gets all the memory that the solver's device has left.
  CholeskySolver(SolverDevice& device, const JacobianLayout& layout, SparseCholeskyOptions options,
                 bool in_process);

  // Analyzes the matrix for that precision, unless it has been. Returns the flops of a
  // factorization.
  double Analyze(bool in_float);
  // False after a numerical failure, which more damping may cure. Other failures are thrown.
  bool Factorize(const NormalEquations& equations);
  // x = S⁻¹ b, with the last factor.
  void Solve(const Queue& queue, const double* b, double* x);

  int64_t num_entries() const { return summed_ ? summed_->num_entries() : matrix_.num_entries(); }

 private:
  template <typename T>
  struct Factor {
    explicit Factor(SolverDevice& device) : memory(device) {}

    SparseCholeskySummary summary() const {
      return on_ranks ? on_ranks->summary() : cholesky.summary();
    }

    Arena memory;
    // The first of these that is there, on a rank that holds any of the factor.
    std::optional<EnvelopeCholesky<T>> in_envelope;
    std::optional<DistributedCholesky<T>> on_ranks;
    SparseCholesky<T> cholesky;
    double flops = 0;
  };

  // The part of the matrix that this rank gives to the factorization.
  const BlockTriangle& triangle() const {
    return summed_ ? summed_->triangle() : matrix_.triangle();
  }
  // What the memory limit leaves on each device of the factor, or 0.
  int64_t RoomForFactor() const;

  template <typename T>
  Factor<T>& Analyzed();
  template <typename T>
  void AnalyzeSparse(Factor<T>& factor, int64_t room);
  template <typename T>
  void ReserveMemory(Factor<T>& factor);
  template <typename T>
  void SolveWhole(const Queue& queue, const T* b, T* x);
  template <typename T>
  void SolveIn(const Queue& queue, const T* b, T* x);

  SolverDevice& device_;
  int size_;
  bool in_process_;
  bool is_distributed_;
  bool is_limited_;
  SparseCholeskyOptions options_;
  ReducedMatrix matrix_;
  // There for a share of a problem.
  std::optional<SummedMatrix> summed_;
  bool holds_factor_;
  // There only if the envelope factorization was chosen.
  std::optional<TileEnvelope> envelope_;
  std::tuple<std::optional<Factor<double>>, std::optional<Factor<float>>> factors_;
  bool in_float_ = false;
  float* rounded_ = nullptr;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_CHOLESKY_SOLVER_H_
