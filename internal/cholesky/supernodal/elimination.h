#ifndef OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_ELIMINATION_H_
#define OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_ELIMINATION_H_

#include <cstdint>

#include "internal/cholesky/supernodal/progress.h"
#include "internal/cholesky/supernodal/supernodal_plan.h"

namespace occator::internal::supernodal {

struct Elimination {
  const SupernodalPlan& plan;
  const Turn& turn;
  // The values of A's pattern, and of L.
  const double* lower;
  double* values;
  // If not null, gets the diagonal of A, in L's numbering.
  double* diagonal;
  // The thread's own, with room for the plan's largest_sums, and for each row of L.
  double* sums;
  uint8_t* row_in_chunk;
};

// Computes one chunk of L: sums A's entries and the products of earlier panels, and divides by the
// panel's diagonal block. A pivot that is not positive leaves NaN on the diagonal.
void EliminateChunk(const Elimination& elimination, int panel, int chunk);

}  // namespace occator::internal::supernodal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_ELIMINATION_H_
