// An OpenMP region ends only when every one of its threads has had a turn on a core. On a busy
// machine that takes a time slice, a hundred times as long as a short loop. So a job of many short
// loops opens one region, in which a loop waits only for the threads that took a part of it.

#ifndef OCCATOR_INTERNAL_BASE_STANDING_TEAM_H_
#define OCCATOR_INTERNAL_BASE_STANDING_TEAM_H_

#include <functional>

namespace occator::internal {

// Runs `job` on the calling thread, with a team that serves its calls of ShareWork.
void WithStandingTeam(int num_threads, const std::function<void()>& job);

// Calls work(thread) on the caller, and on any others that are ready before that call returns.
// `thread` is below num_threads. `work` must not throw.
void ShareWork(int num_threads, const std::function<void(int thread)>& work);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_STANDING_TEAM_H_
