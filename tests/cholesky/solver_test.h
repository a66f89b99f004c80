#ifndef OCCATOR_TESTS_CHOLESKY_SOLVER_TEST_H_
#define OCCATOR_TESTS_CHOLESKY_SOLVER_TEST_H_

#include <type_traits>
#include <utility>
#include <vector>

#include "occator/sparse_cholesky.h"
#include "tests/cholesky/systems.h"
#include "tests/support/backend.h"
#include "tests/support/status.h"

namespace occator::test {

template <typename T>
constexpr double kTolerance = std::is_same_v<T, float> ? 1e-5 : 1e-14;

inline SparseCholeskyOptions On(std::vector<int> devices,
                                Factorizer factorizer = Factorizer::kAuto) {
  SparseCholeskyOptions options;
  options.devices = std::move(devices);
  options.num_threads = 1;
  options.factorizer = factorizer;
  return options;
}

class SolverTest : public BackendTest {
 protected:
  SparseCholeskyOptions options() const {
    SparseCholeskyOptions options;
    options.devices = {device_id()};
    options.num_threads = 2;
    return options;
  }

  // Both ways to a partitioned inverse, L itself on the host, and two shares on a GPU.
  std::vector<SparseCholeskyOptions> EveryPath() const {
    std::vector<SparseCholeskyOptions> paths(3, options());
    paths[0].factorizer = Factorizer::kCholmod;
    paths[1].factorizer = Factorizer::kMultifrontal;
    paths[2].workload = Workload::kFewSolves;
    if (device_id() == kHost) paths[2].factorizer = Factorizer::kSupernodal;
    if (device_id() != kHost) paths[2].devices.push_back(device_id());
    return paths;
  }

  // The backward error for b = A x with random columns x.
  template <typename T>
  double ErrorOf(SparseCholesky<T>& solver, const Triplets& a, int num_columns = 1) const {
    const std::vector<double> b = Multiply(a, RandomVector(int64_t{a.size} * num_columns, 1));
    return BackwardError(a, b, SolveOn(queue(), solver, b));
  }
};

}  // namespace occator::test

#endif  // OCCATOR_TESTS_CHOLESKY_SOLVER_TEST_H_
