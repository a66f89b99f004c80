#ifndef OCCATOR_INTERNAL_CHOLESKY_STORAGE_NUMERIC_FACTORIZER_H_
#define OCCATOR_INTERNAL_CHOLESKY_STORAGE_NUMERIC_FACTORIZER_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/device/queue.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::internal {

// One device's part of the packed factor, and the queue on which it is written and read.
template <typename T>
struct FactorShare {
  Queue queue;
  T* values;
};

struct FactorizationResult {
  // The first column of L whose pivot was not positive, or -1.
  int failed_column = -1;
  double log_determinant = 0;
};

// Turns the values of a matrix into the packed factor that a FactorLayout describes. Making one
// only plans, on the host; the pattern and the layout must outlive it.
template <typename T>
class NumericFactorizer {
 public:
  virtual ~NumericFactorizer() = default;

  // What Attach will allocate for that share, if it is on a GPU.
  virtual int64_t workspace_bytes(int share) const = 0;
  // Allocates all that Start and Finish need. The shares' values are zero when it is called.
  virtual void Attach(std::vector<FactorShare<T>> shares) = 0;
  // Queues a factorization. The first share's queue ends up behind all of it, and the others start
  // behind what that queue holds now. `lower` has the values of the pattern: on the host for
  // CHOLMOD, else on the first share's device. Values that are NaN do no harm.
  virtual void Start(const double* lower) = 0;
  // Once the first share's queue has passed Start.
  virtual FactorizationResult Finish() = 0;
};

template <typename T>
std::unique_ptr<NumericFactorizer<T>> MakeCholmodFactorizer(const LowerPattern& pattern,
                                                            const FactorLayout& layout,
                                                            int num_threads);

struct MultifrontalOptions {
  bool in_float = false;
  int num_threads = 1;
  // The entries of workspace that a share may use, however small its part of the factor.
  int64_t least_workspace = int64_t{1} << 23;
};

template <typename T>
std::unique_ptr<NumericFactorizer<T>> MakeMultifrontalFactorizer(
    const LowerPattern& pattern, const FactorLayout& layout, const MultifrontalOptions& options);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_STORAGE_NUMERIC_FACTORIZER_H_
