// Occator's SparseCholesky behind the factory that cmake/ceres-external-cholesky.patch adds.

#include "occator/ceres.h"

#if __has_include("ceres/external_sparse_cholesky.h")

#include <memory>
#include <string>

#include "ceres/external_sparse_cholesky.h"
#include "internal/base/error.h"

namespace occator {
namespace {

class PluggedCholesky : public ceres::ExternalSparseCholesky {
 public:
  explicit PluggedCholesky(SparseCholeskyOptions options) : solver_(std::move(options)) {}

  Outcome Factorize(int num_rows, const int* row_offsets, const int* columns, const double* values,
                    std::string* message) override {
    const int64_t num_entries = row_offsets[num_rows];
    if (num_rows_ < 0) {
      const Status analyzed = solver_.Analyze({SparseFormat::kCsr,
                                               num_rows,
                                               num_rows,
                                               {row_offsets, num_rows + 1},
                                               {columns, num_entries},
                                               Triangle::kUpper});
      if (!analyzed.ok()) return Report(analyzed, Outcome::kFatal, message);
      num_rows_ = num_rows;
    }
    return OutcomeOf(solver_.Refactorize(Span<const double>(values, num_entries)), message);
  }

  Outcome Solve(const double* rhs, double* solution, std::string* message) override {
    return OutcomeOf(solver_.Solve(Span<const double>(rhs, num_rows_), Span(solution, num_rows_)),
                     message);
  }

 private:
  static Outcome Report(const Status& status, Outcome outcome, std::string* message) {
    if (message != nullptr) *message = "Occator: " + status.message();
    return outcome;
  }

  // Once the pattern is analyzed, invalid input is a value that overflowed, after which Ceres's own
  // factorizations also give an invalid step and another try.
  static Outcome OutcomeOf(const Status& status, std::string* message) {
    if (status.ok()) return Outcome::kSuccess;
    const bool numerical = status.code() == StatusCode::kNotPositiveDefinite ||
                           status.code() == StatusCode::kInvalidInput;
    return Report(status, numerical ? Outcome::kRetry : Outcome::kFatal, message);
  }

  SparseCholesky<double> solver_;
  // Negative until the pattern is analyzed.
  int64_t num_rows_ = -1;
};

}  // namespace

Status PlugIntoCeres(const SparseCholeskyOptions& options) {
  return internal::CatchAsStatus([&] {
    ceres::SetExternalSparseCholeskyFactory([options](int num_threads) {
      SparseCholeskyOptions own = options;
      if (own.num_threads == 0) own.num_threads = num_threads;
      return std::make_unique<PluggedCholesky>(std::move(own));
    });
  });
}

void UnplugFromCeres() { ceres::SetExternalSparseCholeskyFactory(nullptr); }

}  // namespace occator

#else

namespace occator {

Status PlugIntoCeres(const SparseCholeskyOptions& /*options*/) {
  return {StatusCode::kInvalidInput,
          "Occator was built against a Ceres without ceres-external-cholesky.patch; apply it and "
          "build both again, or call occator::Solve, which needs no patch"};
}

void UnplugFromCeres() {}

}  // namespace occator

#endif
