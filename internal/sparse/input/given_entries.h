#ifndef OCCATOR_INTERNAL_SPARSE_INPUT_GIVEN_ENTRIES_H_
#define OCCATOR_INTERNAL_SPARSE_INPUT_GIVEN_ENTRIES_H_

#include <vector>

#include "internal/sparse/input/symmetric_input.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

// The caller's entries, with values from which a ValueGatherer would make `lower` again.
CooMatrix GivenEntries(const SymmetricInput& input, const std::vector<double>& lower);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_INPUT_GIVEN_ENTRIES_H_
