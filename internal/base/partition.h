#ifndef OCCATOR_INTERNAL_BASE_PARTITION_H_
#define OCCATOR_INTERNAL_BASE_PARTITION_H_

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace occator::internal {

// Cuts a list into consecutive parts of about equal weight. Returns the start of each, and the end.
template <typename Weights>
std::vector<int64_t> CutEvenly(const Weights& weights, int num_parts) {
  const int64_t total = std::accumulate(weights.begin(), weights.end(), int64_t{0});
  std::vector<int64_t> cuts(num_parts + 1, static_cast<int64_t>(weights.size()));
  int64_t before = 0;
  for (int64_t part = 0, next = 0; part < num_parts; ++part) {
    while (before * num_parts < total * part) before += weights[next++];
    cuts[part] = next;
  }
  return cuts;
}

// The part that has an element, for such cuts.
inline int PartOf(const std::vector<int64_t>& cuts, int64_t element) {
  return static_cast<int>(std::upper_bound(cuts.begin(), cuts.end(), element) - cuts.begin()) - 1;
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_PARTITION_H_
