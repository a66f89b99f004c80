#ifndef OCCATOR_BENCHMARKS_LINEAR_CHOLMOD_SOLVER_H_
#define OCCATOR_BENCHMARKS_LINEAR_CHOLMOD_SOLVER_H_

#include <cholmod.h>

#include <cstdint>
#include <vector>

#include "benchmarks/linear/direct_trials.h"
#include "benchmarks/linear/linear_system.h"
#include "occator/sparse_cholesky.h"

namespace occator::benchmark {

// CHOLMOD, through its own interface alone.
class CholmodSolver : public DeviceSolver {
 public:
  // Above this much work in a factorization, one thread of OpenBLAS is not worth a try.
  static constexpr double kFlopsForThreads = 1e10;

  // kNestedDissection is METIS and kMinimumDegree is AMD. kAuto leaves the choice to CHOLMOD.
  CholmodSolver(const CsrView& lower, Ordering ordering);
  CholmodSolver(const CholmodSolver&) = delete;
  CholmodSolver& operator=(const CholmodSolver&) = delete;
  ~CholmodSolver() override;

  void Reset() override;
  void Analyze() override;
  void Factorize() override;
  void Solve(const double* b, double* x, int num_columns) override;
  void SolveFromHost(const double* b, double* x) override;

  // Keeps the analysis alone, so that the next factorization is a first one.
  void DropValues();
  // The threads that OpenBLAS gets from now on.
  void set_blas_threads(int count) { blas_threads_ = count; }

  // Known after the analysis.
  double flops() const { return common_.fl; }
  double nonzeros() const { return common_.lnz; }
  int64_t xsize() const;
  std::vector<int> permutation() const;

  // Known after a factorization.
  bool dissects() const { return factor_->ordering == CHOLMOD_METIS; }

  // Lᵀ, without the zeros that fill its supernodes.
  Csr TransposedFactor();

 private:
  void Check(const char* action) const;

  cholmod_common common_{};
  cholmod_sparse matrix_{};
  cholmod_factor* symbolic_ = nullptr;
  cholmod_factor* factor_ = nullptr;
  cholmod_dense* y_workspace_ = nullptr;
  cholmod_dense* e_workspace_ = nullptr;
  int blas_threads_ = 1;
};

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LINEAR_CHOLMOD_SOLVER_H_
