#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_PROGRAM_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_PROGRAM_H_

#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/sweeps/sweep_plan.h"

namespace occator::internal {

// In place of a share: b or x is in host memory, and the shares are on GPUs.
inline constexpr int kHostSide = -1;

// The sweeps of a solve. Both solve with A, in its numbering. One alone solves with L or with Lᵀ,
// in L's numbering. kForwardInA takes b in A's numbering, and gives y in any order.
enum class Sweeps { kBoth, kForward, kBackward, kForwardInA };

inline bool IsInL(Sweeps sweeps) {
  return sweeps == Sweeps::kForward || sweeps == Sweeps::kBackward;
}
inline Sweeps Directions(Sweeps sweeps) {
  return sweeps == Sweeps::kForwardInA ? Sweeps::kForward : sweeps;
}

// One solve, as launches, copies and waits. Each share takes its own steps in order, and a message
// is sent earlier in the list than it is waited for.
//
// b is permuted, and x permuted back, on the device where each is. The rows of other shares pass
// through a halo buffer on that device, which has the layout of the permuted vectors.
struct SweepProgram {
  enum class Action {
    // Permutes b, or x, on a share's device.
    kLoad,
    kStore,
    // Copies the share's rows from, or to, the host's halo. `index` is the first work row.
    kUpload,
    kDownload,
    // `index` is a level.
    kForward,
    kBackward,
    // A share that runs by dataflow starts with the first, and has the second in place of those two
    // and of their sums. It covers the stages [index, end).
    kStartDataflow,
    kDataflow,
    // `index` is into `sums`.
    kSum,
    // `index` is into `messages`. A wait is left out if other waits imply it.
    kSend,
    kWait,
    kReceive,
  };
  struct Step {
    Action action;
    int share;
    int index = 0;
    int end = 0;
  };
  struct Address {
    int share;
    int row = 0;
    bool in_halo = false;
  };
  // A message without rows only makes the receiver wait for the sender.
  struct Message {
    Address from;
    Address to;
    int num_rows = 0;
  };

  // The share whose queue starts the solve. Work queued there afterwards runs once every share has
  // finished.
  int origin = 0;
  // Whether the dataflow kernels of the only share read b and write x themselves.
  bool is_direct = false;
  std::vector<Step> steps;
  std::vector<SweepPlan::Sum> sums;
  std::vector<Message> messages;
};

// `source` has b and `sink` gets x. Each is a share or kHostSide.
SweepProgram WriteSweepProgram(const FactorLayout& layout, const SweepPlan& plan,
                               const std::vector<bool>& by_dataflow, int source, int sink,
                               Sweeps sweeps);

// The first work row of what a solve starts from, and of its result.
int InputRow(const SweepPlan::Share& share, bool by_dataflow, Sweeps sweeps);
int OutputRow(const SweepPlan::Share& share, Sweeps sweeps);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_PROGRAM_H_
