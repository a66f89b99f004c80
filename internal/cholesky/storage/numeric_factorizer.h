#ifndef OCCATOR_INTERNAL_CHOLESKY_STORAGE_NUMERIC_FACTORIZER_H_
#define OCCATOR_INTERNAL_CHOLESKY_STORAGE_NUMERIC_FACTORIZER_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "internal/device/queue.h"

namespace occator::internal {

class RankChannel;

// One device's part of the partitioned inverse, and the queue on which it is written and read.
template <typename T>
struct FactorShare {
  Queue queue;
  T* values;
  // If the shares are on ranks. Those of other ranks have no values.
  RankChannel* channel = nullptr;
};

// What a factorization measures beside its work, for the accuracy guard.
struct Measurements {
  bool growth = false;
  // These two only together with the growth. See GrowthRecord::Add for the first.
  bool hubs = false;
  bool equal_terms = false;
};

struct FactorizationResult {
  // The first column of L whose pivot was not positive, or -1.
  int failed_column = -1;
  double log_determinant = 0;
  // See GrowthRecord.
  double growth = 0;
  double local_growth = 0;
  // The most nearly equal entries in one row of a tile of L. The rounding errors of a sum of equal
  // terms add up instead of cancelling.
  int equal_terms = 0;
  // The same for rows below the pivots, whose sums go on in the parent.
  int equal_terms_below = 0;
  // A lower bound, from the pivots, on the norm of A⁻¹ with A scaled to a unit diagonal.
  double inverse_norm = 0;
};

// Computes one partitioned inverse from the values of a matrix, any number of times.
class NumericFactorizer {
 public:
  virtual ~NumericFactorizer() = default;

  // Queues a factorization. It starts after the work that is on the first share's queue now, and
  // what is put on that queue next runs once every share has finished. `lower` has the values of
  // the pattern: on the host for CHOLMOD, else on the first share's device. NaN in it does no harm.
  virtual void Start(const double* lower, Measurements wanted) = 0;
  // Call it once the first share's queue has done that work. Across ranks both calls are
  // collective.
  virtual FactorizationResult Finish() = 0;
};

// The symbolic part of a factorizer. It is on the host, never changes, and serves any number of
// factors. The pattern and the layout that it was made for must outlive it.
template <typename T>
class FactorizerPlan {
 public:
  virtual ~FactorizerPlan() = default;

  // What a factorizer allocates on the device of that share.
  virtual int64_t workspace_bytes(int share) const = 0;
  // Allocates all that is needed to factorize into `shares`, whose values must be zero. The plan
  // must outlive the result.
  virtual std::unique_ptr<NumericFactorizer> NewFactorizer(
      std::vector<FactorShare<T>> shares) const = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_STORAGE_NUMERIC_FACTORIZER_H_
