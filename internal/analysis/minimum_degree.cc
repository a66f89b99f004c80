#include "internal/analysis/minimum_degree.h"

#include "internal/analysis/cholmod_common.h"
#include "internal/base/integers.h"

namespace occator::internal {

Buffer<int> OrderByMinimumDegree(const Graph& graph) {
  if (graph.size() == 0) return {};
  Buffer<SuiteSparse_long> offsets(graph.size() + 1, 0);
  Buffer<SuiteSparse_long> rows;
  rows.reserve(graph.num_edges / 2 + 1);
  for (int v = 0; v < graph.size(); ++v) {
    for (const int neighbor : graph.neighbors(v)) {
      if (neighbor > v) rows.push_back(neighbor);
    }
    offsets[v + 1] = SizeOf(rows);
  }
  cholmod_sparse lower{};
  lower.nrow = lower.ncol = graph.size();
  lower.nzmax = rows.capacity();
  lower.p = offsets.data();
  lower.i = rows.data();
  lower.stype = -1;
  lower.itype = CHOLMOD_LONG;
  lower.xtype = CHOLMOD_PATTERN;
  lower.packed = 1;

  CholmodCommon common;
  Buffer<SuiteSparse_long> order(graph.size());
  cholmod_l_amd(&lower, nullptr, 0, order.data(), common.get());
  common.Check("ordering the rows");
  return {order.begin(), order.end()};
}

}  // namespace occator::internal
