// The kernels of an interleaved batch. A thread block, or one CPU thread, takes a group through all
// the steps of its factorization or its solve, so each is one launch.

#ifndef OCCATOR_INTERNAL_CHOLESKY_BATCH_GROUP_KERNELS_H_
#define OCCATOR_INTERNAL_CHOLESKY_BATCH_GROUP_KERNELS_H_

#include <cmath>
#include <cstdint>
#include <limits>

#include "internal/cholesky/accuracy/probe_kernels.h"
#include "internal/cholesky/batch/group_tables.h"
#include "internal/cholesky/storage/dense.h"
#include "internal/sparse/input/gather.h"

namespace occator::internal {

// The lanes of a group on the host, and on a GPU for many members and for few.
inline constexpr int kHostLanes = 4;
inline constexpr int kManyLanes = 8;
inline constexpr int kFewLanes = 2;
inline constexpr int kMostGroupThreads = 512;

inline constexpr int kNoFailedRow = std::numeric_limits<int>::max();

// What a factorization finds out about a member, or about some of its rows.
struct MemberOutcome {
  OCCATOR_HOST_DEVICE void Add(const MemberOutcome& other) {
    log_determinant += other.log_determinant;
    v_w += other.v_w;
    w_w += other.w_w;
    weighted_length += other.weighted_length;
    if (other.failed_row < failed_row) failed_row = other.failed_row;
  }

  double log_determinant;
  // The sums of MeasureProbe.
  double v_w;
  double w_w;
  double weighted_length;
  // The first row of L without a positive pivot.
  int failed_row;
  int has_invalid_value;
};

// The members on one device. The lanes of the last group that have no member repeat the last one.
struct Groups {
  // One lane's numbers, which are `num_lanes` apart.
  struct Lane {
    OCCATOR_HOST_DEVICE double& operator[](int position) const {
      return data[int64_t{position} * stride];
    }

    double* data;
    int stride;
  };

  OCCATOR_HOST_DEVICE int64_t Member(int64_t group, int lane) const {
    const int64_t member = group * num_lanes + lane;
    return member < num_members ? member : num_members - 1;
  }
  OCCATOR_HOST_DEVICE Lane Factor(int64_t group, int lane) const {
    return {factors + group * tables.factor_size * num_lanes + lane, num_lanes};
  }
  OCCATOR_HOST_DEVICE Lane Vector(int64_t group, int lane, int64_t column) const {
    return {vectors + (column * num_groups + group) * tables.vector_size * num_lanes + lane,
            num_lanes};
  }

  GroupTables tables;
  int64_t num_members;
  int num_groups;
  int num_lanes;
  double* factors;
  // At least two for each group.
  double* vectors;
  // For each member, not zero if it has no factor.
  int* failures;
};

// Checks one entry of one member, and puts it into the factor. The failures must start as zero.
template <typename V>
struct ScatterEntries {
  OCCATOR_HOST_DEVICE void operator()(int64_t group, int lane, int entry) const {
    const int64_t member = groups.Member(group, lane);
    GatherValues<V> of_member = gather;
    of_member.values += member * num_values;
    const GatheredEntry sums = of_member.Check(entry);
    groups.Factor(group, lane)[groups.tables.positions[entry]] = of_member.Mean(sums);
    if (sums.fault != ValueFault::kNone) groups.failures[member] = 1;
  }

  Groups groups;
  // Of the first member. Only its tables, its values and `must_fit_float` are used.
  GatherValues<V> gather;
  int64_t num_values;
};

// Factorizes, and then estimates the least eigenvalue as the ConditionProbe does. Its methods take
// every `stride`-th row from `first` on.
struct FactorizeMembers {
  // Before the first step. Vector 0 gets the probe's right-hand side, and vector 1 its scales.
  OCCATOR_HOST_DEVICE void Start(int64_t group, int lane, int first, int stride) const {
    const Groups::Lane factor = groups.Factor(group, lane);
    for (int k = first; k < kNumFactorConstants; k += stride) {
      factor[k] = k < kTileEntries && k % (kPanelWidth + 1) == 0 ? -1 : 0;
    }
    if (probes == 0) return;
    for (int i = first; i < groups.tables.num_rows; i += stride) {
      const GroupRow row = groups.tables.rows[i];
      const double scale = sqrt(factor[row.diagonal]);
      groups.Vector(group, lane, 0)[row.row] = scale * v[i];
      groups.Vector(group, lane, 1)[row.row] = scale;
    }
  }

  // After the factorization and the probe's sweeps.
  OCCATOR_HOST_DEVICE MemberOutcome Measure(int64_t group, int lane, int first, int stride) const {
    MemberOutcome outcome = {0, 0, 0, 0, kNoFailedRow, 0};
    // The product of the diagonal, as mantissa · 2^exponent.
    double mantissa = 1;
    int64_t exponent = 0;
    for (int i = first; i < groups.tables.num_rows; i += stride) {
      const GroupRow row = groups.tables.rows[i];
      const double reciprocal = groups.Factor(group, lane)[row.diagonal];
      if (probes != 0) {
        const double w =
            groups.Vector(group, lane, 0)[row.row] * groups.Vector(group, lane, 1)[row.row];
        outcome.v_w += v[i] * w;
        outcome.w_w += w * w;
        outcome.weighted_length += w * w * static_cast<double>(row.length);
      }
      if (reciprocal > 0 && IsFinite(reciprocal)) {
        int power = 0;
        mantissa = frexp(mantissa * reciprocal, &power);
        exponent += power;
      } else if (row.row < outcome.failed_row) {
        outcome.failed_row = row.row;
      }
    }
    outcome.log_determinant = -2 * (log(mantissa) + static_cast<double>(exponent) * M_LN2);
    return outcome;
  }

  // With the outcome of all the rows.
  OCCATOR_HOST_DEVICE void Finish(int64_t group, int lane, MemberOutcome outcome) const {
    const int64_t member = group * groups.num_lanes + lane;
    if (member >= groups.num_members) return;
    outcome.has_invalid_value = groups.failures[member];
    if (outcome.failed_row != kNoFailedRow) groups.failures[member] = 1;
    outcomes[member] = outcome;
  }

  Groups groups;
  KernelFlag probes;
  ProbeVector v;
  // Pinned.
  MemberOutcome* outcomes;
};

// Solves for as many columns as there are vectors, or fewer.
template <typename T>
struct SolveMembers {
  OCCATOR_HOST_DEVICE void Read(int64_t group, int lane, int64_t column, int first,
                                int stride) const {
    const int n = groups.tables.num_rows;
    const int64_t first_row = groups.Member(group, lane) * n;
    const Groups::Lane vector = groups.Vector(group, lane, column);
    for (int i = first; i < n; i += stride) {
      vector[groups.tables.rows[i].row] = At(b, first_row + i, column);
    }
  }

  OCCATOR_HOST_DEVICE void Write(int64_t group, int lane, int64_t column, int first,
                                 int stride) const {
    const int64_t member = group * groups.num_lanes + lane;
    if (member >= groups.num_members) return;
    const int n = groups.tables.num_rows;
    const bool has_failed = groups.failures[member] != 0;
    const Groups::Lane vector = groups.Vector(group, lane, column);
    for (int i = first; i < n; i += stride) {
      At(x, member * n + i, column) =
          static_cast<T>(has_failed ? NAN : vector[groups.tables.rows[i].row]);
    }
  }

  Groups groups;
  DenseView<const T> b;
  DenseView<T> x;
};

template <typename V>
void LaunchOnGroups(const HostQueue& queue, const ScatterEntries<V>& scatter,
                    const FactorizeMembers& factorize);
template <typename V>
void LaunchOnGroups(const CudaQueue& queue, const ScatterEntries<V>& scatter,
                    const FactorizeMembers& factorize);

template <typename T>
void LaunchOnGroups(const HostQueue& queue, const SolveMembers<T>& solve);
template <typename T>
void LaunchOnGroups(const CudaQueue& queue, const SolveMembers<T>& solve);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_BATCH_GROUP_KERNELS_H_
