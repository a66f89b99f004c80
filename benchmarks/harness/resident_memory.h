#ifndef OCCATOR_BENCHMARKS_HARNESS_RESIDENT_MEMORY_H_
#define OCCATOR_BENCHMARKS_HARNESS_RESIDENT_MEMORY_H_

#include <atomic>
#include <cstdint>
#include <thread>

namespace occator::benchmark {

// How far the process's resident memory rises above what it was at the start. It is sampled, since
// the kernel's own peak cannot be reset in every container.
class ResidentMemoryWatch {
 public:
  ResidentMemoryWatch();
  ~ResidentMemoryWatch();

  int64_t growth_bytes() const;

 private:
  int64_t start_;
  std::atomic<int64_t> peak_;
  std::atomic<bool> stopping_ = false;
  std::thread sampler_;
};

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_HARNESS_RESIDENT_MEMORY_H_
