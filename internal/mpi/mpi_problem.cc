#include <memory>

#include "internal/least_squares/ranks/problem_ranks.h"
#include "internal/mpi/mpi_communicator.h"
#include "occator/mpi/least_squares.h"

namespace occator::mpi {

using internal::MpiCommunicator;
using internal::ProblemRanks;

Problem::Problem(MPI_Comm ranks) {
  const Status status = internal::CatchAsStatus([&] {
    std::unique_ptr<MpiCommunicator> duplicate = MpiCommunicator::Duplicate(ranks);
    MpiCommunicator& communicator = *duplicate;
    std::shared_ptr<MpiCommunicator> owner;
    communicator.Together([&] {
      owner = std::move(duplicate);
      // The function keeps the communicator for as long as the problem lasts.
      ProblemRanks::Join(*this, communicator, [owner](SolverOptions& options) {
        options.devices = {owner->ChooseDevice(options.devices)};
        options.num_threads = owner->ChooseNumThreads(options.num_threads);
      });
    });
  });
  if (!status.ok()) ProblemRanks::Spoil(*this, status);
}

void Problem::SetLocal(ParameterArrayId array) { ProblemRanks::SetLocal(*this, array); }

}  // namespace occator::mpi
