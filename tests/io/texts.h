// What the tests of every format share.

#ifndef OCCATOR_TESTS_IO_TEXTS_H_
#define OCCATOR_TESTS_IO_TEXTS_H_

#include <cmath>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "internal/io/file.h"

namespace occator::test {

// Up to a mebibyte, decompressed.
inline std::string ReadAll(const std::string& path) {
  std::string bytes(1 << 20, 0);
  bytes.resize(internal::InputFile(path).Read(bytes.data(), 1 << 20));
  return bytes;
}

inline std::string Replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

// The same contents as editors and other programs save them. The text has 1.5 and 1000 in it.
inline std::vector<std::string> Respellings(const std::string& text) {
  return {Replaced(text, "\n", "\r\n"),        Replaced(text, "\n", "\r"),
          Replaced(text, "\n", "\r\r\n"),      "\xEF\xBB\xBF" + text,
          Replaced(text, " ", "\t"),           Replaced(text, " ", "   "),
          Replaced(text, "\n", " \n\n \t\n "), "\n\n" + text,
          text.substr(0, text.size() - 1),     Replaced(text, "1.5", "+1.5"),
          Replaced(text, "1.5", ".15e+01"),    Replaced(text, "1000", "1E3"),
          Replaced(text, "1000", "1.0D+03"),   Replaced(text, "1000", "1000.")};
}

// Any finite double, of any exponent.
inline double RandomDouble(std::mt19937_64* random) {
  double value = NAN;
  while (!std::isfinite(value)) {
    const uint64_t bits = (*random)();
    std::memcpy(&value, &bits, sizeof(value));
  }
  return value;
}

// A file and a part of the message that refuses it.
struct BadFile {
  std::string text;
  std::string message;
};

}  // namespace occator::test

#endif  // OCCATOR_TESTS_IO_TEXTS_H_
