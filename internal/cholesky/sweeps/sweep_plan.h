#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_SWEEP_PLAN_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_SWEEP_PLAN_H_

#include <cstdint>
#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/analysis/level_schedule.h"

namespace occator::internal {

// The most rows in one list of a sum.
inline constexpr int kLongestSum = 32;

// Where each vector of the sweeps is kept, and where each row of a front comes from. None of it
// depends on the number of right-hand sides. sweep.h says how kernels read the tables.
struct SweepPlan {
  struct Supernode {
    // The first work rows of its b and of its update, in its owner's work array.
    int pivots = 0;
    int update = 0;
    // Positions in its owner's table.
    int forward_table = 0;
    int backward_table = 0;
    int fan_in = 0;
  };

  struct Share {
    // Its part of the permuted b and x, which hold one share after another.
    int first_pivot = 0;
    int num_pivots = 0;
    int num_work_rows = 0;
    std::vector<int> table;
    // The lists of rows that its launches of SumRows add up.
    std::vector<int> sum_offsets = {0};
    std::vector<int> sum_sources;
  };

  // One launch of SumRows.
  struct Sum {
    int share = 0;
    int first_list = 0;
    int first_target = 0;
    int count = 0;
  };

  // The cut edges of the tree that lead from one share into one level of another. The forward sweep
  // sends the updates up. The backward sweep gathers the x of the same rows into the same place,
  // and sends it down.
  struct Cut {
    int lower_share = 0;
    int lower_row = 0;
    // The last level of the children, and the level of the parents.
    int lower_level = 0;
    int upper_level = 0;
    // Collects x for the backward sweep. Its targets are the rows of the message in the upper
    // share.
    Sum gather;
    // False if the lower share solves for all of those rows itself.
    bool sends_down = false;
  };

  int num_shares() const { return static_cast<int>(shares.size()); }
  // The rows that shares send each other, in both sweeps together.
  int64_t num_exchanged_rows() const;

  LevelSchedule schedule;
  // Row i of b is row position[i] of the permuted b.
  std::vector<int> position;
  std::vector<Supernode> supernodes;
  std::vector<Share> shares;
  // For each level, the sums to run before its forward step, in order.
  std::vector<std::vector<Sum>> sums;
  std::vector<Cut> cuts;
};

// `limits` must keep supernodes with more than kMaxFanIn children from being fused.
SweepPlan PlanSweeps(const FactorLayout& layout, const FusionLimits& limits, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_SWEEP_PLAN_H_
