#ifndef OCCATOR_INTERNAL_DEVICE_PENDING_WORK_CUDA_H_
#define OCCATOR_INTERNAL_DEVICE_PENDING_WORK_CUDA_H_

#include <cuda_runtime_api.h>

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_set>

namespace occator::internal {

// The streams of one GPU on which Occator has queued work that it has not seen finish. Memory may
// be reused once that work is done. CUDA's own ways to wait for a GPU will not do:
// cudaDeviceSynchronize ruins a capture on any thread, and cudaFree does not promise to wait.
//
// The default stream and Occator's own get an event only when somebody waits. A caller's stream may
// be destroyed at any time after a call, so it gets one after each piece of work.
//
// Thread-safe. Every call needs the GPU to be current.
class PendingWork {
 public:
  void AddOwnStream(cudaStream_t stream);
  // Before the stream is destroyed.
  void RemoveOwnStream(cudaStream_t stream) noexcept;

  // After work has been queued on a stream that is not being captured.
  void Note(cudaStream_t stream) noexcept;

  // cudaStreamSynchronize, after which the stream's work is no longer pending.
  cudaError_t Synchronize(cudaStream_t stream);

  // Waits for all the work noted so far. False if that cannot be done.
  bool Wait() noexcept;

 private:
  struct Entry {
    // Whether `stream` can be used later. Otherwise it is known by `id`, since handles are reused.
    bool is_lasting = false;
    cudaStream_t stream = nullptr;
    unsigned long long id = 0;
    // Shared with the threads that wait for it.
    std::shared_ptr<CUevent_st> event;
    // The number of the last note, and whether the event is behind its work.
    int64_t last_note = 0;
    bool is_recorded = false;
  };

  Entry* FindLasting(cudaStream_t stream);
  Entry& EntryOf(cudaStream_t stream);
  static void Record(Entry& entry, cudaStream_t stream);

  std::mutex mutex_;
  std::unordered_set<cudaStream_t> own_streams_;
  std::list<Entry> entries_;
  int64_t num_notes_ = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_PENDING_WORK_CUDA_H_
