#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_SWEEP_PLAN_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_SWEEP_PLAN_H_

#include <cstdint>
#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/analysis/level_schedule.h"

namespace occator::internal {

// Where each vector of the sweeps is kept, and where each row of a front comes from. None of it
// depends on the number of right-hand sides. sweep.h says how kernels read the tables.
struct SweepPlan {
  struct Supernode {
    // Work rows of its owner.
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
    // The lists of its Sums.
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

  // The tree's edges from one share into one level of another. The forward sweep sends the updates
  // up. The backward sweep gathers the x of the same rows into the same place, and sends it down.
  struct Crossing {
    int lower_share = 0;
    int lower_row = 0;
    // The last level of a child.
    int lower_level = 0;
    int upper_level = 0;
    // Its targets are the rows in the upper share.
    Sum gather;
    // False if the lower share solves for all of those rows itself.
    bool sends_down = false;
  };

  int num_shares() const { return static_cast<int>(shares.size()); }
  // The rows that cross in both sweeps.
  int64_t num_exchanged_rows() const;

  LevelSchedule schedule;
  // Row i of b is row position[i] of the permuted b.
  std::vector<int> position;
  std::vector<Supernode> supernodes;
  std::vector<Share> shares;
  // For each level, the sums to run before its forward step, in order.
  std::vector<std::vector<Sum>> sums;
  std::vector<Crossing> crossings;
};

// `limits` must keep supernodes with more than kMaxFanIn children from joining a walk.
SweepPlan PlanSweeps(const FactorLayout& layout, const WalkLimits& limits, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_SWEEP_PLAN_H_
