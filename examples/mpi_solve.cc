// A rod of springs. Each rank assembles some of them, and all get the displacements.

#include <occator/mpi/sparse_cholesky.h>

#include <cmath>
#include <iostream>
#include <vector>

namespace {

bool SolveRod(int rank, int num_ranks) {
  constexpr int kSize = 1000;
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<double> values;
  const auto add = [&](int row, int column, double value) {
    rows.push_back(row);
    columns.push_back(column);
    values.push_back(value);
  };
  // Spring i joins node i to node i − 1, or to the wall. Entries of several ranks are summed.
  for (int i = rank * kSize / num_ranks; i < (rank + 1) * kSize / num_ranks; ++i) {
    add(i, i, 1);
    if (i == 0) continue;
    add(i - 1, i - 1, 1);
    add(i, i - 1, -1);
  }

  occator::mpi::SparseCholesky<double> solver(MPI_COMM_WORLD);
  occator::Status status =
      solver.Factorize(occator::SparseMatrixView<double>::Coo(kSize, kSize, rows, columns, values));
  std::vector<double> x(kSize, 0);
  x.back() = 1;
  if (status.ok()) status = solver.Solve(x, x);

  if (rank == 0 && !status.ok()) std::cerr << status.message() << '\n';
  if (rank == 0 && status.ok()) std::cout << "the end moves by " << x.back() << '\n';
  return status.ok() && std::abs(x.back() - kSize) < 1e-6;
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int rank = 0;
  int num_ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &num_ranks);
  const bool solved = SolveRod(rank, num_ranks);
  MPI_Finalize();
  return solved ? 0 : 1;
}
