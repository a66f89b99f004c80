// Writes a generated problem for `occator optimize`. docs/command-line.md describes it.

#include <cstdlib>
#include <iostream>

#include "internal/base/error.h"
#include "internal/io/drafts.h"
#include "internal/io/file.h"
#include "internal/problems/synthetic.h"

namespace occator::internal {
namespace {

void MakeScene(int argc, char** argv) {
  char* end = nullptr;
  const auto side = argc == 3 ? std::strtol(argv[2], &end, 10) : 16;
  Require(
      (argc == 2 || (argc == 3 && *end == '\0')) && argv[1][0] != '-' && side >= 2 && side <= 200,
      "give FILE [SIDE]: SIDE x SIDE cameras as BAL, or crossings for a FILE named *.g2o. SIDE "
      "is from 2 to 200, and by default 16");
  CleanUpOutputOnSignals();
  if (FormatExtension(argv[1]) == ".g2o") {
    WriteG2o(CityDrive(static_cast<int>(side)), argv[1]);
  } else {
    WriteBal(AerialSurvey(static_cast<int>(side)), argv[1]);
  }
}

}  // namespace
}  // namespace occator::internal

int main(int argc, char** argv) {
  const occator::Status status =
      occator::internal::CatchAsStatus([&] { occator::internal::MakeScene(argc, argv); });
  if (!status.ok()) std::cerr << "make_scene: " << status.message() << '\n';
  return status.ok() ? 0 : 2;
}
