// The threads behind ParallelFor and TaskGroup.
//
// Each thread that calls Occator gets its own pool, whose workers start when they are first needed
// and end with that thread. So callers share no lock, the workers have their caller's affinity, and
// the child of a fork simply starts anew.

#ifndef OCCATOR_INTERNAL_BASE_THREAD_POOL_H_
#define OCCATOR_INTERNAL_BASE_THREAD_POOL_H_

#include <cstdint>

namespace occator::internal {

inline constexpr int kMaxThreads = 1024;

// The calling thread's number in its pool, below kMaxThreads. It is 0 except on a worker.
int PoolThreadIndex();

class ThreadPool;

// Work that idle threads of the pool may help with. The thread that owns a job must be able to do
// all of it: a helper may come late or never, and is waited for only once it has entered Work.
//
// A job inside another shares the outermost job's threads, and starts none beyond their number.
class Job {
 public:
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

 protected:
  explicit Job(int num_threads);
  ~Job() = default;

  // Does some of the work. `thread` is 0 on the owner, is below num_threads, and differs between
  // threads. Helpers call it again and again while the job is open.
  virtual void Work(int thread) noexcept = 0;

  // Invites helpers, and wakes or starts up to `num_helpers` of them. Not for two threads at once.
  void Open(int64_t num_helpers) noexcept;
  void Close() noexcept;

  // The owner must call this once, last. It works while the job is open, and returns when the job
  // is closed and no helper is inside. Only Work may open the job meanwhile.
  void Finish() noexcept;

 private:
  friend class ThreadPool;

  // Null if the owner works alone.
  ThreadPool* pool_ = nullptr;
  int slot_ = 0;
  bool is_published_ = false;
  bool is_open_alone_ = false;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_THREAD_POOL_H_
