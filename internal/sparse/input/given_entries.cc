#include "internal/sparse/input/given_entries.h"

#include <array>

namespace occator::internal {

CooMatrix GivenEntries(const SymmetricInput& input, const std::vector<double>& lower) {
  const CanonicalPattern& canonical = input.canonical();
  const LowerPattern& pattern = canonical.lower;
  CooMatrix a;
  a.rows.resize(input.num_values());
  a.columns.resize(input.num_values());
  a.values.resize(input.num_values());
  const auto first_source = [&](int entry) {
    return canonical.first_source.empty() ? entry : canonical.first_source[entry];
  };
  for (int column = 0; column < pattern.num_rows(); ++column) {
    for (int entry = pattern.offsets[column]; entry < pattern.offsets[column + 1]; ++entry) {
      const int row = pattern.rows[entry];
      // The first of the caller's entries below the diagonal, and above it.
      std::array<int, 2> first = {-1, -1};
      for (int k = first_source(entry); k < first_source(entry + 1); ++k) {
        const int source = canonical.sources.empty() ? k : canonical.sources[k];
        // An upper triangle by rows needs no tables.
        const bool is_above = source < 0 || !canonical.has_below;
        const int side = is_above ? 1 : 0;
        const int given = source < 0 ? ~source : source;
        a.rows[given] = is_above ? column : row;
        a.columns[given] = is_above ? row : column;
        if (first[side] < 0) first[side] = given;
      }
      // An entry without its mirror image has been averaged with zero.
      const bool is_halved =
          canonical.has_both_triangles() && row != column && (first[0] < 0 || first[1] < 0);
      for (const int given : first) {
        if (given >= 0) a.values[given] = (is_halved ? 2 : 1) * lower[entry];
      }
    }
  }
  return a;
}

}  // namespace occator::internal
