// One factor on several devices: its solutions, and the copies and waits that make them.

#include <algorithm>
#include <cmath>
#include <optional>
#include <ostream>

#include "internal/device/link.h"
#include "tests/cholesky/solver_test.h"
#include "tests/support/fake_gpus.h"

namespace occator::test {
namespace {

using internal::Array;
using internal::GetDevice;
using internal::OwnedQueue;
using internal::Queue;
using internal::ScopedLinkRoute;

Queue QueueOn(int device) { return {GetDevice(device), nullptr, 1}; }

// A grid, and a block whose solves need iterative refinement.
Triplets IllConditioned() {
  return BlockDiagonal({Grid(14, 13), GaussianKernel(100, 0.02, 1e-12)});
}

// A system with b and x on chosen devices, solved on a stream of its own.
class Job {
 public:
  Job(const Triplets& a, int b_device, int x_device, int num_columns = 1, uint64_t seed = 1)
      : a_(a),
        b_(Multiply(a, RandomVector(int64_t{a.size} * num_columns, seed))),
        num_columns_(num_columns),
        queue_(GetDevice(b_device != kHost ? b_device : x_device), 1),
        from_(QueueOn(b_device), b_),
        to_(QueueOn(x_device), std::vector<double>(b_.size(), NAN)),
        x_device_(x_device) {
    for (const int device : {b_device, x_device}) QueueOn(device).Synchronize();
  }

  const Queue& queue() const { return queue_; }
  void Start(SparseCholesky<double>& solver) {
    using View = DenseView<double>;
    EXPECT_OK(solver.Solve(View::ColumnMajor(from_.data(), a_.size, num_columns_),
                           View::ColumnMajor(to_.data(), a_.size, num_columns_), queue_.stream()));
  }
  std::vector<double> Finish() const {
    queue_.Synchronize();
    return to_.Download(QueueOn(x_device_));
  }
  bool IsRight() const { return BackwardError(a_, b_, Finish()) < kTolerance<double>; }

 private:
  const Triplets& a_;
  std::vector<double> b_;
  int num_columns_;
  OwnedQueue queue_;
  Array<double> from_;
  Array<double> to_;
  int x_device_;
};

struct Machine {
  const char* name;
  // 0 is the real GPU, listed four times.
  int num_fake_gpus;
  PeerCopies peer_copies;
};

std::ostream& operator<<(std::ostream& out, const Machine& machine) { return out << machine.name; }

class SeveralDevicesTest : public ::testing::TestWithParam<Machine> {
 protected:
  void SetUp() override {
    if (GetParam().num_fake_gpus > 0) return Restart(1);
    OCCATOR_SKIP_WITHOUT_GPU();
    devices_.assign(4, 0);
    if (GetParam().peer_copies != PeerCopies::kWork) route_.emplace(ScopedLinkRoute::kThroughHost);
  }

  // Fake GPUs then run their work in another order. GPU 0 is never listed.
  void Restart(uint64_t seed) {
    const int count = GetParam().num_fake_gpus;
    if (count == 0) return;
    TearDown();
    gpus_.emplace(
        FakeOptions{.count = count + 1, .seed = seed, .peer_copies = GetParam().peer_copies});
    devices_.clear();
    for (int id = count; id > 0; --id) devices_.push_back(id);
  }

  void TearDown() override { EXPECT_TRUE(!gpus_ || gpus_->counts().calls_on[0] == 0); }

  template <typename T>
  void ExpectSolved(const Triplets& a, const SparseCholeskyOptions& options) {
    SparseCholesky<T> solver(options);
    ASSERT_OK(solver.Factorize(a.view()));
    EXPECT_EQ(solver.summary().shares.size(), devices_.size());
    EXPECT_NEAR(solver.summary().log_determinant, ReferenceLogDeterminant(a), 1e-11 * a.size);
    for (const int columns : {1, 35, 3}) {
      const std::vector<double> b = Multiply(a, RandomVector(int64_t{a.size} * columns, 1));
      EXPECT_LT(BackwardError(a, b, SolveOn(QueueOn(devices_[columns % 2]), solver, b)),
                kTolerance<T>)
          << a.size << " rows, " << columns << " columns";
    }
  }

  std::optional<FakeGpus> gpus_;
  std::optional<ScopedLinkRoute> route_;
  std::vector<int> devices_;
};

TEST_P(SeveralDevicesTest, SolvesEveryShapeOfTreeInBothPrecisions) {
  int solves = 0;
  for (const Triplets& a :
       {Grid(10, 9, 8), Grid(900), DenseMatrix(170), Arrow(400, 3), RandomMatrix(500, 4, 1),
        Grid(1), BlockDiagonal({Grid(20, 20), DenseMatrix(70), Grid(1), Grid(5)})}) {
    for (const Factorizer factorizer : {Factorizer::kCholmod, Factorizer::kMultifrontal}) {
      SparseCholeskyOptions options = On(devices_, factorizer);
      if (solves++ % 3 == 0) options.workload = Workload::kFewSolves;
      (solves / 2 + devices_.size()) % 2 == 0 ? ExpectSolved<double>(a, options)
                                              : ExpectSolved<float>(a, options);
    }
  }
}

TEST_P(SeveralDevicesTest, KeepsItsAccuracyWhereAnIllConditionedBlockIsCutIntoPanels) {
  const Triplets a = GaussianKernel(300, 0.02, 1e-12);
  for (const Factorizer factorizer : {Factorizer::kCholmod, Factorizer::kMultifrontal}) {
    SparseCholesky<double> solver(On(devices_, factorizer));
    ASSERT_OK(solver.Factorize(a.view()));
    Job job(a, devices_[0], devices_[0], 2);
    job.Start(solver);
    EXPECT_TRUE(job.IsRight());
    EXPECT_TRUE(solver.summary().warnings.empty());
  }
}

TEST_P(SeveralDevicesTest, GivesTheSameBitsInAnyOrderOfWork) {
  const Triplets a = Grid(11, 10, 9);
  const std::vector<double> b = RandomVector(a.size, 1);
  std::vector<std::vector<double>> solutions;
  for (uint64_t seed = 1; seed <= 4; ++seed) {
    Restart(seed);
    SparseCholesky<double> solver(On(devices_));
    ASSERT_OK(solver.Factorize(a.view()));
    solutions.push_back(SolveOn(QueueOn(devices_[0]), solver, b));
    EXPECT_EQ(solutions.back(), solutions.front());
  }
}

TEST_P(SeveralDevicesTest, TakesEachArrayOnTheHostOrAnyListedDevice) {
  const std::vector<int> places = {devices_.back(), kHost, devices_[0], devices_[1]};
  for (const bool refined : {false, true}) {
    const Triplets a = refined ? IllConditioned() : Grid(17, 16);
    SparseCholesky<double> solver(On(devices_));
    ASSERT_OK(solver.Factorize(a.view()));
    EXPECT_EQ(solver.summary().refinement_steps > 0, refined);
    std::vector<Job> jobs;
    for (const int b_device : places) {
      for (const int x_device : places) {
        const int columns = jobs.size() % 7 == 2 ? 33 : 1;
        jobs.emplace_back(a, b_device, x_device, columns, jobs.size());
      }
    }
    // The second round allocates nothing, so only events keep its solves apart.
    for (int round = 0; round < 2; ++round) {
      for (Job& job : jobs) job.Start(solver);
    }
    for (size_t k = 0; k < jobs.size(); ++k) EXPECT_TRUE(jobs[k].IsRight()) << "job " << k;
  }
}

TEST_P(SeveralDevicesTest, FinishesQueuedSolvesBeforeItFactorizesAgain) {
  for (const Factorizer factorizer : {Factorizer::kCholmod, Factorizer::kMultifrontal}) {
    const Triplets a = IllConditioned();
    Triplets doubled = a;
    for (double& value : doubled.values) value *= 2;
    const Array<double> values(QueueOn(devices_.back()), doubled.values);
    Job before(a, devices_[1], devices_[0]);
    Job after(doubled, devices_[1], devices_[0]);
    SparseCholesky<double> solver(On(devices_, factorizer));
    ASSERT_OK(solver.Factorize(a.view()));
    before.Start(solver);
    ASSERT_OK(solver.Refactorize(values));
    after.Start(solver);
    EXPECT_TRUE(before.IsRight());
    EXPECT_TRUE(after.IsRight());
  }
}

TEST_P(SeveralDevicesTest, NamesABadColumnOfAnyShareAndRecovers) {
  const Triplets a = Grid(20, 20);
  SparseCholesky<double> solver(On(devices_));
  for (int column = 3; column < a.size; column += 37) {
    Triplets bad = a;
    bad.Add(column, column, -10);
    EXPECT_TRUE(FailedWith(solver.Factorize(bad.view()), StatusCode::kNotPositiveDefinite));
    EXPECT_EQ(solver.summary().failed_column, column);
    bad.values.back() = 0;
    ASSERT_OK(solver.Refactorize(bad.values));
  }
  Job job(a, kHost, kHost);
  job.Start(solver);
  EXPECT_TRUE(job.IsRight());
}

INSTANTIATE_TEST_SUITE_P(, SeveralDevicesTest,
                         ::testing::Values(Machine{"Fake2", 2, PeerCopies::kWork},
                                           Machine{"Fake3WithoutPeers", 3, PeerCopies::kAreRefused},
                                           Machine{"Fake4WithBadPeers", 4,
                                                   PeerCopies::kAreCorrupted},
                                           Machine{"Fake8", 8, PeerCopies::kWork},
                                           Machine{"CudaDirect", 0, PeerCopies::kWork},
                                           Machine{"CudaThroughHost", 0, PeerCopies::kAreRefused}),
                         ::testing::PrintToStringParamName());

TEST(SharedFactorOnCudaTest, JoinsTheCallersGraph) {
  OCCATOR_SKIP_WITHOUT_GPU();
  for (const auto route : {ScopedLinkRoute::kDirect, ScopedLinkRoute::kThroughHost}) {
    const ScopedLinkRoute forced(route);
    const Triplets a = IllConditioned();
    SparseCholesky<double> solver(On({0, 0, 0}));
    ASSERT_OK(solver.Factorize(a.view()));
    Job first(a, 0, 0);
    Job captured(a, 0, 0, 1, 2);
    first.Start(solver);
    const Stream stream = captured.queue().stream();
    void* graph = GetDevice(0).Capture(stream, [&] { captured.Start(solver); });
    GetDevice(0).Launch(stream, graph);
    EXPECT_TRUE(captured.IsRight());
    EXPECT_TRUE(first.IsRight());
    GetDevice(0).DestroyGraph(graph);
  }
}

std::vector<int> FirstGpus(int count) {
  std::vector<int> devices(count);
  for (int id = 0; id < count; ++id) devices[id] = id;
  return devices;
}

// Whether a solve from one place to another, or the solve before it, goes wrong without a wait.
// Some waits guard only against an earlier solve from a certain device, so each is tried.
bool NeedsWait(FakeGpus& gpus, SparseCholesky<double>& solver, const Triplets& a,
               std::pair<int, int> places, int64_t wait) {
  for (const SparseCholeskySummary::Share& share : solver.summary().shares) {
    // Work vectors then never hold the right answer already.
    const uint64_t seed = gpus.counts().calls;
    Job earlier(a, share.device, share.device, 1, seed);
    Job job(a, places.first, places.second, 1, seed + 1);
    earlier.Start(solver);
    gpus.DropWait(wait);
    job.Start(solver);
    EXPECT_TRUE(gpus.fault_struck());
    const bool right = job.IsRight() && earlier.IsRight();
    // Freeing pinned memory waits for every GPU.
    Array<char>::Pinned(GetDevice(0), 1);
    if (!right) return true;
  }
  return false;
}

TEST(ScheduleTest, NeedsEveryOneOfItsWaits) {
  const Triplets a = Grid(24, 24);
  for (const PeerCopies route : {PeerCopies::kWork, PeerCopies::kAreRefused}) {
    for (const int count : {2, 3, 4, 8}) {
      FakeGpus gpus({.count = count, .peer_copies = route});
      SparseCholesky<double> solver(On(FirstGpus(count)));
      ASSERT_OK(solver.Factorize(a.view()));
      for (const auto& places : {std::pair(0, 0), {1, 0}, {kHost, kHost}, {kHost, 1}, {1, kHost}}) {
        if (count == 8 && places.second != 0) continue;
        Job job(a, places.first, places.second);
        job.Start(solver);
        const int64_t earlier_waits = gpus.counts().waits;
        job.Start(solver);
        const int64_t num_waits = gpus.counts().waits - earlier_waits;
        ASSERT_TRUE(job.IsRight());
        EXPECT_GE(num_waits, 2 * count - 1);
        for (int64_t wait = 0; wait < num_waits; ++wait) {
          EXPECT_TRUE(NeedsWait(gpus, solver, a, places, wait))
              << "wait " << wait << " of " << num_waits << " on " << count << " GPUs, from "
              << places.first << " to " << places.second;
        }
      }
    }
  }
}

TEST(ScheduleTest, NeverMakesTheHostWaitForArraysOnGpus) {
  for (const PeerCopies route : {PeerCopies::kWork, PeerCopies::kAreCorrupted}) {
    for (const Triplets& a : {Grid(17, 16), IllConditioned()}) {
      FakeGpus gpus({.count = 3, .peer_copies = route});
      SparseCholesky<double> solver(On({0, 1, 2}));
      ASSERT_OK(solver.Factorize(a.view()));
      std::vector<Job> jobs;
      for (int k = 0; k < 18; ++k)
        jobs.emplace_back(a, k % 3, k / 3 % 3, k < 9 ? 1 : 5).Start(solver);
      ASSERT_OK(solver.Refactorize(a.values));
      gpus.ResetCounts();
      for (Job& job : jobs) job.Start(solver);
      EXPECT_EQ(gpus.counts().host_synchronizations, 0);
      EXPECT_EQ(gpus.counts().allocations, 0);
    }
  }
}

struct Traffic {
  explicit Traffic(const FakeCounts& counts) {
    for (const auto& [ends, bytes] : counts.bytes_copied) {
      (ends.first == kHost ? from_host : ends.second == kHost ? to_host : between_gpus) += bytes;
    }
  }

  int64_t from_host = 0;
  int64_t to_host = 0;
  int64_t between_gpus = 0;
};

TEST(ScheduleTest, CopiesWhatTheSummarySaysAndEachEntryOfBAndXOnce) {
  const Triplets a = Grid(40, 40);
  const int64_t vector_bytes = a.size * int64_t{sizeof(double)};
  for (const auto route : {PeerCopies::kWork, PeerCopies::kAreRefused, PeerCopies::kAreCorrupted}) {
    FakeGpus gpus({.count = 4, .peer_copies = route});
    SparseCholesky<double> solver(On(FirstGpus(4)));
    ASSERT_OK(solver.Factorize(a.view()));
    const int64_t exchanged = solver.summary().exchanged_bytes;
    const auto traffic = [&](int b_device, int x_device) {
      Job job(a, b_device, x_device);
      job.Start(solver);
      gpus.ResetCounts();
      job.Start(solver);
      return Traffic(gpus.counts());
    };
    const int64_t staged = route == PeerCopies::kWork ? 0 : exchanged;
    const Traffic with_host = traffic(kHost, kHost);
    EXPECT_GT(exchanged, 0);
    EXPECT_EQ(with_host.between_gpus, exchanged - staged);
    EXPECT_EQ(with_host.from_host, vector_bytes + staged);
    EXPECT_EQ(with_host.to_host, vector_bytes + staged);
    // As b goes round the GPUs, each entry stays where it is just once. So does each of x.
    int64_t total = 0;
    for (int device = 0; device < 4; ++device) {
      const Traffic with_gpus = traffic(device, (device + 1) % 4);
      EXPECT_EQ(with_gpus.from_host, with_gpus.to_host);
      EXPECT_EQ(staged > 0 ? with_gpus.between_gpus : with_gpus.to_host, 0);
      total += with_gpus.between_gpus + with_gpus.to_host;
    }
    EXPECT_EQ(total, 4 * exchanged + 2 * 3 * vector_bytes);
  }
}

TEST(ScheduleTest, SurvivesAFailureOfAnyCallOfASolve) {
  const Triplets a = IllConditioned();
  const std::vector<double> b = Multiply(a, RandomVector(a.size, 1));
  FakeGpus gpus({.count = 3, .peer_copies = PeerCopies::kAreRefused});
  SparseCholesky<double> solver(On({0, 1, 2}));
  ASSERT_OK(solver.Factorize(a.view()));
  const Array<double> from(QueueOn(1), b);
  Array<double> to(GetDevice(2), a.size);
  for (int64_t call = 0;; ++call) {
    gpus.FailCall(call);
    const Status status = solver.Solve(from, to);
    if (!gpus.fault_struck()) break;
    ASSERT_TRUE(FailedWith(status, StatusCode::kDeviceFailure));
    Job job(a, 2, 1, 1, call);
    job.Start(solver);
    ASSERT_TRUE(job.IsRight()) << "after call " << call;
  }
  gpus.FailCall(-1);
}

}  // namespace
}  // namespace occator::test
