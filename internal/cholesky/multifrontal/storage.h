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

// The waves in which a supernode is worked on.
struct Timing {
  int assemble;
  int eliminate;
  // Packing destroys L, so it waits for the later panels that read L21.
  int pack;
};

// When each supernode is worked on, where its parts are meanwhile, and how they get to the other
// shares that read them.
class Storage {
 public:
  // `in_place` is whether the pivot columns are factorized where M will be. A share's workspace
  // stays near its budget, in entries, if the tree allows that.
  Storage(const FactorLayout& layout, const AssemblyTree& nodes, bool in_place,
          const std::vector<int64_t>& budgets);

  int num_waves() const { return num_waves_; }
  int64_t workspace_size(int share) const { return workspace_sizes_[share]; }
  const Timing& timing(int s) const { return timings_[s]; }
  Place upper(int s) const { return OffsetOf(layout_.owner[s], parts_[s].upper); }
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
  };
  // A panel, or a bundle of update matrices, on a share that does not own it.
  struct Copy {
    int wave;
    Reservation reservation;
  };

  int64_t PanelSize(int s) const;
  int64_t UpperSize(int s) const;
  std::vector<int64_t> NodeWeights() const;
  void SetTimings(int node, int first_wave);
  void ReserveParts(int node);
  void ReserveCopies(int node);
  Place OffsetOf(int share, const Reservation& reservation) const {
    return workspaces_[share].OffsetOf(reservation);
  }

  const FactorLayout& layout_;
  const AssemblyTree& nodes_;
  bool in_place_;
  int num_waves_ = 0;
  std::vector<Timing> timings_;
  std::vector<Parts> parts_;
  std::vector<Workspace> workspaces_;
  std::vector<int64_t> workspace_sizes_;
  // By supernode and receiver.
  std::map<std::pair<int, int>, Copy> panel_copies_;
  // By sender, bundle and receiver.
  std::map<std::tuple<int, int, int>, Copy> update_copies_;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_STORAGE_H_
