#ifndef OCCATOR_BENCHMARKS_CERES_FILES_CERES_FILE_PROBLEM_H_
#define OCCATOR_BENCHMARKS_CERES_FILES_CERES_FILE_PROBLEM_H_

#include <memory>
#include <string_view>

#include "ceres/types.h"
#include "internal/io/problem_file.h"

namespace ceres {
class Problem;
template <typename T>
class OrderedGroups;
}  // namespace ceres

namespace occator::internal {

// A BAL scene or a g2o graph as a ceres::Problem. It shares no cost function with Occator's models,
// and is written as a user of Ceres would. A graph may have EDGE_SE2, EDGE_SE2_XY, EDGE_SE3:QUAT
// and EDGE_SE3_TRACKXYZ.
//
//   CeresFileProblem problem(ReadProblemFile(path));
//   options.linear_solver_type = problem.usual_linear_solver();
//   options.linear_solver_ordering = problem.NewOrdering(options.linear_solver_type);
//   ceres::Solve(options, problem.problem(), &summary);
class CeresFileProblem {
 public:
  // `loss` is "none", or a name and a scale such as "huber:1.0".
  explicit CeresFileProblem(ProblemFile file, std::string_view loss = "none");
  ~CeresFileProblem();

  ceres::Problem* problem();
  // Holds the problem's parameters, and so the solution after a solve.
  const ProblemFile& file() const;

  // SPARSE_SCHUR for a scene, and SPARSE_NORMAL_CHOLESKY for a graph.
  ceres::LinearSolverType usual_linear_solver() const;
  // For a Schur solver on a scene, eliminates the points or the cameras, whichever leaves the
  // smaller system. Otherwise null, which leaves it to the solver. Ceres edits an ordering, so each
  // solve needs a new one.
  std::shared_ptr<ceres::OrderedGroups<double*>> NewOrdering(ceres::LinearSolverType solver);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace occator::internal

#endif  // OCCATOR_BENCHMARKS_CERES_FILES_CERES_FILE_PROBLEM_H_
