#include "tests/jobs/fault_sample.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <random>

namespace occator::test {

bool StrikesEveryFault() { return std::getenv("OCCATOR_EVERY_FAULT") != nullptr; }

std::vector<int64_t> SampleOfEvents(int64_t count) {
  constexpr int64_t kSampleSize = 40;
  const int64_t stride = 1 + count / kSampleSize;
  // A fixed stride could fall in step with an iteration.
  std::mt19937_64 random(count);
  std::vector<int64_t> events;
  for (int64_t first = 0; first < count; first += stride) {
    events.push_back(first + static_cast<int64_t>(random() % std::min(stride, count - first)));
  }
  return events;
}

std::vector<int64_t> EventsToStrike(int64_t count) {
  if (!StrikesEveryFault()) return SampleOfEvents(count);
  std::vector<int64_t> events(count);
  std::iota(events.begin(), events.end(), 0);
  return events;
}

}  // namespace occator::test
