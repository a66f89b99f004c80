// Runs occator-mpi as a user does. The tests run in the root of the checkout.

#ifndef OCCATOR_TESTS_MPI_MPIRUN_H_
#define OCCATOR_TESTS_MPI_MPIRUN_H_

#include <string>
#include <utility>

#include "tests/cli/program.h"

namespace occator::test {

inline constexpr const char* kMpirun = "tests/mpi/mpirun";

// As Occator, so it fails the test unless exactly one rank prints.
inline Outcome OccatorMpi(int num_ranks, Words arguments) {
  return Occator(std::move(arguments), {kMpirun, std::to_string(num_ranks)}, "occator-mpi");
}

}  // namespace occator::test

#endif  // OCCATOR_TESTS_MPI_MPIRUN_H_
