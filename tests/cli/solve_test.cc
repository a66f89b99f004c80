#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/io/matrix_market.h"
#include "tests/cli/program.h"
#include "tests/support/backend.h"
#include "tests/support/data.h"

namespace occator::test {
namespace {

using internal::Concat;
using internal::ReadRightHandSides;
using ::testing::ContainsRegex;
using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

std::string Symmetric(const std::string& body) {
  return "%%MatrixMarket matrix coordinate real symmetric\n" + body;
}
std::string General(const std::string& body) {
  return "%%MatrixMarket matrix coordinate real general\n" + body;
}
std::string Array(const std::string& body) {
  return "%%MatrixMarket matrix array real general\n" + body;
}

// [4 -1 0; -1 3 1; 0 1 2], whose determinant is 18, with -1 given as 6 - 7.
const char* const kLower = "3 3 6\n1 1 4\n2 1 6\n2 2 3\n3 2 1\n3 3 2\n2 1 -7\n";

std::string Grid(int side) {
  std::string entries;
  for (int i = 1; i <= side * side; ++i) {
    entries += Concat(i, " ", i, " 4\n");
    if (i % side != 0) entries += Concat(i + 1, " ", i, " -1\n");
    if (i > side) entries += Concat(i, " ", i - side, " -1\n");
  }
  return Symmetric(
      Concat(side * side, " ", side * side, " ", side * (3 * side - 2), "\n", entries));
}

Words Joined(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class SolveTest : public ProgramTest {
 protected:
  Outcome Solve(const std::string& matrix, const Words& options = {}) const {
    return OccatorOnDevice(Joined(
        {"solve", folder_.Write("a.mtx", matrix), "--output", folder_.Path("x.mtx")}, options));
  }
  Words Rhs(const std::string& body) const {
    return {"--rhs", folder_.Write("b.mtx", Array(body))};
  }
  std::vector<double> Solution(int num_rows) const {
    return ReadRightHandSides(folder_.Path("x.mtx"), num_rows).values;
  }
};
OCCATOR_ON_CPU_AND_GPU(SolveTest);

TEST_P(SolveTest, FindsTheKnownSolutionByEveryMethod) {
  const Words rhs = Rhs("3 3\n2\n8\n8\n0\n0\n0\n-4\n1\n0\n");
  const std::vector<double> expected = {1, 2, 3, 0, 0, 0, -1, 0, 0};
  for (const Words& method :
       std::vector<Words>{{"--factorizer", "cholmod"},
                          {"--factorizer", "multifrontal", "--ordering", "nested-dissection"},
                          {"--method", "pcg", "--preconditioner", "cholesky"},
                          {"--method", "pcg", "--preconditioner", "ic0"},
                          {"--method", "pcg", "--preconditioner", "jacobi"},
                          {"--method", "pcg", "--preconditioner", "none"}}) {
    for (const auto& [precision, bound] : {std::pair("double", 1e-13), {"single", 1e-5}}) {
      SCOPED_TRACE(method.back() + " " + precision);
      ASSERT_TRUE(Succeeded(
          Solve(Symmetric(kLower), Joined(Joined(rhs, method), {"--precision", precision}))));
      EXPECT_THAT(Solution(3), Pointwise(DoubleNear(bound), expected));
    }
  }
}

TEST_P(SolveTest, RefinesAFactorInFloatInMixedPrecision) {
  const Outcome outcome =
      Solve(Symmetric(kLower), Joined(Rhs("3 1\n2\n8\n8\n"), {"--precision", "mixed"}));
  ASSERT_TRUE(Succeeded(outcome));
  EXPECT_THAT(Solution(3), Pointwise(DoubleNear(1e-13), std::vector<double>{1, 2, 3}));
  EXPECT_GT(outcome.numbers.at("refinement_steps"), 0);
}

TEST_P(SolveTest, ReportsTheFactorAndTheTrueBackwardError) {
  const Outcome outcome =
      Solve(Symmetric(kLower), Joined(Rhs("3 1\n1\n1\n1\n"), {"--precision", "single"}));
  ASSERT_TRUE(Succeeded(outcome));
  const std::vector<double> x = Solution(3);
  const double residual =
      std::max({std::abs(1 - 4 * x[0] + x[1]), std::abs(1 + x[0] - 3 * x[1] - x[2]),
                std::abs(1 - x[1] - 2 * x[2])});
  EXPECT_GT(residual, 0);
  EXPECT_DOUBLE_EQ(outcome.numbers.at("backward_error"),
                   residual / (5 * std::max({x[0], x[1], x[2]}) + 1));
  EXPECT_NEAR(outcome.numbers.at("log_determinant"), std::log(18), 1e-12);
  EXPECT_EQ(outcome.numbers.at("rows"), 3);
  EXPECT_GE(outcome.numbers.at("factor_nonzeros"), 5);
  EXPECT_GE(outcome.numbers.at("levels"), 1);
  EXPECT_GT(outcome.numbers.at("shares/0/factor_bytes"), 0);
}

TEST_P(SolveTest, MirrorsHalfOfAGeneralMatrixAndSaysSo) {
  const Outcome outcome = Solve(General(kLower), Rhs("3 1\n2\n8\n8\n"));
  ASSERT_TRUE(Succeeded(outcome));
  EXPECT_THAT(outcome.texts.at("warnings/0"), HasSubstr("mirrored"));
  EXPECT_THAT(Solution(3), Pointwise(DoubleNear(1e-14), {1, 2, 3}));
}

TEST_P(SolveTest, AveragesTrianglesThatDifferByTheRoundingOfFloats) {
  for (const char* method : {"cholesky", "pcg"}) {
    const Outcome outcome =
        Solve(General("2 2 4\n1 1 4\n2 1 1.2000000\n1 2 1.2000002\n2 2 3\n"),
              {"--method", method, "--rhs", folder_.Write("b.txt", "6.4000002\n7.2000001\n")});
    ASSERT_TRUE(Succeeded(outcome));
    EXPECT_THAT(outcome.texts.at("warnings/0"), HasSubstr("averaged"));
    EXPECT_THAT(Solution(2), Pointwise(DoubleNear(1e-14), {1, 2}));
  }
}

TEST_P(SolveTest, SolvesAnEmptySystem) {
  for (const char* method : {"cholesky", "pcg"}) {
    const Outcome outcome = Solve(Symmetric("0 0 0\n"), {"--method", method});
    ASSERT_TRUE(Succeeded(outcome));
    EXPECT_EQ(outcome.numbers.at("backward_error"), 0);
  }
}

TEST_P(SolveTest, NamesAFaultAsTheFileCountsAndKeepsTheOldOutput) {
  folder_.Write("x.mtx", "old");
  const std::string indefinite = Symmetric("3 3 3\n1 1 1\n2 2 -1\n3 3 1\n");
  EXPECT_TRUE(Failed(Solve(indefinite), 1, "not_positive_definite", "column 2 has no"));
  EXPECT_TRUE(Failed(Solve(indefinite, {"--method", "pcg"}), 1, "not_positive_definite", " 2"));
  EXPECT_TRUE(Failed(Solve(Symmetric("2000000000 2000000000 1\n1 1 1\n")), 1,
                     "not_positive_definite", "column 2 has no diagonal entry"));
  EXPECT_TRUE(Refused(
      Solve(General("9 9 9\n9 1 3\n1 9 1\n1 1 9\n2 2 9\n3 3 9\n4 4 9\n5 5 9\n6 6 9\n9 9 9\n")),
      "not symmetric: entry (9, 1) is 3 and entry (1, 9) is 1"));
  EXPECT_TRUE(
      Refused(Solve(Symmetric("1 1 1\n1 1 1e300\n"), {"--precision", "single"}), "entry (1, 1)"));
  EXPECT_TRUE(Refused(Solve(Symmetric("1 1 1\n0 1 1\n")), "a.mtx:3: row index 0"));
  EXPECT_TRUE(Refused(Solve(Symmetric(kLower), Rhs("2 1\n1\n1\n")), "the matrix has 3 rows"));
  EXPECT_EQ(folder_.Read("x.mtx"), "old");
  EXPECT_EQ(folder_.List(), (Words{"a.mtx", "b.mtx", "x.mtx"}));
}

TEST_P(SolveTest, NeverCallsAnOverflowOrAnUnderflowASolution) {
  const auto single = [&](const char* a, const char* b) {
    return Solve(Symmetric(Concat("1 1 1\n1 1 ", a)),
                 Joined(Rhs(Concat("1 1\n", b)), {"--precision", "single"}));
  };
  EXPECT_TRUE(Refused(single("1", "1e60"), "value 1 of b is 1e+60, too large for single"));
  EXPECT_TRUE(Failed(single("1", "1e-60"), 1, "not_converged", "underflow"));
  EXPECT_TRUE(Failed(single("1e-30", "1e30"), 1, "not_converged", "overflows"));
  // Here float keeps four digits.
  const Outcome inexact = single("1", "5e-42");
  EXPECT_EQ(inexact.exit_status, 0);
  EXPECT_THAT(inexact.errors, ContainsRegex("warning: the backward error is"));
}

TEST_P(SolveTest, NeverCallsASingularMatrixAPlainSuccess) {
  const Outcome outcome = Solve(Symmetric("2 2 3\n1 1 2\n2 1 -2\n2 2 2\n"));
  EXPECT_THAT(outcome.errors, ContainsRegex("singular|not positive definite"));
}

TEST_P(SolveTest, IteratesToTheToleranceOrSaysThatItDidNot) {
  const Words pcg = {"--method", "pcg", "--preconditioner", "jacobi"};
  const Outcome loose = Solve(Grid(20), Joined(pcg, {"--tolerance", "1e-3"}));
  ASSERT_TRUE(Succeeded(loose));
  EXPECT_LE(loose.numbers.at("relative_residual"), 1e-3);
  EXPECT_GT(loose.numbers.at("relative_residual"), 1e-5);
  const Outcome cut = Solve(Grid(20), Joined(pcg, {"--max-iterations", "3"}));
  EXPECT_TRUE(Failed(cut, 1, "not_converged", ""));
  EXPECT_EQ(cut.numbers.at("iterations"), 3);
}

TEST_P(SolveTest, RefinesASinglePrecisionFactorToDoublePrecision) {
  const Outcome outcome = Solve(Grid(20), {"--method", "pcg", "--preconditioner", "cholesky",
                                           "--precision", "single", "--tolerance", "1e-14"});
  ASSERT_TRUE(Succeeded(outcome));
  EXPECT_LT(outcome.numbers.at("backward_error"), 1e-14);
}

TEST_P(SolveTest, WritesTheSameBytesEveryTime) {
  ASSERT_TRUE(Succeeded(Solve(Grid(30))));
  const std::string first = folder_.Read("x.mtx");
  ASSERT_TRUE(Succeeded(Solve(Grid(30))));
  EXPECT_EQ(folder_.Read("x.mtx"), first);
}

TEST_P(SolveTest, SolvesThePublicMatrices) {
  OCCATOR_SKIP_WITHOUT_DATA();
  for (const char* name : {"1138_bus", "nos7", "ex15", "bcsstk17", "apache1", "G2_circuit"}) {
    const Outcome outcome = OccatorOnDevice({"solve", DataPath(Concat("mtx/", name, ".mtx.xz"))});
    ASSERT_TRUE(Succeeded(outcome)) << name;
    EXPECT_LT(outcome.numbers.at("backward_error"), 1e-14) << name;
  }
  const Outcome iterated =
      OccatorOnDevice({"solve", DataPath("mtx/1138_bus.mtx.xz"), "--method", "pcg"});
  ASSERT_TRUE(Succeeded(iterated));
  EXPECT_LE(iterated.numbers.at("relative_residual"), 1e-8);
  EXPECT_TRUE(Failed(OccatorOnDevice({"solve", DataPath("mtx/zenios.mtx.xz")}), 1,
                     "not_positive_definite", "column"));
}

TEST(SharedSolveTest, DividesTheFactorWithinTheMemoryLimitOnCuda) {
  OCCATOR_SKIP_WITHOUT_GPU();
  const ScratchFolder folder;
  const Words solve = {"solve", folder.Write("a.mtx", Grid(100)), "--devices", "0,0,0,0"};
  const Outcome outcome = Occator(Joined(solve, {"--memory-limit", "0.5GiB"}));
  ASSERT_TRUE(Succeeded(outcome));
  EXPECT_GT(outcome.numbers.at("shares/3/factor_bytes"), 0);
  EXPECT_LT(outcome.numbers.at("backward_error"), 1e-14);
  EXPECT_TRUE(Failed(Occator(Joined(solve, {"--memory-limit", "10KiB"})), 1, "out_of_memory", ""));
  EXPECT_TRUE(Refused(Occator(Joined(solve, {"--method", "pcg"})), "only a Cholesky factor"));
}

TEST(UsageTest, RefusesOptionsThatMakeNoSense) {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{}, "give a command"},
      {{"factor"}, "factor"},
      {{"solve"}, "MATRIX"},
      {{"solve", "a", "b"}, "not expected"},
      {{"solve", "a", "--precision", "half"}, "half"},
      {{"solve", "a", "--threads", "-1"}, "--threads"},
      {{"solve", "a", "--output", ""}, "--output: the value is empty"},
      {{"solve", "a", "--output", "/dev/stdout"}, "is also standard output"},
      {{"solve", "a", "--output", "no/such/folder"}, "no/such/folder: cannot write"},
      {{"solve", "a", "--devices", "gpu"}, "not a list of devices"},
      {{"solve", "a", "--tolerance", "1e-3"}, "--tolerance needs --method pcg"},
      {{"solve", "a", "--preconditioner", "ic0"}, "--preconditioner needs --method pcg"},
      {{"solve", "a", "--max-iterations", "9"}, "--max-iterations needs --method pcg"},
      {{"solve", "a", "--method", "pcg", "--ordering", "auto"},
       "--ordering needs a Cholesky factor"},
      {{"solve", "a", "--method", "pcg", "--tolerance", "nan"}, "--tolerance"},
      {{"solve", "a", "--method", "pcg", "--tolerance", "-1"}, "--tolerance"},
      {{"solve", "a", "--memory-limit", "0"}, "--memory-limit"},
      {{"solve", "a", "--memory-limit", "1GiB", "--devices", "cpu"}, "is for GPUs"},
      {{"solve", "a", "--loss", "huber:1"}, "--loss"},
      {{"solve", "a", "--output", "x.ply"}, "not PLY"},
      {{"optimize", "a", "--plot", "a"}, "ends in .svg"},
      {{"optimize", "a", "--plot", "no/such.svg"}, "no/such.svg: cannot write"},
      {{"optimize", "a", "--output", "a.svg"}, "--plot does"},
      {{"optimize", "a", "--max-iterations", "-1"}, "--max-iterations"},
      {{"optimize", "a", "--loss", "hubert:1"}, "unknown loss"},
      {{"optimize", "a", "--linear-solver", "lu"}, "unknown linear solver"},
      {{"optimize", "a", "--linear-solver", "cgnr", "--reuse-factor"}, "need a Cholesky factor"}};
  for (const auto& [arguments, message] : cases) EXPECT_TRUE(Refused(Occator(arguments), message));
}

TEST(HeaderTest, AHugeCountIsRefusedInASecondAndAGibibyte) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer needs more address space";
#endif
  const ScratchFolder folder;
  const std::string a = folder.Write("a.mtx", Symmetric(kLower));
  for (const std::string count : {"1000000000000000000", "2000000000"}) {
    for (const Words& arguments : std::vector<Words>{
             {"solve", folder.Write("entries", Symmetric("3 3 " + count + "\n1 1 1\n"))},
             {"solve", folder.Write("dense", Array(count + " " + count + "\n1\n"))},
             {"solve", a, "--rhs", folder.Write("columns", General("3 " + count + " 0\n"))},
             {"optimize", folder.Write("observations", "1 1 " + count + "\n0 0 1 1\n")},
             {"optimize", folder.Write("cameras", count + " " + count + " 0\n1\n")}}) {
      const Outcome outcome = Occator(arguments, {"timeout", "20", "prlimit", "--as=1073741824"});
      EXPECT_TRUE(Refused(outcome, arguments.back() + ":"));
      EXPECT_LT(outcome.numbers.at("seconds"), 1);
    }
  }
}

TEST(LimitsTest, AnyNumberOfThreadsSolvesUnderALimitOnAddressSpace) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer needs more address space";
#endif
  constexpr int kRows = 100'000;
  std::string entries = "100000 100000 199999\n1 1 4\n";
  for (int row = 2; row <= kRows; ++row) {
    const std::string i = std::to_string(row);
    entries += i + " " + std::to_string(row - 1) + " -1\n" + i + " " + i + " 4\n";
  }
  const ScratchFolder folder;
  const std::string a = folder.Write("a.mtx", Symmetric(entries));
  for (const char* limit : {"--as=2000000000", "--as=500000000"}) {
    for (const char* factorizer : {"multifrontal", "cholmod"}) {
      EXPECT_TRUE(Succeeded(
          Occator({"solve", a, "--devices", "cpu", "--threads", "1024", "--factorizer", factorizer},
                  {"timeout", "60", "prlimit", limit})))
          << factorizer << limit;
    }
  }
}

TEST(UsageTest, RefusesADeviceThatIsNotThere) {
  EXPECT_TRUE(Failed(Occator({"solve", "a", "--devices", "999"}), 1, "device_unavailable", "999"));
}

TEST(UsageTest, TheOptionOverridesTheEnvironment) {
  const Words devices = {"env", "OCCATOR_DEVICES=999", ProgramPath("occator"), "devices"};
  EXPECT_EQ(RunProgram(devices).exit_status, 1);
  EXPECT_EQ(RunProgram(Joined(devices, {"--devices", "auto"})).exit_status, 0);
}

TEST(UsageTest, KeepsJsonValidWhateverAFileIsCalled) {
  const Outcome outcome = Occator({"solve", "caf\xE9 \"\n\\.mtx"});
  EXPECT_EQ(outcome.exit_status, 2);
  EXPECT_THAT(outcome.texts.at("message"), HasSubstr("caf\xEF\xBF\xBD \"\n\\.mtx: cannot open"));
}

TEST(UsageTest, PrintsHelpAndSummariesAsText) {
  const ScratchFolder folder;
  const auto printed = [](const Words& arguments) {
    const ProgramResult result = RunProgram(Joined({ProgramPath("occator")}, arguments));
    EXPECT_EQ(result.exit_status, 0) << result.errors;
    return result.output;
  };
  EXPECT_THAT(printed({"--help"}), HasSubstr("optimize"));
  EXPECT_THAT(printed({"solve", "--help"}), HasSubstr("--preconditioner"));
  EXPECT_THAT(printed({"solve", folder.Write("a.mtx", Symmetric(kLower))}),
              ContainsRegex("log determinant +2.890371758\n"));
}

TEST(UsageTest, ListsTheGpusOrSaysWhyThereIsNone) {
  const Outcome outcome = Occator({"devices", "--devices", "auto"});
  ASSERT_TRUE(Succeeded(outcome));
  const bool has_gpu = internal::NumGpus() > 0;
  EXPECT_EQ(outcome.texts.at("backend"), has_gpu ? "cuda" : "cpu");
  EXPECT_NE(outcome.texts.at(has_gpu ? "gpus/0/name" : "why_no_gpu"), "");
}

}  // namespace
}  // namespace occator::test
