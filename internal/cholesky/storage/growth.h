// A solve multiplies by X = L11⁻¹ where substitution would divide by L11, which can cost accuracy.
// With D diagonal and holding the norms of the rows of L11, the sum that gives y(i) has terms as
// large as the entries of X(i, :) D. Its rounding error reaches the residual through column i of L.
// So pivot i adds to the backward error about
//
//   ε ‖X(i, :) D‖ · ‖L(:, i)‖ / max D.
//
// The factor of ε is its growth. It stays small for most ill-conditioned matrices: their large rows
// of X meet small columns of L. Which norm of the row counts depends on how the rounding errors add
// up, so each way has a term below. Their weights come from searches for the worst right-hand side
// of each of some thousands of matrices.

#ifndef OCCATOR_INTERNAL_CHOLESKY_STORAGE_GROWTH_H_
#define OCCATOR_INTERNAL_CHOLESKY_STORAGE_GROWTH_H_

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "internal/device/for_each.h"
#include "internal/primitives/integer_atomics.h"

namespace occator::internal {

// The consecutive pivots of a supernode that are judged together.
inline constexpr int kGrowthGroup = 32;
// Terms are compared at this distance, which also finds those that repeat with period 2 or 3.
inline constexpr int kEqualTermsLag = 6;

template <typename Real>
OCCATOR_HOST_DEVICE Real Larger(Real a, Real b) {
  return a > b ? a : b;
}

// For magnitudes. Zeros are not equal terms.
template <typename Real>
OCCATOR_HOST_DEVICE bool AreEqualTerms(Real a, Real b) {
  return std::fabs(a - b) < Real(1e-5) * a;
}

// Of part of a row of X D.
template <typename Real>
struct RowNorms {
  // Adds the entries entry(k) for k in [0, count), with several loads in flight.
  template <typename Entry>
  OCCATOR_HOST_DEVICE void Add(int count, const Entry& entry) {
    Real earlier[kEqualTermsLag] = {};  // NOLINT(*-avoid-c-arrays): kernels index it.
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int first = 0; first < count; first += kEqualTermsLag) {
      for (int k = 0; k < kEqualTermsLag; ++k) {
        const Real loaded = entry(first + k < count ? first + k : first);
        const Real term = first + k < count ? std::fabs(loaded) : 0;
        squares += term * term;
        sum += term;
        equal += AreEqualTerms(term, earlier[k]) ? term : 0;
        earlier[k] = term;
      }
    }
  }

  Real squares = 0;
  // Of the magnitudes of all entries, and of those that repeat an earlier one.
  Real sum = 0;
  Real equal = 0;
};

template <typename Real>
struct PivotNorms {
  RowNorms<Real> row;
  // The entries in that row.
  int length = 1;
  // The square of ‖L(:, i)‖, and D(i).
  Real column = 0;
  Real scale = 0;
};

// A maximum that any threads may raise. Magnitudes are ordered as their bits are.
struct AtomicMaximum {
  OCCATOR_HOST_DEVICE void Raise(double magnitude) {
    AtomicWord word = 0;
    memcpy(&word, &magnitude, sizeof(word));
    AtomicMax(&bits, word);
  }
  double value() const {
    double magnitude = 0;
    std::memcpy(&magnitude, &bits, sizeof(bits));
    return magnitude;
  }

  AtomicWord bits = 0;
};

// The pivots of a group, on the host. A GPU has one in each lane of a warp instead.
template <typename Real>
struct PivotGroup {
  // These take a function of one pivot's norms.
  template <typename Of>
  Real Max(const Of& of) const {
    Real largest = 0;
    for (int i = 0; i < size; ++i) largest = Larger(of(pivots[i]), largest);
    return largest;
  }
  template <typename Of>
  Real Sum(const Of& of) const {
    Real sum = 0;
    for (int i = 0; i < size; ++i) sum += of(pivots[i]);
    return sum;
  }
  template <typename Of>
  bool Any(const Of& of) const {
    return std::any_of(pivots.begin(), pivots.begin() + size, of);
  }
  // Whether this thread is the one that records what the group has found.
  bool leads() const { return true; }

  int size = 0;
  std::array<PivotNorms<Real>, kGrowthGroup> pivots;
};

// Gives of_group the PivotNorms of_row(i) for i in [begin, end), a group at a time.
template <typename Real, typename OfRow, typename OfGroup>
void ForPivotGroups(int begin, int end, const OfRow& of_row, const OfGroup& of_group) {
  PivotGroup<Real> group;
  for (int first = begin; first < end; first += kGrowthGroup) {
    group.size = end - first < kGrowthGroup ? end - first : kGrowthGroup;
    for (int i = 0; i < group.size; ++i) group.pivots[i] = of_row(first + i);
    of_group(group);
  }
}

// The largest growth of any group. Its order of calls does not matter.
class GrowthRecord {
 public:
  // `has_hubs` says that rows of A are long enough to give a row of X many terms of one size.
  template <typename Real, template <typename> class Group>
  OCCATOR_HOST_DEVICE void Add(const Group<Real>& group, bool has_hubs) {
    using Pivot = PivotNorms<Real>;
    // Errors that are independent of each other, and those of 32 pivots that meet in one row.
    constexpr Real kIndependent = 2;
    constexpr Real kMeeting = 1;
    // Partial sums can be far larger than their terms, the more so if those are of one size. And
    // the rounding errors of equal terms have one sign.
    constexpr Real kPartialSums = 0.3;
    constexpr Real kEqualTerms = 4;
    // Less than this is not reported.
    constexpr Real kHarmless = 10;

    const Real scale = group.Max([](const Pivot& p) { return p.scale; });
    if (group.leads()) scale_.Raise(scale);
    const auto of_row = [&](const Pivot& p) {
      const RowNorms<Real>& row = p.row;
      const Real plain = Larger(kIndependent * std::sqrt(row.squares), kPartialSums * row.sum);
      if (!has_hubs || !(row.sum > kHarmless / kEqualTerms)) return plain;
      // 1 if all terms are of one size.
      const Real evenness = row.sum / row.squares * row.sum / static_cast<Real>(p.length);
      const Real squared = evenness * evenness;
      return Larger(Larger(squared * squared * row.sum, kEqualTerms * row.equal), plain);
    };
    const Real squared_scale = scale * scale;
    const auto capped = [&](const Pivot& p) {
      return p.column < squared_scale ? p.column : squared_scale;
    };
    // Most groups leave here, before any root or quotient.
    if (!group.Any([&](const Pivot& p) {
          const Real linear = Larger((has_hubs ? 1 : kPartialSums) * p.row.sum,
                                     has_hubs ? kEqualTerms * p.row.equal : 0);
          const Real square =
              Larger(kMeeting * kMeeting * kGrowthGroup / 4 * p.row.squares, linear * linear);
          return !(square * (capped(p) / (kHarmless * kHarmless)) <= squared_scale);
        })) {
      return;
    }

    const auto estimate = [&](const auto& column) {
      const Real meeting = group.Sum([&](const Pivot& p) { return p.row.squares * column(p); });
      return Larger(group.Max([&](const Pivot& p) { return of_row(p) * std::sqrt(column(p)); }),
                    kMeeting * std::sqrt(meeting));
    };
    const Real reciprocal = 1 / squared_scale;
    const auto relative = [&](const Pivot& p) { return capped(p) * reciprocal; };
    const Real own = estimate(relative);
    const Real normwise = scale * estimate([&](const Pivot& p) { return p.column * reciprocal; });
    const Real local = group.Max([&](const Pivot& p) { return p.row.squares * relative(p); });
    if (!group.leads()) return;
    // An overflow gives NaN, which is above all other magnitudes.
    own_.Raise(std::fabs(own));
    normwise_.Raise(std::fabs(normwise));
    squared_local_.Raise(local);
  }

  void Merge(const GrowthRecord& other) {
    scale_.Raise(other.scale_.value());
    own_.Raise(other.own_.value());
    normwise_.Raise(other.normwise_.value());
    squared_local_.Raise(other.squared_local_.value());
  }

  // A bound on the backward error of any solve, in units of ε, with max D over the whole matrix.
  // The quotient of the column by max D counts up to 1, so each of the two is too large at times.
  double growth() const {
    const double least = std::fmin(own_.value(), normwise_.value() / scale_.value());
    return std::isnan(least) ? INFINITY : least;
  }
  // With the Euclidean norm, no weight, and max D over each group by itself. So it also sees parts
  // of A that are too small to show in its norm.
  double local_growth() const { return std::sqrt(squared_local_.value()); }

 private:
  AtomicMaximum scale_;
  // The estimate with the group's own max D, and without any.
  AtomicMaximum own_;
  AtomicMaximum normwise_;
  AtomicMaximum squared_local_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_STORAGE_GROWTH_H_
