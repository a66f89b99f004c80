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

// Of part of a row of X D, which has no unit. Float has range and digits enough.
struct RowNorms {
  // Of entry(k) for k in [0, count). Several loads are in flight, with no test between them.
  template <typename Entry>
  OCCATOR_HOST_DEVICE static RowNorms Of(int count, const Entry& entry) {
    RowNorms norms;
    float earlier[kEqualTermsLag] = {};  // NOLINT(*-avoid-c-arrays): kernels index it.
    const auto add = [&](int first, int k) {
      const float term = std::fabs(static_cast<float>(entry(first + k)));
      norms.squares += term * term;
      norms.sum += term;
      if (AreEqualTerms(term, earlier[k])) norms.equal += term;
      earlier[k] = term;
    };
    int first = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (; first + kEqualTermsLag <= count; first += kEqualTermsLag) {
      for (int k = 0; k < kEqualTermsLag; ++k) add(first, k);
    }
    for (int k = 0; k < kEqualTermsLag - 1; ++k) {
      if (first + k < count) add(first, k);
    }
    return norms;
  }
  OCCATOR_HOST_DEVICE RowNorms operator+(const RowNorms& other) const {
    return {squares + other.squares, sum + other.sum, equal + other.equal};
  }

  float squares = 0;
  // Of the magnitudes of all entries, and of those that repeat an earlier one.
  float sum = 0;
  float equal = 0;
};

template <typename Real>
struct PivotNorms {
  RowNorms row;
  // The entries in that row.
  int length = 1;
  // The squares of ‖L(:, i)‖ and of D(i).
  Real column = 0;
  Real scale = 0;
};

// Whether a supernode of up to 64 pivots needs no measuring, given the product of D(i)² / L(i, i)².
// That is the reciprocal of the determinant of its diagonal block, scaled to a unit diagonal, so
// ‖X D‖² is at most e times as large. That bounds all terms of the growth but the two for hubs,
// which need a wide supernode.
OCCATOR_HOST_DEVICE inline bool IsHarmless(float product, int width, bool has_hubs) {
  return product <= 128 && (!has_hubs || product * static_cast<float>(width * width) <= 25'000);
}

// A maximum that any threads may raise. Magnitudes are ordered as their bits are.
struct AtomicMaximum {
  OCCATOR_HOST_DEVICE void Raise(double magnitude) {
    AtomicWord word = 0;
    memcpy(&word, &magnitude, sizeof(word));
    // A GPU would wait for the read with which AtomicMax starts.
#ifdef __CUDA_ARCH__
    atomicMax(&bits, word);
#else
    AtomicMax(&bits, word);
#endif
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
  auto Max(const Of& of) const {
    decltype(of(pivots[0])) largest = 0;
    for (int i = 0; i < size; ++i) largest = Larger(of(pivots[i]), largest);
    return largest;
  }
  template <typename Of>
  float Sum(const Of& of) const {
    float sum = 0;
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
    // Errors that are independent of each other. Those of the group's pivots also meet in one row,
    // with a weight of 1.
    constexpr float kIndependent = 2;
    // Partial sums can be far larger than their terms, the more so if those are of one size. And
    // the rounding errors of equal terms have one sign.
    constexpr float kPartialSums = 0.3F;
    constexpr float kEqualTerms = 4;
    // A group with less than this at each pivot is not recorded: even their meeting errors stay
    // under the promise. All that follows is in squares.
    constexpr float kLeast = 15;
    // A row this long hints at a singular matrix, however small its column is.
    constexpr float kHugeSquares = 1e8F;

    const auto of_row = [&](const Pivot& p) {
      const RowNorms& row = p.row;
      float linear = kPartialSums * row.sum;
      if (has_hubs && row.sum > 0) {
        // 1 if all terms are of one size.
        const float evenness = row.sum / (row.squares * static_cast<float>(p.length)) * row.sum;
        const float squared = evenness * evenness;
        linear = Larger(Larger(squared * squared * row.sum, kEqualTerms * row.equal), linear);
      }
      return Larger(linear * linear, kIndependent * kIndependent * row.squares);
    };
    const Real scale = group.Max([](const Pivot& p) { return p.scale; });
    if (group.leads()) scale_.Raise(scale);
    const Real reciprocal = 1 / scale;
    const auto column = [&](const Pivot& p) { return static_cast<float>(p.column * reciprocal); };
    const auto capped = [&](const Pivot& p) { return column(p) < 1 ? column(p) : 1; };
    const auto stands_out = [&](const Pivot& p) {
      return !(of_row(p) * capped(p) < kLeast * kLeast) || p.row.squares > kHugeSquares;
    };
    if (!group.Any(stands_out)) return;

    const auto estimate = [&](const auto& weight) {
      return Larger(group.Max([&](const Pivot& p) { return of_row(p) * weight(p); }),
                    group.Sum([&](const Pivot& p) { return p.row.squares * weight(p); }));
    };
    const float own = estimate(capped);
    const float uncapped = estimate(column);
    const float local = group.Max([&](const Pivot& p) { return p.row.squares * capped(p); });
    const float row = group.Max([](const Pivot& p) { return p.row.squares; });
    if (!group.leads()) return;
    // An overflow may give NaN, which is above all other magnitudes.
    own_.Raise(own);
    normwise_.Raise(static_cast<double>(uncapped) * scale);
    local_.Raise(local);
    row_.Raise(row);
  }

  void Merge(const GrowthRecord& other) {
    scale_.Raise(other.scale_.value());
    own_.Raise(other.own_.value());
    normwise_.Raise(other.normwise_.value());
    local_.Raise(other.local_.value());
    row_.Raise(other.row_.value());
  }

  // A bound on the backward error of any solve, in units of ε, with max D over all groups.
  // The quotient of the column by max D counts up to 1, so each of the two is too large at times.
  double growth() const {
    const double least = std::fmin(own_.value(), normwise_.value() / scale_.value());
    return std::isnan(least) ? INFINITY : std::sqrt(least);
  }
  // With the Euclidean norm, no weight, and max D over each group by itself. So it also sees parts
  // of A that are too small to show in its norm.
  double local_growth() const { return std::sqrt(local_.value()); }
  // See FactorizationResult.
  double inverse_norm() const { return row_.value(); }

 private:
  // All are squares.
  AtomicMaximum scale_;
  // The estimate with the group's own max D, and without any.
  AtomicMaximum own_;
  AtomicMaximum normwise_;
  AtomicMaximum local_;
  // Of the longest row of X D.
  AtomicMaximum row_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_STORAGE_GROWTH_H_
