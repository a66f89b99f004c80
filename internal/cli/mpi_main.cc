// occator-mpi: the commands of occator, on the ranks of an MPI job. Rank 0 prints and writes.

#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <optional>

#include "internal/base/error.h"
#include "internal/cli/commands.h"
#include "internal/cli/program.h"
#include "internal/io/drafts.h"
#include "internal/mpi/mpi_communicator.h"

namespace occator::internal {
namespace {

void RunCommandOnRanks(Arguments arguments, MpiCommunicator& ranks, Report* report) {
  Require(arguments.covariance.empty(), "occator-mpi lacks --covariance; use occator");
  arguments.devices = {ranks.ChooseDevice(arguments.devices)};
  arguments.num_threads = ranks.ChooseNumThreads(arguments.num_threads);
  if (ranks.rank() == 0) CheckOutputs(arguments);
  report->Add({{"ranks", int64_t{ranks.size()}}});
  ranks.Barrier();
  switch (arguments.command) {
    case Command::kSolve:
      return RunSolveOnRanks(arguments, ranks, report);
    case Command::kOptimize:
    case Command::kOptimizeColmap:
      return RunOptimizeOnRanks(arguments, ranks, report);
    case Command::kDevices:
      Fail(StatusCode::kInvalidInput, "occator-mpi lacks the command devices; use occator devices");
  }
}

int RunOnRanks(int argc, char** argv) {
  CleanUpOutputOnSignals();
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank != 0) {
    std::cout.setstate(std::ios::badbit);
    std::cerr.setstate(std::ios::badbit);
  }
  Report report;
  std::optional<Arguments> arguments;
  const Status status = CatchAsStatus([&] {
    const std::unique_ptr<MpiCommunicator> ranks = MpiCommunicator::Duplicate(MPI_COMM_WORLD);
    ranks->Together([&] {
      arguments = ParseArguments(argc, argv, ranks.get());
      if (arguments) RunCommandOnRanks(*arguments, *ranks, &report);
    });
  });
  int exit_status = 0;
  if (rank == 0 && (arguments || !status.ok())) {
    exit_status = PrintOutcome(status, report, argc, argv);
  }
  MPI_Bcast(&exit_status, 1, MPI_INT, 0, MPI_COMM_WORLD);
  return exit_status;
}

}  // namespace
}  // namespace occator::internal

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const int exit_status = occator::internal::RunOnRanks(argc, argv);
  // The launcher ends all ranks once one has exited with an error.
  std::fflush(nullptr);
  MPI_Finalize();
  // Shutting down CUDA and OpenBLAS would only take time.
  std::_Exit(exit_status);
}
