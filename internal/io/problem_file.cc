#include "internal/io/problem_file.h"

#include <string_view>
#include <utility>
#include <vector>

#include "internal/io/foreign_formats.h"

namespace occator::internal {

bool StartsAsBal(TextReader* reader, std::vector<std::string>* comments) {
  RefuseForeignFormat(*reader);
  reader->set_comment_mark(kProblemCommentMark);
  reader->KeepComments(comments);
  if (!reader->FindField()) reader->Reject("the file is empty");
  const std::string_view first = reader->PeekWord();
  if (SameWord(first, "%%MatrixMarket")) {
    reader->Reject("this is a Matrix Market file, not BAL or g2o; use occator solve");
  }
  return first.find_first_of("+-0123456789") == 0;
}

ProblemFile ReadProblemFile(const std::string& path, int num_threads) {
  std::vector<std::string> comments;
  TextReader reader(path, num_threads);
  if (StartsAsBal(&reader, &comments)) return ReadBal(&reader);
  return ReadG2o(&reader, std::move(comments));
}

void WriteProblemFile(const ProblemFile& file, const std::string& path, int num_threads) {
  if (const auto* scene = std::get_if<BalScene>(&file)) {
    WriteBal(*scene, path, num_threads);
  } else {
    WriteG2o(std::get<G2oGraph>(file), path, num_threads);
  }
}

}  // namespace occator::internal
