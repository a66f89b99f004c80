#ifndef OCCATOR_INTERNAL_PROBLEMS_GRAPH_PROBLEM_H_
#define OCCATOR_INTERNAL_PROBLEMS_GRAPH_PROBLEM_H_

#include <memory>

#include "internal/io/g2o.h"
#include "internal/problems/file_problem.h"

namespace occator::internal {

// With `ranks`, rank 0 has the whole graph, which the start and the gauge depend on. The others'
// are empty, and get all the vertices and an equal range of the edges.
std::unique_ptr<FileProblem> NewGraphProblem(G2oGraph* graph, int num_threads,
                                             Communicator* ranks = nullptr);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_GRAPH_PROBLEM_H_
