#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "internal/cholesky/cholmod/cholmod_backend.h"
#include "internal/cholesky/multifrontal/factorizer.h"
#include "internal/device/link.h"
#include "tests/cholesky/factorizer_cases.h"
#include "tests/cholesky/far_offsets.h"
#include "tests/support/backend.h"
#include "tests/support/fake_gpus.h"

namespace occator::test {
namespace {

using internal::FactorLayout;
using internal::MultifrontalOptions;
using internal::ScopedLinkRoute;

template <typename T>
FactorizerRig<T> Multifrontal(const LowerMatrix& matrix, const FactorLayout& layout,
                              const std::vector<int>& devices,
                              const MultifrontalOptions& options = {false, 2}) {
  return {internal::PlanMultifrontal<T>(matrix.pattern, layout, options), layout, devices,
          /*takes_host_values=*/false};
}

struct CholmodsFactor {
  Shares<double> factor;
  double log_determinant;
};

CholmodsFactor ByCholmod(const LowerMatrix& matrix, const FactorLayout& layout) {
  FactorizerRig rig(internal::PlanCholmod<double>(matrix.pattern, layout, 1), layout,
                    std::vector<int>(layout.num_shares(), kHost), /*takes_host_values=*/true);
  const double log_determinant = rig.Factorize(matrix.values).log_determinant;
  return {rig.Download(), log_determinant};
}

template <typename T>
void ExpectToMatch(FactorizerRig<T> rig, const LowerMatrix& matrix, const CholmodsFactor& expected,
                   double tolerance) {
  const internal::FactorizationResult result = rig.Factorize(matrix.values);
  EXPECT_EQ(result.failed_column, -1);
  EXPECT_NEAR(result.log_determinant, expected.log_determinant,
              tolerance * 10 * matrix.pattern.num_rows());
  EXPECT_LT(RelativeDifference(rig.Download(), expected.factor), tolerance);
}

// Dense blocks of `width` and `below` rows, and one more row that keeps them apart as supernodes.
LowerMatrix OneFront(int width, int below) {
  return DominantMatrix(width + below + 1, [=](int j) {
    std::vector<int> rows(width + below - j - (j < width ? 1 : 0));
    std::iota(rows.begin(), rows.end(), j + 1);
    return rows;
  });
}

// So many copies of a matrix, side by side, that their small fronts go to a warp each.
LowerMatrix ManyOf(const LowerMatrix& one) {
  constexpr int kCopies = 131;
  const internal::LowerPattern& pattern = one.pattern;
  const int size = pattern.num_rows();
  return DominantMatrix(kCopies * size, [&](int j) {
    std::vector<int> rows(pattern.rows.begin() + pattern.offsets[j % size] + 1,
                          pattern.rows.begin() + pattern.offsets[j % size + 1]);
    for (int& row : rows) row += j - j % size;
    return rows;
  });
}

class MultifrontalTest : public BackendTest {
 protected:
  void ExpectToMatchCholmod(const LowerMatrix& matrix, const LayoutOptions& options,
                            int64_t least_workspace = 1 << 22, bool in_pairs = false) const {
    const FactorLayout layout = MakeLayout(matrix, options);
    const CholmodsFactor expected = ByCholmod(matrix, layout);
    const std::vector<int> devices(options.num_shares, device_id());
    MultifrontalOptions how = {false, 2, least_workspace};
    if (in_pairs) how.least_work_for_pairs = 0;
    ExpectToMatch(Multifrontal<double>(matrix, layout, devices, how), matrix, expected, 1e-14);
    ExpectToMatch(Multifrontal<float>(matrix, layout, devices, how), matrix, expected, 6e-8);
    how.in_float = true;
    ExpectToMatch(Multifrontal<float>(matrix, layout, devices, how), matrix, expected, 5e-6);
  }
};

TEST_P(MultifrontalTest, MatchesCholmodOnFrontsAroundEveryTileSize) {
  for (const int width : {1, 15, 16, 31, 33, 63, 64, 65, 131}) {
    for (const int below : {0, 1, 17, 31, 64, 129}) {
      SCOPED_TRACE(testing::Message() << width << " pivots and " << below << " rows below");
      ExpectToMatchCholmod(OneFront(width, below), {/*keep_order=*/true, /*amalgamation=*/0});
    }
  }
}

TEST_P(MultifrontalTest, MatchesCholmodOnManySmallFronts) {
  for (const auto& [width, below] :
       {std::pair(2, 1), {4, 8}, {7, 25}, {30, 3}, {35, 18}, {3, 53}, {54, 2}}) {
    SCOPED_TRACE(testing::Message() << width << " pivots and " << below << " rows below");
    ExpectToMatchCholmod(ManyOf(OneFront(width, below)), {/*keep_order=*/true, /*amalgamation=*/0});
  }
}

// One front gets a thread block and many get a warp each, which take the norms in different ways.
TEST_P(MultifrontalTest, MeasuresTheSameGrowthInOneSmallFrontAsInMany) {
  LowerMatrix one = BandMatrix(38, 38);
  for (int j = 0; j < 38; ++j) {
    for (int i = j; i < 38; ++i) {
      one.values[one.pattern.offsets[j] + i - j] = std::exp(-(i - j) * (i - j) / 8.0);
    }
  }
  LowerMatrix many = ManyOf(one);
  for (size_t k = 0; k < many.values.size(); ++k)
    many.values[k] = one.values[k % one.values.size()];
  const auto measure = [&](const LowerMatrix& matrix) {
    const FactorLayout layout = MakeLayout(matrix, {/*keep_order=*/true, /*amalgamation=*/0});
    return Multifrontal<double>(matrix, layout, {device_id()}).Factorize(matrix.values);
  };
  const internal::FactorizationResult expected = measure(one);
  const internal::FactorizationResult result = measure(many);
  EXPECT_GT(expected.growth, 10);
  EXPECT_NEAR(result.growth, expected.growth, 1e-3 * expected.growth);
}

// CHOLMOD's growth comes from the finished L, and not from tiles.
TEST_P(MultifrontalTest, MeasuresTheSameGrowthAsCholmod) {
  for (const auto& [width, below] : {std::pair(40, 20), {64, 64}, {100, 70}, {200, 30}}) {
    LowerMatrix matrix = OneFront(width, below);
    const internal::LowerPattern& pattern = matrix.pattern;
    for (int j = 0; j < pattern.num_rows(); ++j) {
      for (int k = pattern.offsets[j]; k < pattern.offsets[j + 1]; ++k) {
        const int i = pattern.rows[k];
        // The rows below have the larger scale, so they decide the columns of L.
        const double scale = (i < width ? 1 : 30) * (j < width ? 1 : 30);
        matrix.values[k] = scale * std::exp(-(i - j) * (i - j) / 6.0);
      }
    }
    const FactorLayout layout = MakeLayout(matrix, {/*keep_order=*/true, /*amalgamation=*/0});
    const internal::FactorizationResult expected =
        FactorizerRig(internal::PlanCholmod<double>(pattern, layout, 1), layout, {kHost}, true)
            .Factorize(matrix.values);
    const internal::FactorizationResult result =
        Multifrontal<double>(matrix, layout, {device_id()}).Factorize(matrix.values);
    EXPECT_GT(expected.local_growth, 10) << width;
    EXPECT_NEAR(result.growth, expected.growth, 1e-3 * expected.growth) << width;
    EXPECT_NEAR(result.local_growth, expected.local_growth, 1e-3 * expected.local_growth) << width;
  }
}

// Every kind of task, in few enough for a race checker.
TEST_P(MultifrontalTest, MatchesCholmodOnASmallTreeAndALongSum) {
  ExpectToMatchCholmod(GridMatrix(8, 7, 6), {false, /*amalgamation=*/1000});
  ExpectToMatchCholmod(ArrowMatrix(400, 5), {/*keep_order=*/true, /*amalgamation=*/0});
  ExpectToMatchCholmod(OneFront(515, 3), {/*keep_order=*/true, /*amalgamation=*/0});
}

TEST_P(MultifrontalTest, MatchesCholmodOnGrids) {
  ExpectToMatchCholmod(GridMatrix(40, 37, 1), {false, /*amalgamation=*/0});
  ExpectToMatchCholmod(GridMatrix(13, 12, 11), {});
  ExpectToMatchCholmod(GridMatrix(11, 10, 9), {false, /*amalgamation=*/20000});
}

TEST_P(MultifrontalTest, MatchesCholmodOnChainsForestsAndStars) {
  ExpectToMatchCholmod(BandMatrix(0, 0), {});
  ExpectToMatchCholmod(BandMatrix(301, 0), {});
  ExpectToMatchCholmod(BandMatrix(400, 1), {/*keep_order=*/true, /*amalgamation=*/0});
  ExpectToMatchCholmod(BandMatrix(400, 70), {/*keep_order=*/true});
  ExpectToMatchCholmod(ArrowMatrix(3000, 150), {/*keep_order=*/true, /*amalgamation=*/0});
  ExpectToMatchCholmod(ArrowMatrix(1000, 20), {/*keep_order=*/true, /*amalgamation=*/0});
}

TEST_P(MultifrontalTest, MatchesCholmodOnPanels) {
  for (const int max_width : {7, 64, 150}) {
    SCOPED_TRACE(max_width);
    ExpectToMatchCholmod(OneFront(290, 75), {true, 0, max_width});
    ExpectToMatchCholmod(GridMatrix(12, 11, 10), {false, 3000, max_width});
  }
}

TEST_P(MultifrontalTest, MatchesCholmodWithTilesInPairs) {
  const auto check = [&](const LowerMatrix& matrix, const LayoutOptions& options) {
    ExpectToMatchCholmod(matrix, options, 1 << 22, /*in_pairs=*/true);
  };
  check(OneFront(451, 203), {true, 0, /*max_width=*/192});
  check(OneFront(451, 203), {true, 0, /*max_width=*/64, /*num_shares=*/2});
  check(GridMatrix(15, 14, 14), {false, 3000});
  check(ArrowMatrix(3000, 400), {/*keep_order=*/true, /*amalgamation=*/0});
}

TEST_P(MultifrontalTest, MatchesCholmodWhereSumsAreTakenInParts) {
  if (GetParam() == Backend::kFake) GTEST_SKIP() << "too slow on a fake GPU";
  const LowerMatrix matrix = OneFront(2120, 130);
  const FactorLayout layout = MakeLayout(matrix, {true, 0, /*max_width=*/256});
  ExpectToMatch(Multifrontal<double>(matrix, layout, {device_id()},
                                     {false, 2, 0, 0, /*least_work_for_pairs=*/0}),
                matrix, ByCholmod(matrix, layout), 1e-14);
}

// The first share joins three panels, and sends them to the second.
TEST_P(MultifrontalTest, MatchesCholmodWhereJoinedPanelsTravel) {
  const LowerMatrix matrix = OneFront(570, 140);
  const internal::SupernodalTree tree = MakeLayout(matrix, {true, 0, /*max_width=*/128}).tree;
  std::vector<int> owners(tree.size(), 1);
  std::fill_n(owners.begin(), 3, 0);
  const FactorLayout layout = LayOutFactor(tree, owners, 2);
  const CholmodsFactor expected = ByCholmod(matrix, layout);
  for (const int64_t least_work_for_pairs : {0, 1 << 30}) {
    ExpectToMatch(Multifrontal<double>(matrix, layout, {device_id(), device_id()},
                                       {false, 2, 0, 0, least_work_for_pairs}),
                  matrix, expected, 1e-14);
  }
}

TEST_P(MultifrontalTest, MeasuresTheGrowthOfEachPanelAsCholmodDoes) {
  constexpr int kSize = 330;
  LowerMatrix matrix = BandMatrix(kSize, kSize);
  for (int j = 0; j < kSize; ++j) {
    for (int i = j; i < kSize; ++i) {
      matrix.values[matrix.pattern.offsets[j] + i - j] = std::exp(-(i - j) * (i - j) / 6.0);
    }
  }
  const FactorLayout layout = MakeLayout(matrix, {true, 0, /*max_width=*/128});
  FactorizerRig cholmod(internal::PlanCholmod<double>(matrix.pattern, layout, 1), layout, {kHost},
                        /*takes_host_values=*/true);
  const internal::FactorizationResult expected = cholmod.Factorize(matrix.values);
  const auto result = Multifrontal<double>(matrix, layout, {device_id()}).Factorize(matrix.values);
  EXPECT_GT(expected.growth, 10);
  EXPECT_NEAR(result.growth, expected.growth, 1e-3 * expected.growth);
  EXPECT_NEAR(result.local_growth, expected.local_growth, 1e-3 * expected.local_growth);
}

TEST_P(MultifrontalTest, MatchesCholmodOnSeveralSharesByBothRoutes) {
  for (const auto route : {ScopedLinkRoute::kDirect, ScopedLinkRoute::kThroughHost}) {
    if (GetParam() == Backend::kHost && route != ScopedLinkRoute::kDirect) continue;
    const ScopedLinkRoute forced(route);
    ExpectToMatchCholmod(GridMatrix(12, 11, 10), {false, 1000, 40, /*num_shares=*/4});
    ExpectToMatchCholmod(OneFront(290, 75), {true, 0, 70, /*num_shares=*/2});
  }
}

TEST_P(MultifrontalTest, MatchesCholmodWithAShareOnTheHostWhoeverComputesIt) {
  const LowerMatrix matrix = GridMatrix(13, 13, 12);
  const FactorLayout layout = MakeLayout(matrix, {false, 300, 40, /*num_shares=*/3});
  const CholmodsFactor expected = ByCholmod(matrix, layout);
  const std::vector<int> devices = {device_id(), device_id(), kHost};
  for (const int64_t out_of_core : {0, 20'000}) {
    if (out_of_core > 0 && GetParam() == Backend::kHost) continue;
    ExpectToMatch(Multifrontal<double>(matrix, layout, devices, {false, 2, 0, out_of_core}), matrix,
                  expected, 1e-14);
    ExpectToMatch(Multifrontal<float>(matrix, layout, devices, {false, 2, 0, out_of_core}), matrix,
                  expected, 6e-8);
  }
}

TEST_P(MultifrontalTest, MatchesCholmodWhenWorkspaceIsUsedAgain) {
  ExpectToMatchCholmod(GridMatrix(12, 12, 12), {false, /*amalgamation=*/0}, /*least_workspace=*/0);
}

TEST_P(MultifrontalTest, BothFactorizersWriteAtOffsetsBeyond32Bits) {
  const LowerMatrix matrix = GridMatrix(11, 10, 9);
  const FactorLayout layout = MakeLayout(matrix, {false, 1000, 70, /*num_shares=*/2});
  const FactorLayout far = MovedFar(layout);
  const CholmodsFactor expected = ByCholmod(matrix, layout);
  const auto check = [&](auto factorizer, bool takes_host_values, double tolerance) {
    ExpectToMatch(FactorizerRig(std::move(factorizer), layout, {device_id(), device_id()},
                                takes_host_values, /*is_far=*/true),
                  matrix, expected, tolerance);
  };
  check(internal::PlanMultifrontal<double>(matrix.pattern, far, {false, 2}), false, 1e-14);
  check(internal::PlanMultifrontal<float>(matrix.pattern, far, {false, 2}), false, 6e-8);
  check(internal::PlanMultifrontal<float>(matrix.pattern, far, {true, 2}), false, 5e-6);
  check(internal::PlanCholmod<double>(matrix.pattern, far, 2), true, 1e-14);
}

TEST(MultifrontalPlanTest, KeepsItsWorkspaceUnderThreeQuartersOfTheFactor) {
  const LowerMatrix matrix = GridMatrix(30, 29, 28);
  const FactorLayout layout = MakeLayout(matrix);
  const auto bytes = [&](int64_t least_workspace) {
    return internal::PlanMultifrontal<double>(matrix.pattern, layout, {false, 1, least_workspace})
        ->workspace_bytes(0);
  };
  EXPECT_LT(bytes(0), 6 * layout.share_size[0]);
  EXPECT_GT(bytes(1 << 30), 8 * layout.share_size[0]);
}

TEST_P(MultifrontalTest, NamesTheFirstBadPivotAndThenGivesTheSameBitsAgain) {
  const LowerMatrix matrix = GridMatrix(11, 10, 9);
  for (const int num_shares : {1, 3}) {
    const FactorLayout layout = MakeLayout(matrix, {false, 300, 100, num_shares});
    auto rig = Multifrontal<double>(matrix, layout, std::vector<int>(num_shares, device_id()));
    const double log_determinant = rig.Factorize(matrix.values).log_determinant;
    const Shares<double> factor = rig.Download();
    for (const double bad : {0.0, -1.0, std::numeric_limits<double>::quiet_NaN()}) {
      for (const int column : {0, 333, 900, 989}) {
        LowerMatrix broken = matrix;
        broken.diagonal(layout.tree.order[column]) = bad;
        broken.diagonal(layout.tree.order[989]) = bad;
        EXPECT_EQ(rig.Factorize(broken.values).failed_column, column) << bad;
      }
      EXPECT_EQ(rig.Factorize(matrix.values).log_determinant, log_determinant);
      EXPECT_TRUE(rig.Download() == factor);
    }
  }
}

TEST_P(MultifrontalTest, FactorizesAKernelMatrixThatIsBarelyDefinite) {
  constexpr int kSize = 300;
  LowerMatrix matrix = BandMatrix(kSize, kSize);
  for (int j = 0; j < kSize; ++j) {
    for (int i = j; i < kSize; ++i) {
      const double distance = (i - j) / (kSize - 1.0);
      matrix.values[matrix.pattern.offsets[j] + i - j] = std::exp(-distance * distance / 0.02);
    }
    matrix.diagonal(j) += 1e-12;
  }
  const FactorLayout layout = MakeLayout(matrix, {/*keep_order=*/true});
  const auto result = Multifrontal<double>(matrix, layout, {device_id()}).Factorize(matrix.values);
  EXPECT_EQ(result.failed_column, -1);
  // Most pivots are near 1e-12, and so have about three digits.
  EXPECT_NEAR(result.log_determinant, ByCholmod(matrix, layout).log_determinant, 0.1);
}

OCCATOR_ON_EVERY_BACKEND(MultifrontalTest);

// Only a GPU has so many tasks in flight that they wait for each other all the time.
TEST(MultifrontalOnCudaTest, GivesTheSameBitsOnLargeFronts) {
  OCCATOR_SKIP_WITHOUT_GPU();
  for (const LowerMatrix& matrix : {GridMatrix(30, 29, 28), OneFront(2301, 900)}) {
    const FactorLayout layout = MakeLayout(matrix, {false, 300, /*max_width=*/512});
    auto rig = Multifrontal<double>(matrix, layout, {0},
                                    {false, 2, 1 << 23, 0, /*least_work_for_pairs=*/2000});
    rig.Factorize(matrix.values);
    const Shares<double> factor = rig.Download();
    EXPECT_LT(RelativeDifference(factor, ByCholmod(matrix, layout).factor), 1e-14);
    for (int round = 0; round < 10; ++round) {
      rig.Factorize();
      ASSERT_TRUE(rig.Download() == factor);
    }
  }
}

TEST(MultifrontalOnFakeGpusTest, MatchesCholmodInAnyOrderOfEvents) {
  const LowerMatrix matrix = GridMatrix(11, 10, 9);
  for (const int count : {2, 3, 4, 8}) {
    const FactorLayout layout = MakeLayout(matrix, {false, 1000, 30, count});
    const CholmodsFactor expected = ByCholmod(matrix, layout);
    std::vector<int> devices(count);
    std::iota(devices.rbegin(), devices.rend(), 0);
    for (const uint64_t seed : {1, 2, 3, 4}) {
      const FakeGpus machine(
          {count, seed, int64_t{1} << 28, seed % 2 ? PeerCopies::kWork : PeerCopies::kAreRefused});
      ExpectToMatch(Multifrontal<double>(matrix, layout, devices, {false, 1, 0}), matrix, expected,
                    1e-14);
    }
  }
}

TEST(MultifrontalOnFakeGpusTest, AllocatesWhatItSaysAndNothingToRefactorize) {
  FakeGpus machine({2});
  const LowerMatrix matrix = GridMatrix(11, 10, 9);
  const FactorLayout layout = MakeLayout(matrix, {false, 1000, 30, 2});
  auto rig = Multifrontal<double>(matrix, layout, {0, 1});
  for (const int share : {0, 1}) {
    // Each array may be rounded up to 256 bytes.
    EXPECT_NEAR(machine.live_bytes(share),
                rig.plan().workspace_bytes(share) + 8 * layout.share_size[share], 12 * 256);
  }
  rig.Upload(matrix.values);
  machine.ResetCounts();
  EXPECT_EQ(rig.Factorize().failed_column, -1);
  EXPECT_EQ(machine.counts().allocations, 0);
  EXPECT_EQ(machine.counts().host_synchronizations, 1);
}

}  // namespace
}  // namespace occator::test
