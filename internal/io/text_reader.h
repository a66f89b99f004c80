#ifndef OCCATOR_INTERNAL_IO_TEXT_READER_H_
#define OCCATOR_INTERNAL_IO_TEXT_READER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/base/error.h"
#include "internal/io/file.h"

namespace occator::internal {

// The most rows, columns, entries, cameras, points, vertices or edges that a file may have.
inline constexpr int64_t kMaxCount = 2147483647;
inline constexpr int64_t kMaxLineBytes = 64 << 20;

// The text in quotes, cut short and with unprintable bytes in hexadecimal, for messages.
std::string Quote(std::string_view text);
// Compares ASCII letters in either case, whatever the locale.
bool SameWord(std::string_view a, std::string_view b);
inline bool StartsWithWord(std::string_view text, std::string_view word) {
  return SameWord(text.substr(0, word.size()), word);
}

// Reads a file as lines of fields, which spaces and tabs separate. Lines end in LF, CRLF or CR.
// Each `what` names the expected field in messages, as in "a row index".
class TextReader {
 public:
  // ReadRecords uses the threads; 0 is every core.
  explicit TextReader(std::string path, int num_threads = 0);

  // From now on, this character starts a comment that runs to the end of its line.
  void set_comment_mark(char mark) { comment_mark_ = mark; }
  // From now on, comments are appended to this list, with their marks.
  void KeepComments(std::vector<std::string>* comments) { comments_ = comments; }

  // Moves to the next field, on this line or a later one. False at the end of the file.
  bool FindField();
  bool AtEndOfLine() {
    SkipBlanks();
    return EndsField(*cursor_);
  }
  // Fails if the line has more fields than `expected` describes.
  void EndLine(std::string_view expected);

  // These take the next field of the line, and fail if there is none. A word is valid until the
  // next FindField.
  std::string_view Word(std::string_view what);
  // Finite. Takes a leading plus, and Fortran's D for E.
  double Number(std::string_view what);
  int64_t Integer(std::string_view what);
  // From 0 to kMaxCount.
  int Count(std::string_view what);
  // All that is left of the line, with any comment mark, but without the blanks around it.
  std::string_view RestOfLine();
  // The next field, without taking it.
  std::string_view PeekWord();

  // The whole lines that are in memory and not yet taken.
  std::string_view TextAhead() const {
    return {cursor_, static_cast<size_t>(lines_end_ - cursor_)};
  }
  // The bytes not yet taken: all of them for a plain file, and otherwise those in memory.
  int64_t KnownBytesLeft() const { return data_end_ - cursor_ + file_->KnownBytesLeft(); }

  // Cuts TextAhead between lines, and returns a reader of each slice, for a thread of its own. They
  // keep no comments, and are valid until the next FindField of this reader, which is at a field.
  std::vector<TextReader> SliceAhead();
  // The same with slices of about that size. Later calls give about `num_slices`.
  std::vector<TextReader> SliceAhead(int64_t slice_bytes, int64_t num_slices);
  // A slice for a copy of another's TextAhead, as in another process.
  static TextReader SliceOf(std::string_view lines, char comment_mark);

  // How far a slice has been read.
  struct Progress {
    int64_t line = 0;
    int64_t lines_passed = 0;
    int64_t after_carriage_return = 0;
  };
  Progress progress() const { return {line_, lines_passed_, after_carriage_return_ ? 1 : 0}; }
  // Takes the lines of the next slice. It, or a copy, has been read to its end.
  void MovePast(const TextReader& slice, const Progress& at_end);

  int num_threads() const { return num_threads_; }
  std::string path() const { return file_ ? file_->path() : ""; }
  // The line of the last field found, from 1.
  int64_t line() const { return line_; }

  template <typename... Parts>
  [[noreturn]] void RejectAt(int64_t line, const Parts&... parts) const {
    Fail(StatusCode::kInvalidInput, path(), ":", line, ": ", parts...);
  }
  template <typename... Parts>
  [[noreturn]] void Reject(const Parts&... parts) const {
    RejectAt(line_, parts...);
  }

 private:
  static bool IsBlank(char c) { return c == ' ' || c == '\t'; }
  static bool EndsLine(char c) { return c == '\n' || c == '\r'; }
  bool EndsField(char c) const { return IsBlank(c) || EndsLine(c) || c == comment_mark_; }
  void SkipBlanks() {
    while (IsBlank(*cursor_)) ++cursor_;
  }

  TextReader(std::shared_ptr<InputFile> file, std::string_view lines, char comment_mark);

  bool Refill();
  double AnyNumber(std::string_view what);
  // For the spellings that std::from_chars does not take, and for the messages.
  int64_t ParseInteger(std::string_view word, std::string_view what) const;
  double ParseNumber(std::string_view word, std::string_view what) const;

  std::shared_ptr<InputFile> file_;
  int num_threads_ = 1;
  // Whole lines up to lines_end_, then the start of another up to data_end_. Empty in a slice.
  Buffer<char> buffer_;
  // The size that the buffer takes at the next Refill, if it is smaller.
  int64_t wanted_bytes_ = 0;
  const char* cursor_;
  const char* lines_end_;
  const char* data_end_;
  int64_t line_ = 1;
  int64_t lines_passed_ = 0;
  bool after_carriage_return_ = false;
  char comment_mark_ = '\n';
  std::vector<std::string>* comments_ = nullptr;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_TEXT_READER_H_
