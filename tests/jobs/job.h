// Small jobs with known answers, one for each way of using the public API. What must hold of every
// entry point on every device is tested once, over all of them.

#ifndef OCCATOR_TESTS_JOBS_JOB_H_
#define OCCATOR_TESTS_JOBS_JOB_H_

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "occator/device.h"
#include "occator/status.h"
#include "tests/support/generators.h"

namespace occator::test {

struct JobSetup {
  std::vector<int> devices;
  // The device of b and x. Jobs that cannot choose it ignore it.
  int arrays = kHost;
  // The job is posed on a grid of square layers.
  int side = 5;
  int num_layers = side;
  int num_threads = 1;

  int num_nodes() const { return side * side * num_layers; }
  Edges edges() const { return GridEdges(side, side, num_layers); }
};

class Job {
 public:
  virtual ~Job() = default;

  // Does the whole job, on the same solver objects each time. Only Occator allocates in here.
  virtual Status Run() = 0;
  // Of the last run.
  virtual std::vector<double> solution() const = 0;
  virtual double tolerance() const = 0;
  // After a run that failed.
  virtual bool InputsAreIntact() const = 0;
};

struct JobKind {
  std::string name;
  std::function<std::unique_ptr<Job>(const JobSetup&)> make;
  // Roughly.
  int unknowns_per_node = 1;
};

std::ostream& operator<<(std::ostream& stream, const JobKind& kind);

template <typename Kind, typename... Arguments>
JobKind KindOf(const char* name, Arguments... arguments) {
  return {name, [=](const JobSetup& setup) { return std::make_unique<Kind>(setup, arguments...); }};
}

std::vector<JobKind> AllJobKinds();
std::vector<JobKind> LinearJobKinds();
std::vector<JobKind> ProblemJobKinds();
JobKind CovarianceJobKind();
// Defined only in a build with Ceres.
std::vector<JobKind> LeastSquaresJobKinds();

// Entry i of every job's solution.
inline double KnownSolution(int64_t i) { return std::sin(static_cast<double>(i) + 1); }

// Where a least-squares job starts. Each fault of a sweep repeats the run up to it, so the sweep's
// time grows with the square of the iterations. From here there are few.
inline std::vector<double> NearKnownSolution(size_t size) {
  std::vector<double> x(size);
  for (size_t i = 0; i < size; ++i) x[i] = KnownSolution(static_cast<int>(i)) - 0.01;
  return x;
}

::testing::AssertionResult HasTheKnownSolution(const Job& job);
::testing::AssertionResult RunsToTheKnownSolution(Job& job);

// Whether a run that ended with `status` reported a fault as `code` and left its inputs alone, or
// made up for it; and whether the same objects then do the job.
::testing::AssertionResult Recovers(Job& job, const Status& status, StatusCode code);

#define OCCATOR_FOR_EVERY_JOB(Suite)                                                     \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(::occator::test::AllJobKinds()), \
                           ::testing::PrintToStringParamName())

}  // namespace occator::test

#endif  // OCCATOR_TESTS_JOBS_JOB_H_
