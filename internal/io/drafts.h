// Removes unfinished output when a signal ends the process.

#ifndef OCCATOR_INTERNAL_IO_DRAFTS_H_
#define OCCATOR_INTERNAL_IO_DRAFTS_H_

#include <filesystem>
#include <string>

namespace occator::internal {

// From now on an interrupt, a hang-up or SIGTERM removes every Draft before it ends the process,
// and a limit on the size of files fails the write instead of ending it.
void CleanUpOutputOnSignals();

// A hidden name in that folder which nothing has yet.
std::string NewDraftPath(const std::filesystem::path& folder);

// A temporary file, or a folder that holds only other drafts. It is removed by the destructor,
// unless it has been renamed. The caller creates it.
class Draft {
 public:
  explicit Draft(std::string path);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  int slot_ = -1;
};

// Makes those signals wait until its end, so that several renames happen together. One at a time.
class SignalDelay {
 public:
  SignalDelay();
  SignalDelay(const SignalDelay&) = delete;
  SignalDelay& operator=(const SignalDelay&) = delete;
  ~SignalDelay();
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_DRAFTS_H_
