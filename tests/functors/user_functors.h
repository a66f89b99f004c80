// Functors as users write them. user_functors.cu compiles them, with nvcc where there is one.

#ifndef OCCATOR_TESTS_FUNCTORS_USER_FUNCTORS_H_
#define OCCATOR_TESTS_FUNCTORS_USER_FUNCTORS_H_

#include <memory>
#include <vector>

#include "occator/least_squares.h"

namespace occator::test {

// Each of these is the residual a exp(b t) − y of the block (a, b). They do not state their sizes.
struct Decay {
  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* p, T* residual) const {
    residual[0] = p[0] * occator::exp(p[1] * t) - y;
    return true;
  }

  double t;
  double y;
};

// As a ceres::SizedCostFunction would have it.
struct AnalyticDecay {
  OCCATOR_HOST_DEVICE bool Evaluate(const double* const* p, double* residual,
                                    double** jacobians) const {
    const double decay = std::exp(p[0][1] * t);
    residual[0] = p[0][0] * decay - y;
    if (jacobians == nullptr) return true;
    jacobians[0][0] = decay;
    jacobians[0][1] = p[0][0] * t * decay;
    return true;
  }

  double t;
  double y;
};

// Adds the offset, if there is one.
struct PointingDecay {
  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* p, T* residual) const {
    decay(p, residual);
    if (offset != nullptr) residual[0] += *offset;
    return true;
  }

  Decay decay;
  const double* offset;
};

// Its integers may look like an address, and its pointer is never followed.
struct LabelledDecay : Decay {
  int image;
  int point;
};
struct NamedDecay : Decay {
  static constexpr bool kRunsOnGpu = true;
  const char* name;
};

// These two call host code.
struct HostDecay {
  static constexpr bool kRunsOnGpu = false;
  bool operator()(const double* p, double* residual) const;
  bool operator()(const Dual<double, 2>* p, Dual<double, 2>* residual) const;

  Decay decay;
};
struct OwningDecay {
  template <typename T>
  bool operator()(const T* p, T* residual) const {
    return decays.at(0)(p, residual);
  }

  std::vector<Decay> decays;
};

// nvcc does not notice that it calls host code through a constexpr function, and drops the call.
struct MiscompiledDecay {
  static double Opaque(double x);
  static constexpr double Keep(double x) { return x > 0 ? Opaque(x) : 0; }

  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* p, T* residual) const {
    return Decay{decay.t, Keep(decay.y)}(p, residual);
  }

  Decay decay;
};

// Residual i is (i + 1) x_i + x_0 − y, for more parameters than one pass differentiates.
struct Wide {
  static constexpr int kNumResiduals = 27;
  static constexpr int kParameterSizes[] = {20, 7};

  template <typename T>
  OCCATOR_HOST_DEVICE bool operator()(const T* a, const T* b, T* residuals) const {
    for (int i = 0; i < kNumResiduals; ++i) {
      residuals[i] = (i + 1.0) * (i < 20 ? a[i] : b[i - 20]) + a[0] - y;
    }
    return true;
  }

  double y;
};

// Cauchy's, times the factor if there is one.
struct OwnLoss {
  OCCATOR_HOST_DEVICE void Evaluate(double s, double* rho) const {
    const double scale = factor != nullptr ? *factor : 1;
    rho[0] = scale * std::log1p(s);
    rho[1] = scale / (1 + s);
    rho[2] = -rho[1] / (1 + s);
  }

  const double* factor;
};

// Keeps a positive.
struct OwnManifold {
  static constexpr int kSize = 2;
  static constexpr int kTangentSize = 2;

  template <typename T>
  OCCATOR_HOST_DEVICE bool Plus(const T* x, const T* delta, T* result) const {
    result[0] = x[0] * occator::exp(delta[0]);
    result[1] = x[1] + delta[1];
    return true;
  }
};

template <typename Functor>
BatchId AddDecays(Problem& problem, Span<const Functor> functors, const Argument& curves);
BatchId AddWide(Problem& problem, Span<const Wide> functors, const Argument& a, const Argument& b);
std::unique_ptr<Loss> MakeOwnLoss(const double* factor);
std::unique_ptr<Manifold> MakeOwnManifold();

}  // namespace occator::test

#endif  // OCCATOR_TESTS_FUNCTORS_USER_FUNCTORS_H_
