// The bytes of files. Those named *.gz, *.bz2 or *.xz are compressed. A failure is invalid input,
// with the file's name and the system's reason.

#ifndef OCCATOR_INTERNAL_IO_FILE_H_
#define OCCATOR_INTERNAL_IO_FILE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace occator::internal {

class InputFile {
 public:
  explicit InputFile(std::string path);
  ~InputFile();

  const std::string& path() const { return path_; }
  // Returns the number of bytes read, which is less than `size` only at the end. The threads share
  // the work unless the file is compressed or a pipe.
  int64_t Read(char* bytes, int64_t size, int num_threads = 1);
  // What is still to be read. 0 for a compressed file or a pipe, whose size is not known.
  int64_t KnownBytesLeft() const;

 private:
  struct State;
  std::string path_;
  std::unique_ptr<State> state_;
};

// A file that appears whole at Commit, or not at all: until then, what is at the path stays as it
// was. A pipe or a terminal cannot be replaced, and is written as the bytes come.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  ~OutputFile();

  void Write(std::string_view bytes);
  void Commit();

 private:
  struct State;
  std::string path_;
  std::unique_ptr<State> state_;
};

// The extension before that of any compression, in lower case: ".mtx" for "A.MTX.gz".
std::string FormatExtension(const std::string& path);

// Fails now if an OutputFile could not be made later, when a long computation would be lost.
void RequireWritable(const std::string& path);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_FILE_H_
