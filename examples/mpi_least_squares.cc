// Adjusts a scene of which each rank has some points: mpirun -n 4 example_mpi_least_squares

#include <occator/mpi/least_squares.h>
#include <occator/residuals/bal.h>

#include <cmath>
#include <iostream>
#include <vector>

namespace {

bool Adjust(int rank) {
  // Every rank has all the cameras: five in a row.
  constexpr int kNumCameras = 5;
  std::vector<double> cameras;
  for (int i = 0; i < kNumCameras; ++i) {
    cameras.insert(cameras.end(), {0, 0, 0, 2.0 - i, 0, 0, 500, 0, 0});
  }

  // Each has 100 points of its own, which it numbers from 0, with their observations.
  std::vector<double> points;
  std::vector<occator::BalObservation> observations;
  std::vector<int> camera_index;
  std::vector<int> point_index;
  for (int j = 0; j < 100; ++j) {
    const int k = 100 * rank + j;
    const double x = 3 * std::sin(k), y = 3 * std::cos(2 * k), depth = 10 + 2 * std::sin(5 * k);
    for (int i = 0; i < kNumCameras; ++i) {
      observations.push_back({500 * (x + 2 - i) / depth, 500 * y / depth});
      camera_index.push_back(i);
      point_index.push_back(j);
    }
    points.insert(points.end(), {x, y, -10});
  }

  occator::mpi::Problem problem(MPI_COMM_WORLD);
  const auto camera_array = problem.AddParameters(cameras, 9);
  const auto point_array = problem.AddParameters(points, 3);
  problem.SetLocal(point_array);
  problem.AddResiduals(observations, {camera_array, camera_index}, {point_array, point_index});
  problem.SetConstant(camera_array, {0, kNumCameras - 1});

  occator::SolverSummary summary;
  const occator::Status status = problem.Solve({}, &summary);
  if (rank == 0) std::cout << summary.message << "\nThe cost is " << summary.final_cost << '\n';
  return status.ok() && std::abs(points[5] + 10 + 2 * std::sin(5 * (100 * rank + 1))) < 1e-6;
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const bool succeeded = Adjust(rank);
  MPI_Finalize();
  return succeeded ? 0 : 1;
}
