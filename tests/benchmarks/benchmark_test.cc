#include "benchmarks/harness/benchmark.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <sstream>
#include <string>
#include <vector>

#include "benchmarks/linear/linear_system.h"
#include "tests/support/scratch.h"

namespace occator::benchmark {
namespace {

using test::ProgramResult;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;

ProgramResult RunBenchmark(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {test::ProgramPath("occator_benchmark"), "--budget", "0"});
  return test::RunProgram(arguments);
}

// The first three columns of each row that has a number in its fourth.
std::vector<std::string> Rows(const std::string& table) {
  std::vector<std::string> rows;
  std::istringstream lines(table);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    std::string input, solver, name;
    if (double value = 0; fields >> input >> solver >> name >> value) {
      rows.push_back(input + " " + solver + " " + name);
    }
  }
  return rows;
}

constexpr const char* kSquareWithADiagonal = R"(EDGE_SE2 0 1 1 0 1.5 1 0 0 1 0 1
EDGE_SE2 1 2 1 0.1 1.6 1 0 0 1 0 1
EDGE_SE2 2 3 1.1 0 1.5 1 0 0 1 0 1
EDGE_SE2 3 0 1 0 1.6 1 0 0 1 0 1
EDGE_SE2 0 2 1 1 3.1 1 0 0 1 0 1
)";

TEST(BenchmarkTest, TimesEverySolverAndWritesBothTables) {
  const test::ScratchFolder folder;
  const ProgramResult result = RunBenchmark({"--figures", folder.Path("figures.tsv"), "@grid",
                                             folder.Write("square.g2o", kSquareWithADiagonal)});
  ASSERT_EQ(result.exit_status, 0) << result.errors;
  EXPECT_THAT(result.output, StartsWith("input\tsolver\tmeasure\tmedian_ms\terror\n"));
  EXPECT_THAT(Rows(result.output),
              IsSupersetOf({"grid occator analyze", "grid occator factorize", "grid occator solve1",
                            "grid occator solve3", "grid occator solve32", "grid cholmod solve32",
                            "grid occator solve1_fp32", "grid cholmod first_solution_cpu",
                            "grid occator pcg_ic0", "grid occator pcg_fp32_factor",
                            "grid occator block_product9", "grid occator fused_product",
                            "grid eigen assemble", "grid occator reassemble_moved",
                            "square occator optimize", "square ceres optimize"}));
  EXPECT_THAT(
      Rows(folder.Read("figures.tsv")),
      IsSupersetOf({"grid occator peak_bytes", "grid cholmod xsize_bytes",
                    "grid occator differing_repeats", "grid cholmod scaled_forward_error"}));
  EXPECT_THAT(result.errors, HasSubstr("cholmod solve1 / occator solve1: geometric mean"));
}

TEST(BenchmarkTest, RunsOnlyWhatIsSelected) {
  const ProgramResult result =
      RunBenchmark({"--solvers", "cholmod", "--measures", "solve*,-solve32", "@grid"});
  EXPECT_THAT(Rows(result.output),
              UnorderedElementsAre("grid cholmod solve1", "grid cholmod solve3",
                                   "grid cholmod solve1_cpu", "grid cholmod solve1_cpu1"));
}

TEST(BenchmarkTest, GeneratesInputsOfAGivenSize) {
  const ProgramResult result =
      RunBenchmark({"--solvers", "occator", "--measures", "solve1,optimize,size", "@square:10",
                    "@cube:10", "@survey:16", "@chain:300"});
  ASSERT_EQ(result.exit_status, 0) << result.errors;
  EXPECT_THAT(Rows(result.output),
              UnorderedElementsAre("square:10 occator solve1", "cube:10 occator solve1",
                                   "survey:16 occator optimize", "chain:300 occator optimize"));
  EXPECT_THAT(result.errors, HasSubstr("cost_over_noise"));
  EXPECT_EQ(RunBenchmark({"@cube:1e3"}).exit_status, 2);
}

// The number in the fourth column of the row that starts so.
double ValueOf(const std::string& table, const std::string& start) {
  const size_t row = table.find(start + "\t");
  return row == std::string::npos ? NAN : std::stod(table.substr(row + start.size()));
}

class ArraysTest : public ::testing::Test {
 protected:
  ArraysTest() { test::RunProgram({test::ProgramPath("make_scene"), scene_, "4"}); }

  ProgramResult Run(std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), {"--figures", folder_.Path("figures.tsv")});
    return RunBenchmark(arguments);
  }
  double Figure(const std::string& start) { return ValueOf(folder_.Read("figures.tsv"), start); }

  test::ScratchFolder folder_;
  std::string scene_ = folder_.Path("scene.txt");
};

TEST_F(ArraysTest, EveryMeasureEndsAtCeressCost) {
  const ProgramResult result = Run({"--linear-solver", "scene=DENSE_SCHUR", scene_});
  ASSERT_EQ(result.exit_status, 0) << result.errors;
  const double cost = Figure("scene\tceres\toptimize_final_cost");
  for (const std::string measure :
       {"optimize_arrays", "optimize_arrays_again", "optimize_arrays_mixed", "optimize_arrays_cpu",
        "to_cost", "to_cost_mixed", "optimize_arrays_functor", "optimize_moved"}) {
    EXPECT_GT(ValueOf(result.output, "scene\toccator\t" + measure), 0) << measure;
    EXPECT_NEAR(Figure("scene\toccator\t" + measure + "_final_cost"), cost, 1e-3 * cost) << measure;
  }
  EXPECT_LT(Figure("scene\toccator\tto_cost_iterations"),
            Figure("scene\toccator\toptimize_arrays_iterations"));
}

TEST_F(ArraysTest, ToCostStopsAtTheReferenceCostAndFailsShortOfIt) {
  EXPECT_EQ(Run({"--measures", "to_cost", "--reference-cost", "scene=1e30", scene_}).exit_status,
            0);
  EXPECT_EQ(Figure("scene\toccator\tto_cost_iterations"), 0);
  const ProgramResult result =
      Run({"--measures", "to_cost", "--reference-cost", "scene=1", scene_});
  EXPECT_EQ(result.exit_status, 1);
  EXPECT_THAT(result.output, HasSubstr("to_cost\tnan"));
}

TEST_F(ArraysTest, OutliersRaiseTheCostAlikeForBothSolvers) {
  const ProgramResult result =
      Run({"--measures", "optimize,optimize_arrays", "--linear-solver", "scene=DENSE_SCHUR",
           "--linear-solver", "scene+outliers=DENSE_SCHUR", scene_, "@outliers:" + scene_});
  ASSERT_EQ(result.exit_status, 0) << result.errors;
  const double cost = Figure("scene+outliers\tceres\toptimize_final_cost");
  EXPECT_GT(cost, 2 * Figure("scene\tceres\toptimize_final_cost"));
  EXPECT_NEAR(Figure("scene+outliers\toccator\toptimize_arrays_final_cost"), cost, 1e-3 * cost);
}

TEST(BenchmarkTest, NamesAFailureAndGoesOn) {
  const test::ScratchFolder folder;
  const std::string indefinite =
      folder.Write("indefinite.mtx",
                   "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 1\n2 1 2\n2 2 1\n");
  const ProgramResult result = RunBenchmark({"--devices", "cpu", "--measures", "solve1", indefinite,
                                             folder.Write("empty.txt", ""), "@grid"});
  EXPECT_EQ(result.exit_status, 1);
  EXPECT_THAT(result.errors, HasSubstr("not positive definite"));
  EXPECT_THAT(result.errors, HasSubstr("empty.txt"));
  EXPECT_THAT(Rows(result.output),
              UnorderedElementsAre("grid occator solve1", "grid cholmod solve1"));
}

TEST(BenchmarkTest, RefusesBadUsageBeforeAnyWork) {
  const std::vector<std::vector<std::string>> mistakes = {{"@grid", "missing.mtx"},
                                                          {"--linear-solver", "a=FASTEST", "@grid"},
                                                          {"--budget", "soon", "@grid"},
                                                          {"--reference-cost", "a=low", "@grid"},
                                                          {"@outliers:missing.txt"},
                                                          {"--solvers", "cudds", "@grid"},
                                                          {}};
  for (const std::vector<std::string>& arguments : mistakes) {
    const ProgramResult result = RunBenchmark(arguments);
    EXPECT_EQ(result.exit_status, 2) << result.errors;
    EXPECT_EQ(result.output, "");
  }
}

TEST(TimingTest, GivesAWrongResultNoTime) {
  const Settings settings;
  Results results("");
  Benchmark benchmark(settings, {internal::GetDevice(kHost), nullptr, 1}, results, "input");
  for (const double error : {2.0, std::nan("")}) {
    int num_runs = 0;
    const Timing timing =
        benchmark.Measure({nullptr, [&] { ++num_runs; }, [&] { return error; }, 1});
    EXPECT_TRUE(std::isnan(timing.median_ms));
    EXPECT_EQ(num_runs, 1);
  }
}

TEST(TimingTest, WarmsUpBeforeEvenASingleRun) {
  Settings settings;
  settings.budget_seconds = 0;
  Results results("");
  const Benchmark benchmark(settings, {internal::GetDevice(kHost), nullptr, 1}, results, "input");
  std::string calls;
  Trial trial = {nullptr, [&] { calls += "run "; }, [] { return 0.0; }};
  benchmark.Measure(trial);
  EXPECT_EQ(calls, "run run ");

  calls.clear();
  trial.warm_up = [&] { calls += "warm-up "; };
  benchmark.Measure(trial);
  EXPECT_EQ(calls, "warm-up run ");
}

TEST(LinearSystemTest, MeasuresTheWorstColumnsBackwardError) {
  // [4 1; 1 2], with its first entry in two parts.
  const std::vector<int> rows = {1, 0, 1, 0};
  const std::vector<int> columns = {1, 0, 0, 0};
  const std::vector<double> values = {2, 3, 1, 1};
  const LinearSystem system(SparseMatrixView<double>::Coo(2, 2, rows, columns, values), 1);
  EXPECT_EQ(system.BackwardError({5, 3}, {1, 1}), 0);
  EXPECT_DOUBLE_EQ(system.BackwardError({5, 3, 5, 3}, {1, 1, 1, 2}), 2.0 / (5 * 2 + 5));
  EXPECT_TRUE(std::isnan(system.BackwardError({5, 3, 5, 3}, {NAN, 1, 1, 1})));
}

}  // namespace
}  // namespace occator::benchmark
