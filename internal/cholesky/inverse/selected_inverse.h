#ifndef OCCATOR_INTERNAL_CHOLESKY_INVERSE_SELECTED_INVERSE_H_
#define OCCATOR_INTERNAL_CHOLESKY_INVERSE_SELECTED_INVERSE_H_

#include <cstdint>
#include <map>
#include <vector>

#include "internal/cholesky/inverse/inverse_plan.h"
#include "internal/cholesky/storage/numeric_factorizer.h"
#include "internal/cholesky/storage/spare_memory.h"
#include "internal/device/array.h"
#include "internal/device/link.h"

namespace occator::internal::inverse {

// Selected inversion with one partitioned inverse in F, for results in T. It keeps its tables and Z
// on the factor's devices, from one call to the next.
template <typename T, typename F>
class SelectedInverse {
 public:
  // All arguments must outlive it. Its memory comes out of `spare`.
  SelectedInverse(const SymmetricInput& input, const FactorLayout& layout,
                  std::vector<FactorShare<const F>> factor, SpareMemory& spare);
  ~SelectedInverse();

  // What it has allocated on that share.
  int64_t bytes(int share) const { return shares_[share].bytes; }

  // Whether results on that device are written in the order of a queue there, with no wait.
  bool WritesDirectlyTo(int device) const;
  // Allocates all that Compute needs for results on `device`. Fails with kOutOfMemory, and then
  // names what it needs.
  void Prepare(Selection selection, int device);
  // After Prepare, and until Compute: room for the share's part of a factor.
  double* scratch(int share) { return shares_[share].z.data(); }
  // `origin` is on the device of the results if it WritesDirectlyTo that. Otherwise it is the first
  // share's queue, the results are on the host, and the call waits.
  void Compute(const Queue& origin, Selection selection, T* results);

 private:
  struct Selected {
    Array<int64_t> sources;
    // On the host.
    Buffer<int> targets;
  };
  struct Share {
    Array<double> z;
    Array<GatherColumn> columns;
    Array<int> positions;
    Array<TileTask> tasks;
    std::map<Selection, Selected> selected;
    // The results on their way to the host.
    Array<T> staged;
    int64_t bytes = 0;
  };

  int num_shares() const { return static_cast<int>(shares_.size()); }
  const Queue& queue(int share) const { return factor_[share].queue; }
  template <typename Allocate>
  void Take(int share, int64_t bytes, const Allocate& allocate);
  void Release() noexcept;
  void AddPlan();
  void AddSelection(Selection selection);
  void Enqueue(const Queue& queue, const InversePlan::Step& step);

  const SymmetricInput& input_;
  const FactorLayout& layout_;
  std::vector<FactorShare<const F>> factor_;
  SpareMemory& spare_;
  std::vector<Share> shares_;
  // Empty until the first Prepare.
  std::vector<InversePlan::Step> steps_;
  std::vector<InversePlan::Halo> halos_;
  std::vector<Link> links_;
};

}  // namespace occator::internal::inverse

#endif  // OCCATOR_INTERNAL_CHOLESKY_INVERSE_SELECTED_INVERSE_H_
