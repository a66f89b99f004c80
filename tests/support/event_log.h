// Notes from where each event comes that a test could make fail.

#ifndef OCCATOR_TESTS_SUPPORT_EVENT_LOG_H_
#define OCCATOR_TESTS_SUPPORT_EVENT_LOG_H_

#include <cstdint>
#include <vector>

namespace occator::test {

void StartEventLog();
// Does nothing unless the log is started. It never calls operator new.
void LogEvent();
// For each event, a hash of its call stack.
std::vector<uint64_t> EndEventLog();

}  // namespace occator::test

#endif  // OCCATOR_TESTS_SUPPORT_EVENT_LOG_H_
