#include "internal/cholesky/accuracy/condition_probe.h"

#include <cmath>
#include <type_traits>
#include <utility>

#include "internal/base/parallel.h"

namespace occator::internal {

template <typename T>
int64_t ConditionProbe<T>::Bytes(int num_rows, bool is_triangular) {
  const int64_t of_row =
      is_triangular ? sizeof(int) + sizeof(float) : 2 * sizeof(int) + 2 * sizeof(T);
  return (num_rows + int64_t{1}) * of_row + int64_t{sizeof(PartialSums)};
}

template <typename T>
ConditionProbe<T>::ConditionProbe(Factor<T>& factor, const LowerPattern& pattern,
                                  const std::vector<int>& row_lengths)
    : factor_(factor),
      queue_(factor.values_queue()),
      v_{4 / std::sqrt(pattern.num_rows() + 64.0)},
      offsets_(queue_, pattern.offsets),
      row_lengths_(queue_, row_lengths),
      reducer_(queue_),
      result_(Array<Conditioning>::Pinned(queue_.device(), 1)),
      // A first solution needs the graph of both sweeps in any case.
      wants_estimate_(factor.triangular() == nullptr) {
  if (factor.triangular() == nullptr) {
    AllocateVectors();
    return;
  }
  const std::vector<int>& order = factor.placement().layout.tree.order;
  permuted_v_.resize(order.size());
  ParallelFor(queue_.num_threads(), pattern.num_rows(), 1 << 16,
              [&](int64_t k) { permuted_v_[k] = static_cast<float>(v_[order[k]]); });
}

template <typename T>
void ConditionProbe<T>::Prepare() {
  // One sweep over several shares would need links of its own.
  has_estimate_ = std::exchange(wants_estimate_, false) || factor_.num_shares() > 1 ||
                  factor_.placement().team != nullptr;
  if constexpr (std::is_same_v<T, double>) {
    if (TriangularFactor* const triangular = factor_.triangular())
      triangular->SetProbe(permuted_v_.data(), has_estimate_ ? scales_.data() : nullptr);
  }
}

template <typename T>
void ConditionProbe<T>::Start() {
  TriangularFactor* const triangular = factor_.triangular();
  if (triangular == nullptr) return Sweep();
  Conditioning& result = *result_.data();
  result.quadratic_form = triangular->probe_norm();
  if (!has_estimate_) return;
  const ProbeSquares squares = triangular->FinishProbe(row_lengths_.data());
  result.smallest_eigenvalue = result.quadratic_form / squares.plain;
  result.row_length = squares.weighted / squares.plain;
}

template <typename T>
const Conditioning& ConditionProbe<T>::Estimate() {
  if (!has_estimate_) {
    AllocateVectors();
    const Queue& origin = factor_.queue(0);
    try {
      factor_.BeginUse(origin);
      has_estimate_ = true;
      Sweep();
      origin.Synchronize();
    } catch (...) {
      has_estimate_ = false;
      factor_.Drain(origin);
      throw;
    }
  }
  wants_estimate_ = true;
  return *result_.data();
}

template <typename T>
void ConditionProbe<T>::AllocateVectors() {
  if (vector_.size() > 0) return;
  scales_ = Array<T>(queue_.device(), row_lengths_.size());
  vector_ = Array<T>(queue_.device(), row_lengths_.size());
}

template <typename T>
void ConditionProbe<T>::Sweep() {
  const int64_t size = vector_.size();
  const Span<T> vector = {vector_.data(), size};
  const Diagonal diagonal = {offsets_.data(), factor_.values().data()};
  ForEach(queue_, size,
          ScaleProbe<T>{diagonal, v_, has_estimate_ ? scales_.data() : nullptr, vector.data()});
  if (has_estimate_) {
    factor_.Solve(factor_.queue(0), vector, vector);
    reducer_.Run(
        queue_, size,
        MeasureProbe<T>{scales_.data(), v_, row_lengths_.data(), vector.data(), result_.data()});
  } else {
    factor_.SolveHalf(factor_.queue(0), vector, vector, Sweeps::kForwardInA);
    reducer_.Run(queue_, size, MeasureForwardProbe<T>{vector.data(), result_.data()});
  }
}

template class ConditionProbe<float>;
template class ConditionProbe<double>;

}  // namespace occator::internal
