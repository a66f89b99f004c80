// Matrices and layouts for the tests of the numeric factorizers, and a way to run one.

#ifndef OCCATOR_TESTS_CHOLESKY_FACTORIZER_CASES_H_
#define OCCATOR_TESTS_CHOLESKY_FACTORIZER_CASES_H_

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "internal/analysis/factor_layout.h"
#include "internal/cholesky/storage/numeric_factorizer.h"
#include "internal/device/array.h"
#include "internal/sparse/input/lower_pattern.h"

namespace occator::test {

struct LowerMatrix {
  double& diagonal(int column) { return values[pattern.offsets[column]]; }

  internal::LowerPattern pattern;
  std::vector<double> values;
};

// These are diagonally dominant, with random values. `rows_below` lists the rows under the
// diagonal of a column, ascending.
LowerMatrix DominantMatrix(int size, const std::function<std::vector<int>(int)>& rows_below);
LowerMatrix GridMatrix(int x, int y, int z);
LowerMatrix BandMatrix(int size, int half_width);
// Single rows that each touch a few of the last `hub` rows, which are dense.
LowerMatrix ArrowMatrix(int spokes, int hub);

struct LayoutOptions {
  bool keep_order = false;
  // The cost of a supernode, in explicit zeros.
  double amalgamation = 300;
  int max_width = 1 << 20;
  // Owners are drawn at random, in runs of supernodes.
  int num_shares = 1;
};

internal::FactorLayout MakeLayout(const LowerMatrix& matrix, const LayoutOptions& options = {});

template <typename T>
using Shares = std::vector<std::vector<T>>;

// A factorizer of that plan, with arrays on the given devices. If it `is_far`, it was made for
// MovedFar(layout).
template <typename T>
class FactorizerRig {
 public:
  FactorizerRig(std::unique_ptr<internal::FactorizerPlan<T>> plan,
                const internal::FactorLayout& layout, const std::vector<int>& devices,
                bool takes_host_values, bool is_far = false);

  void Upload(const std::vector<double>& values);
  internal::FactorizationResult Factorize();
  internal::FactorizationResult Factorize(const std::vector<double>& values) {
    Upload(values);
    return Factorize();
  }
  // Reads every share once the first share's queue is done, without waiting for the others.
  Shares<T> Download() const;
  const internal::FactorizerPlan<T>& plan() const { return *plan_; }

 private:
  std::vector<internal::OwnedQueue> queues_;
  std::vector<internal::Array<T>> shares_;
  internal::Queue values_queue_;
  internal::Array<double> values_;
  std::unique_ptr<internal::FactorizerPlan<T>> plan_;
  std::unique_ptr<internal::NumericFactorizer> factorizer_;
};

// The largest difference, padding included, over the largest entry. NaN if there is one.
template <typename T>
double RelativeDifference(const Shares<T>& actual, const Shares<double>& expected);

}  // namespace occator::test

#endif  // OCCATOR_TESTS_CHOLESKY_FACTORIZER_CASES_H_
