// occator::Covariance: turns the failures of a call into its report.

#include <new>
#include <utility>

#include "internal/base/error.h"
#include "internal/ceres_bridge/ceres_logging.h"
#include "internal/ceres_bridge/covariance_call.h"
#include "internal/least_squares/problem/description.h"
#include "occator/ceres_covariance.h"

namespace occator {
namespace {

// Other exceptions come from the user's own manifolds, and are the user's to handle.
template <typename Get>
bool FalseWithoutMemory(const Get& get) {
  try {
    return get();
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace

class Covariance::Impl : public internal::CovarianceTable {
 public:
  using CovarianceTable::CovarianceTable;
};

Covariance::Covariance(const Options& options) : options_(options) {}
Covariance::Covariance(const Options& options, LeastSquaresOptions occator_options)
    : options_(options), occator_options_(std::move(occator_options)) {}
Covariance::Covariance(Covariance&& other) noexcept = default;
Covariance& Covariance::operator=(Covariance&& other) noexcept = default;
Covariance::~Covariance() = default;

template <typename Request>
bool Covariance::ComputeAndReport(const Request& request, ceres::Problem* problem) {
  impl_.reset();
  report_ = {};
  try {
    internal::Require(problem != nullptr, "the problem is null");
    internal::CovarianceCall call(options_, occator_options_, *problem, report_);
    auto table = std::make_unique<Impl>(call.blocks());
    table->Request(request);
    call.Fill(*table);
    impl_ = std::move(table);
    return true;
  } catch (const internal::Error&) {
    report_.status = internal::CurrentExceptionAsStatus();
  } catch (const std::bad_alloc&) {
    report_.status = internal::CurrentExceptionAsStatus();
  } catch (const internal::TooLarge& limit) {
    report_.status =
        internal::CatchAsStatus([&] { internal::Fail(StatusCode::kOutOfMemory, limit.what()); });
  }
  // A program that was written for Ceres reads no report.
  static_cast<void>(internal::CatchAsStatus([&] { LOG(WARNING) << report_.status.message(); }));
  return false;
}

bool Covariance::Compute(
    const std::vector<std::pair<const double*, const double*>>& covariance_blocks,
    ceres::Problem* problem) {
  return ComputeAndReport(covariance_blocks, problem);
}

bool Covariance::Compute(const std::vector<const double*>& parameter_blocks,
                         ceres::Problem* problem) {
  return ComputeAndReport(parameter_blocks, problem);
}

bool Covariance::GetCovarianceBlock(const double* parameter_block1, const double* parameter_block2,
                                    double* covariance_block) const {
  return impl_ && FalseWithoutMemory([&] {
           return impl_->GetBlock(parameter_block1, parameter_block2, /*ambient=*/true,
                                  covariance_block);
         });
}

bool Covariance::GetCovarianceBlockInTangentSpace(const double* parameter_block1,
                                                  const double* parameter_block2,
                                                  double* covariance_block) const {
  return impl_ && FalseWithoutMemory([&] {
           return impl_->GetBlock(parameter_block1, parameter_block2, /*ambient=*/false,
                                  covariance_block);
         });
}

bool Covariance::GetCovarianceMatrix(const std::vector<const double*>& parameter_blocks,
                                     double* covariance_matrix) const {
  return impl_ && FalseWithoutMemory([&] {
           return impl_->GetMatrix(parameter_blocks, /*ambient=*/true, covariance_matrix);
         });
}

bool Covariance::GetCovarianceMatrixInTangentSpace(
    const std::vector<const double*>& parameter_blocks, double* covariance_matrix) const {
  return impl_ && FalseWithoutMemory([&] {
           return impl_->GetMatrix(parameter_blocks, /*ambient=*/false, covariance_matrix);
         });
}

}  // namespace occator
