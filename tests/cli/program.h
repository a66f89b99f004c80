// Runs the occator program as a user does.

#ifndef OCCATOR_TESTS_CLI_PROGRAM_H_
#define OCCATOR_TESTS_CLI_PROGRAM_H_

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "tests/support/scratch.h"

namespace occator::test {

using Words = std::vector<std::string>;

// A run with --json. Values go by their path in the object, such as "rows" or "shares/0/device".
struct Outcome : ProgramResult {
  std::map<std::string, std::string> texts;
  std::map<std::string, double> numbers;
};

// Fails the test unless standard output is one JSON object with the fields that every run has.
// `launcher` is a command that runs the program, such as prlimit.
Outcome Occator(Words arguments, const Words& launcher = {},
                const std::string& program = "occator");

::testing::AssertionResult Succeeded(const Outcome& outcome);
// Whether the run had that exit status and `status`, and gave `message` in the JSON and on
// standard error.
::testing::AssertionResult Failed(const Outcome& outcome, int exit_status,
                                  const std::string& status, const std::string& message);
::testing::AssertionResult Refused(const Outcome& outcome, const std::string& message);

// Its parameter is the value of --devices.
class ProgramTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  // Also checks that a run that succeeds says that it ran on those devices.
  Outcome OccatorOnDevice(Words arguments) const;

  ScratchFolder folder_;
};

std::string DeviceTestName(const ::testing::TestParamInfo<std::string>& info);

#define OCCATOR_ON_CPU_AND_GPU(Suite) \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::Values("cpu", "0"), ::occator::test::DeviceTestName)

}  // namespace occator::test

#endif  // OCCATOR_TESTS_CLI_PROGRAM_H_
