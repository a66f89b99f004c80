// The work on each group of rows, with its tall block of E. V = EᵀE + λD = L Lᵀ is the group's
// damped diagonal block, and u has an element for each residual. E holds values of type T.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_GROUP_KERNELS_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_GROUP_KERNELS_H_

#include <cfloat>
#include <cstdint>

#include "internal/least_squares/linear/teams.h"
#include "internal/least_squares/problem/jacobian_layout.h"

namespace occator::internal {

// How D, the diagonal that damps a step and shapes the trust region, follows from J.
struct DiagonalRule {
  // Scales each column by 1 / (1 + its norm in the first Jacobian) before D is taken.
  bool jacobi_scaling = true;
  // The bounds on a scaled column's squared norm.
  double least = 1e-6;
  double most = 1e32;
};

// Sets an element of D. Ceres scales the columns of J by s, and clamps their squared norms.
// Dividing those by s² instead gives the same step, with no pass over J.
struct DiagonalUpdate {
  OCCATOR_HOST_DEVICE void operator()(int unknown, double squared_norm) const {
    // A norm that overflowed a float has left no scale.
    if (is_first || !(squared_scales[unknown] > 0)) {
      const double scale = jacobi_scaling ? 1 / (1 + sqrt(squared_norm)) : 1;
      squared_scales[unknown] = scale * scale;
    }
    const double scaled = squared_scales[unknown] * squared_norm;
    const double clamped = scaled < least ? least : (scaled > most ? most : scaled);
    diagonal[unknown] = clamped / squared_scales[unknown];
  }

  double* squared_scales;
  double* diagonal;
  double least;
  double most;
  int jacobi_scaling;
  int is_first;
};

template <typename T>
struct GroupKernel {
  // Calls body(group, height, width, team). The three columns of a point are summed in registers,
  // by the whole team. Any other width is left to one thread.
  template <typename Team, typename Body>
  OCCATOR_HOST_DEVICE void WithGroup(int64_t index, const Team& team, const Body& body) const {
    const JacobianLayout::Group group = groups[index];
    const int height = groups[index + 1].first_residual - group.first_residual;
    const int width = groups[index + 1].first_unknown - group.first_unknown;
    if (width == 3) {
      body(group, height, Constant<3>(), team);
    } else if (team.lane() == 0) {
      body(group, height, width, Solo());
    }
  }

  const JacobianLayout::Group* groups;
  const T* values;
};

// The gradient Eᵀr, and D.
template <typename T>
struct GradientOfGroups : GroupKernel<T> {
  template <typename Team>
  OCCATOR_HOST_DEVICE void operator()(int64_t index, const Team& whole_team) const {
    this->WithGroup(index, whole_team, [&](const auto& group, int height, auto width, auto team) {
      const T* e = this->values + group.first_value;
      const double* r = residuals + group.first_residual;
      Local<decltype(width)> sums(gradient + group.first_unknown);
      Local<decltype(width)> squares(update.diagonal + group.first_unknown);
      for (int j = 0; j < width; ++j) sums.values[j] = squares.values[j] = 0;
      for (int i = team.lane(); i < height; i += team.size()) {
        for (int j = 0; j < width; ++j) {
          const double element = e[i * width + j];
          sums.values[j] += element * r[i];
          squares.values[j] += element * element;
        }
      }
      for (int j = 0; j < width; ++j) {
        const double sum = team.Sum(sums.values[j]);
        const double square = team.Sum(squares.values[j]);
        if (j % team.size() != team.lane()) continue;
        gradient[group.first_unknown + j] = sum;
        update(group.first_unknown + j, square);
      }
    });
  }

  const double* residuals;
  double* gradient;
  DiagonalUpdate update;
};

// L⁻¹, and u = r − E V⁻¹ Eᵀr. `scratch` has an element for each unknown.
template <typename T>
struct FactorizeGroups : GroupKernel<T> {
  template <typename Team>
  OCCATOR_HOST_DEVICE void operator()(int64_t index, const Team& whole_team) const {
    this->WithGroup(index, whole_team, [&](const auto& group, int height, auto width, auto team) {
      const T* e = this->values + group.first_value;
      double* inverse = inverses + group.diagonal_block;
      const int count = Packed(width, 0);
      Local<decltype(width), true> v(inverse);
      for (int k = 0; k < count; ++k) v.values[k] = 0;
      for (int i = team.lane(); i < height; i += team.size()) {
        for (int j = 0; j < width; ++j) {
          const double element = e[i * width + j];
          for (int k = 0; k <= j; ++k) v.values[Packed(j, k)] += element * e[i * width + k];
        }
      }
      for (int k = 0; k < count; ++k) v.values[k] = team.Sum(v.values[k]);
      small::InvertFactor(width, {damping.diagonal + group.first_unknown, damping.lambda},
                          DBL_EPSILON, v.values);
      for (int k = 0; k < count; ++k) {
        if (k % team.size() == team.lane()) inverse[k] = v.values[k];
      }
      Local<decltype(width)> t(scratch + group.first_unknown);
      for (int j = 0; j < width; ++j) t.values[j] = gradient[group.first_unknown + j];
      small::ApplyInverse(width, v.values, t.values);
      for (int i = team.lane(); i < height; i += team.size()) {
        const int at = group.first_residual + i;
        u[at] = residuals[at] - small::Dot(width, e + i * width, t.values);
      }
    });
  }

  const double* residuals;
  const double* gradient;
  Damping damping;
  double* inverses;
  double* scratch;
  double* u;
};

// t = −V⁻¹(Eᵀu + g), and then u += E t.
//
// With a null gradient g, that projects E out of u, and `step` is only scratch. With the gradient,
// and u = F step, it is the back substitution: t is the step's part in E, and u becomes J step.
template <typename T>
struct SolveGroups : GroupKernel<T> {
  template <typename Team>
  OCCATOR_HOST_DEVICE void operator()(int64_t index, const Team& whole_team) const {
    this->WithGroup(index, whole_team, [&](const auto& group, int height, auto width, auto team) {
      const T* __restrict__ e = this->values + group.first_value;
      double* __restrict__ rows = u + group.first_residual;
      Local<decltype(width)> t(step + group.first_unknown);
      for (int j = 0; j < width; ++j) t.values[j] = 0;
      for (int i = team.lane(); i < height; i += team.size()) {
        for (int j = 0; j < width; ++j) t.values[j] -= e[i * width + j] * rows[i];
      }
      for (int j = 0; j < width; ++j) {
        t.values[j] = team.Sum(t.values[j]);
        if (gradient != nullptr) t.values[j] -= gradient[group.first_unknown + j];
      }
      small::ApplyInverse(width, inverses + group.diagonal_block, t.values);
      for (int i = team.lane(); i < height; i += team.size()) {
        rows[i] += small::Dot(width, e + i * width, t.values);
      }
      if (gradient == nullptr || team.lane() != 0) return;
      for (int j = 0; j < width; ++j) step[group.first_unknown + j] = t.values[j];
    });
  }

  const double* inverses;
  const double* gradient;
  double* step;
  double* u;
};

// u += E x.
template <typename T>
struct AddProductWithGroups : GroupKernel<T> {
  template <typename Team>
  OCCATOR_HOST_DEVICE void operator()(int64_t index, const Team& whole_team) const {
    this->WithGroup(index, whole_team, [&](const auto& group, int height, auto width, auto team) {
      const T* e = this->values + group.first_value;
      for (int i = team.lane(); i < height; i += team.size()) {
        u[group.first_residual + i] += small::Dot(width, e + i * width, x + group.first_unknown);
      }
    });
  }

  const double* x;
  double* u;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_GROUP_KERNELS_H_
