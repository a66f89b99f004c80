#include "internal/ceres_bridge/evaluation_callback.h"

#include <cstring>

#include "internal/base/lazy.h"
#include "internal/ceres_bridge/ceres_version.h"

namespace occator::internal {

ceres::EvaluationCallback* EvaluationCallbackOf(const ceres::Problem& problem) {
#if OCCATOR_CERES_IS_2_1
  // 2.1 has no Problem::options(). Its Problem is one pointer, to an object that starts with them.
  static_assert(sizeof(ceres::Problem) == sizeof(void*));
  const void* options = nullptr;
  std::memcpy(static_cast<void*>(&options), static_cast<const void*>(&problem), sizeof(options));
  return static_cast<const ceres::Problem::Options*>(options)->evaluation_callback;
#else
  return problem.options().evaluation_callback;
#endif
}

bool CanReadEvaluationCallbacks() {
  static Lazy<bool> readable;
  return readable.Get([] {
    struct Probe final : ceres::EvaluationCallback {
      void PrepareForEvaluation(bool /*jacobians*/, bool /*new_point*/) override {}
    } probe;
    ceres::Problem::Options options;
    options.evaluation_callback = &probe;
    return EvaluationCallbackOf(ceres::Problem(options)) == &probe;
  });
}

}  // namespace occator::internal
