// A COLMAP model as the problem that `colmap bundle_adjuster` solves. See docs/colmap.md.

#ifndef OCCATOR_INTERNAL_PROBLEMS_COLMAP_PROBLEM_H_
#define OCCATOR_INTERNAL_PROBLEMS_COLMAP_PROBLEM_H_

#include <memory>

#include "internal/io/colmap/model.h"
#include "internal/problems/file_problem.h"

namespace occator::internal {

// The defaults are COLMAP's.
struct ColmapProblemOptions {
  bool refine_focal_length = true;
  bool refine_principal_point = false;
  bool refine_distortion = true;
  // The poses of the cameras on a rig, relative to its first.
  bool refine_rigs = true;
  // 0 is every core.
  int num_threads = 0;
};

// The model outlives the result. Fails if its ids do not fit together, or if a camera that observes
// something has a model that Occator lacks. With `ranks`, the model is that of a ColmapShare.
std::unique_ptr<FileProblem> NewColmapProblem(ColmapModel* model,
                                              const ColmapProblemOptions& options = {},
                                              Communicator* ranks = nullptr);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_COLMAP_PROBLEM_H_
