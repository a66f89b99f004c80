#include "benchmarks/linear/benchmarks.h"
#include "benchmarks/linear/cholmod_solver.h"
#include "benchmarks/linear/cusparse_cuda.h"
#include "internal/device/array.h"

namespace occator::benchmark {

using internal::Array;

void BenchmarkCusparse(Benchmark& benchmark, const LinearSystem& system,
                       CholmodSolver& factorized) {
  const internal::Queue& queue = benchmark.queue();
  const int n = system.num_rows();
  const Owned<cusparseHandle_t> owned_handle = CusparseOn(queue);
  cusparseHandle_t handle = owned_handle.get();

  const DeviceCsr upper(queue, factorized.TransposedFactor());
  const Transposed lower(handle, queue, upper.view());
  Array<int> permutation(queue, factorized.permutation());
  Array<double> permuted(queue.device(), n);
  Array<double> halfway(queue.device(), n);
  TriangularSolve forward(handle, queue.device(), lower.view(), CUSPARSE_FILL_MODE_LOWER,
                          permuted.data(), halfway.data());
  TriangularSolve backward(handle, queue.device(), upper.view(), CUSPARSE_FILL_MODE_UPPER,
                           halfway.data(), permuted.data());
  cusparseSpVecDescr_t gathered = nullptr;
  OCCATOR_CHECK_PEER(cusparseCreateSpVec(&gathered, n, n, permutation.data(), permuted.data(),
                                         CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  const Owned<cusparseSpVecDescr_t> owned_gathered(gathered, cusparseDestroySpVec);
  const Owned<cusparseDnVecDescr_t> dense_b = Dense(permuted.data(), n);
  const Owned<cusparseDnVecDescr_t> dense_x = Dense(permuted.data(), n);

  const auto solve = [&](const double* b, double* x, int /*num_columns*/) {
    OCCATOR_CHECK_PEER(cusparseDnVecSetValues(dense_b.get(), const_cast<double*>(b)));
    OCCATOR_CHECK_PEER(cusparseDnVecSetValues(dense_x.get(), x));
    OCCATOR_CHECK_PEER(cusparseGather(handle, dense_b.get(), gathered));
    forward.Run();
    backward.Run();
    OCCATOR_CHECK_PEER(cusparseScatter(handle, gathered, dense_x.get()));
  };
  const DirectTrials trials(system, queue, kPeerTolerance);
  benchmark.Time({"cusparse", "solve1"}, trials.Solve<double>(solve, 1));
}

}  // namespace occator::benchmark
