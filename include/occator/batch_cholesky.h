#ifndef OCCATOR_BATCH_CHOLESKY_H_
#define OCCATOR_BATCH_CHOLESKY_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "occator/device.h"
#include "occator/sparse_cholesky.h"
#include "occator/status.h"
#include "occator/views.h"

namespace occator {

struct BatchCholeskySummary {
  // One matrix of the batch. The other fields are as in SparseCholeskySummary.
  struct Member {
    // Unless it is ok, the member has no factor, and its log-determinant is NaN.
    Status status;
    double log_determinant = 0;
    int64_t failed_column = -1;
    bool nearly_singular = false;
  };

  // Known after the analysis. The sizes are those of one member.
  int64_t num_members = 0;
  int64_t num_rows = 0;
  int64_t factor_nonzeros = 0;
  Ordering ordering = Ordering::kAuto;
  // Whether the members are interleaved in memory, and factorized by one kernel. Otherwise each has
  // a SparseCholesky of its own.
  bool interleaved = false;
  // One for each device in use, with the sums over the members.
  std::vector<SparseCholeskySummary::Share> shares;
  double analyze_seconds = 0;

  // Known after a factorization.
  std::vector<Member> members;
  double factorize_seconds = 0;

  std::vector<std::string> warnings;
};

// Solves Aᵢ xᵢ = bᵢ for many sparse symmetric positive definite matrices of one pattern, the
// members of the batch. T is float or double.
//
//   BatchCholesky<double> batch;
//   Status status = batch.Factorize(pattern, num_members, values);
//   if (status.ok()) status = batch.Solve(b, x);
//
// The members lie one after another: their values in `values`, and their rows in b and x, as if the
// matrices were the diagonal blocks of one.
//
// Each member is as accurate as with a SparseCholesky<T>, and does not depend on the values of the
// others. The rules for devices, streams and threads are also the same. Interleaved members are
// always factorized in double; a `factorizer` other than kAuto keeps them from being interleaved.
template <typename T>
class BatchCholesky {
 public:
  BatchCholesky();
  explicit BatchCholesky(SparseCholeskyOptions options);
  BatchCholesky(BatchCholesky&& other) noexcept;
  BatchCholesky& operator=(BatchCholesky&& other) noexcept;
  ~BatchCholesky();

  // Orders the rows, chooses the devices and allocates the factors. Drops any earlier ones.
  Status Analyze(const SparsePatternView& pattern, int64_t num_members, Stream stream = nullptr);

  // Computes the factors, after an analysis if the pattern or the number of members is new.
  //
  // A member that is not positive definite, or has a value that is not valid, fails alone. The
  // status is then that of the first such member, and names it. summary() has them all.
  Status Factorize(const SparsePatternView& pattern, int64_t num_members, Span<const double> values,
                   Stream stream = nullptr);
  Status Factorize(const SparsePatternView& pattern, int64_t num_members, Span<const float> values,
                   Stream stream = nullptr);

  // The same for new values of the analyzed pattern.
  Status Refactorize(Span<const double> values, Stream stream = nullptr);
  Status Refactorize(Span<const float> values, Stream stream = nullptr);

  // Solves for every column of b, which has num_members · num_rows rows. x is b itself or does not
  // overlap it. With both on the GPU that holds all the factors, the call returns once the work is
  // queued.
  //
  // If members have failed, the others are solved, the rows of the failed ones are NaN, and the
  // status is that of the factorization again.
  Status Solve(DenseView<const T> b, DenseView<T> x, Stream stream = nullptr);

  // The rows in the order of their elimination, once analyzed. `order` is on the host.
  Status Permutation(Span<int> order) const;

  BatchCholeskySummary summary() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace occator

#endif  // OCCATOR_BATCH_CHOLESKY_H_
