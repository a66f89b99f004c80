#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_FACTORIZER_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_FACTORIZER_H_

#include <cstdint>
#include <memory>

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/storage/numeric_factorizer.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::internal {

struct MultifrontalOptions {
  // A few threads need far fewer fronts side by side than a GPU does.
  static constexpr int64_t kWorkspaceForThreads = 1 << 20;

  bool in_float = false;
  int num_threads = 1;
  // The entries of workspace that a share may use, however small its part of the factor.
  int64_t least_workspace = int64_t{1} << 23;
  // If not 0, the last share is the host's, and only stores. The GPUs compute its supernodes, and
  // each aims at this many entries of workspace.
  int64_t out_of_core_workspace = 0;
  // Tasks take two tiles each in a round with this many products of tiles. In a shorter one the
  // chains of tasks decide the time, and pairs would lengthen those.
  int64_t least_work_for_pairs = 30'000;
};

// The share that computes each supernode, out of core: that of its nearest ancestor on a GPU.
std::vector<int> OutOfCoreWorkers(const FactorLayout& layout);

// Occator's own factorization, which runs on the devices that hold the factor.
template <typename T>
std::unique_ptr<FactorizerPlan<T>> PlanMultifrontal(const LowerPattern& pattern,
                                                    const FactorLayout& layout,
                                                    const MultifrontalOptions& options);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_FACTORIZER_H_
