#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "internal/base/error.h"
#include "internal/io/matrix_market.h"
#include "internal/io/problem_file.h"
#include "tests/io/texts.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace occator::internal {
namespace {

TEST(ForeignFormatsTest, EveryReaderNamesThem) {
  const std::string boeing =
      "\n  4  1  1  2  0\nRSA   3  3  5  0\n(16I5)  (16I5)  (4E20.12)\n  1  3  5  6\n";
  const std::vector<test::BadFile> files = {
      {"Three by three tridiagonal   TRI3" + boeing, "Rutherford-Boeing"},
      {"1SYMMETRIC STIFFNESS MATRIX" + test::Replaced(boeing, "RSA", "rua"), "Harwell-Boeing"},
      {boeing, "Rutherford-Boeing"},
      {"VERTEX2 0 0 0 0\nEDGE2 0 1 1 0 1.57 40 2 30 90 3 5\n", "TORO or iSAM"},
      {"# A sphere.\nEDGE3 0 1 1 0 0 0 0 0\n", "TORO or iSAM"},
      {"ODOMETRY 0 1 1 0 0 1 0 0 1 0 1\n", "TORO or iSAM"},
      {"# Bundle file v0.3\n2 1\n100 0 0\n", "Bundler"},
      {"NVM_V3\n\n2\n", "VisualSFM"},
      {"ply\nformat ascii 1.0\n", "PLY"}};
  const test::ScratchFolder folder;
  for (const test::BadFile& file : files) {
    for (const std::string& text :
         {file.text, "\xEF\xBB\xBF" + test::Replaced(file.text, "\n", "\r\n")}) {
      const std::string path = folder.Write("file", text);
      for (const Status& status : {CatchAsStatus([&] { ReadProblemFile(path); }),
                                   CatchAsStatus([&] { ReadSquareMatrix(path); }),
                                   CatchAsStatus([&] { ReadRightHandSides(path, 3); })}) {
        EXPECT_TRUE(test::FailedWith(status, StatusCode::kInvalidInput, file.message)) << text;
      }
    }
  }
}

}  // namespace
}  // namespace occator::internal
