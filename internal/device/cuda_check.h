#ifndef OCCATOR_INTERNAL_DEVICE_CUDA_CHECK_H_
#define OCCATOR_INTERNAL_DEVICE_CUDA_CHECK_H_

namespace occator::internal {

// Unless the cudaError_t is cudaSuccess, clears it and throws the Error that it stands for.
// `action` completes "while ...".
void CheckCuda(int error, const char* action);

// Fails if the current GPU cannot run this build's code. Returns the architecture that the code was
// written for, such as 90.
int LoadProbeKernel();

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_CUDA_CHECK_H_
