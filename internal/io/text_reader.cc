#include "internal/io/text_reader.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <iterator>
#include <utility>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

constexpr int64_t kFirstBufferBytes = 1 << 15;
// A slice and what is parsed from it fit a core's cache. Several for each thread even out the load.
constexpr int64_t kSliceBytes = 1 << 16;
constexpr int64_t kSlicesPerThread = 8;
constexpr int64_t kMaxSlices = 256;

char Lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

// std::from_chars does not take a plus.
std::string_view WithoutPlus(std::string_view word) {
  return word.size() > 1 && word[0] == '+' && word[1] != '-' ? word.substr(1) : word;
}

// Appends the digits at `text` to `value`, and returns their end. Too many digits wrap around.
const char* TakeDigits(const char* text, uint64_t* value) {
  uint64_t sum = *value;
  for (; *text >= '0' && *text <= '9'; ++text) sum = 10 * sum + (*text - '0');
  *value = sum;
  return text;
}

// A double holds every whole number of 15 digits, and these powers, exactly.
constexpr int kMaxExactDigits = 15;
constexpr std::array<double, kMaxExactDigits + 1> kPowersOfTen = {
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

const char* HintFor(std::string_view word) {
  if (word.find_first_of(",;") == std::string_view::npos) return "";
  return "; use a decimal point, not a comma, and spaces between fields";
}

}  // namespace

std::string Quote(std::string_view text) {
  constexpr size_t kMaxLength = 40;
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string quoted = "\"";
  for (const unsigned char c : text.substr(0, kMaxLength)) {
    if (c >= ' ' && c <= '~') {
      quoted += static_cast<char>(c);
    } else {
      quoted += {'\\', 'x', kDigits[c / 16], kDigits[c % 16]};
    }
  }
  quoted += text.size() > kMaxLength ? "...\"" : "\"";
  // Text that is pasted from a web page looks right in an editor.
  if (text.find("\xC2\xA0") != std::string_view::npos) quoted += ", which has a no-break space";
  return quoted;
}

bool SameWord(std::string_view a, std::string_view b) {
  return a == b || std::equal(a.begin(), a.end(), b.begin(), b.end(),
                              [](char x, char y) { return Lower(x) == Lower(y); });
}

TextReader::TextReader(std::string path, int num_threads)
    : file_(std::make_shared<InputFile>(std::move(path))),
      num_threads_(ResolveNumThreads(num_threads)),
      buffer_(kFirstBufferBytes),
      cursor_(buffer_.data()),
      lines_end_(cursor_),
      data_end_(cursor_) {
  Refill();
  const std::string_view start(cursor_, data_end_ - cursor_);
  if (start.substr(0, 256).find('\0') != std::string_view::npos) {
    // The SuiteSparse Matrix Collection hands out its files in these.
    if (FormatExtension(file_->path()) == ".tar") Reject("this is a tar archive; unpack it first");
    Reject(
        "not plain text; save it as ASCII or UTF-8, not UTF-16, and name a compressed file "
        "*.gz, *.bz2 or *.xz");
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (start.substr(0, kByteOrderMark.size()) == kByteOrderMark) cursor_ += kByteOrderMark.size();
}

TextReader::TextReader(std::shared_ptr<InputFile> file, std::string_view lines, char comment_mark)
    : file_(std::move(file)),
      cursor_(lines.data()),
      lines_end_(cursor_ + lines.size()),
      data_end_(lines_end_),
      line_(0),
      comment_mark_(comment_mark) {}

TextReader TextReader::SliceOf(std::string_view lines, char comment_mark) {
  return {nullptr, lines, comment_mark};
}

std::vector<TextReader> TextReader::SliceAhead() {
  return SliceAhead(kSliceBytes, std::min(kSlicesPerThread * num_threads_, kMaxSlices));
}

std::vector<TextReader> TextReader::SliceAhead(int64_t slice_bytes, int64_t num_slices) {
  wanted_bytes_ = slice_bytes * num_slices;
  std::vector<TextReader> slices;
  for (const char* begin = cursor_; begin != lines_end_; begin = slices.back().lines_end_) {
    const char* const last = begin + std::min<int64_t>(slice_bytes, lines_end_ - begin) - 1;
    const char* end = std::find_if(last, lines_end_, EndsLine) + 1;
    if (end != lines_end_ && end[-1] == '\r' && *end == '\n') ++end;
    slices.push_back(TextReader(file_, {begin, static_cast<size_t>(end - begin)}, comment_mark_));
  }
  return slices;
}

void TextReader::MovePast(const TextReader& slice, const Progress& at_end) {
  if (at_end.line > 0) line_ = lines_passed_ + at_end.line;
  lines_passed_ += at_end.lines_passed;
  after_carriage_return_ = at_end.after_carriage_return != 0;
  cursor_ = slice.lines_end_;
}

bool TextReader::Refill() {
  if (buffer_.empty()) return false;
  int64_t size = data_end_ - lines_end_;
  std::memmove(buffer_.data(), lines_end_, size);
  if (SizeOf(buffer_) < wanted_bytes_) buffer_.resize(wanted_bytes_);
  while (true) {
    char* const begin = buffer_.data();
    size += file_->Read(begin + size, SizeOf(buffer_) - size, num_threads_);
    if (size > 0 && size < SizeOf(buffer_) && !EndsLine(begin[size - 1])) begin[size++] = '\n';
    cursor_ = begin;
    data_end_ = begin + size;
    lines_end_ =
        std::find_if(std::reverse_iterator(data_end_), std::reverse_iterator(cursor_), EndsLine)
            .base();
    if (size == 0 || lines_end_ != begin) return size > 0;
    if (size > kMaxLineBytes) {
      RejectAt(lines_passed_ + 1, "the line is longer than the limit of ",
               FormatBytes(kMaxLineBytes));
    }
    buffer_.resize(std::min(2 * size, kMaxLineBytes + 1));
  }
}

bool TextReader::FindField() {
  while (cursor_ != lines_end_ || Refill()) {
    const char c = *cursor_;
    if (EndsLine(c)) {
      if (c == '\r' || !after_carriage_return_) ++lines_passed_;
      after_carriage_return_ = c == '\r';
      ++cursor_;
      continue;
    }
    after_carriage_return_ = false;
    if (IsBlank(c)) {
      ++cursor_;
    } else if (c == comment_mark_) {
      const char* end = std::find_if(cursor_, lines_end_, EndsLine);
      if (comments_ != nullptr) comments_->emplace_back(cursor_, end);
      cursor_ = end;
    } else {
      line_ = lines_passed_ + 1;
      return true;
    }
  }
  return false;
}

void TextReader::EndLine(std::string_view expected) {
  if (!AtEndOfLine()) Reject("unexpected ", Quote(PeekWord()), " after ", expected);
}

std::string_view TextReader::PeekWord() {
  if (AtEndOfLine()) return {};
  const char* end = std::find_if(cursor_, lines_end_, [&](char c) { return EndsField(c); });
  return {cursor_, static_cast<size_t>(end - cursor_)};
}

std::string_view TextReader::Word(std::string_view what) {
  const std::string_view word = PeekWord();
  if (word.empty()) Reject("expected ", what, ", but the line ends");
  cursor_ += word.size();
  return word;
}

std::string_view TextReader::RestOfLine() {
  SkipBlanks();
  const char* const begin = cursor_;
  cursor_ = std::find_if(cursor_, lines_end_, EndsLine);
  const std::string_view rest(begin, cursor_ - begin);
  return rest.substr(0, rest.find_last_not_of(" \t") + 1);
}

double TextReader::ParseNumber(std::string_view word, std::string_view what) const {
  std::string text(WithoutPlus(word));
  std::replace_if(
      text.begin(), text.end(), [](char c) { return Lower(c) == 'd'; }, 'e');
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size()) {
    Reject("expected ", what, ", but found ", Quote(word), HintFor(word));
  }
  if (error != std::errc()) Reject(Quote(word), " is outside the range of a double");
  if (!std::isfinite(value)) Reject("expected ", what, ", but ", Quote(word), " is not finite");
  return value;
}

double TextReader::Number(std::string_view what) {
  SkipBlanks();
  // Most fields are short decimals, on which std::from_chars takes three times as
  // long. One division of exact operands rounds as it does (Clinger, 1990).
  const bool negative = *cursor_ == '-';
  const char* const first = cursor_ + negative;
  uint64_t digits = 0;
  const char* const point = TakeDigits(first, &digits);
  const char* const fraction = point + (*point == '.');
  const char* const end = TakeDigits(fraction, &digits);
  const int64_t num_digits = (point - first) + (end - fraction);
  if (num_digits == 0 || num_digits > kMaxExactDigits || !EndsField(*end)) return AnyNumber(what);
  cursor_ = end;
  return std::copysign(static_cast<double>(digits) / kPowersOfTen[end - fraction],
                       1 - 2 * negative);
}

double TextReader::AnyNumber(std::string_view what) {
  double value = 0;
  const auto [end, error] = std::from_chars(cursor_, lines_end_, value);
  if (error != std::errc() || !EndsField(*end) || !std::isfinite(value)) {
    return ParseNumber(Word(what), what);
  }
  cursor_ = end;
  return value;
}

int64_t TextReader::Integer(std::string_view what) {
  SkipBlanks();
  constexpr int kMaxSafeDigits = 18;
  uint64_t digits = 0;
  const char* const last = TakeDigits(cursor_, &digits);
  if (last != cursor_ && last - cursor_ <= kMaxSafeDigits && EndsField(*last)) {
    cursor_ = last;
    return static_cast<int64_t>(digits);
  }
  int64_t value = 0;
  const auto [end, error] = std::from_chars(cursor_, lines_end_, value);
  if (error != std::errc() || !EndsField(*end)) return ParseInteger(Word(what), what);
  cursor_ = end;
  return value;
}

int64_t TextReader::ParseInteger(std::string_view word, std::string_view what) const {
  const std::string_view digits = WithoutPlus(word);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error == std::errc() && end == digits.data() + digits.size()) return value;
  // NumPy's savetxt and MATLAB's save write indices like any other number.
  const double number = ParseNumber(word, what);
  if (number != std::trunc(number)) {
    Reject("expected ", what, ", but ", Quote(word), " is not a whole number");
  }
  if (std::abs(number) >= 0x1p53) Reject(Quote(word), " is too large for ", what);
  return static_cast<int64_t>(number);
}

int TextReader::Count(std::string_view what) {
  const int64_t count = Integer(what);
  if (count < 0) Reject(what, " is negative: ", count);
  if (count > kMaxCount) Reject(what, " is ", count, ", and the limit is ", kMaxCount);
  return static_cast<int>(count);
}

}  // namespace occator::internal
