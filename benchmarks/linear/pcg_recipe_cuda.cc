// IC(0) PCG as it is usually written with NVIDIA's libraries.

#include <cublas_v2.h>

#include <cmath>

#include "benchmarks/linear/cusparse_cuda.h"
#include "benchmarks/linear/pcg.h"

namespace occator::benchmark {
namespace {

using internal::Array;
using internal::Queue;

// The values of L, on the pattern of the lower triangle. A breakdown leaves some that are NaN.
Array<double> IncompleteFactorValues(cusparseHandle_t handle, const Queue& queue,
                                     const CsrView& lower) {
  Array<double> values(queue.device(), lower.num_entries);
  queue.Copy(values.data(), lower.values, values.size());
  const Owned<cusparseMatDescr_t> matrix = GeneralMatrix();
  csric02Info_t info = nullptr;
  OCCATOR_CHECK_PEER(cusparseCreateCsric02Info(&info));
  const Owned<csric02Info_t> owned_info(info, cusparseDestroyCsric02Info);
  const auto call = [&](auto function, auto... rest) {
    return function(handle, lower.num_rows, lower.num_entries, matrix.get(), values.data(),
                    lower.offsets, lower.columns, info, rest...);
  };
  int bytes = 0;
  OCCATOR_CHECK_PEER(call(cusparseDcsric02_bufferSize, &bytes));
  Array<char> workspace(queue.device(), bytes);
  constexpr auto kPolicy = CUSPARSE_SOLVE_POLICY_USE_LEVEL;
  OCCATOR_CHECK_PEER(call(cusparseDcsric02_analysis, kPolicy, workspace.data()));
  OCCATOR_CHECK_PEER(call(cusparseDcsric02, kPolicy, workspace.data()));
  queue.Synchronize();
  return values;
}

PcgOutcome SolveByRecipe(cusparseHandle_t sparse, cublasHandle_t blas, const Queue& queue,
                         const PcgProblem& problem) {
  internal::Device& device = queue.device();
  const int n = problem.full.num_rows;
  Array<double> r(device, n);
  Array<double> halfway(device, n);
  Array<double> z(device, n);
  Array<double> p(device, n);
  Array<double> q(device, n);

  const Array<double> factor = IncompleteFactorValues(sparse, queue, problem.lower);
  CsrView lower = problem.lower;
  lower.values = factor.data();
  const Transposed upper(sparse, queue, lower);
  TriangularSolve forward(sparse, device, lower, CUSPARSE_FILL_MODE_LOWER, r.data(),
                          halfway.data());
  TriangularSolve backward(sparse, device, upper.view(), CUSPARSE_FILL_MODE_UPPER, halfway.data(),
                           z.data());
  const auto multiply = PrepareProduct(sparse, device, problem.full.table(), p.data(), q.data());

  const auto dot = [&](const Array<double>& u, const Array<double>& v) {
    double result = 0;
    OCCATOR_CHECK_PEER(cublasDdot(blas, n, u.data(), 1, v.data(), 1, &result));
    return result;
  };
  const auto axpy = [&](double alpha, const Array<double>& u, double* v) {
    OCCATOR_CHECK_PEER(cublasDaxpy(blas, n, &alpha, u.data(), 1, v, 1));
  };
  queue.Zero(problem.x, n);
  queue.Zero(p.data(), n);
  queue.Copy(r.data(), problem.b, n);
  const double goal = problem.tolerance * std::sqrt(dot(r, r));
  PcgOutcome outcome;
  for (double rho = INFINITY; !outcome.converged && outcome.iterations < problem.max_iterations;) {
    forward.Run();
    backward.Run();
    const double next_rho = dot(r, z);
    if (!(next_rho > 0 && std::isfinite(next_rho))) break;
    const double beta = next_rho / rho;
    rho = next_rho;
    OCCATOR_CHECK_PEER(cublasDscal(blas, n, &beta, p.data(), 1));
    axpy(1, z, p.data());
    multiply();
    const double step = rho / dot(p, q);
    axpy(step, p, problem.x);
    axpy(-step, q, r.data());
    outcome = {std::sqrt(dot(r, r)) <= goal, outcome.iterations + 1};
  }
  return outcome;
}

}  // namespace

PcgMethod CusparseRecipe(const Queue& queue) {
  cublasHandle_t handle = nullptr;
  OCCATOR_CHECK_PEER(cublasCreate(&handle));
  const Owned<cublasHandle_t> blas(handle, cublasDestroy);
  OCCATOR_CHECK_PEER(cublasSetStream(handle, queue.stream()));
  return [queue, blas, sparse = CusparseOn(queue)](const PcgProblem& problem) {
    return SolveByRecipe(sparse.get(), blas.get(), queue, problem);
  };
}

}  // namespace occator::benchmark
