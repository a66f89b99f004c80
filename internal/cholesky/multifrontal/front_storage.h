#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_FRONT_STORAGE_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_FRONT_STORAGE_H_

#include <cstdint>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "internal/cholesky/multifrontal/assembly_tree.h"
#include "internal/cholesky/multifrontal/downloads.h"
#include "internal/cholesky/multifrontal/front_layout.h"
#include "internal/cholesky/multifrontal/tables.h"
#include "internal/cholesky/multifrontal/update_slabs.h"
#include "internal/cholesky/multifrontal/workspace_layout.h"

namespace occator::internal::multifrontal {

// Entries that one share sends another just before a launch.
struct Message {
  int launch;
  int sender;
  int receiver;
  Location from;
  Location to;
  int64_t size;
};

// The rounds in which a supernode is worked on.
struct Rounds {
  int assemble;
  int eliminate;
  // Inversion overwrites L, so it waits for the later panels that read L21.
  int invert;
};

// The memory plan of the fronts: in which rounds each supernode is worked on, where its panel, its
// copy of L11ᵀ and its update matrix are meanwhile, and which messages take them to other shares.
//
// Consecutive rounds make up one kernel launch. A launch ends only where a message must be sent, a
// later panel needs a finished one, or workspace must be reused.
class FrontStorage {
 public:
  // `in_place` is whether the pivot columns are factorized where M will be. A share's workspace
  // stays near its budget, in entries, if the tree allows that.
  FrontStorage(const FrontLayout& layout, const AssemblyTree& nodes, bool in_place,
               const std::vector<int64_t>& budgets);

  const UpdateSlabs& slabs() const { return slabs_; }
  int num_launches() const { return launch_of_round_.empty() ? 0 : launch_of_round_.back() + 1; }
  int launch(int round) const { return launch_of_round_[round]; }
  int64_t workspace_size(int share) const { return workspace_sizes_[share]; }
  const Rounds& rounds(int s) const { return rounds_[s]; }
  Location upper(int s) const { return OffsetOf(layout_.owner[s], parts_[s].upper); }
  // The index of its first counter in its owner's array, which starts with one for each launch.
  int counters(int s) const { return parts_[s].counters; }
  int num_counters(int share) const { return num_counters_[share]; }
  // How many tasks of a node's last panel its parent waits for: none, if the parent starts in a
  // later launch.
  int AwaitedTasks(int s) const;
  // As seen from a share that owns or reads it.
  Location panel(int s, int share) const;
  bool is_downloaded(int s) const { return layout_.is_downloaded[s]; }
  // The offset of M, in entries of its type: in the factor, or in the workspace if it is
  // downloaded.
  int64_t inverse(int s) const;
  // The update matrix or the slab that a piece's owner computes.
  Location update(int piece) const { return OffsetOf(slabs_.owner(piece), updates_[piece]); }
  // Where a piece of the parent finds entry (0, 0) of the update matrix of `child`, a last panel.
  // Only the columns that land in that piece need be there.
  int64_t UpdateReadBy(int child, int piece) const;
  // In the order of their launches, and then of their senders.
  std::vector<Message> Messages() const;
  std::vector<Download> Downloads() const;

 private:
  using Reservation = WorkspaceLayout::Reservation;
  struct Parts {
    Reservation panel;
    Reservation upper;
    // M, if it is downloaded.
    Reservation inverse;
    int counters = 0;
  };
  // A panel, or a bundle of update matrices, on a share that does not own it.
  struct Copy {
    int round;
    Reservation reservation;
  };

  // The columns of an update matrix that land in one piece of the parent, on that piece's share.
  struct ColumnCopy {
    int node;
    IndexRange columns;
    Reservation reservation;
  };

  bool TravelsByColumns(int node) const;
  int64_t ColumnStart(int s, int column) const {
    return TriangleIndex(layout_.tree.num_below(s), column, column);
  }
  void AddColumnMessages(int piece, const ColumnCopy& copy, std::vector<Message>& messages) const;
  int64_t PanelSize(int s) const;
  int64_t UpperSize(int s) const;
  int64_t DownloadSize(int s) const;
  // If the factor is not in place, it is in float and the workspace in double.
  int entries_in_one() const { return in_place_ ? 1 : 2; }
  std::vector<int64_t> NodeWeights() const;
  void SetRounds(int node, int first_round);
  void ReserveParts(int node);
  void ReserveCopies(int node);
  void CutIntoLaunches(const std::vector<int64_t>& budgets);
  Location OffsetOf(int share, const Reservation& reservation) const {
    return workspaces_[share].OffsetOf(reservation);
  }

  const FrontLayout& layout_;
  const AssemblyTree& nodes_;
  UpdateSlabs slabs_;
  bool in_place_;
  int num_rounds_ = 0;
  std::vector<int> launch_of_round_;
  std::vector<Rounds> rounds_;
  std::vector<Parts> parts_;
  // By piece.
  std::vector<Reservation> updates_;
  std::vector<WorkspaceLayout> workspaces_;
  std::vector<int64_t> workspace_sizes_;
  std::vector<int> num_counters_;
  // By supernode and receiver.
  std::map<std::pair<int, int>, Copy> panel_copies_;
  // By sender, bundle and receiver.
  std::map<std::tuple<int, int, int>, Copy> update_copies_;
  // By the child's last panel and the parent's piece.
  std::map<std::pair<int, int>, ColumnCopy> column_copies_;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_FRONT_STORAGE_H_
