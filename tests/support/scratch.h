#ifndef OCCATOR_TESTS_SUPPORT_SCRATCH_H_
#define OCCATOR_TESTS_SUPPORT_SCRATCH_H_

#include <string>
#include <vector>

namespace occator::test {

// A new folder, removed with all that is in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string Path(const std::string& name) const { return path_ + "/" + name; }
  // Returns the file's path.
  std::string Write(const std::string& name, const std::string& bytes) const;
  std::string Read(const std::string& name) const;
  // The paths of its files, from the folder and in order.
  std::vector<std::string> List() const;

 private:
  std::string path_;
};

struct ProgramResult {
  // -1 if a signal ended it.
  int exit_status = -1;
  std::string output;
  std::string errors;
};

// Runs a program, with no shell and no input, until it ends.
ProgramResult RunProgram(std::vector<std::string> arguments);

// The path of one of the project's programs, which are built into one folder with the tests.
std::string ProgramPath(const std::string& name);

}  // namespace occator::test

#endif  // OCCATOR_TESTS_SUPPORT_SCRATCH_H_
