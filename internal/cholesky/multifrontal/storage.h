#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_STORAGE_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_STORAGE_H_

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/multifrontal/assembly_tree.h"
#include "internal/cholesky/multifrontal/tables.h"
#include "internal/cholesky/multifrontal/workspace.h"

namespace occator::internal::multifrontal {

// Entries that one share sends another just before a wave.
struct Message {
  int wave;
  int sender;
  int receiver;
  Place from;
  Place to;
  int64_t size;
};

// The rounds in which a supernode is worked on.
struct Timing {
  int assemble;
  int eliminate;
  // Packing destroys L, so it waits for the later panels that read L21.
  int pack;
};

// When each supernode is worked on, where its parts are meanwhile, and how they get to the other
// shares that read them.
//
// Consecutive rounds make up a wave, which is one launch. A wave ends only where a message must be
// sent, a panel is handed on, or workspace must be used again.
class Storage {
 public:
  // `in_place` is whether the pivot columns are factorized where M will be. A share's workspace
  // stays near its budget, in entries, if the tree allows that.
  Storage(const FactorLayout& layout, const AssemblyTree& nodes, bool in_place,
          const std::vector<int64_t>& budgets);

  int num_waves() const { return wave_of_round_.empty() ? 0 : wave_of_round_.back() + 1; }
  int wave(int round) const { return wave_of_round_[round]; }
  int64_t workspace_size(int share) const { return workspace_sizes_[share]; }
  const Timing& timing(int s) const { return timings_[s]; }
  Place upper(int s) const { return OffsetOf(layout_.owner[s], parts_[s].upper); }
  // The first of them, among its owner's. Those that come before all are the waves' tickets.
  int counters(int s) const { return parts_[s].counters; }
  int num_counters(int share) const { return num_counters_[share]; }
  // Those of a node's last panel that its parent waits for: none, if it starts in a later wave.
  int AwaitedTasks(int s) const;
  // As seen from a share that owns or reads them.
  Place panel(int s, int share) const;
  Place update(int s, int share) const;
  // In the order of their waves.
  std::vector<Message> Messages() const;

 private:
  using Reservation = Workspace::Reservation;
  struct Parts {
    Reservation panel;
    Reservation upper;
    Reservation update;
    int counters = 0;
  };
  // A panel, or a bundle of update matrices, on a share that does not own it.
  struct Copy {
    int round;
    Reservation reservation;
  };

  int64_t PanelSize(int s) const;
  int64_t UpperSize(int s) const;
  std::vector<int64_t> NodeWeights() const;
  void SetTimings(int node, int first_round);
  void ReserveParts(int node);
  void ReserveCopies(int node);
  void CutIntoWaves(const std::vector<int64_t>& budgets);
  Place OffsetOf(int share, const Reservation& reservation) const {
    return workspaces_[share].OffsetOf(reservation);
  }

  const FactorLayout& layout_;
  const AssemblyTree& nodes_;
  bool in_place_;
  int num_rounds_ = 0;
  std::vector<int> wave_of_round_;
  std::vector<Timing> timings_;
  std::vector<Parts> parts_;
  std::vector<Workspace> workspaces_;
  std::vector<int64_t> workspace_sizes_;
  std::vector<int> num_counters_;
  // By supernode and receiver.
  std::map<std::pair<int, int>, Copy> panel_copies_;
  // By sender, bundle and receiver.
  std::map<std::tuple<int, int, int>, Copy> update_copies_;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_STORAGE_H_
