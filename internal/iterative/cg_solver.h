#ifndef OCCATOR_INTERNAL_ITERATIVE_CG_SOLVER_H_
#define OCCATOR_INTERNAL_ITERATIVE_CG_SOLVER_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "internal/device/array.h"
#include "internal/iterative/cg_steps.h"
#include "internal/primitives/reduce.h"

namespace occator::internal {

class Communicator;

struct CgRules {
  // Stops when ‖r‖ ≤ max(relative_tolerance ‖b‖, absolute_tolerance).
  double relative_tolerance = 0;
  double absolute_tolerance = 0;
  // Stops when i (Qᵢ − Qᵢ₋₁) / Qᵢ is less, for Q = xᵀAx − 2 bᵀx: Nash and Sofer's rule.
  double model_tolerance = 0;
  int64_t min_iterations = 0;
  int64_t max_iterations = 0;
  // Believes b − A x and not the recurrence, and restarts from it if they disagree.
  bool verify_residual = false;
  bool use_initial_guess = false;
  // Whether a product takes so long that it pays to test for the end after every iteration.
  bool has_slow_operator = false;
  // Called after each iteration. False stops.
  std::function<bool(int64_t iteration, double residual_norm)> callback;
  // If not null, gets the first residual norm, and one more for each iteration.
  std::vector<double>* history = nullptr;
};

struct CgResult {
  CgStop stop = CgStop::kRunning;
  int64_t iterations = 0;
  double residual_norm = 0;
  double rhs_norm = 0;
};

// Preconditioned conjugate gradients on one device's arrays. It allocates only when constructed.
template <typename T>
class CgSolver {
 public:
  // Queues y = A x.
  using Operator = std::function<void(const Queue& queue, const T* x, T* y)>;

  CgSolver(const Queue& queue, int64_t size);

  // Makes Solve collective, for T = double: the vectors are this rank's parts of longer ones. Its
  // elements before `first_counted` are copies of another rank's.
  void DivideAmong(Communicator& ranks, Device& device, int64_t first_counted);

  // Waits for the queue. x is the last iterate however the solve ends, but is left alone if b or
  // the first residual is not finite. An empty preconditioner is the identity.
  CgResult Solve(const Queue& queue, const Operator& a, const Operator& preconditioner,
                 const CgRules& rules, const T* b, T* x);

 private:
  struct System;

  // Both leave the state in seen_.
  void Restart(const System& system, bool from_zero);
  CgStop RunRecurrence(const System& system, double residual_goal);

  CgStop Converge(const System& system);
  void QueueIteration(const System& system, const CgStopTests& tests);
  void ReadState(const Queue& queue);
  template <typename Body>
  void Reduce(const Queue& queue, const Body& body);

  int64_t size_;
  Array<T> residual_;
  Array<T> preconditioned_;
  Array<T> direction_;
  Array<T> product_;
  Array<CgState> state_;
  CgState seen_ = {};
  Reducer reducer_;
  Communicator* ranks_ = nullptr;
  int64_t first_counted_ = 0;
  Array<double> pinned_sums_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ITERATIVE_CG_SOLVER_H_
