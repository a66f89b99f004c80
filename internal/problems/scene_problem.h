#ifndef OCCATOR_INTERNAL_PROBLEMS_SCENE_PROBLEM_H_
#define OCCATOR_INTERNAL_PROBLEMS_SCENE_PROBLEM_H_

#include <memory>

#include "internal/io/bal.h"
#include "internal/problems/file_problem.h"

namespace occator::internal {

std::unique_ptr<FileProblem> NewSceneProblem(BalScene* scene, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_SCENE_PROBLEM_H_
