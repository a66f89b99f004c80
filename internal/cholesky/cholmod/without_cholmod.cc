#include "internal/base/error.h"
#include "internal/cholesky/cholmod/cholmod_backend.h"

namespace occator::internal {
namespace {

[[noreturn]] void RefuseCholmod() {
  Fail(StatusCode::kInvalidInput,
       "Factorizer::kCholmod is not available, since Occator was built with OCCATOR_CHOLMOD=OFF; "
       "use kAuto or kMultifrontal");
}

}  // namespace

bool HasCholmod() { return false; }

void RequireCholmod() { RefuseCholmod(); }

template <typename T>
std::unique_ptr<FactorizerPlan<T>> PlanCholmod(const LowerPattern& /*pattern*/,
                                               const FactorLayout& /*layout*/,
                                               int /*num_threads*/) {
  RefuseCholmod();
}

template std::unique_ptr<FactorizerPlan<float>> PlanCholmod(const LowerPattern&,
                                                            const FactorLayout&, int);
template std::unique_ptr<FactorizerPlan<double>> PlanCholmod(const LowerPattern&,
                                                             const FactorLayout&, int);

}  // namespace occator::internal
