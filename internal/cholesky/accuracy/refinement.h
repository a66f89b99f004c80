#ifndef OCCATOR_INTERNAL_CHOLESKY_ACCURACY_REFINEMENT_H_
#define OCCATOR_INTERNAL_CHOLESKY_ACCURACY_REFINEMENT_H_

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "internal/cholesky/accuracy/refinement_kernels.h"
#include "internal/cholesky/placement/factor.h"
#include "internal/cholesky/storage/device_table.h"
#include "internal/cholesky/storage/transfer.h"
#include "internal/device/array.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::internal {

// What each share must set aside for one right-hand side that passes through it on its way to or
// from the Refinement's home.
inline int64_t PassingBytes(int num_rows) { return num_rows * int64_t{sizeof(double)}; }

// Iterative refinement of solutions in T, with a factor in F. Residuals are formed on one device,
// its home. The number of steps is fixed for each factorization, so that a solve never waits for
// the host unless that is the home.
template <typename T, typename F>
class Refinement {
 public:
  struct Calibration {
    int steps = 0;
    // The worst of the test solves with that many.
    double backward_error = 0;
    // Whether that is far enough under kPromisedError to vouch for other right-hand sides.
    bool keeps_promise = false;
  };

  // `home` is the queue of the factor's first share, or of the host. Fails with kOutOfMemory if
  // there is no room. The factor and the pattern must outlive it.
  Refinement(const Queue& home, Factor<F>& factor, const LowerPattern& pattern);

  // Call it for each new factorization, once no queue has work left.
  void TakeNewValues();
  // Refines test solves until they keep the promise, or returns the steps that came closest. It
  // waits for each step. `least_steps` is 1, or 0 if only long sums are in doubt: one test of those
  // can then show that no step is needed.
  Calibration Calibrate(int least_steps);

  // As SweepSolver::Solve.
  void Solve(const Queue& origin, int steps, DenseView<const T> b, DenseView<T> x);

  // What it takes of a share's spare memory.
  int64_t bytes(int share) const { return bytes_[share]; }

 private:
  // What refining a block of right-hand sides needs on the home device.
  struct Vectors {
    static int64_t Bytes(int64_t num_rows, int pitch);
    Vectors(Device& device, int64_t num_rows, int pitch);

    Array<T> b;
    Array<T> residual;
    // Only if F is not T: the block that the factor solves for, and the scales of its columns.
    Array<F> converted;
    Array<AtomicWord> maxima;
    Array<double> scales;
  };
  // For one pitch. None is freed early, since a caller's graph may refer to it.
  struct Buffers {
    Vectors vectors;
    Transfer<T> transfer;
  };

  SymmetricRows matrix() const;
  // For the first `count` tests. The former returns their solutions.
  DenseView<T> SolveTests(int count);
  double MeasureTestError(int count);
  void Spend(int share, int64_t bytes);
  int PitchWithRoom(int64_t num_columns, const Queue& origin);
  void AddBuffers(int pitch);
  void SolveOnce(const Queue& home, Vectors& vectors, DenseView<const T> b, DenseView<T> x);
  // x += A⁻¹ vectors.residual.
  void Correct(const Queue& home, Vectors& vectors, DenseView<T> x);

  Queue home_;
  Factor<F>& factor_;
  int64_t num_rows_;
  std::vector<int64_t> bytes_;
  int max_pitch_ = kMaxPitch;
  int lanes_ = 1;

  DeviceTable<int> offsets_;
  DeviceTable<int> rows_;
  Array<int> left_offsets_;
  Array<SymmetricRows::Entry> left_;
  // Only if the factor has A's values elsewhere.
  Array<double> own_values_;
  std::optional<Vectors> test_vectors_;
  Array<T> test_solutions_;
  Array<AtomicWord> test_maxima_;
  std::map<int, Buffers> buffers_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_ACCURACY_REFINEMENT_H_
