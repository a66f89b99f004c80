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
  void Check(const Triplets& a, const SparseCholeskyOptions& options, bool on_gpu_too = true) {
    SparseCholesky<double> solver(options);
    ASSERT_OK(solver.Factorize(a.view()));
    const internal::Queue host(internal::GetDevice(kHost), nullptr, 1);
    for (const int64_t columns : {1, 5}) {
      const std::vector<double> b = RandomVector(columns * a.size, 1);
      const std::vector<double> x = SolveOn(queue(), solver, b);
      EXPECT_LT(BackwardError(a, b, x), 1e-14);
      ASSERT_OK(solver.Refactorize(a.values));
      EXPECT_EQ(SolveOn(host, solver, b), x);
    }
    const std::vector<SparseCholeskySummary::Share> shares = solver.summary().shares;
    ASSERT_EQ(shares.size(), options.devices.size());
    EXPECT_EQ(shares.back().device, kHost);
    EXPECT_GT(shares.back().factor_bytes, 0);
    for (size_t k = 0; k + 1 < shares.size(); ++k) {
      EXPECT_LE(shares[k].peak_bytes, options.memory_limit);
      EXPECT_TRUE(!on_gpu_too || shares[k].factor_bytes > 0);
    }
  }
};

TEST_P(HostShareTest, TheHostHoldsWhatTheListedGpusCannot) {
  const Triplets a = Grid(20, 20, 20);
  SparseCholeskyOptions options;
  options.memory_limit = BytesOfFactorOnHost(a);
  options.devices = {device_id(), kHost};
  Check(a, options);
  options.factorize_in_float = true;
  options.memory_limit = options.memory_limit * 6 / 10;
  Check(a, options);
  options.factorize_in_float = false;
  options.devices = {kHost, device_id(), device_id()};
  Check(a, options, /*on_gpu_too=*/false);
  options.factorizer = Factorizer::kCholmod;
  options.devices = {device_id(), kHost};
  Check(a, options);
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
  // The GPU has the fronts with the most work for their size.
  const auto intensity = [](const SparseCholeskySummary::Share& share) {
    return share.factorization_flops / static_cast<double>(share.factor_bytes);
  };
  EXPECT_GT(intensity(summary.shares[0]), intensity(summary.shares[1]));
}

}  // namespace
}  // namespace occator::test
