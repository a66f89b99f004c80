#ifndef OCCATOR_DEVICE_H_
#define OCCATOR_DEVICE_H_

struct CUstream_st;

namespace occator {

// The device id of the CPU and its memory. GPUs have CUDA's ids, from 0.
inline constexpr int kHost = -1;

// A cudaStream_t. Null is CUDA's default stream. The host has no streams, and ignores it.
using Stream = CUstream_st*;

}  // namespace occator

#endif  // OCCATOR_DEVICE_H_
