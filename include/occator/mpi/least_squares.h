// Nonlinear least squares on the ranks of an MPI job. docs/mpi.md has a program.
//
//   occator::mpi::Problem problem(MPI_COMM_WORLD);
//   auto cameras = problem.AddParameters(all_cameras, 9);
//   auto points = problem.AddParameters(own_points, 3);
//   problem.SetLocal(points);
//   problem.AddResiduals(own_observations, {cameras, camera_index}, {points, own_point_index});
//   occator::Status status = problem.Solve();

#ifndef OCCATOR_MPI_LEAST_SQUARES_H_
#define OCCATOR_MPI_LEAST_SQUARES_H_

#include <mpi.h>

#include "occator/least_squares.h"

namespace occator::mpi {

// One rank's share of a problem, whose cost is the sum over all ranks' residuals.
//
// Every rank adds the same parameter arrays in the same order. An array is replicated unless it is
// made local: all ranks give it the same values, constant blocks and bounds, and get the same
// result. Each rank adds its own residuals, or none.
//
// The constructor, Solve and the destructor are collective, and call MPI from the calling thread
// alone. Solve takes the same options on every rank, but for the devices, the threads, the stream,
// the memory limit and the callbacks, of which any can end the run. It gives all the same status
// and the same costs. After a failure on any rank, no rank's parameters have changed.
class Problem : public occator::Problem {
 public:
  // Works on a duplicate of the communicator. A failure is the status of every Solve.
  explicit Problem(MPI_Comm ranks);

  // The array has this rank's own blocks, such as its points, and may be empty. No other rank's
  // residuals read them, and its indices count them from 0. Only local blocks are eliminated.
  void SetLocal(ParameterArrayId array);
};

}  // namespace occator::mpi

#endif  // OCCATOR_MPI_LEAST_SQUARES_H_
