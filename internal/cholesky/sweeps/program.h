#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_PROGRAM_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_PROGRAM_H_

#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/sweeps/sweep_plan.h"

namespace occator::internal {

// In place of a share: b or x is in host memory, and the shares are on GPUs.
inline constexpr int kHostSide = -1;

// The sweeps of a solve. Both solve with A, in its numbering. One alone solves with L or with Lᵀ,
// in L's numbering, except that kForwardInA permutes its vectors as a whole solve does.
enum class Sweeps { kBoth, kForward, kBackward, kForwardInA };

// The choices that one right-hand side has, with the factor on one GPU.
struct SweepMethod {
  // Both sweeps are one launch: see dataflow.h.
  bool by_dataflow = false;
  // See DirectX.
  bool writes_x = false;
};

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
    // All levels and sums of the solve's sweeps.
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
  std::vector<Step> steps;
  std::vector<SweepPlan::Sum> sums;
  std::vector<Message> messages;
};

// `source` has b and `sink` gets x. Each is a share or kHostSide.
SweepProgram WriteSweepProgram(const FactorLayout& layout, const SweepPlan& plan, int source,
                               int sink, Sweeps sweeps, SweepMethod method);

// The first work row of what a solve starts from, and of its result.
int InputRow(const SweepPlan::Share& share, Sweeps sweeps, SweepMethod method);
int OutputRow(const SweepPlan::Share& share, Sweeps sweeps);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_PROGRAM_H_
