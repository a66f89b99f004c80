#include "benchmarks/harness/resident_memory.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>

namespace occator::benchmark {
namespace {

int64_t ResidentBytes() {
  int64_t all_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

// Memory that an earlier solver freed would otherwise serve the next one unseen.
int64_t ResidentBytesAfterTrim() {
  malloc_trim(0);
  return ResidentBytes();
}

}  // namespace

ResidentMemoryWatch::ResidentMemoryWatch()
    : start_(ResidentBytesAfterTrim()), peak_(start_), sampler_([this] {
        while (!stopping_) {
          peak_ = std::max(peak_.load(), ResidentBytes());
          std::this_thread::sleep_for(std::chrono::milliseconds(5));
        }
      }) {}

int64_t ResidentMemoryWatch::growth_bytes() const {
  return std::max(peak_.load(), ResidentBytes()) - start_;
}

ResidentMemoryWatch::~ResidentMemoryWatch() {
  stopping_ = true;
  sampler_.join();
}

}  // namespace occator::benchmark
