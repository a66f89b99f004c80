#ifndef OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_MEMORY_BUDGET_H_
#define OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_MEMORY_BUDGET_H_

#include <cstdint>
#include <string>
#include <vector>

#include "occator/sparse_cholesky.h"

namespace occator::internal {

// How much memory a factor may take on each device: no more than is free, nor than the user's
// limit.
class MemoryBudget {
 public:
  // `memory_limit` is as in SparseCholeskyOptions.
  MemoryBudget(int64_t memory_limit, bool devices_are_automatic)
      : memory_limit_(memory_limit), devices_are_automatic_(devices_are_automatic) {}

  // The user's limit on one share of that device.
  int64_t Limit(int device) const;

  // Whether shares with these peaks fit. `is_lower_bound` says that the peaks are not yet complete.
  bool Fits(const std::vector<SparseCholeskySummary::Share>& shares, bool is_lower_bound);
  // Whether the host has room for CHOLMOD's copy of a factor.
  bool FitsCholmod(int64_t bytes);
  // Why the last of those calls that returned false did so.
  const std::string& shortage() const { return shortage_; }

 private:
  int64_t UsableBytes(int device) const;

  int64_t memory_limit_;
  bool devices_are_automatic_;
  std::string shortage_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_PLACEMENT_MEMORY_BUDGET_H_
