#include <gmock/gmock.h>

#include <sstream>

#include "tests/mpi/mpirun.h"
#include "tests/support/backend.h"
#include "tests/support/generators.h"

namespace occator::test {
namespace {

using ::testing::HasSubstr;

// The Laplacian of a cube, with `last` at the end of its diagonal.
std::string CubeFile(int side, double last = 6) {
  const int size = side * side * side;
  const Edges edges = GridEdges(side, side, side);
  std::ostringstream text;
  text << "%%MatrixMarket matrix coordinate real symmetric\n"
       << size << ' ' << size << ' ' << size + edges.size() << '\n';
  for (int i = 1; i <= size; ++i) text << i << ' ' << i << ' ' << (i < size ? 6 : last) << '\n';
  for (const auto& [i, j] : edges) text << i + 1 << ' ' << j + 1 << " -1\n";
  return text.str();
}

class MpiSolveTest : public ProgramTest {};

TEST_P(MpiSolveTest, RanksDivideTheFactorAndRepeatTheirBits) {
  const std::string a = folder_.Write("a.mtx", CubeFile(14));
  const Outcome one = OccatorOnDevice({"solve", a});
  for (const char* name : {"x.mtx", "y.mtx"}) {
    const Outcome three =
        OccatorMpi(3, {"solve", a, "--devices", GetParam(), "--output", folder_.Path(name)});
    ASSERT_TRUE(Succeeded(three));
    EXPECT_EQ(three.texts.at("backend"), one.texts.at("backend"));
    EXPECT_LT(three.numbers.at("backward_error"), 1e-14);
    EXPECT_NEAR(three.numbers.at("log_determinant"), one.numbers.at("log_determinant"), 1e-8);
    EXPECT_GT(three.numbers.at("shares/2/factor_bytes"), three.numbers.at("factor_bytes") / 5);
  }
  EXPECT_EQ(folder_.Read("x.mtx"), folder_.Read("y.mtx"));
}

OCCATOR_ON_CPU_AND_GPU(MpiSolveTest);

TEST(MpiFailureTest, AFailureIsReportedOnceAndLeavesTheOutput) {
  const ScratchFolder folder;
  const std::string a = folder.Write("a.mtx", CubeFile(4, -1));
  const std::string x = folder.Write("x.mtx", "earlier");
  EXPECT_TRUE(Failed(OccatorMpi(2, {"solve", a, "--devices", "cpu", "--output", x}), 1,
                     "not_positive_definite", "column 64 "));
  EXPECT_TRUE(
      Refused(OccatorMpi(2, {"solve", folder.Path("none.mtx"), "--output", x}), "none.mtx"));
  EXPECT_TRUE(Refused(OccatorMpi(2, {"solve", a, "--method", "pcg"}), "lacks --method pcg"));
  EXPECT_EQ(folder.Read("x.mtx"), "earlier");
}

TEST(MpiFailureTest, AKilledRankEndsTheJobAndLeavesTheOutput) {
  const ScratchFolder folder;
  const std::string a = folder.Write("a.mtx", CubeFile(4));
  const std::string x = folder.Write("x.mtx", "earlier");
  // Rank 0 opens the pipe once MPI runs. Rank 1 is killed then, and only after that comes A.
  const char* script = R"(
    if [ "$OMPI_COMM_WORLD_RANK" = 0 ]; then exec "$0" solve "$1" --devices cpu --output "$3"; fi
    "$0" solve "$1" --devices cpu --output "$3" &
    exec 3>"$1"
    kill -KILL $!
    wait $!
    status=$?
    cat "$2" >&3
    exit $status)";
  const std::string pipe = folder.Path("pipe.mtx");
  ASSERT_EQ(RunProgram({"mkfifo", pipe}).exit_status, 0);
  const ProgramResult result =
      RunProgram({kMpirun, "2", "sh", "-c", script, ProgramPath("occator-mpi"), pipe, a, x});
  constexpr int kTimedOut = 124;
  EXPECT_NE(result.exit_status, 0);
  EXPECT_NE(result.exit_status, kTimedOut);
  EXPECT_EQ(folder.Read("x.mtx"), "earlier");
  EXPECT_THAT(RunProgram({"ls", "-A", folder.Path("")}).output, "a.mtx\npipe.mtx\nx.mtx\n");
}

TEST(MpiLibraryTest, TheExampleSolvesFromEntriesOnEachRank) {
  const ProgramResult result = RunProgram({kMpirun, "3", ProgramPath("example_mpi_solve")});
  EXPECT_EQ(result.exit_status, 0) << result.errors;
  EXPECT_EQ(result.output, "the end moves by 1000\n");
}

TEST(MpiLibraryTest, NothingElseLinksMpi) {
  EXPECT_THAT(RunProgram({"ldd", ProgramPath("occator-mpi")}).output, HasSubstr("libmpi."));
  EXPECT_THAT(RunProgram({"ldd", ProgramPath("occator")}).output, Not(HasSubstr("libmpi.")));
}

}  // namespace
}  // namespace occator::test
