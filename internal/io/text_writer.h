#ifndef OCCATOR_INTERNAL_IO_TEXT_WRITER_H_
#define OCCATOR_INTERNAL_IO_TEXT_WRITER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "internal/io/file.h"

namespace occator::internal {

// Writes lines of fields to an OutputFile, whatever the process's locale.
class TextWriter {
 public:
  // WriteRecords uses the threads; 0 is every core.
  explicit TextWriter(std::string path, int num_threads = 0);
  // A writer with no file, which collects its text in the memory of `buffer`.
  static TextWriter InMemory(std::string buffer);

  TextWriter& Word(std::string_view word);
  TextWriter& Integer(int64_t value);
  // The shortest text that reads back to the same double.
  TextWriter& Number(double value);
  TextWriter& Numbers(const double* values, int count);
  void EndLine();
  // Whole lines, with their endings.
  void Lines(std::string_view lines);

  int num_threads() const { return num_threads_; }

  // The last call on a writer with a file, and on one without.
  void Commit();
  std::string TakeText() { return std::move(text_); }

 private:
  TextWriter() = default;
  void Flush();

  std::unique_ptr<OutputFile> file_;
  int num_threads_ = 1;
  // What the file has not been given yet.
  std::string text_;
  bool line_has_field_ = false;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_TEXT_WRITER_H_
