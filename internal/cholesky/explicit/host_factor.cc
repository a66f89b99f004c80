#include "internal/cholesky/explicit/host_factor.h"

#include <climits>
#include <vector>

#include "internal/base/error.h"
#include "internal/cholesky/cholmod/cholmod_backend.h"
#include "internal/cholesky/simplicial/simplicial_factor.h"

namespace occator::internal {
namespace {

// The simplicial factorization compensates all its sums, so it is taken wherever it is quick.
bool PrefersSimplicial(const SparseCholeskySummary& summary) {
  constexpr double kFewFlops = 1e8;
  constexpr double kFewFlopsAnEntry = 25;
  double flops = 0;
  for (const auto& share : summary.shares) flops += share.factorization_flops;
  const auto entries = static_cast<double>(summary.factor_nonzeros);
  return entries < INT_MAX && (!HasCholmod() || flops < kFewFlops + kFewFlopsAnEntry * entries);
}

}  // namespace

HostFactor::HostFactor(const LowerPattern& pattern, const SupernodalTree& tree,
                       const SparseCholeskySummary& summary, int num_threads)
    : layout_(LayOutFactor(tree, std::vector<int>(tree.size(), 0), 1)) {
  const int64_t bytes = layout_.share_size[0] * int64_t{sizeof(double)};
  if (const int64_t free_bytes = GetDevice(kHost).FreeBytes(); bytes > free_bytes) {
    Fail(StatusCode::kOutOfMemory, "a factor in double needs at least ", FormatBytes(bytes),
         " on the host, which has ", DescribeFreeBytes(kHost, free_bytes));
  }
  if (PrefersSimplicial(summary)) {
    triangular_ =
        NewSimplicialFactor(simplicial_.emplace(pattern, layout_.tree.order), num_threads);
  } else {
    triangular_ = NewCholmodFactor(pattern, layout_.tree, num_threads);
  }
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
