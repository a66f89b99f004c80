#ifndef OCCATOR_INTERNAL_BASE_THREAD_RANKS_H_
#define OCCATOR_INTERNAL_BASE_THREAD_RANKS_H_

#include <functional>
#include <memory>
#include <vector>

#include "internal/base/communicator.h"

namespace occator::internal {

// Ranks within one process, a thread each. Their communicators last as long as this does, and the
// threads only during Run.
class ThreadRanks {
 public:
  explicit ThreadRanks(int size);
  ~ThreadRanks();

  // Calls `work` on every rank, inside Together. Rank 0 is the calling thread. Throws the exception
  // of the rank that failed.
  void Run(const std::function<void(Communicator&)>& work);
  // The rank whose exception that was, or -1.
  int failed_rank() const { return failed_rank_; }

 private:
  class Hub;
  class Member;

  std::unique_ptr<Hub> hub_;
  std::vector<std::unique_ptr<Member>> members_;
  int failed_rank_ = -1;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_THREAD_RANKS_H_
