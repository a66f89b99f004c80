// SparseCholesky on the caller's own CUDA streams and graphs.

#include <cuda_runtime.h>
#include <gmock/gmock.h>

#include "tests/cholesky/solver_test.h"

namespace occator::test {
namespace {

using internal::Array;
using internal::OwnedQueue;

// Captures one solve, and replays it on other right-hand sides.
void ExpectCapturedSolvesRight(const Triplets& a, const std::vector<int>& devices, int columns) {
  SparseCholeskyOptions options;
  options.devices = devices;
  SparseCholesky<double> solver(options);
  ASSERT_OK(solver.Factorize(a.view()));
  const OwnedQueue queue(internal::GetDevice(0), 1);
  Array<double> vectors(queue, RandomVector(int64_t{a.size} * columns, 1));
  const auto view = DenseView<double>::ColumnMajor(vectors.data(), a.size, columns);
  ASSERT_OK(solver.Solve(view, view, queue.stream()));

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(queue.stream(), cudaStreamCaptureModeGlobal), cudaSuccess);
  EXPECT_OK(solver.Solve(view, view, queue.stream()));
  ASSERT_EQ(cudaStreamEndCapture(queue.stream(), &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&executable, graph), cudaSuccess);
  for (const uint64_t seed : {2, 3}) {
    const std::vector<double> b = Multiply(a, RandomVector(vectors.size(), seed));
    queue.Copy(vectors.data(), b.data(), vectors.size());
    ASSERT_EQ(cudaGraphLaunch(executable, queue.stream()), cudaSuccess);
    EXPECT_LT(BackwardError(a, b, vectors.Download(queue)), kTolerance<double>);
    // A plain solve between two replays.
    EXPECT_LT(BackwardError(a, b, SolveOn(queue, solver, b)), kTolerance<double>);
  }
  EXPECT_EQ(cudaGraphExecDestroy(executable), cudaSuccess);
  EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
}

TEST(CudaStreamsTest, ASolveCanBeCapturedInTheCallersGraph) {
  OCCATOR_SKIP_WITHOUT_GPU();
  ExpectCapturedSolvesRight(Grid(40, 30), {0}, 1);
  ExpectCapturedSolvesRight(Grid(40, 30), {0, 0}, 5);
  ExpectCapturedSolvesRight(GaussianKernel(300, 0.02, 1e-12), {0}, 1);
}

TEST(CudaStreamsTest, QueuedSolvesKeepTheirOwnArrays) {
  OCCATOR_SKIP_WITHOUT_GPU();
  constexpr int kNumSolves = 300;
  const Triplets a = Grid(50, 40);
  for (const std::vector<int>& devices : {std::vector{0}, std::vector{0, 0}}) {
    SparseCholeskyOptions options;
    options.devices = devices;
    SparseCholesky<double> solver(options);
    ASSERT_OK(solver.Factorize(a.view()));
    const OwnedQueue queue(internal::GetDevice(0), 1);
    const std::vector<double> b = RandomVector(int64_t{a.size} * kNumSolves, 1);
    Array<double> columns(queue, b);
    for (int64_t k = 0; k < kNumSolves; ++k) {
      const Span<double> column(columns.data() + k * a.size, a.size);
      ASSERT_OK(solver.Solve(column, column, queue.stream()));
    }
    EXPECT_LT(BackwardError(a, b, columns.Download(queue)), kTolerance<double>);
  }
}

TEST(CudaStreamsTest, SolvesOnSeveralStreamsDoNotDisturbEachOther) {
  OCCATOR_SKIP_WITHOUT_GPU();
  constexpr int kNumStreams = 4;
  constexpr int kRounds = 20;
  const Triplets a = Grid(60, 50);
  SparseCholeskyOptions options;
  options.devices = {0};
  SparseCholesky<double> solver(options);
  ASSERT_OK(solver.Factorize(a.view()));
  std::vector<OwnedQueue> queues;
  std::vector<Array<double>> b;
  std::vector<Array<double>> x;
  for (int k = 0; k < kNumStreams; ++k) {
    queues.emplace_back(internal::GetDevice(0), 1);
    b.emplace_back(queues[k], RandomVector(a.size, k));
    x.emplace_back(queues[k].device(), a.size);
  }
  for (int turn = 0; turn < kRounds * kNumStreams; ++turn) {
    const int k = turn % kNumStreams;
    ASSERT_OK(solver.Solve(b[k], x[k], queues[k].stream()));
  }
  for (int k = 0; k < kNumStreams; ++k) {
    EXPECT_LT(BackwardError(a, RandomVector(a.size, k), x[k].Download(queues[k])),
              kTolerance<double>);
  }
}

}  // namespace
}  // namespace occator::test
