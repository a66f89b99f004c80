#ifndef OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_RANK_TEAM_H_
#define OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_RANK_TEAM_H_

#include <cstdint>

#include "internal/base/communicator.h"
#include "internal/cholesky/storage/numeric_factorizer.h"

namespace occator::internal {

// What all ranks do next with their shares of a factor.
struct FactorStep {
  enum Kind { kReturn, kForget, kPlace, kAllocate, kFactorize, kSolve };

  Kind kind = kReturn;
  // Which factor: a solver has at most one in each precision.
  bool in_float = false;
  Measurements wanted = {};
  int64_t num_columns = 0;
};

// The ranks of a solver. Rank 0 has the part that the first GPU has within a process: it holds the
// matrix, chooses the ordering, and checks and refines. So no two ranks can decide differently. It
// announces each step that needs the shares, and the others wait for that and take it too.
class RankTeam {
 public:
  RankTeam(Communicator& ranks, int device, int num_threads)
      : ranks_(ranks), device_(device), num_threads_(num_threads) {}

  Communicator& ranks() const { return ranks_; }
  bool leads() const { return ranks_.rank() == 0; }
  // This rank's.
  int device() const { return device_; }
  int num_threads() const { return num_threads_; }

  // Does this rank's part of a step, which fails on all ranks or on none. The ranks that do not
  // lead call this after Await, inside a Together.
  template <typename Work>
  void Take(const FactorStep& step, const Work& work) {
    if (!leads()) return work();
    Announce(step);
    ranks_.Together(work);
  }
  void Announce(const FactorStep& step) { ranks_.AllGather(step); }
  FactorStep Await() { return ranks_.AllGather(FactorStep()).front(); }

 private:
  Communicator& ranks_;
  int device_;
  int num_threads_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_RANK_TEAM_H_
