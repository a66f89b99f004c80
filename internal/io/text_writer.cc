#include "internal/io/text_writer.h"

#include <array>
#include <charconv>

#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

template <typename T>
TextWriter& WriteNumber(T value, TextWriter* writer) {
  std::array<char, 32> text;
  const char* end = std::to_chars(text.data(), text.data() + text.size(), value).ptr;
  return writer->Word({text.data(), static_cast<size_t>(end - text.data())});
}

}  // namespace

TextWriter::TextWriter(std::string path, int num_threads)
    : file_(std::make_unique<OutputFile>(std::move(path))),
      num_threads_(ResolveNumThreads(num_threads)) {}

TextWriter TextWriter::InMemory(std::string buffer) {
  TextWriter writer;
  writer.text_ = std::move(buffer);
  writer.text_.clear();
  return writer;
}

TextWriter& TextWriter::Word(std::string_view word) {
  if (std::exchange(line_has_field_, true)) text_ += ' ';
  text_ += word;
  return *this;
}

TextWriter& TextWriter::Integer(int64_t value) { return WriteNumber(value, this); }

TextWriter& TextWriter::Number(double value) { return WriteNumber(value, this); }

TextWriter& TextWriter::Numbers(const double* values, int count) {
  for (int i = 0; i < count; ++i) Number(values[i]);
  return *this;
}

void TextWriter::EndLine() {
  constexpr size_t kFlushBytes = 1 << 16;
  text_ += '\n';
  line_has_field_ = false;
  if (file_ != nullptr && text_.size() >= kFlushBytes) Flush();
}

void TextWriter::Lines(std::string_view lines) {
  Flush();
  file_->Write(lines);
}

void TextWriter::Commit() {
  Flush();
  file_->Commit();
}

void TextWriter::Flush() {
  file_->Write(text_);
  text_.clear();
}

}  // namespace occator::internal
