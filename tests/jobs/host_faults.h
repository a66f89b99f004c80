// Makes the host run out of memory at an allocation of the test's choice.

#ifndef OCCATOR_TESTS_JOBS_HOST_FAULTS_H_
#define OCCATOR_TESTS_JOBS_HOST_FAULTS_H_

#include <cstdint>

namespace occator::test {

enum class Allocator { kNew, kHostDevice, kCholmod };

// Makes the allocator fail once on this thread, after `skipped` more calls. What pretend GPUs
// allocate for themselves does not count.
void FailHostAllocation(Allocator allocator, int64_t skipped);

// Returns how many calls were still to be skipped, or -1 if the failure has struck.
int64_t CallOffHostFailure();

}  // namespace occator::test

#endif  // OCCATOR_TESTS_JOBS_HOST_FAULTS_H_
