#ifndef OCCATOR_INTERNAL_CHOLESKY_BATCH_INTERLEAVED_SHARE_H_
#define OCCATOR_INTERNAL_CHOLESKY_BATCH_INTERLEAVED_SHARE_H_

#include <cstdint>
#include <deque>
#include <vector>

#include "internal/cholesky/batch/group_kernels.h"
#include "internal/cholesky/batch/group_plan.h"
#include "internal/device/array.h"
#include "internal/device/link.h"
#include "internal/sparse/input/symmetric_input.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

// The members of an interleaved batch that one device holds. Each call takes the arrays of these
// members alone, and `holder`, the queue in whose order the caller uses them. Where that is another
// device's, they are copied, and Wait must follow before the next call.
class InterleavedShare {
 public:
  // The members that one thread block, or one CPU thread, takes on that device.
  static int NumLanes(Device& device, int64_t num_members);
  // The columns that one Solve takes.
  static int NumColumns(int64_t num_members);
  // What such a share takes. Its peak counts the copies of arrays that are on other devices.
  static SparseCholeskySummary::Share Size(const SymmetricInput& input, const GroupPlan& plan,
                                           int device, int64_t num_members, int num_columns,
                                           bool holds_values);

  // The input and the plan must outlive it.
  InterleavedShare(const SymmetricInput& input, const GroupPlan& plan, Device& device,
                   int64_t num_members, int num_columns, int num_threads);
  ~InterleavedShare() { Drain(); }

  int64_t num_members() const { return groups_.num_members; }
  // Whether it works on the arrays of that queue in place.
  bool Holds(const Queue& holder) const { return &holder.device() == &queue_.device(); }

  // Queues the factorization. After Wait, outcome() is that of each member.
  template <typename V>
  void Factorize(const Queue& holder, const V* values, bool must_fit_float, bool probes);
  const MemberOutcome& outcome(int64_t member) const { return outcomes_.data()[member]; }

  template <typename T>
  void SolveInPlace(const Queue& holder, DenseView<const T> b, DenseView<T> x);
  // A solve of a copy, in two halves, so that other shares can start in between.
  template <typename T>
  void StartSolve(const Queue& holder, DenseView<const T> b);
  template <typename T>
  void FinishSolve(const Queue& holder, DenseView<T> x);

  // Waits for the work so far, and drops what its copies took on other devices.
  void Wait();
  // The same after a failure. Reports no error.
  void Drain() noexcept;
  // If that failed too, old work may still use the arrays that the next call fills.
  void FinishDraining();

 private:
  template <typename T>
  const T* Upload(const std::vector<T>& table) {
    return Upload(Span<const T>(table));
  }
  template <typename T>
  const T* Upload(Span<const T> table);
  StepTable Upload(const StepSchedule& schedule);
  template <typename T>
  T* Staging(int64_t size);
  template <typename T>
  T* Packing(const Queue& holder, int64_t size);
  template <typename T>
  void Move(const Queue& sender, const T* from, const Queue& receiver, T* to, int64_t size);

  const SymmetricInput& input_;
  OwnedQueue queue_;
  // The end of the last use, on whichever stream that was.
  Event used_;
  std::vector<Array<char>> tables_;
  GatherTables gather_tables_;
  Array<double> factors_;
  Array<double> vectors_;
  Array<int> failures_;
  Array<MemberOutcome> outcomes_;
  Groups groups_ = {};
  // A copy of the caller's array here, and one without strides on the caller's device.
  Array<char> staging_;
  std::vector<Array<char>> packed_;
  std::deque<Link> links_;
  bool is_undrained_ = false;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_BATCH_INTERLEAVED_SHARE_H_
