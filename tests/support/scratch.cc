#include "tests/support/scratch.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "internal/base/error.h"

namespace occator::test {

namespace fs = std::filesystem;
using internal::Require;

ScratchFolder::ScratchFolder() : path_(fs::temp_directory_path() / "occator-test-XXXXXX") {
  Require(mkdtemp(path_.data()) != nullptr, "cannot make ", path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string ScratchFolder::Write(const std::string& name, const std::string& bytes) const {
  std::ofstream(Path(name), std::ios::binary) << bytes;
  return Path(name);
}

std::string ScratchFolder::Read(const std::string& name) const {
  std::ostringstream bytes;
  bytes << std::ifstream(Path(name), std::ios::binary).rdbuf();
  return bytes.str();
}

std::vector<std::string> ScratchFolder::List() const {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path_)) {
    if (!entry.is_directory()) names.push_back(entry.path().lexically_relative(path_));
  }
  std::sort(names.begin(), names.end());
  return names;
}

ProgramResult RunProgram(std::vector<std::string> arguments) {
  const ScratchFolder folder;
  std::vector<char*> argv(arguments.size() + 1);
  std::transform(arguments.begin(), arguments.end(), argv.begin(),
                 [](std::string& argument) { return argument.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, stream, folder.Path(std::to_string(stream)).c_str(),
                                     O_WRONLY | O_CREAT, 0600);
  }
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  Require(error == 0 && waitpid(child, &status, 0) == child, "cannot run ", arguments[0]);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, folder.Read(std::to_string(STDOUT_FILENO)),
          folder.Read(std::to_string(STDERR_FILENO))};
}

std::string ProgramPath(const std::string& name) {
  return fs::read_symlink("/proc/self/exe").replace_filename(name);
}

}  // namespace occator::test
