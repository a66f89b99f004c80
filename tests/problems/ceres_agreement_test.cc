// A file's arrays against the same file as a problem of stock Ceres.

#include <gtest/gtest.h>

#include <memory>
#include <vector>

#include "benchmarks/ceres_files/ceres_file_problem.h"
#include "ceres/ordered_groups.h"
#include "ceres/problem.h"
#include "ceres/solver.h"
#include "internal/problems/file_problem.h"
#include "internal/problems/loss_choice.h"
#include "internal/problems/synthetic.h"

namespace occator::internal {
namespace {

TEST(CeresAgreementTest, AFileReachesTheCostOfCeresUnderEachLoss) {
  for (const ProblemFile& start : std::vector<ProblemFile>{AerialSurvey(3), CityDrive(3)}) {
    for (const char* loss : {"none", "huber:1", "cauchy:3", "soft_l1:2"}) {
      CeresFileProblem reference(start, loss);
      ceres::Solver::Options options;
      options.linear_solver_type = reference.usual_linear_solver();
      options.logging_type = ceres::SILENT;
      ceres::Solver::Summary expected;
      ceres::Solve(options, reference.problem(), &expected);

      ProblemFile file = start;
      const std::unique_ptr<FileProblem> arrays = NewFileProblem(&file);
      Problem problem;
      for (const BatchId batch : arrays->AddTo(&problem))
        ApplyLoss(ParseLoss(loss), batch, &problem);
      SolverSummary summary;
      ASSERT_TRUE(problem.Solve({}, &summary).ok());
      EXPECT_EQ(arrays->size().parameters, expected.num_parameters);
      EXPECT_EQ(arrays->size().residuals, expected.num_residuals);
      EXPECT_NEAR(summary.initial_cost / expected.initial_cost, 1, 1e-12) << loss;
      EXPECT_NEAR(summary.final_cost / expected.final_cost, 1, 1e-3) << loss;
    }
  }
}

TEST(CeresFileProblemTest, EliminatesTheSideWithMoreParameters) {
  for (const int num_points : {2, 4}) {
    BalScene scene;
    scene.cameras.resize(1, {});
    scene.points.resize(num_points, {});
    for (int point = 0; point < num_points; ++point) scene.AddObservation(0, point, {});
    CeresFileProblem problem(scene);
    EXPECT_EQ(problem.NewOrdering(ceres::ITERATIVE_SCHUR)->GroupSize(0), num_points == 2 ? 1 : 4);
    EXPECT_EQ(problem.NewOrdering(ceres::CGNR), nullptr);
  }
}

}  // namespace
}  // namespace occator::internal
