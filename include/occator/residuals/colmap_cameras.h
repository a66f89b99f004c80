// COLMAP's camera models, with its names and its order of parameters.
//
// A camera looks down its positive z axis. It sees the point P at p = (P.x, P.y) / P.z, which a
// fisheye shortens to the length atan |p|. Distortion moves p to d, and the pixel is
// (fx d.x + cx, fy d.y + cy).

#ifndef OCCATOR_RESIDUALS_COLMAP_CAMERAS_H_
#define OCCATOR_RESIDUALS_COLMAP_CAMERAS_H_

#include <type_traits>

#include "occator/residuals/dual.h"
#include "occator/residuals/host_device.h"

namespace occator {
namespace internal {

// Each kind of distortion below has kSize coefficients k, and moves p in place. Either T is K, or
// it is a Dual with the derivatives by p alone. Then `by_k[j][i]` is set to the derivative of
// coordinate i by k[j], which takes far less code than a Dual with room for all.
template <typename K, typename T>
inline constexpr bool kSetsDerivatives = !std::is_same_v<K, T>;

// 1 + k[0] s + … + k[N − 1] sᴺ.
template <int N, typename K, typename T>
OCCATOR_INLINE T RadialFactor(const K* k, const T& s) {
  T sum = k[N - 1] * s;
  OCCATOR_UNROLL
  for (int j = N - 2; j >= 0; --j) sum = (sum + k[j]) * s;
  return sum + ScalarOf<T>(1);
}

// The derivatives of `scale` RadialFactor(k, |p|²) p by k.
template <int N, typename T, typename S>
OCCATOR_INLINE void RadialDerivatives(const T* p, S scale, S (*by_k)[2]) {
  const S x = ValueOf(p[0]), y = ValueOf(p[1]);
  OCCATOR_UNROLL
  for (int j = 0; j < N; ++j) {
    scale *= x * x + y * y;
    by_k[j][0] = scale * x;
    by_k[j][1] = scale * y;
  }
}

// Brown's tangential terms: `a` is OpenCV's p1, and `b` its p2.
template <typename K, typename T>
OCCATOR_INLINE void AddTangential(const K& a, const K& b, const T* p, const T& s, T* result) {
  const T along = ScalarOf<T>(2) * (b * p[0] + a * p[1]);
  result[0] += along * p[0] + b * s;
  result[1] += along * p[1] + a * s;
}

template <typename T, typename S>
OCCATOR_INLINE void TangentialDerivatives(const T* p, S* by_a, S* by_b) {
  const S x = ValueOf(p[0]), y = ValueOf(p[1]);
  by_a[0] = by_b[1] = 2 * x * y;
  by_a[1] = x * x + 3 * y * y;
  by_b[0] = 3 * x * x + y * y;
}

// k1 … kN.
template <int N>
struct RadialDistortion {
  static constexpr int kSize = N;

  template <typename K, typename T>
  static OCCATOR_INLINE void Apply([[maybe_unused]] const K* k, [[maybe_unused]] T* p,
                                   [[maybe_unused]] ScalarOf<T> (*by_k)[2]) {
    if constexpr (N > 0) {
      if constexpr (kSetsDerivatives<K, T>) RadialDerivatives<N>(p, ScalarOf<T>(1), by_k);
      const T factor = RadialFactor<N>(k, p[0] * p[0] + p[1] * p[1]);
      p[0] *= factor;
      p[1] *= factor;
    }
  }
};

// k1, k2, p1, p2. With 8 coefficients, k3 follows, and then k4, k5 and k6 of the denominator.
template <int N>
struct OpenCvDistortion {
  static constexpr int kSize = N;

  template <typename K, typename T>
  static OCCATOR_INLINE void Apply(const K* k, T* p, [[maybe_unused]] ScalarOf<T> (*by_k)[2]) {
    using S = ScalarOf<T>;
    const T s = p[0] * p[0] + p[1] * p[1];
    T factor;
    if constexpr (N == 4) {
      factor = RadialFactor<2>(k, s);
      if constexpr (kSetsDerivatives<K, T>) RadialDerivatives<2>(p, S(1), by_k);
    } else {
      const K numerator[3] = {k[0], k[1], k[4]};
      const T inverse = S(1) / RadialFactor<3>(k + 5, s);
      factor = RadialFactor<3>(numerator, s) * inverse;
      if constexpr (kSetsDerivatives<K, T>) {
        RadialDerivatives<2>(p, ValueOf(inverse), by_k);
        RadialDerivatives<1>(p, ValueOf(inverse) * ValueOf(s) * ValueOf(s), by_k + 4);
        RadialDerivatives<3>(p, -ValueOf(factor) * ValueOf(inverse), by_k + 5);
      }
    }
    if constexpr (kSetsDerivatives<K, T>) TangentialDerivatives(p, by_k[2], by_k[3]);
    T result[2] = {factor * p[0], factor * p[1]};
    AddTangential(k[2], k[3], p, s, result);
    p[0] = result[0];
    p[1] = result[1];
  }
};

// k1, k2, p1, p2, k3, k4, sx1, sy1.
struct ThinPrismDistortion {
  static constexpr int kSize = 8;

  template <typename K, typename T>
  static OCCATOR_INLINE void Apply(const K* k, T* p, [[maybe_unused]] ScalarOf<T> (*by_k)[2]) {
    const T s = p[0] * p[0] + p[1] * p[1];
    if constexpr (kSetsDerivatives<K, T>) {
      RadialDerivatives<2>(p, ScalarOf<T>(1), by_k);
      TangentialDerivatives(p, by_k[2], by_k[3]);
      RadialDerivatives<2>(p, ValueOf(s) * ValueOf(s), by_k + 4);
      by_k[6][0] = by_k[7][1] = ValueOf(s);
      by_k[6][1] = by_k[7][0] = 0;
    }
    const K radial[4] = {k[0], k[1], k[4], k[5]};
    const T factor = RadialFactor<4>(radial, s);
    T result[2] = {factor * p[0] + k[6] * s, factor * p[1] + k[7] * s};
    AddTangential(k[2], k[3], p, s, result);
    p[0] = result[0];
    p[1] = result[1];
  }
};

// Six radial coefficients; then p0, p1, s0, s1, s2 and s3, which act on the result of those.
struct RadTanThinPrismDistortion {
  static constexpr int kSize = 12;

  template <typename K, typename T>
  static OCCATOR_INLINE void Apply(const K* k, T* p, ScalarOf<T> (*by_k)[2]) {
    RadialDistortion<6>::Apply(k, p, by_k);
    if constexpr (kSetsDerivatives<K, T>) {
      using S = ScalarOf<T>;
      Dual<S, 2> moved[2] = {{ValueOf(p[0]), 0}, {ValueOf(p[1]), 1}};
      AddTangentialAndPrism(k + 6, moved);
      OCCATOR_UNROLL
      for (int j = 0; j < 6; ++j) {
        const S x = by_k[j][0], y = by_k[j][1];
        by_k[j][0] = moved[0].v[0] * x + moved[0].v[1] * y;
        by_k[j][1] = moved[1].v[0] * x + moved[1].v[1] * y;
      }
      TangentialDerivatives(p, by_k[7], by_k[6]);
      const S s = ValueOf(p[0] * p[0] + p[1] * p[1]);
      by_k[8][0] = by_k[10][1] = s;
      by_k[9][0] = by_k[11][1] = s * s;
      by_k[8][1] = by_k[9][1] = by_k[10][0] = by_k[11][0] = 0;
    }
    AddTangentialAndPrism(k + 6, p);
  }

  template <typename K, typename T>
  static OCCATOR_INLINE void AddTangentialAndPrism(const K* k, T* p) {
    const T s = p[0] * p[0] + p[1] * p[1];
    T result[2] = {p[0] + s * (k[2] + k[3] * s), p[1] + s * (k[4] + k[5] * s)};
    AddTangential(k[1], k[0], p, s, result);
    p[0] = result[0];
    p[1] = result[1];
  }
};

// The intrinsics are one or two focal lengths, the principal point, and the distortion's
// coefficients.
template <int kFocal, bool kFisheye, typename Distortion>
struct ColmapCamera {
  static constexpr int kNumFocalLengths = kFocal;
  static constexpr int kSize = kFocal + 2 + Distortion::kSize;

  // Where the camera sees a point of its own frame.
  template <typename T>
  static OCCATOR_INLINE void Project(const T* intrinsics, const T* point, T* pixel) {
    const T inverse_depth = ScalarOf<T>(1) / point[2];
    T p[2] = {point[0] * inverse_depth, point[1] * inverse_depth};
    Distort(intrinsics + kFocal + 2, p, nullptr);
    pixel[0] = intrinsics[0] * p[0] + intrinsics[kFocal];
    pixel[1] = intrinsics[kFocal - 1] * p[1] + intrinsics[kFocal + 1];
  }

  // The same with its row-major Jacobians, 2 by kSize and 2 by 3.
  static OCCATOR_INLINE void Project(const double* intrinsics, const double* point, double* pixel,
                                     double* by_intrinsics, double (*by_point)[3]) {
    const double inverse_depth = 1 / point[2];
    const double x = point[0] * inverse_depth, y = point[1] * inverse_depth;
    const double focal[2] = {intrinsics[0], intrinsics[kFocal - 1]};
    const double centre[2] = {intrinsics[kFocal], intrinsics[kFocal + 1]};
    Dual<double, 2> p[2] = {{x, 0}, {y, 1}};
    // One more, because an array cannot be empty.
    double by_k[Distortion::kSize + 1][2];
    Distort(intrinsics + kFocal + 2, p, by_k);
    OCCATOR_UNROLL
    for (int i = 0; i < 2; ++i) {
      pixel[i] = focal[i] * p[i].a + centre[i];
      by_point[i][0] = focal[i] * inverse_depth * p[i].v[0];
      by_point[i][1] = focal[i] * inverse_depth * p[i].v[1];
      by_point[i][2] = -(by_point[i][0] * x + by_point[i][1] * y);
      double* row = by_intrinsics + kSize * i;
      row[0] = kFocal == 1 || i == 0 ? p[i].a : 0;
      if constexpr (kFocal == 2) row[1] = i == 1 ? p[i].a : 0;
      row[kFocal] = i == 0 ? 1 : 0;
      row[kFocal + 1] = i == 1 ? 1 : 0;
      OCCATOR_UNROLL
      for (int j = kFocal + 2; j < kSize; ++j) row[j] = focal[i] * by_k[j - kFocal - 2][i];
    }
  }

 private:
  template <typename K, typename T>
  static OCCATOR_INLINE void Distort(const K* k, T* p, ScalarOf<T> (*by_k)[2]) {
    using S = ScalarOf<T>;
    if constexpr (kFisheye) {
      const T s = p[0] * p[0] + p[1] * p[1];
      // The series has a derivative on the axis, where the square root has none.
      T factor = S(1) - S(1.0 / 3) * s;
      if (s > S(1e-8)) {
        const T radius = sqrt(s);
        factor = atan(radius) / radius;
      }
      p[0] *= factor;
      p[1] *= factor;
    }
    Distortion::Apply(k, p, by_k);
  }
};

}  // namespace internal

namespace colmap {

// f, cx, cy; then k for SimpleRadial, and k1, k2 for Radial.
using SimplePinhole = internal::ColmapCamera<1, false, internal::RadialDistortion<0>>;
using SimpleRadial = internal::ColmapCamera<1, false, internal::RadialDistortion<1>>;
using Radial = internal::ColmapCamera<1, false, internal::RadialDistortion<2>>;
// fx, fy, cx, cy; then k1, k2, p1, p2 for OpenCv, and also k3 … k6 for FullOpenCv.
using Pinhole = internal::ColmapCamera<2, false, internal::RadialDistortion<0>>;
using OpenCv = internal::ColmapCamera<2, false, internal::OpenCvDistortion<4>>;
using FullOpenCv = internal::ColmapCamera<2, false, internal::OpenCvDistortion<8>>;

// The parameters of SimplePinhole, SimpleRadial, Radial and Pinhole.
using SimpleFisheye = internal::ColmapCamera<1, true, internal::RadialDistortion<0>>;
using SimpleRadialFisheye = internal::ColmapCamera<1, true, internal::RadialDistortion<1>>;
using RadialFisheye = internal::ColmapCamera<1, true, internal::RadialDistortion<2>>;
using Fisheye = internal::ColmapCamera<2, true, internal::RadialDistortion<0>>;
// fx, fy, cx, cy, k1 … k4.
using OpenCvFisheye = internal::ColmapCamera<2, true, internal::RadialDistortion<4>>;
// fx, fy, cx, cy, k1, k2, p1, p2, k3, k4, sx1, sy1.
using ThinPrismFisheye = internal::ColmapCamera<2, true, internal::ThinPrismDistortion>;
// fx, fy, cx, cy, k0 … k5, p0, p1, s0 … s3.
using RadTanThinPrismFisheye = internal::ColmapCamera<2, true, internal::RadTanThinPrismDistortion>;

}  // namespace colmap
}  // namespace occator

#endif  // OCCATOR_RESIDUALS_COLMAP_CAMERAS_H_
