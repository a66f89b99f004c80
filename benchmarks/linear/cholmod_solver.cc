#include "benchmarks/linear/cholmod_solver.h"

#include "internal/base/error.h"
#include "internal/cholesky/cholmod/blas.h"

namespace occator::benchmark {
namespace {

using internal::ScopedBlasThreads;

// The rows of the lower triangle are the columns of the upper one, which CHOLMOD prefers.
cholmod_sparse AsCholmod(const CsrView& lower) {
  cholmod_sparse matrix{};
  matrix.nrow = matrix.ncol = lower.num_rows;
  matrix.nzmax = lower.num_entries;
  matrix.p = const_cast<int*>(lower.offsets);
  matrix.i = const_cast<int*>(lower.columns);
  matrix.x = const_cast<double*>(lower.values);
  matrix.stype = 1;
  matrix.itype = CHOLMOD_INT;
  matrix.xtype = CHOLMOD_REAL;
  matrix.dtype = CHOLMOD_DOUBLE;
  matrix.sorted = matrix.packed = 1;
  return matrix;
}

cholmod_dense AsCholmod(const double* values, size_t num_rows, size_t num_columns) {
  cholmod_dense matrix{};
  matrix.nrow = matrix.d = num_rows;
  matrix.ncol = num_columns;
  matrix.nzmax = num_rows * num_columns;
  matrix.x = const_cast<double*>(values);
  matrix.xtype = CHOLMOD_REAL;
  matrix.dtype = CHOLMOD_DOUBLE;
  return matrix;
}

}  // namespace

CholmodSolver::CholmodSolver(const CsrView& lower, Ordering ordering) : matrix_(AsCholmod(lower)) {
  cholmod_start(&common_);
  common_.print = 0;
  // Where CHOLMOD chooses a simplicial factor, the default would be LDLᵀ.
  common_.final_ll = 1;
  if (ordering != Ordering::kAuto) {
    common_.nmethods = 1;
    common_.method[0].ordering =
        ordering == Ordering::kNestedDissection ? CHOLMOD_METIS : CHOLMOD_AMD;
  }
}

CholmodSolver::~CholmodSolver() {
  CholmodSolver::Reset();
  cholmod_finish(&common_);
}

void CholmodSolver::Check(const char* action) const {
  internal::Require(common_.status != CHOLMOD_NOT_POSDEF, "the matrix is not positive definite");
  internal::Require(common_.status >= CHOLMOD_OK, "CHOLMOD's status is ", common_.status, " after ",
                    action);
}

void CholmodSolver::Reset() {
  cholmod_free_factor(&symbolic_, &common_);
  cholmod_free_factor(&factor_, &common_);
  cholmod_free_dense(&y_workspace_, &common_);
  cholmod_free_dense(&e_workspace_, &common_);
  cholmod_free_work(&common_);
}

void CholmodSolver::Analyze() {
  symbolic_ = cholmod_analyze(&matrix_, &common_);
  Check("the analysis");
}

void CholmodSolver::DropValues() {
  cholmod_free_factor(&factor_, &common_);
  factor_ = cholmod_copy_factor(symbolic_, &common_);
  Check("copying the analysis");
}

void CholmodSolver::Factorize() {
  if (factor_ == nullptr) DropValues();
  const ScopedBlasThreads threads(blas_threads_);
  cholmod_factorize(&matrix_, factor_, &common_);
  Check("the factorization");
}

void CholmodSolver::Solve(const double* b, double* x, int num_columns) {
  cholmod_dense dense_b = AsCholmod(b, matrix_.nrow, num_columns);
  cholmod_dense dense_x = AsCholmod(x, matrix_.nrow, num_columns);
  // CHOLMOD writes into an x of the right shape, and does not replace it.
  cholmod_dense* handle = &dense_x;
  const ScopedBlasThreads threads(blas_threads_);
  cholmod_solve2(CHOLMOD_A, factor_, &dense_b, nullptr, &handle, nullptr, &y_workspace_,
                 &e_workspace_, &common_);
  Check("a solve");
}

void CholmodSolver::SolveFromHost(const double* b, double* x) {
  // With no copy of the analysis, which a user would not keep.
  factor_ = cholmod_analyze(&matrix_, &common_);
  Check("the analysis");
  Factorize();
  Solve(b, x, 1);
}

int64_t CholmodSolver::xsize() const {
  return symbolic_->is_super != 0 ? static_cast<int64_t>(symbolic_->xsize)
                                  : static_cast<int64_t>(common_.lnz);
}

std::vector<int> CholmodSolver::permutation() const {
  const int* first = static_cast<const int*>(symbolic_->Perm);
  return {first, first + symbolic_->n};
}

Csr CholmodSolver::TransposedFactor() {
  cholmod_factor* copy = cholmod_copy_factor(factor_, &common_);
  cholmod_sparse* l = cholmod_factor_to_sparse(copy, &common_);
  cholmod_free_factor(&copy, &common_);
  internal::Require(l != nullptr, "CHOLMOD could not convert its factor");
  cholmod_drop(0, l, &common_);
  const int* offsets = static_cast<const int*>(l->p);
  const int* rows = static_cast<const int*>(l->i);
  const double* values = static_cast<const double*>(l->x);
  const int count = offsets[l->ncol];
  Csr result = {{offsets, offsets + l->ncol + 1}, {rows, rows + count}, {values, values + count}};
  cholmod_free_sparse(&l, &common_);
  return result;
}

}  // namespace occator::benchmark
