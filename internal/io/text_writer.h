#ifndef OCCATOR_INTERNAL_IO_TEXT_WRITER_H_
#define OCCATOR_INTERNAL_IO_TEXT_WRITER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "internal/io/file.h"

namespace occator::internal {

// Writes lines of fields to an OutputFile, whatever the process's locale.
class TextWriter {
 public:
  explicit TextWriter(std::string path) : file_(std::move(path)) {}

  TextWriter& Word(std::string_view word);
  TextWriter& Integer(int64_t value);
  // The shortest text that reads back to the same double.
  TextWriter& Number(double value);
  TextWriter& Numbers(const double* values, int count);
  void EndLine();

  void Commit() { file_.Commit(); }

 private:
  OutputFile file_;
  std::string line_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_TEXT_WRITER_H_
