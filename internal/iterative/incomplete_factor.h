#ifndef OCCATOR_INTERNAL_ITERATIVE_INCOMPLETE_FACTOR_H_
#define OCCATOR_INTERNAL_ITERATIVE_INCOMPLETE_FACTOR_H_

#include <vector>

#include "internal/device/array.h"
#include "internal/iterative/incomplete_sweeps.h"
#include "internal/primitives/row_index.h"
#include "internal/sparse/faults.h"
#include "occator/preconditioners.h"

namespace occator::internal {

// The IC(0) factor for one pattern, on one device.
template <typename T>
class IncompleteFactor {
 public:
  // The pattern is square and has its whole diagonal. Waits for the queue.
  IncompleteFactor(const Queue& queue, const RowIndex& pattern, IncompleteCholeskyOptions options);

  // For finite values and a positive diagonal. Shifts that until the pivots are positive too.
  // Waits for the queue.
  void Factorize(const Queue& queue, const CsrTable<T>& matrix);
  // Queues z = M⁻¹ x.
  void Solve(const Queue& queue, const T* x, T* z);

  const IncompleteCholeskySummary& summary() const { return summary_; }

 private:
  struct Level {
    int first_row;
    int first_entry;
  };

  FactorTable<T> table();
  void BuildTable(const Queue& queue, const RowIndex& lower, const int* rank);
  void Schedule(const Queue& queue, const std::vector<int>& level_starts);
  bool TryToFactorize(const Queue& queue, const CsrTable<T>& matrix);

  IncompleteCholeskySummary summary_;
  OwnedRowIndex index_;
  Array<int> order_;
  Array<int> diagonal_;
  Array<int> rows_;
  Array<int> mirror_;
  Array<T> values_;
  // With one more for the end.
  std::vector<Level> levels_;
  FirstFault fault_;

  Array<SweepChunk> chunks_;
  Array<int> step_starts_;
  unsigned done_at_ = 0;
  Array<SweepCounters> counters_;
  Array<T> work_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_ITERATIVE_INCOMPLETE_FACTOR_H_
