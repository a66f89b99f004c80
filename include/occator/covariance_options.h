// What goes into Problem::ComputeCovariances, and what comes out. docs/covariance.md explains them.

#ifndef OCCATOR_COVARIANCE_OPTIONS_H_
#define OCCATOR_COVARIANCE_OPTIONS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "occator/device.h"
#include "occator/sparse_cholesky.h"

namespace occator {

struct CovarianceOptions {
  // {kHost}, or GPUs: the first holds the Jacobian, and all share the Cholesky factor. Empty is
  // automatic, as for a solve.
  std::vector<int> devices;
  // The most bytes to allocate on each GPU. 0 is whatever it has free.
  int64_t memory_limit = 0;
  Factorizer factorizer = Factorizer::kAuto;
  // The most CPU threads to use. 0 is one for each core.
  int num_threads = 0;
  // Arrays in GPU memory are read and written after the work that is queued here.
  Stream stream = nullptr;

  // Whether robust losses rescale the Jacobian, as they do for a step. Weights always do.
  bool apply_loss = true;
  // For a block on a manifold: the covariance of its numbers, instead of that of its step.
  bool ambient_space = false;
};

struct CovarianceSummary {
  // One coordinate of a block, or on a manifold one of its step.
  struct Coordinate {
    int array = 0;
    int64_t block = 0;
    int coordinate = 0;
  };

  std::vector<int> devices;
  // Estimates the largest error of an entry (i, j), as a fraction of σᵢσⱼ.
  double relative_error = 0;

  // After kNotPositiveDefinite, the coordinates to hold. If `undetermined_jointly`, it is one of a
  // direction that moves several blocks, such as a free gauge. Otherwise they are all those that
  // would be undetermined even if the other blocks were known.
  std::vector<Coordinate> undetermined;
  bool undetermined_jointly = false;

  // The batch and the entry that the status names, or -1.
  int failed_batch = -1;
  int64_t failed_entry = -1;

  // The most that was allocated at one time on the first of `devices`.
  int64_t peak_bytes = 0;
  // Such as a GPU's failure, after which the CPU did the work.
  std::vector<std::string> warnings;
  double total_seconds = 0;
};

}  // namespace occator

#endif  // OCCATOR_COVARIANCE_OPTIONS_H_
