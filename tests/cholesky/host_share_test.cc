// The host as a share beside GPUs.

#include <gmock/gmock.h>

#include "tests/cholesky/systems.h"
#include "tests/support/backend.h"
#include "tests/support/fake_gpus.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

int64_t BytesOfFactorOnHost(const Triplets& a) {
  SparseCholeskyOptions options;
  options.devices = {kHost};
  SparseCholesky<double> solver(options);
  EXPECT_OK(solver.Analyze(a.view().pattern));
  return solver.summary().shares.at(0).factor_bytes;
}

class HostShareTest : public BackendTest {
 protected:
  // Returns the host's share.
  template <typename T = double>
  SparseCholeskySummary::Share Check(const Triplets& a, const SparseCholeskyOptions& options) {
    SparseCholesky<T> solver(options);
    EXPECT_OK(solver.Factorize(a.view()));
    const std::vector<double> b = RandomVector(int64_t{2} * a.size, 1);
    const std::vector<double> x = SolveOn(queue(), solver, b);
    EXPECT_LT(BackwardError(a, b, x), sizeof(T) == sizeof(double) ? 1e-14 : 1e-6);
    EXPECT_OK(solver.Refactorize(a.values));
    EXPECT_EQ(SolveOn({internal::GetDevice(kHost), nullptr, 1}, solver, b), x);
    const SparseCholeskySummary summary = solver.summary();
    // Refinement would hide a wrong factor.
    EXPECT_EQ(summary.refinement_steps, 0);
    EXPECT_EQ(summary.shares.size(), options.devices.size());
    for (const SparseCholeskySummary::Share& share : summary.shares) {
      EXPECT_TRUE(share.device == kHost || share.peak_bytes <= options.memory_limit);
    }
    EXPECT_EQ(summary.shares.at(options.devices.size() - 1).device, kHost);
    EXPECT_GT(summary.shares.back().factor_bytes, 0);
    return summary.shares.at(options.devices.size() - 1);
  }
};

TEST_P(HostShareTest, GpusComputeWhatTheHostStores) {
  const Triplets a = Grid(80, 10, 10);
  const int64_t bytes = BytesOfFactorOnHost(a);
  SparseCholeskyOptions options;
  options.memory_limit = bytes;
  options.devices = {device_id(), kHost};
  const SparseCholeskySummary::Share host = Check(a, options);
  EXPECT_EQ(host.factorization_flops, 0);
  EXPECT_LT(host.factor_bytes, bytes);
  options.memory_limit = bytes * 9 / 10;
  EXPECT_EQ(Check<float>(a, options).factorization_flops, 0);
  options.memory_limit = bytes * 7 / 10;
  options.devices = {kHost, device_id(), device_id()};
  Check(a, options);
}

TEST_P(HostShareTest, TheHostComputesItsShareIfTheGpuHasNoRoomForTheFronts) {
  const Triplets cube = Grid(20, 20, 20);
  SparseCholeskyOptions options;
  options.devices = {device_id(), kHost};
  options.memory_limit = 1;
  EXPECT_TRUE(
      FailedWith(SparseCholesky<double>(options).Factorize(cube.view()), StatusCode::kOutOfMemory));
  options.memory_limit = BytesOfFactorOnHost(cube) / 2;
  EXPECT_GT(Check(cube, options).factorization_flops, 0);
  options.factorizer = Factorizer::kCholmod;
  Check(cube, options);
}

INSTANTIATE_TEST_SUITE_P(, HostShareTest, ::testing::Values(Backend::kFake, Backend::kCuda),
                         BackendName);

TEST(AutomaticHostShareTest, ComesBeforeGivingTheGpuUp) {
  const Triplets a = Grid(30, 30, 30);
  const int64_t bytes = BytesOfFactorOnHost(a) * 3 / 4;
  const FakeGpus machine({.bytes_each = bytes});
  SparseCholesky<double> solver;
  ASSERT_OK(solver.Analyze(a.view().pattern));
  const SparseCholeskySummary summary = solver.summary();
  ASSERT_EQ(summary.shares.size(), 2);
  EXPECT_EQ(summary.shares[0].device, 0);
  EXPECT_EQ(summary.shares[1].device, kHost);
  EXPECT_THAT(summary.warnings, Contains(HasSubstr("the host holds a share")));
  EXPECT_GT(summary.shares[0].factorization_flops, summary.shares[1].factorization_flops);
}

}  // namespace
}  // namespace occator::test
