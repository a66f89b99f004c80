#ifndef OCCATOR_INTERNAL_CHOLESKY_ACCURACY_REFINEMENT_H_
#define OCCATOR_INTERNAL_CHOLESKY_ACCURACY_REFINEMENT_H_

#include <cstdint>
#include <map>
#include <vector>

#include "internal/cholesky/accuracy/probe_kernels.h"
#include "internal/cholesky/placement/factor.h"
#include "internal/cholesky/storage/transfer.h"
#include "internal/device/array.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::internal {

// Iterative refinement. It wins back the accuracy that the explicit inverses of ill-conditioned
// diagonal blocks lose. Residuals are formed on one device, its home. The number of steps is fixed
// for each factorization, so that a solve never waits for the host unless that is the home.
template <typename T>
class Refinement {
 public:
  struct Calibration {
    int steps = 0;
    // The worst of the test solves with that many.
    double backward_error = 0;
    // Whether that is far enough under kPromisedError to vouch for other right-hand sides.
    bool keeps_promise = false;
  };

  // What each share must set aside for one right-hand side that passes through, whatever the home.
  static int64_t PassingBytes(int num_rows) { return num_rows * int64_t{sizeof(T)}; }

  // `home` is the queue of the factor's first share, or of the host. Fails with kOutOfMemory if
  // there is no room. `lower` holds the values of the pattern, and is read in the order of
  // `values_queue`. It and the factor must outlive this.
  Refinement(const Queue& home, Factor<T>& factor, const LowerPattern& pattern,
             const Queue& values_queue, const Array<double>& lower);

  // For each new factor, once no queue has work left: the fewest steps that keep the promise, or
  // else those that come closest. Waits for the test solves.
  Calibration Calibrate();

  // As SweepSolver::Solve.
  void Solve(const Queue& origin, int steps, DenseView<const T> b, DenseView<T> x);

  // What it takes of a share's spare memory.
  int64_t bytes(int share) const { return bytes_[share]; }

 private:
  // For one pitch. None is freed early, since a caller's graph may refer to it.
  struct Vectors {
    // A copy of b, and a correction.
    Array<T> scratch;
    Transfer<T> transfer;
  };

  SymmetricRows matrix() const;
  double TestError(int test, int steps);
  void Spend(int share, int64_t bytes);
  int PitchWithRoom(int64_t num_columns, const Queue& origin);
  void AddVectors(int pitch);
  void SolveOnce(const Queue& home, DenseView<const T> b, DenseView<T> x);
  void Step(const Queue& home, DenseView<const T> b, DenseView<T> x, T* correction);

  Queue home_;
  Factor<T>& factor_;
  int64_t num_rows_;
  Queue values_queue_;
  const Array<double>& lower_;
  std::vector<int64_t> bytes_;
  int max_pitch_ = kMaxPitch;

  Array<int> offsets_;
  Array<int> rows_;
  Array<int> left_offsets_;
  Array<SymmetricRows::Entry> left_;
  // Only if `lower` is elsewhere.
  Array<double> own_values_;
  Array<T> test_solution_;
  Array<ErrorSample> samples_;
  std::map<int, Vectors> vectors_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_ACCURACY_REFINEMENT_H_
