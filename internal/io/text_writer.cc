#include "internal/io/text_writer.h"

#include <array>
#include <charconv>

namespace occator::internal {
namespace {

template <typename T>
TextWriter& WriteNumber(T value, TextWriter* writer) {
  std::array<char, 32> text;
  const char* end = std::to_chars(text.data(), text.data() + text.size(), value).ptr;
  return writer->Word({text.data(), static_cast<size_t>(end - text.data())});
}

}  // namespace

TextWriter& TextWriter::Word(std::string_view word) {
  if (!line_.empty()) line_ += ' ';
  line_ += word;
  return *this;
}

TextWriter& TextWriter::Integer(int64_t value) { return WriteNumber(value, this); }

TextWriter& TextWriter::Number(double value) { return WriteNumber(value, this); }

TextWriter& TextWriter::Numbers(const double* values, int count) {
  for (int i = 0; i < count; ++i) Number(values[i]);
  return *this;
}

void TextWriter::EndLine() {
  line_ += '\n';
  file_.Write(line_);
  line_.clear();
}

}  // namespace occator::internal
