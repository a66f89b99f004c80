// Where work runs. The CPU is a device like any GPU.

#ifndef OCCATOR_DEVICE_H_
#define OCCATOR_DEVICE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "occator/status.h"

struct CUstream_st;

namespace occator {

// The device id of the CPU and its memory. GPUs have CUDA's ids, from 0.
inline constexpr int kHost = -1;

// A cudaStream_t. Null is CUDA's default stream. The host has no streams, and ignores it.
using Stream = CUstream_st*;

// A device, and the order of work on it. A cheap value that does not own its stream. Whether the
// device exists shows at the first use. Every call restores the calling thread's current GPU.
class Context {
 public:
  // The host.
  Context() = default;
  // The stream belongs to the device. `num_threads` bounds the CPU threads. Here and in all
  // options, 0 is OMP_NUM_THREADS, or else one for each core.
  explicit Context(int device, Stream stream = nullptr, int num_threads = 0)
      : device_(device), stream_(stream), num_threads_(num_threads) {}

  int device() const { return device_; }
  Stream stream() const { return stream_; }
  int num_threads() const { return num_threads_; }

  // Waits for the work on the stream, and reports its failure.
  Status Synchronize() const;

 private:
  int device_ = kHost;
  Stream stream_ = nullptr;
  int num_threads_ = 0;
};

struct DeviceInfo {
  int id = kHost;
  std::string name;
  int64_t total_bytes = 0;
  // 90 for sm_90, and 0 for the host.
  int compute_capability = 0;
};

// The host, and then each GPU. Starts no GPU. If there is none, that is no failure, and
// `why_no_gpu` gets the reason.
Status ListDevices(std::vector<DeviceInfo>* devices, std::string* why_no_gpu = nullptr);

// Occator keeps some freed memory for later calls: at most 256 MiB on each GPU, and 128 MiB of
// pinned host memory. This gives it back. Call it before cudaDeviceReset.
void ReleaseCachedMemory();

}  // namespace occator

#endif  // OCCATOR_DEVICE_H_
