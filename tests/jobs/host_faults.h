// Makes the host run out of memory at an allocation of the test's choice.

#ifndef OCCATOR_TESTS_JOBS_HOST_FAULTS_H_
#define OCCATOR_TESTS_JOBS_HOST_FAULTS_H_

#include <cstdint>

namespace occator::test {

enum class Allocator { kNew, kHostDevice, kCholmod };

// Makes the allocator fail, on any thread, after `skipped` more calls. If the failure `lasts`,
// every allocator fails from then on. What fake GPUs allocate for themselves does not count.
void FailHostAllocation(Allocator allocator, int64_t skipped, bool lasts);

// Returns how many calls were still to be skipped, or a negative number if the failure has struck.
int64_t CallOffHostFailure();

// The blocks of operator new and of CHOLMOD that have not been freed. CHOLMOD's are counted from
// the first call.
int64_t LiveHostBlocks();

}  // namespace occator::test

#endif  // OCCATOR_TESTS_JOBS_HOST_FAULTS_H_
