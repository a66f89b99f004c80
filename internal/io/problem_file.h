#ifndef OCCATOR_INTERNAL_IO_PROBLEM_FILE_H_
#define OCCATOR_INTERNAL_IO_PROBLEM_FILE_H_

#include <string>
#include <variant>
#include <vector>

#include "internal/io/bal.h"
#include "internal/io/g2o.h"
#include "internal/io/text_reader.h"

namespace occator::internal {

using ProblemFile = std::variant<BalScene, G2oGraph>;

inline constexpr char kProblemCommentMark = '#';

// Moves a new reader to the first field, and keeps the comments. Whatever its name, a file that
// starts with a number is BAL, and one that starts with a tag is g2o.
bool StartsAsBal(TextReader* reader, std::vector<std::string>* comments);

// 0 threads is every core.
ProblemFile ReadProblemFile(const std::string& path, int num_threads = 0);
void WriteProblemFile(const ProblemFile& file, const std::string& path, int num_threads = 0);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_PROBLEM_FILE_H_
