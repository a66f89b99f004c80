#include "internal/cholesky/accuracy/refinement.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "internal/base/buffer.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/cholesky/accuracy/tolerances.h"
#include "internal/cholesky/storage/dense.h"
#include "internal/primitives/counting_sort.h"

namespace occator::internal {
namespace {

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

// A thread gets a few entries of a usual row, and not too many of the longest.
int LanesForRows(const LowerPattern& pattern, const LeftEntries& left) {
  int longest = 0;
  for (int row = 0; row < pattern.num_rows(); ++row) {
    longest = std::max({longest, left.offsets[row + 1] - left.offsets[row],
                        pattern.offsets[row + 1] - pattern.offsets[row]});
  }
  const int wanted = std::max(pattern.num_entries() / pattern.num_rows() / 2, longest / 16);
  int lanes = 1;
  while (lanes < std::min(wanted, 32)) lanes *= 2;
  return lanes;
}

}  // namespace

template <typename T, typename F>
int64_t Refinement<T, F>::Vectors::Bytes(int64_t num_rows, int pitch) {
  const int64_t own = 2 * num_rows * sizeof(T);
  const int64_t to_convert =
      num_rows * sizeof(F) + ColumnMaxima::kWords * sizeof(AtomicWord) + sizeof(double);
  return pitch * (own + (std::is_same_v<T, F> ? 0 : to_convert));
}

template <typename T, typename F>
Refinement<T, F>::Vectors::Vectors(Device& device, int64_t num_rows, int pitch)
    : b(device, num_rows * pitch), residual(device, num_rows * pitch) {
  if (std::is_same_v<T, F>) return;
  converted = Array<F>(device, num_rows * pitch);
  maxima = Array<AtomicWord>(device, int64_t{ColumnMaxima::kWords} * pitch);
  scales = Array<double>(device, pitch);
}

template <typename T, typename F>
Refinement<T, F>::Refinement(const Queue& home, Factor<F>& factor, const LowerPattern& pattern)
    : home_(home), factor_(factor), num_rows_(pattern.num_rows()), bytes_(factor.num_shares(), 0) {
  constexpr int64_t kTestWords = int64_t{2} * kNumTestCases * ColumnMaxima::kWords;
  Device& device = home.device();
  const int64_t num_entries = pattern.num_entries();
  const int64_t num_own_values = &device == &factor.values_queue().device() ? 0 : num_entries;
  const int64_t bytes = (2 * (num_rows_ + 1) + num_entries) * sizeof(int) +
                        (num_entries - num_rows_) * sizeof(SymmetricRows::Entry) +
                        num_own_values * sizeof(double) +
                        Vectors::Bytes(num_rows_, 1 + kNumTestCases) +
                        num_rows_ * kNumTestCases * sizeof(T) + kTestWords * sizeof(AtomicWord);
  const bool on_first_share = factor.ShareOn(device.id()) == 0;
  if (on_first_share) factor.spare_memory().Require(0, bytes);

  const LeftEntries left(pattern, home.num_threads());
  lanes_ = LanesForRows(pattern, left);
  offsets_ = DeviceTable<int>(home, pattern.offsets);
  rows_ = DeviceTable<int>(home, pattern.rows);
  left_offsets_ = Array<int>(home, left.offsets);
  left_ = Array<SymmetricRows::Entry>(home, left.entries);
  own_values_ = Array<double>(device, num_own_values);
  test_vectors_.emplace(device, num_rows_, kNumTestCases);
  test_solutions_ = Array<T>(device, num_rows_ * kNumTestCases);
  test_maxima_ = Array<AtomicWord>(device, kTestWords);
  buffers_.emplace(1, Buffers{Vectors(device, num_rows_, 1), Transfer<T>(num_rows_)});
  home.Synchronize();
  if (on_first_share) Spend(0, bytes);
}

template <typename T, typename F>
void Refinement<T, F>::TakeNewValues() {
  if (own_values_.size() == 0) return;
  const Queue& copier = home_.device().is_host() ? factor_.values_queue() : home_;
  copier.Copy(own_values_.data(), factor_.values().data(), own_values_.size());
  copier.Synchronize();
}

template <typename T, typename F>
auto Refinement<T, F>::Calibrate(int least_steps) -> Calibration {
  constexpr int kMostSteps = 8;
  // Other right-hand sides can do several times worse than the tests. Steps that converge end near
  // the rounding of x, so more can be asked of them.
  if (least_steps == 0) {
    SolveTests(1);
    const double error = MeasureTestError(1);
    if (error <= kPromisedError<T> / 5) return {0, error, true};
  }
  const DenseView<T> x = SolveTests(kNumTestCases);

  // With several ill-conditioned supernodes in a chain, as the panels on several devices are, the
  // first steps can lose digits that later ones win back. So a lack of progress ends nothing.
  Calibration best;
  for (int steps = 0;; ++steps) {
    const double error = MeasureTestError(kNumTestCases);
    if (steps > 0 && error <= kPromisedError<T> / 20) return {steps, error, true};
    if (steps <= 1 || error < best.backward_error / 2) best = {steps, error};
    if (steps == kMostSteps) return best;
    Correct(home_, *test_vectors_, x);
  }
}

template <typename T, typename F>
DenseView<T> Refinement<T, F>::SolveTests(int count) {
  const auto b = DenseView<T>::RowMajor(test_vectors_->b.data(), num_rows_, count);
  const auto x = DenseView<T>::RowMajor(test_solutions_.data(), num_rows_, count);
  ForEach(home_, num_rows_ * count, MakeTestSolutions<T>{matrix(), count, x.data});
  ForEachRowProduct(home_, MakeTests<T>{matrix(), count, sizeof(F) < sizeof(T), x.data, b.data});
  SolveOnce(home_, *test_vectors_, b, x);
  return x;
}

template <typename T, typename F>
double Refinement<T, F>::MeasureTestError(int count) {
  home_.Zero(test_maxima_.data(), test_maxima_.size());
  ForEachRowProduct(home_, MeasureTests<T>{matrix(),
                                           count,
                                           test_vectors_->b.data(),
                                           test_solutions_.data(),
                                           test_vectors_->residual.data(),
                                           {test_maxima_.data()}});
  std::vector<AtomicWord> words = test_maxima_.Download(home_);
  const ColumnMaxima maxima = {words.data()};
  double worst = 0;
  for (int test = 0; test < count; ++test) {
    const double residual = maxima.Of(test);
    if (residual == 0) continue;
    // The scaled test is stricter than the promise.
    const double error =
        residual / maxima.Of(kNumTestCases + test) / (test == kScaledNoise ? 2 : 1);
    worst = std::isnan(error) ? INFINITY : std::max(worst, error);
  }
  return worst;
}

template <typename T, typename F>
void Refinement<T, F>::Solve(const Queue& origin, int steps, DenseView<const T> b, DenseView<T> x) {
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
  auto& [vectors, transfer] = buffers_.at(pitch);

  for (int64_t first = 0; first < b.num_columns; first += pitch) {
    const DenseView<T> part = Columns(x, first, pitch);
    const auto rows_at = [&](T* data) {
      return DenseView<T>::RowMajor(data, part.num_rows, part.num_columns);
    };
    if (source.device().is_host()) transfer.Signal(origin, home);
    DenseView<const T> kept = Columns(b, first, pitch);
    if (kept.data == part.data || &source.device() != &home.device()) {
      transfer.Fetch(source, kept, home, vectors.b.data());
      kept = rows_at(vectors.b.data());
    }
    const DenseView<T> solution = delivers ? rows_at(transfer.BufferOn(home)) : part;
    SolveOnce(home, vectors, kept, solution);
    for (int step = 0; step < steps; ++step) {
      ForEachRowProduct(home, Residual<T>{matrix(), static_cast<int>(part.num_columns), kept,
                                          solution, rows_at(vectors.residual.data())});
      Correct(home, vectors, solution);
    }
    if (delivers) transfer.Deliver(home, sink, part);
    transfer.Signal(sink, origin);
  }
}

template <typename T, typename F>
SymmetricRows Refinement<T, F>::matrix() const {
  const double* lower = (own_values_.size() > 0 ? own_values_ : factor_.values()).data();
  return {{offsets_.data(), lower},    rows_.data(), left_offsets_.data(), left_.data(),
          static_cast<int>(num_rows_), lanes_};
}

template <typename T, typename F>
void Refinement<T, F>::Spend(int share, int64_t bytes) {
  factor_.spare_memory().Spend(share, bytes);
  bytes_[share] += bytes;
}

template <typename T, typename F>
int Refinement<T, F>::PitchWithRoom(int64_t num_columns, const Queue& origin) {
  while (true) {
    const int pitch = std::min(PitchFor(num_columns), max_pitch_);
    if (buffers_.count(pitch) > 0) return pitch;
    RequireNotCapturing(origin);
    if (!HasRoomFor([&] { AddBuffers(pitch); })) max_pitch_ = NarrowerPitch(pitch);
  }
}

template <typename T, typename F>
void Refinement<T, F>::AddBuffers(int pitch) {
  const int64_t entries = num_rows_ * pitch;
  const auto bytes_on = [&](int share) {
    const bool is_home = share == factor_.ShareOn(home_.device().id());
    return entries * int64_t{sizeof(T)} + (is_home ? Vectors::Bytes(num_rows_, pitch) : 0);
  };
  for (int share = 0; share < factor_.num_shares(); ++share) {
    factor_.spare_memory().Require(share, bytes_on(share));
  }
  buffers_.emplace(pitch, Buffers{Vectors(home_.device(), num_rows_, pitch), Transfer<T>(entries)});
  for (int share = 0; share < factor_.num_shares(); ++share) Spend(share, bytes_on(share));
}

template <typename T, typename F>
void Refinement<T, F>::SolveOnce(const Queue& home, Vectors& vectors, DenseView<const T> b,
                                 DenseView<T> x) {
  const Queue& origin = home.device().is_host() ? factor_.queue(0) : home;
  if constexpr (std::is_same_v<T, F>) {
    factor_.Solve(origin, b, x);
  } else {
    const int64_t count = b.num_rows * b.num_columns;
    const auto converted =
        DenseView<F>::RowMajor(vectors.converted.data(), b.num_rows, b.num_columns);
    const ColumnMaxima maxima = {vectors.maxima.data()};
    double* scales = vectors.scales.data();
    home.Zero(vectors.maxima.data(), vectors.maxima.size());
    ForEach(home, count, FindColumnMaxima<T>{b, maxima});
    ForEach(home, b.num_columns, FindColumnScales{maxima, scales});
    ForEach(home, count, ConvertColumns<T, F>{b, converted, scales, /*divides=*/true});
    factor_.Solve(origin, converted, converted);
    ForEach(home, count, ConvertColumns<F, T>{converted, x, scales, /*divides=*/false});
  }
}

template <typename T, typename F>
void Refinement<T, F>::Correct(const Queue& home, Vectors& vectors, DenseView<T> x) {
  const auto r = DenseView<T>::RowMajor(vectors.residual.data(), x.num_rows, x.num_columns);
  SolveOnce(home, vectors, r, r);
  Assign<T>(home, {r, x, /*add=*/true});
}

template class Refinement<float, float>;
template class Refinement<float, double>;
template class Refinement<double, float>;
template class Refinement<double, double>;

}  // namespace occator::internal
