#ifndef OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_INVERSION_H_
#define OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_INVERSION_H_

#include <cstdint>

#include "internal/cholesky/storage/triangular_factor.h"
#include "internal/cholesky/supernodal/supernodal_plan.h"

namespace occator::internal::supernodal {

// The entries of Z that InvertPanels keeps: the whole front of each panel, by rows.
int64_t InverseSize(const SupernodalPlan& plan);

// TriangularFactor::Invert, with the recurrence of inverse/kernels.h for each panel. Its M is made
// when it is needed, and is not kept.
double InvertPanels(const SupernodalPlan& plan, const double* values,
                    const HostInversion& inversion);

}  // namespace occator::internal::supernodal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SUPERNODAL_INVERSION_H_
