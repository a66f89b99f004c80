#ifndef OCCATOR_INTERNAL_BASE_CORES_H_
#define OCCATOR_INTERNAL_BASE_CORES_H_

namespace occator::internal {

// The cores that the calling thread may run on.
int CountCores();

// OMP_NUM_THREADS as it was at the first call, or else CountCores.
int DefaultNumThreads();

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_CORES_H_
