// The camera of "Bundle Adjustment in the Large".

#ifndef OCCATOR_RESIDUALS_BAL_H_
#define OCCATOR_RESIDUALS_BAL_H_

#include "occator/residuals/host_device.h"
#include "occator/residuals/rodrigues.h"
#include "occator/residuals/rotation.h"

namespace occator {

// Where a camera sees a point, less where it was observed, in pixels from the image's centre.
//
// A camera is an angle-axis rotation R, a translation t, a focal length f, and radial distortion k1
// and k2. It looks down its negative z axis: with P = R point + t and p = -(P.x, P.y) / P.z, it
// sees the point at f (1 + k1 |p|² + k2 |p|⁴) p.
struct BalObservation {
  using BuiltIn = BalObservation;
  static constexpr bool kFloatJacobians = true;
  static constexpr int kNumResiduals = 2;
  static constexpr int kParameterSizes[] = {9, 3};

  template <typename T>
  OCCATOR_INLINE bool operator()(const T* camera, const T* point, T* residuals) const {
    using S = ScalarOf<T>;
    T turned[3];
    occator::AngleAxisRotatePoint(camera, point, turned);
    const T inverse_depth = S(-1) / (turned[2] + camera[5]);
    const T u = (turned[0] + camera[3]) * inverse_depth;
    const T v = (turned[1] + camera[4]) * inverse_depth;
    const T r2 = u * u + v * v;
    const T scale = camera[6] * (S(1) + r2 * (camera[7] + camera[8] * r2));
    residuals[0] = scale * u - S(x);
    residuals[1] = scale * v - S(y);
    return true;
  }

  // The residuals with their row-major Jacobians. T is float or double.
  template <typename T>
  OCCATOR_INLINE bool Evaluate(const T* const* parameters, T* residuals,
                               T* const* jacobians) const {
    // Copies, so that no store to a Jacobian makes the compiler read them again.
    const T* camera = parameters[0];
    const T w[3] = {camera[0], camera[1], camera[2]};
    const T point[3] = {parameters[1][0], parameters[1][1], parameters[1][2]};
    const T f = camera[6], k1 = camera[7], k2 = camera[8];
    const T observed[2] = {T(x), T(y)};

    const internal::Rodrigues<T> r(DotProduct(w, w));
    T rotation[3][3], left_jacobian[3][3];
    internal::RodriguesMatrix(r.cosine, r.a, r.b, w, rotation);
    internal::RodriguesMatrix(r.a, r.b, r.c, w, left_jacobian);
    const T turned[3] = {DotProduct(rotation[0], point), DotProduct(rotation[1], point),
                         DotProduct(rotation[2], point)};

    const T inverse_depth = -1 / (turned[2] + camera[5]);
    const T p[2] = {(turned[0] + camera[3]) * inverse_depth,
                    (turned[1] + camera[4]) * inverse_depth};
    const T r2 = p[0] * p[0] + p[1] * p[1];
    const T radial = k1 + k2 * r2;
    const T distortion = 1 + r2 * radial;
    const T scale = f * distortion;

    // The derivative by (P.x, P.y) is diagonal I + outer p pᵀ, and that by P.z is axial p.
    const T diagonal = scale * inverse_depth;
    const T outer = 2 * f * inverse_depth * (radial + k2 * r2);
    const T axial = diagonal + outer * r2;
    OCCATOR_UNROLL
    for (int row = 0; row < 2; ++row) {
      T by_local[3] = {outer * p[row] * p[0], outer * p[row] * p[1], axial * p[row]};
      by_local[row] += diagonal;
      T by_turn[3];
      CrossProduct(turned, by_local, by_turn);
      T* by_camera = jacobians[0] + 9 * row;
      T* by_point = jacobians[1] + 3 * row;
      OCCATOR_UNROLL
      for (int i = 0; i < 3; ++i) {
        by_camera[i] = by_turn[0] * left_jacobian[0][i] + by_turn[1] * left_jacobian[1][i] +
                       by_turn[2] * left_jacobian[2][i];
        by_camera[3 + i] = by_local[i];
        by_point[i] = by_local[0] * rotation[0][i] + by_local[1] * rotation[1][i] +
                      by_local[2] * rotation[2][i];
      }
      const T by_k1 = f * r2 * p[row];
      by_camera[6] = distortion * p[row];
      by_camera[7] = by_k1;
      by_camera[8] = by_k1 * r2;
      residuals[row] = scale * p[row] - observed[row];
    }
    return true;
  }

  double x;
  double y;
};

}  // namespace occator

#endif  // OCCATOR_RESIDUALS_BAL_H_
