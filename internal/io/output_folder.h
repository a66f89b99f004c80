#ifndef OCCATOR_INTERNAL_IO_OUTPUT_FOLDER_H_
#define OCCATOR_INTERNAL_IO_OUTPUT_FOLDER_H_

#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "internal/io/drafts.h"

namespace occator::internal {

// Changes to the files of a folder, which all appear at Commit, or not at all. The folder is made
// then if it does not exist, and its other files stay.
class OutputFolder {
 public:
  // Fails if the folder cannot be written.
  explicit OutputFolder(const std::string& path);

  // Calls write(path), which must create the new content of the file `name` at that path.
  template <typename Write>
  void Add(const std::string& name, const Write& write) {
    const std::string& staged = Stage(name);
    try {
      write(staged);
    } catch (...) {
      RethrowNaming(name);
    }
  }
  // The file need not exist.
  void Remove(const std::string& name);
  void Commit();

 private:
  const std::string& Stage(const std::string& name);
  // Puts the file's final path for the staged one in the message of the current exception.
  [[noreturn]] void RethrowNaming(const std::string& name) const;
  void ReplaceFiles();

  std::filesystem::path path_;
  bool exists_;
  // Inside the folder if that exists, and else beside it.
  std::optional<Draft> staging_;
  std::deque<Draft> staged_;
  // The files that are replaced or removed.
  std::vector<std::string> names_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_OUTPUT_FOLDER_H_
