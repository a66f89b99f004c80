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
              UnorderedElementsAre("grid cholmod solve1", "grid cholmod solve3"));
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
