#ifndef OCCATOR_INTERNAL_PROBLEMS_CERES_FILE_PROBLEM_H_
#define OCCATOR_INTERNAL_PROBLEMS_CERES_FILE_PROBLEM_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ceres/types.h"
#include "internal/io/problem_file.h"

namespace ceres {
class Problem;
template <typename T>
class OrderedGroups;
}  // namespace ceres

namespace occator::internal {

// A BAL scene or a g2o graph as a ceres::Problem. docs/file-formats.md defines the costs.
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
  // What was assumed or left out.
  const std::vector<std::string>& warnings() const;
  // Names the first observation or edge whose cost is not finite now. Empty if there is none.
  std::string FirstTermNotFinite() const;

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

// Fails, naming the choices, unless CeresFileProblem takes this loss.
void RequireValidLoss(std::string_view loss);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_CERES_FILE_PROBLEM_H_
