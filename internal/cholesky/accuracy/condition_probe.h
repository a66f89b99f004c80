#ifndef OCCATOR_INTERNAL_CHOLESKY_ACCURACY_CONDITION_PROBE_H_
#define OCCATOR_INTERNAL_CHOLESKY_ACCURACY_CONDITION_PROBE_H_

#include <cstdint>
#include <vector>

#include "internal/cholesky/accuracy/probe_kernels.h"
#include "internal/cholesky/storage/device_table.h"
#include "internal/device/array.h"
#include "internal/primitives/reduce.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::internal {

// Estimates the least eigenvalue of a matrix by one step of inverse iteration: small pivots do not
// reveal every singular matrix. The steps are Start, a solve of vector() in place, Measure, a wait
// for the queue, and result().
template <typename T>
class ConditionProbe {
 public:
  static int64_t Bytes(int num_rows);

  // The arguments must outlive it. `lower` has the values of the pattern, on the queue's device.
  ConditionProbe(const Queue& queue, const LowerPattern& pattern,
                 const std::vector<int>& row_lengths, const double* lower);

  void Start();
  Span<T> vector() { return {vector_.data(), vector_.size()}; }
  void Measure();
  const Conditioning& result() const { return *result_.data(); }

 private:
  Queue queue_;
  const double* lower_;
  ProbeVector v_;
  DeviceTable<int> offsets_;
  DeviceTable<int> row_lengths_;
  Array<T> scales_;
  Array<T> vector_;
  Reducer reducer_;
  Array<Conditioning> result_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_ACCURACY_CONDITION_PROBE_H_
