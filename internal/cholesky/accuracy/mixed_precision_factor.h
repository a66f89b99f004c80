#ifndef OCCATOR_INTERNAL_CHOLESKY_ACCURACY_MIXED_PRECISION_FACTOR_H_
#define OCCATOR_INTERNAL_CHOLESKY_ACCURACY_MIXED_PRECISION_FACTOR_H_

#include <memory>
#include <optional>
#include <string>

#include "internal/cholesky/accuracy/guarded_factor.h"
#include "internal/cholesky/placement/placement.h"

namespace occator::internal {

// All that follows from a pattern and the options. Several solvers may share it.
struct Analysis {
  // The options are checked, and have their number of threads resolved.
  Analysis(const SparsePatternView& pattern, SparseCholeskyOptions checked_options,
           bool stores_float, int device_of_arrays, Stream stream, RankTeam* team = nullptr);

  SparseCholeskyOptions options;
  int device_of_arrays;
  SymmetricInput input;
  // One of them is null.
  std::unique_ptr<const Placement<float>> in_float;
  std::unique_ptr<const Placement<double>> in_double;
};

// The numeric state of a SparseCholesky<T>: a factor in the precision that was asked for. Where
// that is float and the values are too ill-conditioned for it, a second factor in double does the
// solves.
//
// Each factorization tries float first, so that its result does not depend on earlier values.
// Neither factor is freed early, since a caller's graph may refer to it.
template <typename T>
class MixedPrecisionFactor {
 public:
  explicit MixedPrecisionFactor(std::shared_ptr<const Analysis> analysis);

  const std::shared_ptr<const Analysis>& analysis() const { return analysis_; }
  // Whether Solve takes arrays on that device.
  bool Reaches(int device) const;
  // The devices that the caller named, or nothing if Occator chose them.
  Span<const int> named_devices() const;

  // V is float or double. Fails, once, if a solve that the caller has captured in a graph would be
  // wrong for these values.
  template <typename V>
  void Factorize(Span<const V> values, Stream stream);
  // See GuardedFactor::Solve.
  void Solve(DenseView<const T> b, DenseView<T> x, Stream stream);
  // Calls `use` with the GuardedFactor that does the solves.
  template <typename Use>
  void WithFactor(const Use& use) {
    uses_double_ ? use(*in_double_) : use(*in_float_);
  }

  SparseCholeskySummary summary() const;

 private:
  template <typename V>
  void FactorizeInFloatOrDouble(Span<const V> values, Stream stream);
  void AddFactorInDouble();
  void CheckCapturedSolves();

  std::shared_ptr<const Analysis> analysis_;
  std::optional<GuardedFactor<T, float>> in_float_;
  // Of the second factor.
  SparseCholeskyOptions fallback_options_;
  std::unique_ptr<const Placement<double>> fallback_placement_;
  std::optional<GuardedFactor<T, double>> in_double_;
  bool uses_double_ = false;
  double factorize_seconds_ = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_ACCURACY_MIXED_PRECISION_FACTOR_H_
