// The one kernel of the multifrontal factorization: it runs the tasks of a launch.

#ifndef OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_LAUNCH_H_
#define OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_LAUNCH_H_

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "internal/cholesky/multifrontal/tables.h"
#include "internal/cholesky/storage/growth.h"
#include "internal/cholesky/storage/numeric_factorizer.h"
#include "internal/device/for_each.h"
#include "internal/device/kernel_flag.h"
#include "internal/device/queue.h"
#include "internal/primitives/integer_atomics.h"

namespace occator::internal::multifrontal {

// The first pivot of a share that failed, and the sum of the logarithms of its pivots. That sum is
// in fixed point, so the order in which tasks add to it does not matter.
struct PivotRecord {
  static constexpr double kCoarseUnit = 0x1p-22;
  static constexpr double kFineUnit = 0x1p-54;

  // For the logarithms of some diagonal entries of L.
  OCCATOR_HOST_DEVICE void AddLogarithms(double sum) {
    const double units = rint(sum / kCoarseUnit);
    AtomicAdd(&coarse, static_cast<int64_t>(units));
    AtomicAdd(&fine, static_cast<int64_t>(rint((sum - units * kCoarseUnit) / kFineUnit)));
  }
  OCCATOR_HOST_DEVICE void AddFailure(int column) {
    AtomicMin(&first_failure, static_cast<AtomicWord>(column));
  }

  void Merge(const PivotRecord& other) {
    coarse += other.coarse;
    fine += other.fine;
    first_failure = std::min(first_failure, other.first_failure);
    growth.Merge(other.growth);
    equal_terms = std::max(equal_terms, other.equal_terms);
    equal_terms_below = std::max(equal_terms_below, other.equal_terms_below);
  }
  FactorizationResult result() const {
    if (first_failure != PivotRecord().first_failure) return {static_cast<int>(first_failure)};
    const double logarithms = static_cast<double>(static_cast<int64_t>(coarse)) * kCoarseUnit +
                              static_cast<double>(static_cast<int64_t>(fine)) * kFineUnit;
    return {-1,
            2 * logarithms,
            growth.growth(),
            growth.local_growth(),
            static_cast<int>(equal_terms),
            static_cast<int>(equal_terms_below),
            growth.inverse_norm()};
  }

  AtomicWord coarse = 0;
  AtomicWord fine = 0;
  AtomicWord first_failure = ~AtomicWord{0};
  // See FactorizationResult.
  GrowthRecord growth;
  AtomicWord equal_terms = 0;
  AtomicWord equal_terms_below = 0;
};

// The tables and arrays of one share, on its device. Real is the type of the arithmetic.
template <typename Real>
struct ShareData {
  OCCATOR_HOST_DEVICE Real* At(Location location) const {
    return location < 0 ? static_cast<Real*>(factor) + (location - InFactor(0))
                        : workspace + location;
  }

  OCCATOR_HOST_DEVICE const Contribution& contribution(int index) const {
    return *(index < 0 ? partial_sums + ~index : contributions + index);
  }

  const Task* tasks;
  const Front* fronts;
  const Contribution* contributions;
  const Contribution* partial_sums;
  const EntryRun* runs;
  const double* values;
  Real* workspace;
  void* factor;
  // Whether the factor is in float and Real is not.
  KernelFlag rounds_factor;
  // Zero before the first launch.
  int* counters;
  PivotRecord* pivots;
  Measurements wanted;
};

struct TileLaunch {
  TaskRange tasks;
  // The number of the launch, and of the counter from which its thread blocks draw their tasks.
  int index;
  // Whether it comes right after another launch in its queue, and so may start before that one
  // ends.
  KernelFlag follows_launch;
};

template <typename Real>
void LaunchTileTasks(const HostQueue& queue, const ShareData<Real>& data, const TileLaunch& launch);
template <typename Real>
void LaunchTileTasks(const CudaQueue& queue, const ShareData<Real>& data, const TileLaunch& launch);

// Puts together the values of A that another share assembles.
struct GatherShareValues {
  const double* values;
  const GatheredRun* runs;
  double* gathered;
  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const GatheredRun run = runs[index];
    for (int i = 0; i < run.length; ++i) gathered[run.target + i] = values[run.source + i];
  }
};

// Readies a share for its first launch.
struct ResetProgress {
  int* counters;
  PivotRecord* pivots;
  OCCATOR_HOST_DEVICE void operator()(int64_t i) const {
    counters[i] = 0;
    if (i == 0) *pivots = {};
  }
};

// Writes the record to pinned host memory. A copy would delay the next kernels for longer.
struct ReportPivots {
  const PivotRecord* pivots;
  PivotRecord* report;
  OCCATOR_HOST_DEVICE void operator()(int64_t /*index*/) const { *report = *pivots; }
};

}  // namespace occator::internal::multifrontal

#endif  // OCCATOR_INTERNAL_CHOLESKY_MULTIFRONTAL_LAUNCH_H_
