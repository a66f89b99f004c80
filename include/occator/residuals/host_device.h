// Marks for code that compiles for the CPU under any compiler, and for the GPU too under nvcc.

#ifndef OCCATOR_RESIDUALS_HOST_DEVICE_H_
#define OCCATOR_RESIDUALS_HOST_DEVICE_H_

// In a kernel, nvcc would compile a call of host code to nothing, with no more than a warning. This
// covers the code that follows, and the flags of the CMake target cover the rest of the file.
#ifdef __NVCC__
#pragma nv_diag_error 20011
#endif

// Goes before a functor's operator(), and before every function that it calls.
#ifdef __CUDACC__
#define OCCATOR_HOST_DEVICE __host__ __device__
#else
#define OCCATOR_HOST_DEVICE
#endif

// OCCATOR_HOST_DEVICE, and always inlined, which lets small arrays stay in registers.
#define OCCATOR_INLINE OCCATOR_HOST_DEVICE inline __attribute__((always_inline))

// Goes before a short loop whose length is a constant.
#if defined(__CUDA_ARCH__)
#define OCCATOR_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__) || defined(__clang__)
#define OCCATOR_UNROLL
#else
#define OCCATOR_UNROLL _Pragma("GCC unroll 16")
#endif

#endif  // OCCATOR_RESIDUALS_HOST_DEVICE_H_
