#include "internal/cholesky/accuracy/condition_probe.h"

#include <algorithm>

#include "internal/base/integers.h"

namespace occator::internal {
namespace {

int64_t NumSamples(int64_t num_rows) { return std::min<int64_t>(DivideUp(num_rows, 4), 4096); }

}  // namespace

template <typename T>
int64_t ConditionProbe<T>::Bytes(int num_rows) {
  return (num_rows + int64_t{1}) * int64_t{sizeof(int) + sizeof(T)} +
         NumSamples(num_rows) * int64_t{sizeof(InverseSample)};
}

template <typename T>
ConditionProbe<T>::ConditionProbe(const Queue& queue, const LowerPattern& pattern,
                                  const double* lower)
    : queue_(queue),
      lower_(lower),
      offsets_(queue, pattern.offsets),
      vector_(queue.device(), pattern.num_rows()),
      samples_(queue.device(), NumSamples(pattern.num_rows())),
      host_samples_(Array<InverseSample>::Pinned(queue.device(), samples_.size())) {}

template <typename T>
void ConditionProbe<T>::Start() {
  ForEach(queue_, vector_.size(), ScaleNoise<T>{{offsets_.data(), lower_}, vector_.data()});
}

template <typename T>
void ConditionProbe<T>::Sample() {
  const int64_t run = DivideUp(vector_.size(), samples_.size());
  ForEach(queue_, samples_.size(),
          SampleInverse<T>{
              {offsets_.data(), lower_}, vector_.data(), vector_.size(), run, samples_.data()});
  queue_.Copy(host_samples_.data(), samples_.data(), samples_.size());
}

template <typename T>
Conditioning ConditionProbe<T>::Finish() const {
  InverseSample total;
  for (const InverseSample& sample : Span<const InverseSample>(host_samples_)) {
    total.v_dot_w += sample.v_dot_w;
    total.w_dot_w += sample.w_dot_w;
    total.largest = Larger(total.largest, sample.largest);
  }
  // About how many rows grow, and the inverse's diagonal in them. Where the growth is of many
  // local modes, that diagonal is at least as large as the growth.
  const double rows = total.w_dot_w / (total.largest * total.largest);
  const double diagonal = total.v_dot_w / rows;
  return {total.v_dot_w / total.w_dot_w, total.largest,
          rows >= 100 && diagonal <= total.largest / 2};
}

template class ConditionProbe<float>;
template class ConditionProbe<double>;

}  // namespace occator::internal
