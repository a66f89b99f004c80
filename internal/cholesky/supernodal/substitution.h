#ifndef OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_SUBSTITUTION_H_
#define OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_SUBSTITUTION_H_

#include <cstdint>

#include "internal/cholesky/supernodal/progress.h"
#include "internal/cholesky/supernodal/supernodal_plan.h"
#include "occator/views.h"

namespace occator::internal::supernodal {

// The most right-hand sides in one pass over the factor.
inline constexpr int kMaxColumns = 16;

// Forward, a panel keeps its product with the rows below in a place of its own, and each later
// panel collects its part. So no two threads write one row, and sums have a fixed order.
struct Substitution {
  // The length of `work` for that many right-hand sides.
  static int64_t WorkSize(const SupernodalPlan& plan, int64_t num_columns);
  // How often a sweep with that many goes through the factor.
  static int64_t NumGroups(int64_t num_columns);

  // Both sweeps solve with A, in the caller's numbering. One alone keeps that of L.
  void Run() const;

  const SupernodalPlan& plan;
  Progress& progress;
  const double* values;
  bool forward;
  bool backward;
  DenseView<const double> b;
  DenseView<double> x;
  double* work;
  bool uses_threads;
};

// One chunk's step of the turn's sweep with one right-hand side, which is at the start of `work`,
// in L's numbering, and is overwritten. It may follow the chunk's elimination in the same turn.
void SubstituteChunk(const SupernodalPlan& plan, const Turn& turn, const double* values, int panel,
                     int chunk, double* work);

}  // namespace occator::internal::supernodal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_SUBSTITUTION_H_
