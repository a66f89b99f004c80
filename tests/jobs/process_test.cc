// Forks, exits, and limits on memory and threads. Each test does its work in a new process.

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <thread>

#include "internal/base/parallel.h"
#include "internal/device/device.h"
#include "occator/device_buffer.h"
#include "occator/sparse_cholesky.h"
#include "tests/jobs/job.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

using internal::DeviceOf;
using internal::NumGpus;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kHasSanitizer = true;
#else
constexpr bool kHasSanitizer = false;
#endif

constexpr int kSecondsUntilHung = 120;

int CountThreadsOfProcess() {
  return static_cast<int>(
      std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}));
}

// Runs `body` in a new process, which must then exit normally with no failed expectation.
void InNewProcess(const std::function<void()>& body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    alarm(kSecondsUntilHung);
    body();
    const ::testing::TestResult& result =
        *::testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int k = 0; k < result.total_part_count(); ++k) std::cerr << result.GetTestPartResult(k);
    std::exit(result.Failed());
  };
  EXPECT_EXIT(run(), ::testing::ExitedWithCode(0), "");
}

bool SucceedsInChild(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(kSecondsUntilHung);
    std::_Exit(body() ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

void LimitAddressSpace(int64_t bytes_to_spare) {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlimit limit = {static_cast<rlim_t>(pages * sysconf(_SC_PAGESIZE) + bytes_to_spare),
                        RLIM_INFINITY};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
}

// Blocks of ones + size I on the diagonal, large enough for OpenBLAS's threads.
class DenseBlocks {
 public:
  DenseBlocks(Factorizer factorizer, int num_threads, int size = 700, int num_blocks = 1)
      : size_(size), solver_(Options(factorizer, num_threads)) {
    for (int row = 0; row < size * num_blocks; ++row) {
      for (int column = row - row % size; column <= row; ++column) {
        columns_.push_back(column);
        values_.push_back(column == row ? size + 1 : 1);
      }
      offsets_.push_back(static_cast<int>(columns_.size()));
    }
  }

  Status Solve() {
    const int n = static_cast<int>(offsets_.size()) - 1;
    std::vector<double> x(n, 2.0 * size_);
    Status status =
        solver_.Factorize(SparseMatrixView<double>::Csr(n, n, offsets_, columns_, values_));
    if (status.ok()) status = solver_.Solve(x, x);
    const auto is_one = [](double value) { return std::abs(value - 1) < 1e-10; };
    if (!status.ok() || std::all_of(x.begin(), x.end(), is_one)) return status;
    return {StatusCode::kNotConverged, "the solution is wrong"};
  }

 private:
  static SparseCholeskyOptions Options(Factorizer factorizer, int num_threads) {
    SparseCholeskyOptions options;
    options.devices = {kHost};
    options.factorizer = factorizer;
    options.num_threads = num_threads;
    // Refinement could hide a wrong factor.
    options.check_factor = false;
    return options;
  }

  int size_;
  std::vector<int> offsets_ = {0};
  std::vector<int> columns_;
  std::vector<double> values_;
  SparseCholesky<double> solver_;
};

// Starts a thread that solves for ever, and returns in the middle of a solve.
void SolveInBackground(DenseBlocks& system) {
  const auto solves = std::make_shared<std::atomic<int>>(0);
  std::thread([&system, solves] {
    while (system.Solve().ok()) ++*solves;
    std::_Exit(2);
  }).detach();
  while (*solves == 0) std::this_thread::sleep_for(std::chrono::milliseconds(3));
}

class ProcessTest : public ::testing::TestWithParam<Factorizer> {
 protected:
  void SetUp() override {
    if (kHasSanitizer) GTEST_SKIP() << "A sanitizer needs threads and address space of its own";
  }
};

TEST_P(ProcessTest, EveryJobRunsBeforeAndAfterAFork) {
  InNewProcess([] {
    DenseBlocks system(GetParam(), 4);
    EXPECT_OK(system.Solve());
    EXPECT_TRUE(
        SucceedsInChild([&] { return system.Solve().ok() && CountThreadsOfProcess() > 1; }));
    EXPECT_OK(system.Solve());
    if (GetParam() == Factorizer::kCholmod) return;
    for (const JobKind& kind : AllJobKinds()) {
      const auto job = kind.make({.devices = {kHost}, .side = 10, .num_threads = 2});
      EXPECT_TRUE(RunsToTheKnownSolution(*job)) << kind;
      EXPECT_TRUE(SucceedsInChild([&] { return bool{RunsToTheKnownSolution(*job)}; })) << kind;
    }
  });
}

TEST_P(ProcessTest, ForksAndExitsWhileAnotherThreadSolves) {
  InNewProcess([] {
    auto& busy = *new DenseBlocks(GetParam(), 4);
    SolveInBackground(busy);
    for (int round = 0; round < 5; ++round) {
      EXPECT_TRUE(SucceedsInChild([&] {
        const Status status = busy.Solve();
        return (status.ok() || FailedWith(status, StatusCode::kInvalidInput, "forked")) &&
               DenseBlocks(GetParam(), 2, 300).Solve().ok();
      }));
    }
  });
}

// Short calls spend much of their time around the library's locks, and the first makes its statics.
TEST_P(ProcessTest, ForksDuringAnotherThreadsFirstCallsAndShortOnes) {
  InNewProcess([] {
    const auto solve = [] { return DenseBlocks(GetParam(), 0, 2).Solve().ok() && NumGpus() >= 0; };
    const auto fork_after = [&](int microseconds) {
      std::thread([&] {
        solve();
        while (true) DeviceOf(&microseconds);
      }).detach();
      std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
      std::_Exit(SucceedsInChild(solve) ? 0 : 1);
      return false;
    };
    for (int round = 0; round < 60; ++round) {
      ASSERT_TRUE(SucceedsInChild([&] { return fork_after(round * round); })) << round;
    }
  });
}

TEST_P(ProcessTest, ManyThreadsUnderALimitOnAddressSpaceBecomeFewer) {
  InNewProcess([] {
    LimitAddressSpace(int64_t{800} << 20);
    EXPECT_OK(DenseBlocks(GetParam(), 1024).Solve());
  });
}

TEST_P(ProcessTest, SolvesWhenNoThreadCanStart) {
  InNewProcess([] {
    // No address space holds such a stack.
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, size_t{1} << 60);
    ASSERT_EQ(pthread_setattr_default_np(&attributes), 0);
    const int before = CountThreadsOfProcess();
    EXPECT_OK(DenseBlocks(GetParam(), before + 4).Solve());
    EXPECT_EQ(CountThreadsOfProcess(), before);
  });
}

TEST_P(ProcessTest, AShortageNamesTheLimit) {
  InNewProcess([] {
    DenseBlocks system(GetParam(), 2);
    // OpenBLAS's threads take their buffers as they start.
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    LimitAddressSpace(int64_t{100} << 20);
    EXPECT_TRUE(FailedWith(DeviceBuffer<char>(Context()).Resize(int64_t{200} << 20),
                           StatusCode::kOutOfMemory, "MiB free under ulimit -v of"));
    const Status status = system.Solve();
    // There is no room for OpenBLAS's buffer, which only CHOLMOD needs.
    EXPECT_TRUE(status.ok() || (GetParam() == Factorizer::kCholmod &&
                                FailedWith(status, StatusCode::kOutOfMemory, "under ulimit -v of")))
        << status.message();
  });
}

// CTest also runs this with Debian's serial OpenBLAS, which is not thread-safe.
TEST_P(ProcessTest, SeveralSolversWithSeveralThreadsAreRight) {
  const auto solve = [] {
    DenseBlocks system(GetParam(), 2, 40, 60);
    for (int round = 0; round < 40; ++round) ASSERT_TRUE(system.Solve().ok());
  };
  std::thread other(solve);
  solve();
  other.join();
}

INSTANTIATE_TEST_SUITE_P(, ProcessTest,
                         ::testing::Values(Factorizer::kMultifrontal, Factorizer::kCholmod),
                         [](const auto& test) {
                           return test.index == 0 ? "Multifrontal" : "Cholmod";
                         });

}  // namespace
}  // namespace occator::test
