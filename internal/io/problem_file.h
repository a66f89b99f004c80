#ifndef OCCATOR_INTERNAL_IO_PROBLEM_FILE_H_
#define OCCATOR_INTERNAL_IO_PROBLEM_FILE_H_

#include <string>
#include <variant>

#include "internal/io/bal.h"
#include "internal/io/g2o.h"

namespace occator::internal {

using ProblemFile = std::variant<BalScene, G2oGraph>;

// Whatever its name, a file that starts with a number is BAL, and one that starts with a tag is
// g2o.
ProblemFile ReadProblemFile(const std::string& path);
void WriteProblemFile(const ProblemFile& file, const std::string& path);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_PROBLEM_FILE_H_
