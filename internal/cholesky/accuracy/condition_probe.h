#ifndef OCCATOR_INTERNAL_CHOLESKY_ACCURACY_CONDITION_PROBE_H_
#define OCCATOR_INTERNAL_CHOLESKY_ACCURACY_CONDITION_PROBE_H_

#include <cstdint>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/cholesky/accuracy/probe_kernels.h"
#include "internal/cholesky/placement/factor.h"
#include "internal/cholesky/storage/device_table.h"
#include "internal/device/array.h"
#include "internal/primitives/reduce.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::internal {

// Looks for a small eigenvalue of Â (probe_kernels.h), since small pivots do not reveal every
// singular matrix. The forward sweep alone gives the quadratic form vᵀ Â⁻¹ v, which rules one out
// for most matrices. Both sweeps are a step of inverse iteration, and estimate the eigenvalue.
template <typename T>
class ConditionProbe {
 public:
  // What it allocates at first. That is less beside a TriangularFactor, which takes the forward
  // sweep by itself.
  static int64_t Bytes(int num_rows, bool is_triangular = false);

  // The arguments must outlive it.
  ConditionProbe(Factor<T>& factor, const LowerPattern& pattern,
                 const std::vector<int>& row_lengths);

  // Call these before and after Factor::Start. Both sweeps are queued if the last factorization's
  // eigenvalue was asked for, which spares a series of such matrices a second wait.
  void Prepare();
  void Start();

  // These two are for after Factor::Finish. The second may take a solve, and wait for it.
  double quadratic_form() const { return result_.data()->quadratic_form; }
  const Conditioning& Estimate();

  // What it has allocated since, on the host.
  int64_t later_bytes() const {
    return factor_.triangular() != nullptr ? scales_.bytes() + vector_.bytes() : 0;
  }

 private:
  void AllocateVectors();
  void Sweep();

  Factor<T>& factor_;
  Queue queue_;
  ProbeVector v_;
  // For a TriangularFactor.
  Buffer<float> permuted_v_;
  DeviceTable<int> offsets_;
  DeviceTable<int> row_lengths_;
  Array<T> scales_;
  Array<T> vector_;
  Reducer reducer_;
  Array<Conditioning> result_;
  bool has_estimate_ = false;
  bool wants_estimate_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_ACCURACY_CONDITION_PROBE_H_
