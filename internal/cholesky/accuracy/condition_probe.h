#ifndef OCCATOR_INTERNAL_CHOLESKY_ACCURACY_CONDITION_PROBE_H_
#define OCCATOR_INTERNAL_CHOLESKY_ACCURACY_CONDITION_PROBE_H_

#include <cstdint>

#include "internal/cholesky/accuracy/probe_kernels.h"
#include "internal/device/array.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::internal {

// Of A scaled to a unit diagonal. Both are NaN if the solve overflowed.
struct Conditioning {
  // An estimate from above.
  double smallest_eigenvalue = 1;
  // The largest entry of the inverse times a random vector of entries below 1.
  double inverse_growth = 0;
  // Whether that growth is of a few modes that span many rows, as a mesh's is. Little of it is then
  // inside any one diagonal block.
  bool growth_is_global = false;
};

// Learns how ill-conditioned a matrix is from one solve: small pivots do not always tell.
// The steps are Start, a solve of vector() in place, Sample, a wait for the queue, and Finish.
template <typename T>
class ConditionProbe {
 public:
  static int64_t Bytes(int num_rows);

  ConditionProbe(const Queue& queue, const LowerPattern& pattern, const double* lower);

  void Start();
  Span<T> vector() { return {vector_.data(), vector_.size()}; }
  void Sample();
  Conditioning Finish() const;

 private:
  Queue queue_;
  const double* lower_;
  Array<int> offsets_;
  Array<T> vector_;
  Array<InverseSample> samples_;
  Array<InverseSample> host_samples_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_ACCURACY_CONDITION_PROBE_H_
