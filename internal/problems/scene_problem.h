#ifndef OCCATOR_INTERNAL_PROBLEMS_SCENE_PROBLEM_H_
#define OCCATOR_INTERNAL_PROBLEMS_SCENE_PROBLEM_H_

#include <memory>

#include "internal/io/bal.h"
#include "internal/problems/file_problem.h"

namespace occator::internal {

// With `ranks`, the scene is this rank's share, whose point 0 is `first_point` of the file.
std::unique_ptr<FileProblem> NewSceneProblem(BalScene* scene, int num_threads,
                                             Communicator* ranks = nullptr,
                                             int64_t first_point = 0);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_SCENE_PROBLEM_H_
