#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_WORKSPACE_LAYOUT_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_WORKSPACE_LAYOUT_H_

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

namespace occator::internal::multifrontal {

// Lays out the workspace of one share, so that nothing overlaps what is in use in the same launch.
// Reservations with the same lifetime and tag lie together in one bundle, which keeps the problem
// small and lets them travel in one message.
class WorkspaceLayout {
 public:
  struct Reservation {
    int bundle = -1;
    int64_t offset = 0;
  };

  // For `size` entries, from the start of one round to the end of another.
  Reservation Reserve(int64_t size, int first_round, int last_round, int tag);
  int64_t bundle_size(int bundle) const { return bundles_[bundle].size; }

  // After the last Reserve. Marks the rounds that must start a launch, besides those marked
  // already, for the workspace to stay within `budget`, or within what the fullest round needs.
  void CutIntoLaunches(int64_t budget, std::vector<bool>& starts_launch) const;
  // Returns the size of the workspace.
  int64_t Arrange(const std::vector<int>& launch_of_round);
  int64_t OffsetOf(const Reservation& reservation) const {
    return reservation.bundle < 0 ? 0 : bundles_[reservation.bundle].offset + reservation.offset;
  }

 private:
  struct Bundle {
    int first_round;
    int last_round;
    int64_t size = 0;
    int64_t offset = 0;
  };

  std::map<std::tuple<int, int, int>, int> bundle_of_;
  std::vector<Bundle> bundles_;
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_WORKSPACE_LAYOUT_H_
