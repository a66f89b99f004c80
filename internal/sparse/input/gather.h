// The kernels that turn a caller's values into those of a LowerPattern, and check them.

#ifndef OCCATOR_INTERNAL_SPARSE_INPUT_GATHER_H_
#define OCCATOR_INTERNAL_SPARSE_INPUT_GATHER_H_

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/device/kernel_flag.h"
#include "internal/sparse/faults.h"

namespace occator::internal {

// The tables of a CanonicalPattern, on a device. Those that are empty there are null.
struct GatherTables {
  const int* first_source = nullptr;
  const int* sources = nullptr;
  // The LowerPattern, only if both triangles are given.
  const int* offsets = nullptr;
  const int* rows = nullptr;
  int num_rows = 0;
};

// In the order in which they are reported: a bad value can make others look asymmetric.
enum class ValueFault { kNotFinite, kSumOverflows, kTooLargeForFloat, kNotSymmetric, kNone };

// What the caller gave for one entry of the lower triangle.
struct GatheredEntry {
  ValueFault fault = ValueFault::kNone;
  int entry = 0;
  // The sums of the values on or below the diagonal, and of their mirror images above it.
  double below = 0;
  double above = 0;
};

template <typename V>
struct GatherValues {
  // Two triangles may differ by this much of √(aᵢᵢ aⱼⱼ), the scale of the rounding errors in aᵢⱼ.
  static constexpr double kSymmetryTolerance = sizeof(V) == sizeof(float) ? 1e-5 : 1e-12;

  GatherTables tables;
  // May be `lower` itself, if there are no tables.
  const V* values;
  KernelFlag must_fit_float;
  double* lower;
  // The least fault and entry, in the high and the low half.
  AtomicWord* first_fault;

  OCCATOR_HOST_DEVICE void operator()(int64_t index) const {
    const GatheredEntry sums = Check(static_cast<int>(index));
    lower[index] = Mean(sums);
    if (sums.fault != ValueFault::kNone) {
      AtomicMin(first_fault, static_cast<AtomicWord>(sums.fault) << 32 | sums.entry);
    }
  }

  // The value of the entry: the mean of the two triangles, if both are given.
  OCCATOR_HOST_DEVICE double Mean(const GatheredEntry& sums) const {
    return HasMirror(sums.entry) ? sums.below + (sums.above - sums.below) / 2
                                 : sums.below + sums.above;
  }

  OCCATOR_HOST_DEVICE GatheredEntry Check(int entry) const {
    GatheredEntry sums = Sum(entry);
    if (sums.fault != ValueFault::kNone) return sums;
    const double below = fabs(sums.below);
    const double above = fabs(sums.above);
    if (below > DBL_MAX || above > DBL_MAX) {
      sums.fault = ValueFault::kSumOverflows;
    } else if (must_fit_float && (below > FLT_MAX || above > FLT_MAX)) {
      sums.fault = ValueFault::kTooLargeForFloat;
    } else if (HasMirror(entry) && !IsSymmetric(sums)) {
      sums.fault = ValueFault::kNotSymmetric;
    }
    return sums;
  }

  OCCATOR_HOST_DEVICE GatheredEntry Sum(int entry) const {
    GatheredEntry sums;
    sums.entry = entry;
    const bool lists = tables.first_source != nullptr;
    const int end = lists ? tables.first_source[entry + 1] : entry + 1;
    for (int k = lists ? tables.first_source[entry] : entry; k < end; ++k) {
      const int source = tables.sources != nullptr ? tables.sources[k] : k;
      const double value = values[source < 0 ? ~source : source];
      sums.below += source < 0 ? 0 : value;
      sums.above += source < 0 ? value : 0;
      if (!IsFinite(value)) sums.fault = ValueFault::kNotFinite;
    }
    return sums;
  }

  OCCATOR_HOST_DEVICE bool HasMirror(int entry) const {
    return tables.rows != nullptr && tables.offsets[tables.rows[entry]] != entry;
  }

  OCCATOR_HOST_DEVICE bool IsSymmetric(const GatheredEntry& sums) const {
    const double difference = fabs(sums.below - sums.above);
    if (difference <= kSymmetryTolerance * fabs(sums.below)) return true;
    int column = 0;
    for (int after = tables.num_rows; after - column > 1;) {
      const int middle = column + (after - column) / 2;
      (tables.offsets[middle] <= sums.entry ? column : after) = middle;
    }
    const double scale = sqrt(fabs(Sum(tables.offsets[column]).below)) *
                         sqrt(fabs(Sum(tables.offsets[tables.rows[sums.entry]]).below));
    return difference <= kSymmetryTolerance * scale;
  }
};

// One thread, after GatherValues: describes the first fault, and clears it for the next time.
template <typename V>
struct ReportFirstFault {
  GatherValues<V> gather;
  // Pinned, so that no copy follows.
  GatheredEntry* report;

  OCCATOR_HOST_DEVICE void operator()(int64_t /*index*/) const {
    const AtomicWord first = *gather.first_fault;
    *report = first == FirstFault::kNone ? GatheredEntry{} : gather.Check(static_cast<int>(first));
    *gather.first_fault = FirstFault::kNone;
  }
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_INPUT_GATHER_H_
