// When the automatic linear solver leaves conjugate gradients for Cholesky.
//
// Where cameras are well connected, a few iterations give a good step, and no analysis is needed.
// On a long sequence conjugate gradients stall, and exact steps arrive sooner. So the choice adds
// up what exact steps could have saved, and has the matrix analyzed once that reaches the cost of
// the analysis, as in the ski rental problem. Cholesky then takes over if its step is the cheaper.
// All work is estimated from sizes, in nominal microseconds, so that no result depends on a timing.
// The sizes are those of the whole problem, so all its shares choose alike.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_SOLVER_CHOICE_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_SOLVER_CHOICE_H_

#include <optional>

#include "internal/least_squares/problem/jacobian_layout.h"

namespace occator::internal {

class SolverChoice {
 public:
  // Finds the envelope of the reduced matrix, which bounds its factor.
  SolverChoice(SolverDevice& device, const JacobianLayout& layout);

  // Forgets the last run. The same input then makes the same choices again.
  void StartRun();
  // After each step by conjugate gradients.
  void Count(int iterations, bool cut_short);

  // If true, analyze the matrix. Then call SetFactor, or ExcludeCholesky if it does not fit.
  bool WantsAnalysis() const;
  void SetFactor(double entries, double flops) { step_ = StepWork(entries, flops); }
  void ExcludeCholesky() { excluded_ = true; }

  bool starts_with_cholesky() const { return starts_with_cholesky_; }
  bool PrefersCholesky() const;
  // Past this, a solve by conjugate gradients is cut short.
  int max_iterations() const;

 private:
  double StepWork(double entries, double flops) const;
  // How many steps by conjugate gradients an exact one is worth by now.
  double WorthOfExactStep() const;

  struct Rates {
    double iteration_overhead;
    double per_jacobian_value;
    double step_overhead;
    double per_product;
    double per_entry;
    double per_flop;
    double analysis_overhead;
    double per_analyzed_entry;
    double per_listed_pair;
  };

  Rates rates_;
  // The work of one iteration of conjugate gradients, of forming S, and of analyzing it.
  double iteration_ = 0;
  double assembly_ = 0;
  double analysis_ = 0;
  // What an exact step takes at best and at worst, before the analysis.
  double least_step_ = 0;
  double most_step_ = 0;
  bool starts_with_cholesky_ = false;

  // The work of an exact step, once the analysis has told it.
  std::optional<double> step_;
  bool excluded_ = false;
  int num_steps_ = 0;
  double last_step_ = 0;
  bool last_was_cut_short_ = false;
  // What exact steps could have saved so far.
  double possible_savings_ = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_SOLVER_CHOICE_H_
