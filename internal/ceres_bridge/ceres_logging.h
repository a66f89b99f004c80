// LOG and VLOG from the logging library that Ceres uses: glog up to 2.2, and Abseil since. The
// version number does not tell which, since the master branch is not renumbered at each change.

#ifndef OCCATOR_INTERNAL_CERES_BRIDGE_CERES_LOGGING_H_
#define OCCATOR_INTERNAL_CERES_BRIDGE_CERES_LOGGING_H_

// This includes all of glog's macros, or of Abseil's only the checks.
#include "ceres/ordered_groups.h"

#ifndef VLOG
#include "absl/log/log.h"
#endif

#endif  // OCCATOR_INTERNAL_CERES_BRIDGE_CERES_LOGGING_H_
