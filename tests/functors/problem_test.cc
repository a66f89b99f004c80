// Users' own functors in an occator::Problem: where they run, and that the result is right there.

#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include "internal/device/array.h"
#include "tests/functors/user_functors.h"
#include "tests/support/backend.h"
#include "tests/support/status.h"

namespace occator::test {

bool HostDecay::operator()(const double* p, double* residual) const { return decay(p, residual); }
bool HostDecay::operator()(const Dual<double, 2>* p, Dual<double, 2>* residual) const {
  return decay(p, residual);
}
double MiscompiledDecay::Opaque(double x) { return x; }

namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Fits curves a exp(b t) to exact samples.
class FunctorTest : public BackendTest {
 protected:
  static constexpr int kCurves = 30;
  static constexpr int kSamples = 10;

  static double TrueValue(int i) { return i % 2 == 0 ? 1 + 0.05 * i : -0.02 * i; }

  FunctorTest() {
    for (int curve = 0; curve < kCurves; ++curve) {
      for (int i = 0; i < kSamples; ++i) {
        const double t = 0.2 * i;
        decays_.push_back({t, TrueValue(2 * curve) * std::exp(TrueValue(2 * curve + 1) * t)});
        indices_.push_back(curve);
      }
    }
  }

  template <typename Functor, typename Make>
  std::vector<Functor> Each(const Make& make) const {
    std::vector<Functor> functors;
    for (const Decay& decay : decays_) functors.push_back(make(decay));
    return functors;
  }
  template <typename Functor>
  BatchId Add(Span<const Functor> functors) {
    if (curves_.index < 0) curves_ = problem_.AddParameters(values_, 2);
    return AddDecays(problem_, functors, {curves_, indices_});
  }
  Status Solve(int device) {
    for (size_t i = 0; i < values_.size(); ++i) values_[i] = i % 2 == 0 ? 1 : 0;
    SolverOptions options;
    options.devices = {device};
    options.num_threads = 2;
    return problem_.Solve(options, &summary_);
  }
  void ExpectFit() {
    ASSERT_OK(Solve(device_id()));
    for (int i = 0; i < 2 * kCurves; ++i) ASSERT_NEAR(values_[i], TrueValue(i), 1e-7) << i;
  }
  void ExpectWarning(const char* text) const {
    if (device_id() == kHost) {
      EXPECT_THAT(summary_.warnings, IsEmpty());
    } else {
      EXPECT_THAT(summary_.warnings, ElementsAre(HasSubstr(text)));
    }
  }

  std::vector<Decay> decays_;
  std::vector<int> indices_;
  std::vector<double> values_ = std::vector<double>(2 * kCurves);
  Problem problem_;
  ParameterArrayId curves_;
  SolverSummary summary_;
};

TEST_P(FunctorTest, AutomaticAndAnalyticDerivativesTakeTheSameStepsOnTheDevice) {
  Add<Decay>(decays_);
  ExpectFit();
  const SolverSummary automatic = summary_;
  EXPECT_THAT(automatic.batch_devices, ElementsAre(device_id()));

  const auto analytic = Each<AnalyticDecay>([](Decay it) { return AnalyticDecay{it.t, it.y}; });
  problem_ = {};
  curves_ = {};
  Add<AnalyticDecay>(analytic);
  ExpectFit();
  EXPECT_THAT(summary_.batch_devices, ElementsAre(device_id()));
  EXPECT_THAT(summary_.warnings, IsEmpty());
  EXPECT_NEAR(summary_.iterations[2].cost / automatic.iterations[2].cost, 1, 1e-9);
}

TEST_P(FunctorTest, FunctorsWithHostCodeStayOnTheCpuBesideOthers) {
  const auto marked = Each<HostDecay>([](Decay it) { return HostDecay{it}; });
  const auto owning = Each<OwningDecay>([](Decay it) { return OwningDecay{{it}}; });
  Add<HostDecay>(marked);
  Add<Decay>(decays_);
  Add<OwningDecay>(owning);
  ExpectFit();
  EXPECT_THAT(summary_.batch_devices, ElementsAre(kHost, device_id(), kHost));
  EXPECT_THAT(summary_.warnings, IsEmpty());
}

TEST_P(FunctorTest, OnePointerToTheHostKeepsABatchThereForAsLongAsItIsSet) {
  auto functors = Each<PointingDecay>([](Decay it) { return PointingDecay{it, nullptr}; });
  Add<PointingDecay>(functors);
  const double offset = 0.5;
  for (const bool points : {false, true, false}) {
    functors[217] = {{decays_[217].t, decays_[217].y + (points ? offset : 0)},
                     points ? &offset : nullptr};
    ExpectFit();
    EXPECT_THAT(summary_.batch_devices, ElementsAre(points ? kHost : device_id()));
    if (points) ExpectWarning("residual batch 0 was evaluated on the CPU, since its functors hold");
  }
}

TEST_P(FunctorTest, FunctorsInTheMemoryOfTheDeviceAreSearchedAndChecked) {
  const double zero = 0;
  const auto pointing = Each<PointingDecay>([&](Decay it) { return PointingDecay{it, &zero}; });
  const internal::Array<PointingDecay> first(queue(), pointing);
  const internal::Array<Decay> second(queue(), decays_);
  Add<PointingDecay>(first);
  Add<Decay>(second);
  ExpectFit();
  EXPECT_THAT(summary_.batch_devices, ElementsAre(kHost, device_id()));
}

TEST_P(FunctorTest, APointerToAGpuRunsThereAndIsRefusedOnTheCpu) {
  if (device_id() == kHost) GTEST_SKIP() << "needs a GPU's memory";
  const internal::Array<double> offset(queue(), std::vector{0.5});
  const auto functors = Each<PointingDecay>([&](Decay it) {
    return PointingDecay{{it.t, it.y + 0.5}, offset.data()};
  });
  Add<PointingDecay>(functors);
  ExpectFit();
  EXPECT_THAT(summary_.batch_devices, ElementsAre(device_id()));
  EXPECT_TRUE(FailedWith(Solve(kHost), StatusCode::kInvalidInput, "point into a GPU's memory"));
}

TEST_P(FunctorTest, IntegersAndPointersThatAreNotFollowedDoNotHoldABatchBack) {
  int count = 0;
  auto labelled = Each<LabelledDecay>([&](Decay it) {
    return LabelledDecay{it, 7, 100 + ++count};
  });
  // By chance, one pair of integers is an address.
  const auto address = reinterpret_cast<uintptr_t>(&count);
  labelled[0].image = static_cast<int>(address);
  labelled[0].point = static_cast<int>(address >> 32);
  const auto named = Each<NamedDecay>([](Decay it) { return NamedDecay{it, "sample"}; });
  Add<LabelledDecay>(labelled);
  Add<NamedDecay>(named);
  ExpectFit();
  EXPECT_THAT(summary_.batch_devices, ElementsAre(device_id(), device_id()));
}

TEST_P(FunctorTest, AKernelThatNvccMiscompiledIsNotUsed) {
  if (GetParam() != Backend::kCuda) GTEST_SKIP() << "needs a real kernel";
  const auto functors = Each<MiscompiledDecay>([](Decay it) { return MiscompiledDecay{it}; });
  Add<MiscompiledDecay>(functors);
  ExpectFit();
}

TEST_P(FunctorTest, OwnLossesAndManifoldsRunWhereTheyCan) {
  curves_ = problem_.AddParameters(values_, MakeOwnManifold());
  const double factor = 3;
  problem_.SetLoss(Add<Decay>(decays_), MakeOwnLoss(nullptr));
  problem_.SetLoss(Add<Decay>(decays_), MakeOwnLoss(&factor));
  ExpectFit();
  double cost = 0;
  for (const Decay& it : decays_) cost += (1 + factor) * std::log1p((1 - it.y) * (1 - it.y)) / 2;
  EXPECT_NEAR(summary_.initial_cost, cost, 1e-10 * cost);
  EXPECT_THAT(summary_.batch_devices, ElementsAre(device_id(), kHost));
  ExpectWarning("residual batch 1 was evaluated on the CPU, since its loss holds a pointer");
}

TEST_P(FunctorTest, ManyParametersAreDifferentiatedInSeveralPasses) {
  std::vector<double> a(20), b(7);
  const std::vector<Wide> functors = {{2}};
  const std::vector<int> first = {0};
  const ParameterArrayId a_id = problem_.AddParameters(a, 20);
  AddWide(problem_, functors, {a_id, first}, {problem_.AddParameters(b, 7), first});
  ASSERT_OK(Solve(device_id()));
  // The residuals are linear, so exact derivatives predict the decrease exactly.
  EXPECT_NEAR(summary_.iterations[1].relative_decrease, 1, 1e-10);
  for (int i = 0; i < 27; ++i) EXPECT_NEAR(i < 20 ? a[i] : b[i - 20], 1.0 / (i + 1), 1e-7) << i;
  EXPECT_THAT(summary_.batch_devices, ElementsAre(device_id()));
}

// On a fake GPU, these do what a faulty kernel would.
enum class Fault { kWritesNothing, kWrongResidual, kWrongJacobian };

bool IsOnFakeGpu(const double* result) { return internal::DeviceOf(result) != kHost; }

class FaultyBatch final : public ResidualBatch {
 public:
  FaultyBatch(Span<const Decay> decays, Fault fault) : batch_(decays), fault_(fault) {}

  Shape shape() const override {
    Shape shape = batch_.shape();
    shape.runs_on_gpu = shape.needs_check = true;
    return shape;
  }
  void EvaluateOnHost(const ResidualRange& range) const override {
    const bool fails = IsOnFakeGpu(range.residuals);
    if (fails && fault_ == Fault::kWritesNothing) return;
    batch_.EvaluateOnHost(range);
    if (fails && fault_ == Fault::kWrongResidual && !range.jacobians) range.residuals[3] += 1e-4;
    if (fails && fault_ == Fault::kWrongJacobian && range.jacobians) {
      static_cast<double*>(range.jacobians[0])[7] *= 1.01;
    }
  }

 private:
  internal::FunctorBatch<Decay, false, internal::GivenSizes<1, 2>> batch_;
  Fault fault_;
};

struct FaultyLoss final : Loss {
  FunctionTraits traits() const override { return {true, true, true, /*needs_check=*/true}; }
  void EvaluateOnHost(const LossRange& range) const override {
    if (!IsOnFakeGpu(range.rho)) MakeLoss(CauchyLoss(1))->EvaluateOnHost(range);
  }
};

struct FaultyManifold final : Manifold {
  Shape shape() const override { return {{true, true, true, /*needs_check=*/true}, 2, 2}; }
  void EvaluateOnHost(const ManifoldRange& range) const override {
    if (!IsOnFakeGpu(range.result)) MakeOwnManifold()->EvaluateOnHost(range);
  }
};

class FaultyKernelTest : public FunctorTest {};

TEST_P(FaultyKernelTest, ABatchThatDiffersOnTheGpuIsEvaluatedOnTheCpu) {
  for (const Fault fault : {Fault::kWritesNothing, Fault::kWrongResidual, Fault::kWrongJacobian}) {
    problem_ = {};
    problem_.AddResiduals(std::make_unique<FaultyBatch>(decays_, fault),
                          {{problem_.AddParameters(values_, 2), indices_}});
    for (int solve = 0; solve < 2; ++solve) {
      ExpectFit();
      EXPECT_THAT(summary_.batch_devices, ElementsAre(kHost));
      ExpectWarning("its functors give other results on the GPU than on the CPU");
    }
  }
}

TEST_P(FaultyKernelTest, SoIsOneWhoseLossDiffers) {
  problem_.SetLoss(Add<Decay>(decays_), std::make_unique<FaultyLoss>());
  ExpectFit();
  EXPECT_THAT(summary_.batch_devices, ElementsAre(kHost));
  ExpectWarning("its loss gives other results");
}

TEST_P(FaultyKernelTest, AManifoldThatDiffersFailsByName) {
  curves_ = problem_.AddParameters(values_, std::make_unique<FaultyManifold>());
  Add<Decay>(decays_);
  EXPECT_TRUE(FailedWith(Solve(device_id()), StatusCode::kInvalidInput,
                         "the manifold of parameter array 0 gives other results"));
  EXPECT_THAT(values_[0], DoubleNear(1, 0));
}

OCCATOR_ON_EVERY_BACKEND(FunctorTest);
INSTANTIATE_TEST_SUITE_P(, FaultyKernelTest, ::testing::Values(Backend::kFake), BackendName);

}  // namespace
}  // namespace occator::test
