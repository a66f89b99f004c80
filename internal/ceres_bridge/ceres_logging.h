// VLOG from the logging library that Ceres uses: glog up to 2.2, and Abseil in later sources. The
// version number does not tell, since Ceres's master branch has had both under one number.

#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_CERES_LOGGING_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_CERES_LOGGING_H_

// This includes all of glog's macros, or of Abseil's only the checks.
#include "ceres/ordered_groups.h"

#ifndef VLOG
#include "absl/log/log.h"
#endif

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_CERES_LOGGING_H_
