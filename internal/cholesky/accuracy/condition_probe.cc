#include "internal/cholesky/accuracy/condition_probe.h"

#include <cmath>

namespace occator::internal {

template <typename T>
int64_t ConditionProbe<T>::Bytes(int num_rows) {
  return (num_rows + int64_t{1}) * int64_t{2 * sizeof(int) + 2 * sizeof(T)} +
         int64_t{sizeof(PartialSums)};
}

template <typename T>
ConditionProbe<T>::ConditionProbe(const Queue& queue, const LowerPattern& pattern,
                                  const std::vector<int>& row_lengths, const double* lower)
    : queue_(queue),
      lower_(lower),
      v_{4 / std::sqrt(pattern.num_rows() + 64.0)},
      offsets_(queue, pattern.offsets),
      row_lengths_(queue, row_lengths),
      scales_(queue.device(), pattern.num_rows()),
      vector_(queue.device(), pattern.num_rows()),
      reducer_(queue),
      result_(Array<Conditioning>::Pinned(queue.device(), 1)) {}

template <typename T>
void ConditionProbe<T>::Start() {
  ForEach(queue_, vector_.size(),
          ScaleProbe<T>{{offsets_.data(), lower_}, v_, scales_.data(), vector_.data()});
}

template <typename T>
void ConditionProbe<T>::Measure() {
  reducer_.Run(
      queue_, vector_.size(),
      MeasureProbe<T>{scales_.data(), v_, row_lengths_.data(), vector_.data(), result_.data()});
}

template class ConditionProbe<float>;
template class ConditionProbe<double>;

}  // namespace occator::internal
