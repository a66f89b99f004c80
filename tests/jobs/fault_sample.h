// Which events a sweep of faults makes fail.

#ifndef OCCATOR_TESTS_JOBS_FAULT_SAMPLE_H_
#define OCCATOR_TESTS_JOBS_FAULT_SAMPLE_H_

#include <cstdint>
#include <vector>

namespace occator::test {

// Whether OCCATOR_EVERY_FAULT is set.
bool StrikesEveryFault();

// At most 40 of `count` events, one from each stretch, and the same ones every time.
std::vector<int64_t> SampleOfEvents(int64_t count);

// That sample, or all events if StrikesEveryFault.
std::vector<int64_t> EventsToStrike(int64_t count);

}  // namespace occator::test

#endif  // OCCATOR_TESTS_JOBS_FAULT_SAMPLE_H_
