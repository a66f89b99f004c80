#include "tests/jobs/job.h"

#include <utility>

#include "tests/support/status.h"

namespace occator::test {

std::ostream& operator<<(std::ostream& stream, const JobKind& kind) { return stream << kind.name; }

std::vector<JobKind> AllJobKinds() {
  std::vector<JobKind> kinds = LinearJobKinds();
  for (JobKind& kind : ProblemJobKinds()) kinds.push_back(std::move(kind));
  kinds.push_back(CovarianceJobKind());
  if constexpr (OCCATOR_WITH_CERES) {
    for (JobKind& kind : LeastSquaresJobKinds()) kinds.push_back(std::move(kind));
  }
  return kinds;
}

::testing::AssertionResult HasTheKnownSolution(const Job& job) {
  const std::vector<double> x = job.solution();
  for (int i = 0; i < static_cast<int>(x.size()); ++i) {
    if (std::abs(x[i] - KnownSolution(i)) <= job.tolerance()) continue;
    return ::testing::AssertionFailure()
           << "entry " << i << " is " << x[i] << ", not " << KnownSolution(i);
  }
  return ::testing::AssertionResult(!x.empty());
}

::testing::AssertionResult RunsToTheKnownSolution(Job& job) {
  const Status status = job.Run();
  return status.ok() ? HasTheKnownSolution(job) : Succeeded(status);
}

::testing::AssertionResult Recovers(Job& job, const Status& status, StatusCode code) {
  ::testing::AssertionResult struck =
      status.ok() ? HasTheKnownSolution(job) : FailedWith(status, code);
  if (!struck) return struck << ", in the run that was struck";
  if (!status.ok() && !job.InputsAreIntact()) {
    return ::testing::AssertionFailure() << "the inputs changed";
  }
  return RunsToTheKnownSolution(job) << ", in the run after " << status.message();
}

}  // namespace occator::test
