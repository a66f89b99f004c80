#ifndef OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_BLAS_GATE_H_
#define OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_BLAS_GATE_H_

// Which of Occator's threads may be inside OpenBLAS, whose settings belong to the whole process.
// OpenBLAS ends its threads before a fork and frees its buffers at exit, whoever is using them, so
// both wait until the gate is empty.

namespace occator::internal {

// Sets OpenBLAS's thread count, once all who are inside have that count, or with `alone` once
// nobody is. Callers enter in the order of their arrival, so that none waits for ever.
void EnterBlasGate(int num_threads, bool alone);

// The last to leave puts back the program's thread count.
void LeaveBlasGate();

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_BLAS_GATE_H_
