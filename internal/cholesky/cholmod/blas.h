// The little of BLAS that Occator calls itself, and the threads that BLAS and CHOLMOD may use.

#ifndef OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_BLAS_H_
#define OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_BLAS_H_

#include <optional>

#include "internal/base/openmp.h"

namespace occator::internal {

// While it lives, OpenBLAS uses at most `num_threads`, and the calling thread's calls to CHOLMOD
// use no more than that in all. The program's own setting comes back after the last scope.
//
// OpenBLAS has one thread count for the process, and its rounding depends on that count. So scopes
// with the same count run together, and others take turns. Scopes must not be nested.
//
// A scope has one thread, and runs alone, if OpenBLAS is a serial build or address space is short.
// It fails with kOutOfMemory if there is no room even for that.
class ScopedBlasThreads {
 public:
  explicit ScopedBlasThreads(int num_threads);
  ScopedBlasThreads(const ScopedBlasThreads&) = delete;
  ScopedBlasThreads& operator=(const ScopedBlasThreads&) = delete;
  ~ScopedBlasThreads();

 private:
  // CHOLMOD's OpenMP loops are made serial: they ignore every thread count, their idle threads
  // would spin on the cores that OpenBLAS needs, and the child of a fork would wait for them for
  // ever.
  std::optional<ScopedOpenMpThreads> openmp_;
};

// x = x L⁻¹, for x of rows x columns and a lower triangular L, both by columns.
// Call it while a scope of one thread lives, from any number of threads.
void SolveTriangularFromRight(int rows, int columns, const double* lower, int lower_stride,
                              double* x, int x_stride);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_BLAS_H_
