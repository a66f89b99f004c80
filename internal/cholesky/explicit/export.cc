#include "internal/cholesky/explicit/export.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "internal/analysis/front_positions.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/cholesky/explicit/factor_pattern.h"
#include "internal/device/array.h"

namespace occator::internal {

template <typename T>
CscMatrix<T> ExportFactor(const LowerPattern& matrix, const FactorLayout& layout, int64_t nonzeros,
                          const BlockWriter& write_blocks, int num_threads) {
  const SupernodalTree& tree = layout.tree;
  Device& host = GetDevice(kHost);
  const int64_t largest = *std::max_element(layout.share_size.begin(), layout.share_size.end());
  const int64_t bytes =
      nonzeros * int64_t{sizeof(T) + sizeof(int)} + largest * int64_t{sizeof(double)};
  if (const int64_t free_bytes = host.FreeBytes(); bytes > free_bytes) {
    Fail(StatusCode::kOutOfMemory, "L needs ", FormatBytes(bytes), " on the host, which has ",
         DescribeFreeBytes(kHost, free_bytes));
  }
  FactorPattern pattern = FindFactorPattern(matrix, tree.order, nonzeros);
  std::vector<T> values(pattern.rows.size());
  Array<double> blocks(host, largest);
  for (int k = 0; k < layout.num_shares(); ++k) {
    std::fill_n(blocks.data(), layout.share_size[k], 0.0);
    write_blocks(k, blocks.data());
    ParallelFor(num_threads, tree.size(), 16, [&](int64_t index) {
      const auto s = static_cast<int>(index);
      if (layout.owner[s] != k) return;
      for (int j = tree.first_column[s]; j < tree.first_column[s + 1]; ++j) {
        const double* column = blocks.data() + layout.column(s, j - tree.first_column[s]);
        LocateInFront(tree, s, pattern.column(j), [&](int64_t i, int row) {
          values[pattern.offsets[j] + i] = static_cast<T>(column[row]);
        });
      }
    });
  }
  return {tree.num_rows(), std::move(pattern.offsets), std::move(pattern.rows), std::move(values)};
}

template CscMatrix<float> ExportFactor(const LowerPattern&, const FactorLayout&, int64_t,
                                       const BlockWriter&, int);
template CscMatrix<double> ExportFactor(const LowerPattern&, const FactorLayout&, int64_t,
                                        const BlockWriter&, int);

}  // namespace occator::internal
