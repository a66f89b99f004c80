#ifndef OCCATOR_INTERNAL_CHOLESKY_STORAGE_TRIANGULAR_FACTOR_H_
#define OCCATOR_INTERNAL_CHOLESKY_STORAGE_TRIANGULAR_FACTOR_H_

#include <algorithm>
#include <cmath>

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/storage/numeric_factorizer.h"
#include "internal/sparse/input/lower_pattern.h"
#include "occator/views.h"

namespace occator::internal {

// The arrays of a selected inversion with L.
struct HostInversion {
  // The larger of an amplification (inverse/kernels.h) and that of a column with this sum, which is
  // that row of A. NaN counts as infinite.
  double Larger(double amplification, double sum, int row) const {
    const double own = std::abs(sum) * lower[pattern.offsets[row]];
    return std::isnan(own) ? INFINITY : std::max(amplification, own);
  }

  const LowerPattern& pattern;
  // The values of the pattern: those of A, and room for those of A⁻¹.
  const double* lower;
  double* entries;
  // Room for inverse_size() more.
  double* z;
};

// The sums of w(i)², and of weights(i) w(i)².
struct ProbeSquares {
  void Add(double w, int weight) {
    plain += w * w;
    weighted += w * w * weight;
  }
  void Add(const ProbeSquares& other) {
    plain += other.plain;
    weighted += other.weighted;
  }

  double plain = 0;
  double weighted = 0;
};

// L itself, in double and on the host, with its factorization and its solve by substitution. It
// stands in for a partitioned inverse where inverting would not pay.
class TriangularFactor {
 public:
  virtual ~TriangularFactor() = default;

  // `lower` has the values of the pattern.
  virtual FactorizationResult Factorize(const double* lower) = 0;
  // In the caller's numbering. x may be b.
  virtual void Solve(DenseView<const double> b, DenseView<double> x) = 0;
  // Solves L x = b or Lᵀ x = b, in L's numbering. x may be b.
  virtual void SolveHalf(bool is_transposed, DenseView<const double> b, DenseView<double> x) = 0;
  // Writes L where a layout of its tree, in one share, has the partitioned inverse. The array
  // starts as zeros.
  virtual void WriteBlocks(const FactorLayout& layout, double* blocks) const = 0;
  // Selected inversion. Returns the largest amplification of rounding errors.
  virtual double Invert(const HostInversion& inversion) const = 0;
  virtual int64_t inverse_size() const = 0;
  // What it has kept for several right-hand sides.
  virtual int64_t wide_bytes() const { return 0; }

  // Each later factorization also finds |L⁻¹ S v|², with S = √diag(A), while L is in the cache. v
  // is in L's numbering, and must last. Null ends this.
  //
  // With `scales`, which has room for each row, it keeps S there for FinishProbe.
  void SetProbe(const float* v, double* scales = nullptr) {
    probe_ = v;
    probe_scales_ = scales;
  }
  double probe_norm() const { return probe_norm_; }
  // Right after such a factorization: takes the backward sweep, for w = S A⁻¹ S v. `weights` is in
  // the caller's numbering.
  virtual ProbeSquares FinishProbe(const int* weights) = 0;

 protected:
  const float* probe_ = nullptr;
  double* probe_scales_ = nullptr;
  double probe_norm_ = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_STORAGE_TRIANGULAR_FACTOR_H_
