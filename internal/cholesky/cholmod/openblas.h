// What Occator calls of OpenBLAS. Declared here because the system's cblas.h may belong to another
// BLAS.

#ifndef OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_OPENBLAS_H_
#define OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_OPENBLAS_H_

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int openblas_get_num_threads();
int openblas_get_parallel();
void openblas_set_num_threads(int num_threads);
void dtrsm_(const char* side, const char* triangle, const char* transpose, const char* diagonal,
            const int* m, const int* n, const double* alpha, const double* a, const int* lda,
            double* b, const int* ldb);
}
// NOLINTEND(readability-identifier-naming)

#endif  // OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_OPENBLAS_H_
