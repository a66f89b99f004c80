#ifndef OCCATOR_INTERNAL_PROBLEMS_GRAPH_PROBLEM_H_
#define OCCATOR_INTERNAL_PROBLEMS_GRAPH_PROBLEM_H_

#include <memory>

#include "internal/io/g2o.h"
#include "internal/problems/file_problem.h"

namespace occator::internal {

std::unique_ptr<FileProblem> NewGraphProblem(G2oGraph* graph, int num_threads);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_GRAPH_PROBLEM_H_
