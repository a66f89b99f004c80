#include "internal/cholesky/explicit/host_factor.h"

#include <vector>

#include "internal/base/error.h"
#include "internal/cholesky/supernodal/supernodal_factor.h"

namespace occator::internal {

HostFactor::HostFactor(const LowerPattern& pattern, const SupernodalTree& tree, int num_threads)
    : layout_(LayOutFactor(tree, std::vector<int>(tree.size(), 0), 1)) {
  const int64_t bytes = SupernodalPlan::CountValues(tree) * int64_t{sizeof(double)};
  if (const int64_t free_bytes = GetDevice(kHost).FreeBytes(); bytes > free_bytes) {
    Fail(StatusCode::kOutOfMemory, "a factor in double needs at least ", FormatBytes(bytes),
         " on the host, which has ", DescribeFreeBytes(kHost, free_bytes));
  }
  triangular_ = NewSupernodalFactor(plan_.emplace(pattern, layout_.tree, num_threads));
}

void HostFactor::Factorize(const Queue& queue, const Array<double>& lower) {
  const int column = triangular_->Factorize(lower.Download(queue).data()).failed_column;
  if (column < 0) return;
  Fail(StatusCode::kNotPositiveDefinite, "the matrix is not positive definite: column ",
       layout_.tree.order[column],
       ", counting from 0, has no positive pivot in a second factor, "
       "in double");
}

}  // namespace occator::internal
