// The Jacobians of COLMAP's cameras. tests/problems checks their values.

#include "occator/residuals/colmap.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <random>
#include <vector>

#include "ceres/jet.h"

namespace occator::test {
namespace {

// The frame's pose, the point, the intrinsics and the camera's pose on the rig.
template <typename T>
struct ColmapBlocks {
  T values[4][16];
};
using ColmapJet = ceres::Jet<double, 1>;

// What is compiled for each functor. The checks are compiled once.
struct ColmapCalls {
  template <typename T>
  using Call = void (*)(const ColmapBlocks<T>&, T*);

  std::vector<int> sizes;
  int num_focal_lengths;
  Call<double> residuals;
  Call<ColmapJet> jets;
  void (*evaluate)(const double* const*, double*, double* const*);
};

template <typename Functor, typename T>
void CallColmap(const ColmapBlocks<T>& x, T* residuals) {
  if constexpr (std::size(Functor::kParameterSizes) == 4) {
    Functor{3, 4}(x.values[0], x.values[1], x.values[2], x.values[3], residuals);
  } else {
    Functor{3, 4}(x.values[0], x.values[1], x.values[2], residuals);
  }
}

template <typename Camera, template <typename> class Observation = ColmapObservation>
ColmapCalls CallsOf() {
  using Functor = Observation<Camera>;
  return {{std::begin(Functor::kParameterSizes), std::end(Functor::kParameterSizes)},
          Camera::kNumFocalLengths,
          CallColmap<Functor, double>,
          CallColmap<Functor, ColmapJet>,
          [](const double* const* x, double* residuals, double* const* jacobians) {
            Functor{3, 4}.Evaluate(x, residuals, jacobians);
          }};
}

void ExpectColmapJacobians(const ColmapCalls& calls, const ColmapBlocks<double>& x) {
  const double* const parameters[] = {x.values[0], x.values[1], x.values[2], x.values[3]};
  double storage[4][2 * 16];
  std::fill_n(storage[0], 2 * 16, NAN);
  for (int k = 1; k < 4; ++k) std::copy_n(storage[0], 2 * 16, storage[k]);
  double* const jacobians[] = {storage[0], storage[1], storage[2], storage[3]};
  double residuals[2];
  calls.evaluate(parameters, residuals, jacobians);
  for (size_t block = 0; block < calls.sizes.size(); ++block) {
    for (int column = 0; column < calls.sizes[block]; ++column) {
      SCOPED_TRACE(testing::Message() << "block " << block << ", column " << column);
      ColmapBlocks<ColmapJet> moving;
      for (int i = 0; i < 4 * 16; ++i)
        moving.values[i / 16][i % 16] = ColmapJet(x.values[i / 16][i % 16]);
      moving.values[block][column].v[0] = 1;
      ColmapJet exact[2];
      calls.jets(moving, exact);
      double nearby[2][2];
      for (int side = 0; side < 2; ++side) {
        ColmapBlocks<double> moved = x;
        moved.values[block][column] += side == 0 ? -1e-6 : 1e-6;
        calls.residuals(moved, nearby[side]);
      }
      for (int row = 0; row < 2; ++row) {
        const double derivative = storage[block][row * calls.sizes[block] + column];
        EXPECT_NEAR(residuals[row], exact[row].a, 1e-12);
        EXPECT_NEAR(derivative, exact[row].v[0], 1e-12);
        EXPECT_NEAR(derivative, (nearby[1][row] - nearby[0][row]) / 2e-6, 1e-7);
      }
    }
  }
}

TEST(ColmapModelsTest, JacobiansAgreeWithJetsAndFiniteDifferences) {
  using namespace colmap;  // NOLINT(google-build-using-namespace)
  std::mt19937 random(3);
  std::uniform_real_distribution<double> small(-0.2, 0.2);
  int index = 0;
  for (const ColmapCalls& calls :
       {CallsOf<SimplePinhole>(), CallsOf<Pinhole>(), CallsOf<SimpleRadial>(), CallsOf<Radial>(),
        CallsOf<OpenCv>(), CallsOf<FullOpenCv>(), CallsOf<SimpleFisheye>(), CallsOf<Fisheye>(),
        CallsOf<SimpleRadialFisheye>(), CallsOf<RadialFisheye>(), CallsOf<OpenCvFisheye>(),
        CallsOf<ThinPrismFisheye>(), CallsOf<RadTanThinPrismFisheye>(),
        CallsOf<OpenCv, ColmapRigObservation>()}) {
    SCOPED_TRACE(index++);
    ColmapBlocks<double> x;
    for (auto& block : x.values) std::generate_n(block, 16, [&] { return small(random); });
    x.values[0][6] = x.values[3][6] = 0.98;
    x.values[1][0] += 1;
    x.values[1][1] -= 0.8;
    x.values[1][2] += 3;
    for (int i = 0; i < calls.num_focal_lengths; ++i) x.values[2][i] += 2;
    ExpectColmapJacobians(calls, x);

    // On the optical axis.
    std::fill_n(x.values[0], 6, 0);
    std::fill_n(x.values[1], 2, 0);
    ExpectColmapJacobians(calls, x);
  }
}

}  // namespace
}  // namespace occator::test
