// Move a point along a step, block by block. Each kernel is for one parameter array.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_STEP_KERNELS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_STEP_KERNELS_H_

#include <cmath>
#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/least_squares/problem/jacobian_layout.h"
#include "internal/least_squares/problem/solver_device.h"

namespace occator::internal {

struct Bound {
  OCCATOR_HOST_DEVICE double At(int64_t block, int i) const { return values[block * stride + i]; }

  // Null for no bound.
  const double* values;
  // 0 if all blocks have the same.
  int64_t stride;
};

// scale · step, as one array sees it.
struct ArrayStep {
  OCCATOR_HOST_DEVICE bool Varies(int64_t block) const {
    return block_starts[block] != JacobianLayout::kNotStored;
  }
  // The place of a variable block's coordinate in the step, or -1 if it is held.
  OCCATOR_HOST_DEVICE int PlaceOf(int64_t block, int j) const {
    const int coordinate = VariableCoordinate(held != nullptr ? held[block] : 0, j);
    return coordinate < 0 ? -1 : block_starts[block] + coordinate;
  }
  OCCATOR_HOST_DEVICE double At(int place) const {
    return step != nullptr ? scale * step[place] : 0;
  }
  // A NaN stays one.
  OCCATOR_HOST_DEVICE double Clamp(int64_t block, int i, double value, double origin = 0) const {
    if (lower.values != nullptr && value < lower.At(block, i) - origin) {
      return lower.At(block, i) - origin;
    }
    const bool above = upper.values != nullptr && value > upper.At(block, i) - origin;
    return above ? upper.At(block, i) - origin : value;
  }

  const int* block_starts;
  const HeldMask* held;
  Bound lower;
  Bound upper;
  // Null for a step of 0.
  const double* step;
  double scale;
  int size;
  int tangent_size;
  // The blocks before this one are replicated, and in the sums of another rank.
  int64_t first_counted;
};

// For each block: its whole step, with zeros for what is held, as a manifold takes it.
struct GatherStep {
  OCCATOR_HOST_DEVICE void operator()(int64_t block) const {
    for (int j = 0; j < array.tangent_size; ++j) {
      const int place = array.Varies(block) ? array.PlaceOf(block, j) : -1;
      delta[block * array.tangent_size + j] = place < 0 ? 0 : array.At(place);
    }
  }

  ArrayStep array;
  double* delta;
};

// For each block: x ⊞ step, projected onto the bounds. The sums are its squared distance from x
// and the squared norm of x, over the variable blocks. maxima[0] is the largest change.
struct ApplyStep : TallySums<2> {
  OCCATOR_HOST_DEVICE void operator()(int64_t block, double* sums) const {
    const bool varies = array.Varies(block);
    const bool counts = block >= array.first_counted;
    double largest = 0;
    for (int i = 0; i < array.size; ++i) {
      const int64_t at = block * array.size + i;
      double value = x[at];
      if (varies && moved != nullptr) {
        if (moved[at] != moved[at]) tally->Fail(block);
        value = array.Clamp(block, i, moved[at]);
      } else if (const int place = varies ? array.PlaceOf(block, i) : -1; place >= 0) {
        value = array.Clamp(block, i, value + array.At(place));
      }
      const double change = fabs(value - x[at]);
      sums[0] += counts ? change * change : 0;
      sums[1] += counts && varies ? x[at] * x[at] : 0;
      largest = fmax(largest, change);
      if (result != nullptr) result[at] = value;
    }
    AtomicMax(&tally->maxima[0], OrderedBits(largest));
  }

  ArrayStep array;
  const double* x;
  // What the array's manifold made of x, or null if it has none.
  const double* moved;
  double* result;
};

// The same sums for a step that is only cut at the bounds, so that none of it is lost in rounding
// to x. The array has no bounds, or no manifold.
struct MeasureStep : TallySums<2> {
  OCCATOR_HOST_DEVICE void operator()(int64_t block, double* sums) const {
    if (!array.Varies(block) || block < array.first_counted) return;
    const double* values = x + block * array.size;
    for (int i = 0; i < array.size; ++i) sums[1] += values[i] * values[i];
    double largest = 0;
    for (int j = 0; j < array.tangent_size; ++j) {
      const int place = array.PlaceOf(block, j);
      if (place < 0) continue;
      const double origin = j < array.size ? values[j] : 0;
      const double change = fabs(array.Clamp(block, j, array.At(place), origin));
      sums[0] += change * change;
      largest = fmax(largest, change);
    }
    AtomicMax(&tally->maxima[0], OrderedBits(largest));
  }

  ArrayStep array;
  const double* x;
};

// For each block: raises D so that λD gains nearly |g| / d for each coordinate, where g is its
// gradient and d its distance from the bound downhill. This is Coleman and Li's affine scaling. A
// coordinate that presses on a bound then stays there, and the others move as if it were held.
struct DampNearBounds {
  // Under 1, so that a step passes a near bound and is cut to it.
  static constexpr double kWeight = 0.9;
  // Relative to D: enough to hold a coordinate, and far from the overflow of a float.
  static constexpr double kMostDamping = 1e12;

  OCCATOR_HOST_DEVICE void operator()(int64_t block) const {
    if (!array.Varies(block)) return;
    for (int j = 0; j < array.tangent_size; ++j) {
      const int place = array.PlaceOf(block, j);
      if (place < 0) continue;
      const double downhill = array.At(place);
      const double most = kMostDamping * diagonal[place];
      // On a manifold, one coordinate of the step moves several numbers of the block.
      const int end = plus_jacobians != nullptr ? array.size : j + 1;
      double damping = 0;
      for (int i = plus_jacobians != nullptr ? 0 : j; i < end; ++i) {
        const int64_t at = block * array.size + i;
        const double rate =
            downhill *
            (plus_jacobians != nullptr ? plus_jacobians[at * array.tangent_size + j] : 1);
        const Bound& bound = rate < 0 ? array.lower : array.upper;
        if (!(fabs(rate) > 0) || bound.values == nullptr) continue;
        damping = fmax(damping, fmin(most, kWeight * fabs(rate / (bound.At(block, i) - x[at]))));
      }
      diagonal[place] += damping / lambda;
    }
  }

  // Its step is the negative gradient.
  ArrayStep array;
  const double* x;
  // Null without a manifold.
  const double* plus_jacobians;
  double lambda;
  double* diagonal;
};

// For each block: fails if it varies and the derivative of its manifold is not finite.
struct CheckPlusJacobians {
  OCCATOR_HOST_DEVICE void operator()(int64_t block) const {
    if (block_starts[block] == JacobianLayout::kNotStored) return;
    for (int i = 0; i < values_per_block; ++i) {
      if (!IsFinite(jacobians[block * values_per_block + i])) tally->Fail(first_block + block);
    }
  }

  const int* block_starts;
  const double* jacobians;
  Tally* tally;
  int values_per_block;
  int first_block;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_STEP_KERNELS_H_
