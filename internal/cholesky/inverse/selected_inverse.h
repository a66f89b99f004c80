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

  // Whether Select writes to that device.
  bool WritesDirectlyTo(int device) const;
  // Allocates all that the calls below need, for results on `device`. Fails with kOutOfMemory, and
  // then names what it needs.
  void Prepare(Selection selection, int device);

  // In these, `origin` stands in for the first share's queue, and is on its device.
  //
  // Queues the computation of Z.
  void Invert(const Queue& origin);
  // After that, waits and tells whether every amplification (kernels.h) is at most `limit`. `lower`
  // has the values of A's pattern, on the device of `lower_queue`.
  bool IsAmplificationWithin(const Queue& origin, double limit, const Queue& lower_queue,
                             const Array<double>& lower);
  // Queues the results if it WritesDirectlyTo their device. Otherwise they are on the host, and it
  // waits.
  void Select(const Queue& origin, Selection selection, T* results);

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
    Array<ColumnTask> column_tasks;
    Array<double> diagonal;
    Array<AtomicWord> is_exceeded;
    // On the host. With one share on a GPU they are there too, to read A's values in place.
    std::vector<int64_t> diagonal_entries;
    Array<int64_t> diagonal_entries_on_gpu;
    std::map<Selection, Selected> selected;
    // The results on their way to the host.
    Array<T> staged;
    int64_t bytes = 0;
  };

  int num_shares() const { return static_cast<int>(shares_.size()); }
  const Queue& queue(int share) const { return factor_[share].queue; }
  const Queue& queue(int share, const Queue& origin) const {
    return share == 0 ? origin : queue(share);
  }
  template <typename Allocate>
  void Take(int share, int64_t bytes, const Allocate& allocate);
  void Release() noexcept;
  void AddPlan();
  void AddSelection(Selection selection);
  void LoadDiagonal(const Queue& origin, const Queue& lower_queue, const Array<double>& lower);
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
