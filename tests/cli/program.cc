#include "tests/cli/program.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "tests/support/backend.h"

namespace occator::test {

Outcome Occator(Words arguments, const Words& launcher, const std::string& program) {
  arguments.insert(arguments.begin(), ProgramPath(program));
  arguments.insert(arguments.begin(), launcher.begin(), launcher.end());
  arguments.emplace_back("--json");
  Outcome outcome{RunProgram(std::move(arguments)), {}, {}};
  const nlohmann::json object = nlohmann::json::parse(outcome.output, nullptr, false);
  for (const char* key : {"status", "message", "warnings", "backend", "devices", "seconds"}) {
    EXPECT_TRUE(object.contains(key)) << key << " in " << outcome.output << outcome.errors;
  }
  if (!object.is_object()) return outcome;
  const nlohmann::json flat = object.flatten();
  for (const auto& item : flat.items()) {
    const std::string path = item.key().substr(1);
    if (item.value().is_string()) outcome.texts[path] = item.value();
    if (item.value().is_number()) outcome.numbers[path] = item.value();
  }
  return outcome;
}

::testing::AssertionResult Failed(const Outcome& outcome, int exit_status,
                                  const std::string& status, const std::string& message) {
  if (outcome.exit_status == exit_status && outcome.texts.at("status") == status &&
      outcome.texts.at("message").find(message) != std::string::npos &&
      outcome.errors.find(message) != std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "exit status " << outcome.exit_status << "\n"
                                       << outcome.output << outcome.errors;
}

::testing::AssertionResult Succeeded(const Outcome& outcome) {
  return Failed(outcome, 0, "success", "");
}

::testing::AssertionResult Refused(const Outcome& outcome, const std::string& message) {
  return Failed(outcome, 2, "invalid_input", message);
}

void ProgramTest::SetUp() {
  if (GetParam() != "cpu") OCCATOR_SKIP_WITHOUT_GPU();
}

Outcome ProgramTest::OccatorOnDevice(Words arguments) const {
  arguments.insert(arguments.end(), {"--devices", GetParam(), "--threads", "2"});
  Outcome outcome = Occator(std::move(arguments));
  if (outcome.exit_status == 0) {
    EXPECT_EQ(outcome.texts["backend"], GetParam() == "cpu" ? "cpu" : "cuda");
    EXPECT_EQ(outcome.numbers.count("devices/0"), GetParam() == "cpu" ? 0 : 1);
  }
  return outcome;
}

std::string DeviceTestName(const ::testing::TestParamInfo<std::string>& info) {
  return info.param == "cpu" ? "Host" : "Cuda";
}

}  // namespace occator::test
