#ifndef OCCATOR_INTERNAL_BASE_STOPWATCH_H_
#define OCCATOR_INTERNAL_BASE_STOPWATCH_H_

#include <chrono>

namespace occator::internal {

// Wall-clock time since its construction.
class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_STOPWATCH_H_
