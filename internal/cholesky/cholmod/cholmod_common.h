#ifndef OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_CHOLMOD_COMMON_H_
#define OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_CHOLMOD_COMMON_H_

#include <cholmod.h>

#include "internal/base/error.h"

namespace occator::internal {

// The settings and workspace of CHOLMOD's 64-bit interface, cholmod_l_*. It never prints, and
// stays on the CPU.
class CholmodCommon {
 public:
  CholmodCommon() {
    cholmod_l_start(&common_);
    common_.print = 0;
    common_.useGPU = 0;
  }
  CholmodCommon(const CholmodCommon&) = delete;
  CholmodCommon& operator=(const CholmodCommon&) = delete;
  ~CholmodCommon() { cholmod_l_finish(&common_); }

  cholmod_common* get() { return &common_; }
  cholmod_common* operator->() { return &common_; }

  // Fails if the last call did. A matrix that is not positive definite is no failure to CHOLMOD.
  void Check(const char* doing) const {
    if (common_.status == CHOLMOD_OUT_OF_MEMORY || common_.status == CHOLMOD_TOO_LARGE) {
      Fail(StatusCode::kOutOfMemory, "the host ran out of memory while ", doing);
    }
    Require(common_.status >= CHOLMOD_OK, "CHOLMOD failed with status ", common_.status, " while ",
            doing);
  }

 private:
  cholmod_common common_{};
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_CHOLMOD_CHOLMOD_COMMON_H_
