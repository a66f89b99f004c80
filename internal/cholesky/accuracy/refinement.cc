#include "internal/cholesky/accuracy/refinement.h"

#include <algorithm>
#include <new>

#include "internal/base/buffer.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/cholesky/accuracy/tolerances.h"
#include "internal/cholesky/storage/dense.h"
#include "internal/primitives/counting_sort.h"

namespace occator::internal {
namespace {

constexpr int64_t kMostSamples = 1 << 14;

// The entries of a pattern that are off the diagonal, by rows.
struct LeftEntries {
  LeftEntries(const LowerPattern& pattern, int num_threads) {
    const auto list = [&](int64_t begin, int64_t end, const auto& emit) {
      const std::vector<int>& first = pattern.offsets;
      auto column =
          static_cast<int>(std::upper_bound(first.begin(), first.end(), begin) - first.begin()) - 1;
      for (auto k = static_cast<int>(begin); k < end; ++k) {
        if (k == first[column + 1]) ++column;
        if (k != first[column]) emit(pattern.rows[k], SymmetricRows::Entry{column, k});
      }
    };
    auto by_row = CountByKey<int>(pattern.num_rows(), pattern.num_entries(), num_threads, list);
    entries.resize(by_row.num_items());
    offsets =
        by_row.PlaceItems([&](int slot, SymmetricRows::Entry entry) { entries[slot] = entry; });
  }

  std::vector<int> offsets;
  Buffer<SymmetricRows::Entry> entries;
};

}  // namespace

template <typename T>
Refinement<T>::Refinement(const Queue& home, Factor<T>& factor, const LowerPattern& pattern,
                          const Queue& values_queue, const Array<double>& lower)
    : home_(home),
      factor_(factor),
      num_rows_(pattern.num_rows()),
      values_queue_(values_queue),
      lower_(lower),
      bytes_(factor.num_shares(), 0) {
  Device& device = home.device();
  const int64_t num_entries = pattern.num_entries();
  const int64_t num_own_values = &device == &values_queue.device() ? 0 : num_entries;
  const int64_t num_samples = std::min(num_rows_, kMostSamples);
  const int64_t bytes = (2 * (num_rows_ + 1) + num_entries) * sizeof(int) +
                        (num_entries - num_rows_) * sizeof(SymmetricRows::Entry) +
                        num_own_values * sizeof(double) + 3 * num_rows_ * sizeof(T) +
                        num_samples * sizeof(ErrorSample);
  const bool on_first_share = factor.ShareOn(device.id()) == 0;
  if (on_first_share) factor.spare_memory().Require(0, bytes);

  const LeftEntries left(pattern, home.num_threads());
  offsets_ = Array<int>(home, pattern.offsets);
  rows_ = Array<int>(home, pattern.rows);
  left_offsets_ = Array<int>(home, left.offsets);
  left_ = Array<SymmetricRows::Entry>(home, left.entries);
  own_values_ = Array<double>(device, num_own_values);
  test_solution_ = Array<T>(device, num_rows_);
  samples_ = Array<ErrorSample>(device, num_samples);
  vectors_.emplace(1, Vectors{Array<T>(device, 2 * num_rows_), Transfer<T>(num_rows_)});
  if (on_first_share) Spend(0, bytes);
}

template <typename T>
typename Refinement<T>::Calibration Refinement<T>::Calibrate() {
  constexpr int kMostSteps = 8;
  // Other right-hand sides can do worse than the tests, by far if the steps succeed only by luck.
  // Steps that converge end near the rounding of x, so more can be asked of them.
  const auto tolerance = [](int steps) { return kPromisedError<T> / (steps == 0 ? 4 : 20); };
  const Queue& copier = home_.device().is_host() ? values_queue_ : home_;
  copier.Copy(own_values_.data(), lower_.data(), own_values_.size());

  Calibration best;
  for (int test = 0; test < kNumTestSolutions; ++test) {
    best.backward_error = Larger(best.backward_error, TestError(test, 0));
    // One test can be good by luck. The better those so far, the fewer are needed.
    if (best.backward_error <= tolerance(0) * (test + 0.5) / (kNumTestSolutions - 0.5)) break;
  }
  // With several ill-conditioned supernodes in a chain, as the panels on several devices are, the
  // first steps can lose digits that later ones win back. So a lack of progress ends nothing.
  for (int steps = 1; best.backward_error > tolerance(best.steps) && steps <= kMostSteps; ++steps) {
    const double to_beat = std::max(best.backward_error / 2, tolerance(steps));
    double worst = 0;
    for (int test = 0; test < kNumTestSolutions && worst <= to_beat; ++test) {
      worst = Larger(worst, TestError(test, steps));
    }
    if (worst <= to_beat) best = {steps, worst};
  }
  best.keeps_promise = best.backward_error <= tolerance(best.steps);
  return best;
}

template <typename T>
double Refinement<T>::TestError(int test, int steps) {
  const Span<T> b(vectors_.at(1).scratch.data(), num_rows_);
  const Span<T> x(test_solution_);
  ForEach(home_, num_rows_, ProductWithSmallSolution<T>{matrix(), num_rows_, test, b.data()});
  SolveOnce(home_, b, x);
  for (int step = 0; step < steps; ++step) Step(home_, b, x, b.end());
  ForEach(home_, samples_.size(),
          SampleError<T>{matrix(), b.data(), x.data(), num_rows_, test,
                         DivideUp(num_rows_, samples_.size()), samples_.data()});
  ErrorSample total;
  for (const ErrorSample& sample : samples_.Download(home_)) {
    total = {Larger(total.residual, sample.residual), Larger(total.magnitude, sample.magnitude)};
  }
  // The first test is stricter than the promise.
  return total.residual / total.magnitude / (test == 0 ? 2 : 1);
}

template <typename T>
void Refinement<T>::Solve(const Queue& origin, int steps, DenseView<const T> b, DenseView<T> x) {
  const auto queue_on = [&](int device) -> Queue {
    if (device == origin.device().id()) return origin;
    if (device == kHost) return {GetDevice(kHost), nullptr, origin.num_threads()};
    return factor_.queue(factor_.ShareOn(device));
  };
  const Queue home = queue_on(home_.device().id());
  const Queue source = queue_on(DeviceOf(b.data));
  const Queue sink = queue_on(DeviceOf(x.data));
  if (home.device().is_host()) RequireNotCapturing(origin);
  const bool delivers = &sink.device() != &home.device();
  const int pitch = PitchWithRoom(b.num_columns, origin);
  auto& [scratch, transfer] = vectors_.at(pitch);

  for (int64_t first = 0; first < b.num_columns; first += pitch) {
    const DenseView<T> part = Columns(x, first, pitch);
    const auto rows_at = [&](T* data) {
      return DenseView<T>::RowMajor(data, part.num_rows, part.num_columns);
    };
    if (source.device().is_host()) transfer.Signal(origin, home);
    // x may be b.
    const DenseView<T> kept = rows_at(scratch.data());
    transfer.Fetch(source, Columns(b, first, pitch), home, kept.data);
    const DenseView<T> solution = delivers ? rows_at(transfer.BufferOn(home)) : part;
    SolveOnce(home, kept, solution);
    for (int step = 0; step < steps; ++step) {
      Step(home, kept, solution, kept.data + num_rows_ * pitch);
    }
    if (delivers) transfer.Deliver(home, sink, part);
    transfer.Signal(sink, origin);
  }
}

template <typename T>
SymmetricRows Refinement<T>::matrix() const {
  const double* lower = (own_values_.size() > 0 ? own_values_ : lower_).data();
  return {{offsets_.data(), lower}, rows_.data(), left_offsets_.data(), left_.data()};
}

template <typename T>
void Refinement<T>::Spend(int share, int64_t bytes) {
  factor_.spare_memory().Spend(share, bytes);
  bytes_[share] += bytes;
}

template <typename T>
int Refinement<T>::PitchWithRoom(int64_t num_columns, const Queue& origin) {
  while (true) {
    const int pitch = std::min(PitchFor(num_columns), max_pitch_);
    if (vectors_.count(pitch) > 0) return pitch;
    RequireNotCapturing(origin);
    if (!HasRoomFor([&] { AddVectors(pitch); })) max_pitch_ = NarrowerPitch(pitch);
  }
}

template <typename T>
void Refinement<T>::AddVectors(int pitch) {
  const int64_t entries = num_rows_ * pitch;
  const auto bytes_on = [&](int share) {
    return (share == factor_.ShareOn(home_.device().id()) ? 3 : 1) * entries * int64_t{sizeof(T)};
  };
  for (int share = 0; share < factor_.num_shares(); ++share) {
    factor_.spare_memory().Require(share, bytes_on(share));
  }
  vectors_.emplace(pitch, Vectors{Array<T>(home_.device(), 2 * entries), Transfer<T>(entries)});
  for (int share = 0; share < factor_.num_shares(); ++share) Spend(share, bytes_on(share));
}

template <typename T>
void Refinement<T>::SolveOnce(const Queue& home, DenseView<const T> b, DenseView<T> x) {
  factor_.Solve(home.device().is_host() ? factor_.queue(0) : home, b, x);
}

template <typename T>
void Refinement<T>::Step(const Queue& home, DenseView<const T> b, DenseView<T> x, T* correction) {
  const auto r = DenseView<T>::RowMajor(correction, x.num_rows, x.num_columns);
  ForEach(home, r.num_rows * r.num_columns, Residual<T>{matrix(), b, x, r});
  SolveOnce(home, r, r);
  Assign<T>(home, {r, x, /*add=*/true});
}

template class Refinement<float>;
template class Refinement<double>;

}  // namespace occator::internal
